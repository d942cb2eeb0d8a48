"""Three ways to cut an epoch's pairs into batches. Each has every pair once."""

from collections.abc import Callable, Sequence

import numpy as np

from qindex.io.pairs import Pair, questions_of
from qindex.training.augmentation import connected

_BATCHES_SORTED_TOGETHER = 50


def shuffled(pairs: Sequence[Pair], size: int, rng: np.random.Generator) -> list[list[Pair]]:
    return _cut(_mixed(pairs, rng), size)


def by_component(pairs: Sequence[Pair], size: int, rng: np.random.Generator) -> list[list[Pair]]:
    """Linked questions stay together, so an epoch encodes each about once, not once a pair."""
    questions = questions_of(pairs)
    component = connected(questions, pairs)
    rank = dict(zip(questions, rng.permutation(len(questions)).tolist(), strict=True))
    return _cut(sorted(_mixed(pairs, rng), key=lambda pair: rank[component[pair.first][0]]), size)


def by_length(
    pairs: Sequence[Pair], size: int, rng: np.random.Generator, length: Callable[[str, str], int]
) -> list[list[Pair]]:
    """Pairs of like length stay together, so that a transformer sees little padding."""
    batches = [
        batch
        for lot in shuffled(pairs, size * _BATCHES_SORTED_TOGETHER, rng)
        for batch in _cut(sorted(lot, key=lambda pair: length(*pair[:2])), size)
    ]
    return [batches[place] for place in rng.permutation(len(batches))]


def _mixed(pairs: Sequence[Pair], rng: np.random.Generator) -> list[Pair]:
    return [pairs[place] for place in rng.permutation(len(pairs))]


def _cut(pairs: list[Pair], size: int) -> list[list[Pair]]:
    return [pairs[start : start + size] for start in range(0, len(pairs), size)]
