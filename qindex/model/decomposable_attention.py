"""The reranker of a model of format 2: decomposable attention (Parikh et al. 2016).

Each word finds a partner in the other question, by meaning and by spelling, and the pair is scored
by what is left over.
"""

import math
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from qindex.types import Floats, TextPair

_PAIRS_AT_ONCE = 2048
_GELU_GRID = np.linspace(-6, 6, 4097)  # numpy has no erf
_NORMAL_CDF = np.array([math.erfc(-x / math.sqrt(2)) / 2 for x in _GELU_GRID])


class _Words(NamedTuple):
    meaning: Floats
    kind: Floats
    spelling: Floats
    idf: Floats


class DecomposableAttention:
    def __init__(
        self,
        weights: dict[str, Floats],
        word_vectors: Callable[[Sequence[str]], dict[str, tuple[Floats, Floats]]],
    ) -> None:
        self._weights = {name.removeprefix("look."): each for name, each in weights.items()}
        self._word_vectors = word_vectors

    def rerank(self, pairs: Sequence[TextPair]) -> Floats:
        logits = []
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            some = pairs[start : start + _PAIRS_AT_ONCE]
            read = self._word_vectors(list(dict.fromkeys(chain(*some))))
            words = {text: self._describe(*each) for text, each in read.items()}
            for left, right in ((words[first], words[second]) for first, second in some):
                unmatched = self._unmatched(left, right) + self._unmatched(right, left)
                logits.append(self._linear("verdict", unmatched).item())
        return np.array(logits, dtype=np.float32)

    def _describe(self, words: Floats, spelling: Floats) -> _Words:
        meaning, idf = self._linear("meaning", words), np.linalg.norm(spelling, axis=1)[:, None]
        meaning /= np.linalg.norm(meaning, axis=1, keepdims=True) + 1e-12
        return _Words(meaning, self._linear("kind", words), spelling, idf)

    def _unmatched(self, own: _Words, other: _Words) -> Floats:
        """What one side has that its partners in the other do not."""
        meant = own.meaning @ other.meaning.T
        spelt = own.spelling @ other.spelling.T / (own.idf * other.idf.T + 1e-6)
        likeness = self._weights["meaning_sharpness"] * meant
        shares = np.exp(likeness + self._weights["spelling_sharpness"] * spelt)
        shares /= shares.sum(axis=1, keepdims=True)
        partner = shares @ other.meaning
        gap = np.hstack([own.meaning - partner, partner]) * math.sqrt(partner.shape[1])
        best = [each.max(axis=1) for each in (meant, spelt)]
        expected = [(each * shares).sum(axis=1) for each in (meant, spelt)]
        clues = np.column_stack([*best, *expected, np.log1p(own.idf) / 5])
        words = own.kind + self._linear("from_gap", gap) + self._linear("from_clues", 4 * clues - 2)
        words = np.maximum(self._linear("per_word", _gelu(words)), 0)
        return _gelu(self._linear("per_side", np.r_[words.mean(axis=0), words.max(axis=0)]))

    def _linear(self, name: str, inputs: Floats) -> Floats:
        weight, bias = self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias", 0)
        return np.asarray(inputs @ weight.T + bias)


def _gelu(inputs: Floats) -> Floats:
    return np.asarray(inputs * np.interp(inputs, _GELU_GRID, _NORMAL_CDF), dtype=np.float32)
