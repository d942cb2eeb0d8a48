"""Sentences as the arrays that a backbone takes, and the way back from pieces to words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qindex.model.vocabulary import Vocabulary
from qindex.types import Floats, Integers, Sentence

MAX_PIECES = 254  # with the two special ones, within any usual backbone's positions


@dataclass(frozen=True)
class PieceBatch:
    ids: Integers  # (batch, pieces)
    mask: Integers  # (batch, pieces), 0 for padding
    averaging: Floats  # (batch, words, pieces): times piece vectors, it gives each word's mean


class PieceCutter:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._before, self._after = vocabulary.before, vocabulary.after
        self._pieces = lru_cache(maxsize=100_000)(vocabulary.pieces)

    def count(self, sentence: Sentence) -> int:
        return min(MAX_PIECES, sum(len(self._pieces(word)) for word in sentence))

    def batch(self, sentences: Sequence[Sentence]) -> PieceBatch:
        length = len(self._before) + max(map(self.count, sentences)) + len(self._after)
        ids = np.zeros((len(sentences), length), dtype=np.int64)
        mask = np.zeros_like(ids)
        averaging = np.zeros((len(sentences), max(map(len, sentences)), length), dtype=np.float32)
        for row, sentence in enumerate(sentences):
            framed = list(self._before)
            for place, word in enumerate(sentence):
                room = len(self._before) + MAX_PIECES - len(framed)
                if pieces := self._pieces(word)[:room]:
                    averaging[row, place, len(framed) : len(framed) + len(pieces)] = 1 / len(pieces)
                    framed += pieces
            framed += self._after
            ids[row, : len(framed)] = framed
            mask[row, : len(framed)] = 1
        return PieceBatch(ids, mask, averaging)
