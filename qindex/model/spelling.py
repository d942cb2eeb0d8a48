"""A word's spelling as a vector: TF-IDF of its character n-grams, randomly projected.

The backbone confuses dishes, names and dates that their letters tell apart. The projection is a
hash, not a trained table, so a word that training never met is served as well as any other.
"""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from qindex.types import Floats, Sentence

RARITY_BUCKETS = 2**18
_GRAM_LENGTHS = (2, 3, 4)
_WORDS_KEPT = 50_000


def grams(word: str, lengths: Iterable[int] = _GRAM_LENGTHS) -> list[bytes]:
    marked = f" {word.replace('ى', 'ي')} "  # Egyptians type either for both
    return [
        marked[start : start + length].encode()
        for length in lengths
        for start in range(len(marked) - length + 1)
    ]


def _buckets(found: Iterable[bytes]) -> list[int]:
    return [zlib.crc32(gram) % RARITY_BUCKETS for gram in found]


def measure_rarity(sentences: Sequence[Sentence]) -> Floats:
    """The inverse document frequency of each bucket of n-grams."""
    counts = np.ones(RARITY_BUCKETS, dtype=np.float32)
    for sentence in sentences:
        counts[_buckets(gram for word in sentence for gram in grams(word))] += 1
    return np.log((len(sentences) + 2) / counts).astype(np.float32)


class WordByWord:
    """Vectors that depend on the word alone, so that each is worked out once."""

    def __init__(self, vector_of: Callable[[str], Floats]) -> None:
        self._vector = lru_cache(maxsize=_WORDS_KEPT)(vector_of)

    def batch(self, sentences: Sequence[Sentence]) -> Floats:
        """(batch, words, size), padded with zeros."""
        words, mask = np.array(list(map(self._vector, chain(*sentences)))), word_mask(sentences)
        vectors = np.zeros((*mask.shape, words.shape[1]), dtype=np.float32)
        vectors[mask > 0] = words
        return vectors


class Speller(WordByWord):
    def __init__(self, rarity: Floats, size: int) -> None:
        super().__init__(self._project)
        self._rarity, self._size = rarity, size

    def _project(self, word: str) -> Floats:
        found = grams(word)
        hashes = b"".join(hashlib.shake_128(gram).digest(self._size // 8) for gram in found)
        bits = np.unpackbits(np.frombuffer(hashes, dtype=np.uint8)).reshape(len(found), -1)
        return np.asarray(self._rarity[_buckets(found)] @ (2 * bits.astype(np.float32) - 1))


def word_mask(sentences: Sequence[Sentence]) -> Floats:
    """(batch, words): 1 for a word, 0 for padding."""
    lengths = np.array([len(sentence) for sentence in sentences])
    return np.asarray(np.arange(lengths.max()) < lengths[:, None], dtype=np.float32)
