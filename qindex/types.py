"""The shapes of data that pass between modules."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Sentence: TypeAlias = Sequence[str]  # a question as a list of words
TextPair: TypeAlias = tuple[str, str]


class Pair(NamedTuple):
    first: str
    second: str
    duplicate: bool


def distinct_sentences(
    pairs: Sequence[tuple[Sentence, Sentence]],
) -> tuple[list[Sentence], Integers]:
    """Each sentence once, and (pairs, 2) for where the two of each pair are among them."""
    place: dict[Sentence, int] = {}
    places = [[place.setdefault(tuple(side), len(place)) for side in pair] for pair in pairs]
    return list(place), np.array(places, dtype=np.int64)
