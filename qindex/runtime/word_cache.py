"""The backbone's word vectors, which spare a second look from running the backbone again.

They are packed as an index stores them: for each word a float32 scale, and then int8 numbers.
"""

import threading
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from cachetools import LRUCache

from qindex.types import Floats, Sentence

_BYTES = 64 * 1024**2
_SCALE = np.dtype("<f4")


def pack(sentences: Sequence[Sentence], batch: Floats) -> dict[Sentence, bytes]:
    """Each sentence's own part of a padded batch."""
    scales = (np.abs(batch).max(axis=-1, keepdims=True) / 127 + 1e-12).astype(_SCALE)
    rows = np.concatenate([scales.view(np.int8), np.rint(batch / scales).astype(np.int8)], axis=-1)
    return {
        tuple(each): words[: len(each)].tobytes()
        for each, words in zip(sentences, rows, strict=True)
    }


def unpack(packed: Sequence[bytes], words: int) -> Floats:
    """Sentences of this many words each, as a batch."""
    rows = np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), words, -1)
    scales, numbers = np.split(rows, [_SCALE.itemsize], axis=-1)
    return np.asarray(numbers * scales.view(_SCALE), dtype=np.float32)


class WordCache:
    """Of the most recent sentences."""

    def __init__(self) -> None:
        self._recent: LRUCache[Sentence, bytes] = LRUCache(_BYTES, len)
        self._lock = threading.Lock()

    def find(self, sentences: Iterable[Sentence]) -> dict[Sentence, bytes]:
        with self._lock:
            return {each: self._recent[each] for each in sentences if each in self._recent}

    def keep(self, packed: Mapping[Sentence, bytes]) -> None:
        with self._lock:
            self._recent.update(packed)
