"""Word vectors with no backbone: the mean of a trained table's rows for a word's n-grams.

This is fastText's scheme (Bojanowski et al. 2017). The rows are found by a hash, so there is no
vocabulary, and a misspelt or unknown word shares most of its rows with the words that it is like.
"""

import zlib

from qindex.model.spelling import grams

ROWS, SIZE = 2**16, 96


def rows_of(word: str) -> list[int]:
    return [zlib.crc32(gram) % ROWS for gram in [word.encode(), *grams(word, (3, 4, 5))]]
