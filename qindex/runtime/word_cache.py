"""The backbone's word vectors for recent sentences, which a second look often wants again."""

import threading
from collections.abc import Sequence

from cachetools import LRUCache

from qindex.arrays import Floats, Sentence

_BYTES = 64 * 1024**2


class WordCache:
    def __init__(self) -> None:
        self._recent: LRUCache[Sentence, Floats] = LRUCache(_BYTES, lambda words: words.nbytes)
        self._lock = threading.Lock()

    def find(self, sentences: Sequence[Sentence]) -> dict[int, Floats]:
        """By their place in `sentences`."""
        with self._lock:
            found = (self._recent.get(tuple(sentence)) for sentence in sentences)
            return {row: words for row, words in enumerate(found) if words is not None}

    def keep(self, sentences: Sequence[Sentence], batch: Floats) -> list[Floats]:
        """Each sentence's own part of a padded batch."""
        parts = [words[: len(each)].copy() for each, words in zip(sentences, batch, strict=True)]
        with self._lock:
            self._recent.update(zip(map(tuple, sentences), parts, strict=True))
        return parts
