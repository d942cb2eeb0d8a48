"""A word's spelling as a vector: TF-IDF of its character n-grams, randomly projected.

The backbone confuses dishes, names and dates that their letters tell apart. The projection is a
hash, not a trained table, so a word that training never met is served as well as any other.
"""

import hashlib
import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from qindex.arrays import Floats, Sentence

RARITY_BUCKETS = 2**18
_GRAM_LENGTHS = (2, 3, 4)


def _grams(word: str) -> list[bytes]:
    marked = f" {word.replace('ى', 'ي')} "  # Egyptians type either for both
    return [
        marked[start : start + length].encode()
        for length in _GRAM_LENGTHS
        for start in range(len(marked) - length + 1)
    ]


def _buckets(grams: Iterable[bytes]) -> list[int]:
    return [zlib.crc32(gram) % RARITY_BUCKETS for gram in grams]


def measure_rarity(sentences: Sequence[Sentence]) -> Floats:
    """The inverse document frequency of each bucket of n-grams."""
    counts = np.ones(RARITY_BUCKETS, dtype=np.float32)
    for sentence in sentences:
        counts[_buckets(gram for word in sentence for gram in _grams(word))] += 1
    return np.log((len(sentences) + 2) / counts).astype(np.float32)


class Speller:
    def __init__(self, rarity: Floats, size: int) -> None:
        self._rarity = rarity
        self._size = size
        self._vector = lru_cache(maxsize=50_000)(self._project)

    def _project(self, word: str) -> Floats:
        grams = _grams(word)
        hashes = b"".join(hashlib.shake_128(gram).digest(self._size // 8) for gram in grams)
        bits = np.unpackbits(np.frombuffer(hashes, dtype=np.uint8)).reshape(len(grams), -1)
        return np.asarray(self._rarity[_buckets(grams)] @ (2 * bits.astype(np.float32) - 1))

    def batch(self, sentences: Sequence[Sentence]) -> Floats:
        """(batch, words, size), padded with zeros."""
        shape = (len(sentences), max(map(len, sentences)), self._size)
        vectors = np.zeros(shape, dtype=np.float32)
        for row, sentence in enumerate(sentences):
            vectors[row, : len(sentence)] = [self._vector(word) for word in sentence]
        return vectors


def word_mask(sentences: Sequence[Sentence]) -> Floats:
    """(batch, words): 1 for a word, 0 for padding."""
    lengths = np.array([len(sentence) for sentence in sentences])
    return np.asarray(np.arange(lengths.max()) < lengths[:, None], dtype=np.float32)
