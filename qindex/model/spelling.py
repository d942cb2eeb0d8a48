"""A question's spelling: TF-IDF of its words' character n-grams.

The backbone confuses dishes, names and dates that their letters tell apart. N-grams are found by a
hash, not in a vocabulary, so a word that training never met is served as well as any other.
"""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from qindex.types import Floats, Integers, Sentence, TextPair

IDF_BUCKETS = 2**18
TABLE_ROWS, TABLE_SIZE = 2**16, 96  # of the word vectors of a model with no backbone
_WORDS_KEPT = 50_000
_CHARACTERS_COMPARED = 10_000
_LONGEST_WORD = 64
# For each byte, its bits as -1 and 1.
_SIGNS = 2 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32) - 1


def ngrams(word: str, lengths: Iterable[int] = (2, 3, 4)) -> list[bytes]:
    marked = f" {word.replace('ى', 'ي')} "  # Egyptians type either for both
    return [
        marked[start : start + length].encode()
        for length in lengths
        for start in range(len(marked) - length + 1)
    ]


def table_rows(word: str) -> list[int]:
    """The rows whose mean is a word's vector, as in fastText (Bojanowski et al. 2017)."""
    return [zlib.crc32(gram) % TABLE_ROWS for gram in [word.encode(), *ngrams(word, (3, 4, 5))]]


def measure_idf(sentences: Sequence[Sentence]) -> Floats:
    """The inverse document frequency of each bucket of n-grams."""
    counts = np.ones(IDF_BUCKETS, dtype=np.float32)
    for sentence in sentences:
        counts[_hashes(sentence) % IDF_BUCKETS] += 1
    return np.log((len(sentences) + 2) / counts).astype(np.float32)


def letter_cosines(pairs: Sequence[TextPair], idf: Floats | None) -> Floats:
    """The exact cosine of each pair's TF-IDF, with sublinear counts. The texts are normalised."""
    if not pairs:
        return np.empty(0, np.float32)
    place = {text: at for at, text in enumerate(dict.fromkeys(chain(*pairs)))}
    keys, weights = _tfidf(list(place), idf)
    firsts, seconds = np.array([(place[first], place[second]) for first, second in pairs]).T
    # Each n-gram of a pair's second text is sought among those of its first.
    bounds = np.searchsorted(keys, np.arange(len(place) + 1) << 32)
    sizes = np.diff(bounds)[seconds]
    pair = np.repeat(np.arange(len(pairs)), sizes)
    own = np.arange(len(pair)) + (bounds[seconds] - sizes.cumsum() + sizes)[pair]
    sought = keys[own] + ((firsts - seconds) << 32)[pair]
    found = np.searchsorted(keys, sought).clip(max=len(keys) - 1)
    products = weights[own] * weights[found] * (keys[found] == sought)
    return np.bincount(pair, products, len(pairs)).astype(np.float32)


class WordByWord:
    """Vectors that depend on the word alone, so that each is worked out once."""

    def __init__(self, vector_of: Callable[[str], Floats]) -> None:
        self._bytes = lru_cache(_WORDS_KEPT)(lambda word: vector_of(word).astype("f4").tobytes())

    def batch(self, sentences: Sequence[Sentence]) -> Floats:
        """(batch, words, size), padded with zeros."""
        longest, zeros = max(map(len, sentences)), bytes(len(self._bytes(sentences[0][0])))
        rows = ([*map(self._bytes, each), zeros * (longest - len(each))] for each in sentences)
        joined = bytearray().join(chain.from_iterable(rows))
        return np.frombuffer(joined, np.float32).reshape(len(sentences), longest, -1)


class Speller(WordByWord):
    """Each word's TF-IDF, randomly projected to `size` numbers."""

    def __init__(self, idf: Floats, size: int) -> None:
        super().__init__(self._project)
        self._idf, self._size = idf, size
        self._bits = lru_cache(maxsize=_WORDS_KEPT)(self._hash)  # most of a new word's are known

    def _project(self, word: str) -> Floats:
        found = ngrams(word)
        bits = np.frombuffer(b"".join(map(self._bits, found)), dtype=np.uint8)
        weights = self._idf[np.fromiter(map(zlib.crc32, found), np.int64) % IDF_BUCKETS]
        return np.asarray(weights @ _SIGNS.take(bits, axis=0).reshape(len(found), -1))

    def _hash(self, gram: bytes) -> bytes:
        return hashlib.shake_128(gram).digest(self._size // 8)


def word_mask(sentences: Sequence[Sentence]) -> Floats:
    """(batch, words): 1 for a word, 0 for padding."""
    lengths = np.array([len(sentence) for sentence in sentences])
    return np.asarray(np.arange(lengths.max()) < lengths[:, None], dtype=np.float32)


def _tfidf(texts: list[str], idf: Floats | None) -> tuple[Integers, Floats]:
    """Sorted keys, each a text's place above an n-gram's hash, and each text's unit vector."""
    hashes = [_hashes(text[:_CHARACTERS_COMPARED].split()) for text in texts]
    places = np.repeat(np.arange(len(texts)), list(map(len, hashes)))
    keys, counts = np.unique(places << 32 | np.concatenate(hashes), return_counts=True)
    weights = (1 + np.log(counts)) * (1 if idf is None else idf[keys % IDF_BUCKETS])
    lengths = np.sqrt(np.bincount(keys >> 32, weights**2))
    return keys, weights / (lengths[keys >> 32] + 1e-9)


def _hashes(sentence: Sentence) -> np.ndarray:
    return np.frombuffer(
        b"".join(_word_hashes(word[:_LONGEST_WORD]) for word in sentence), np.uint32
    )


@lru_cache(maxsize=_WORDS_KEPT)
def _word_hashes(word: str) -> bytes:
    return np.array(list(map(zlib.crc32, ngrams(word))), dtype=np.uint32).tobytes()
