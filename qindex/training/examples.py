"""Labelled questions, as pairs and as groups. Groups stay groups: their pairs are too many."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Self, TypeVar

import numpy as np

from qindex.io.pairs import Member, Pair, questions_of
from qindex.model.spelling import Speller, measure_idf
from qindex.text import normalise
from qindex.training.augmentation import connected

_RIVALS_SEARCHED = 2000  # of a larger family, a random share this big, to keep the cost linear

Item = TypeVar("Item", Pair, Member)


@dataclass(frozen=True)
class Examples:
    pairs: list[Pair] = field(default_factory=list)
    members: list[Member] = field(default_factory=list)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            [pair for part in parts for pair in part.pairs],
            [member for part in parts for member in part.members],
        )

    def __len__(self) -> int:
        return len(self.pairs) + len(self.members)

    @property
    def questions(self) -> list[str]:
        grouped = (member.question for member in self.members)
        return list(dict.fromkeys(chain(questions_of(self.pairs), grouped)))

    @property
    def labels(self) -> set[bool]:
        """Those that some two of the questions have."""
        labels = {pair.duplicate for pair in self.pairs}
        for groups in families_of(self.members):
            labels |= {False} if len(groups) > 1 else set()
            labels |= {True for group in groups if len(group) > 1}
        return labels

    def without(self, texts: set[str]) -> Self:
        return type(self)(
            [pair for pair in self.pairs if texts.isdisjoint(map(normalise, pair[:2]))],
            [row for row in self.members if normalise(row.question) not in texts],
        )

    def divide(self, share: float) -> tuple[Self, Self]:
        """The part to train on, and a share that is held out. They have different questions."""
        pairs, held_pairs = _hold_out(_components(self.pairs), share)
        members, held_members = _hold_out(_pieces(self.members), share)
        return type(self)(pairs, members), type(self)(held_pairs, held_members)

    def as_pairs(self) -> list[Pair]:
        """A grouped question goes with one of its mates, and with the rival that looks likest."""
        rng, drawn = random.Random(1), list[Pair]()
        speller = Speller(measure_idf([row.question.split() for row in self.members]), 256)
        for groups in families_of(self.members):
            for group in (rng.sample(group, len(group)) for group in groups if len(group) > 1):
                ring = zip(group, [*group[1:], group[0]], strict=True)
                drawn += [Pair(one.question, other.question, True) for one, other in ring]
            family = list(chain(*groups))
            rng.shuffle(family)
            for start in range(0, len(family), _RIVALS_SEARCHED):
                drawn += _with_rivals(family[start : start + _RIVALS_SEARCHED], speller)
        unordered = (Pair(min(a, b), max(a, b), label) for a, b, label in drawn)
        return [*self.pairs, *dict.fromkeys(unordered)]


def families_of(members: Iterable[Member]) -> list[list[list[Member]]]:
    """For each family, its groups."""
    families: dict[object, dict[str, list[Member]]] = {}
    for member in members:
        families.setdefault(member.family, {}).setdefault(member.group, []).append(member)
    return [list(groups.values()) for groups in families.values()]


def _with_rivals(family: Sequence[Member], speller: Speller) -> Iterator[Pair]:
    letters = np.stack([speller.batch([row.question.split()])[0].sum(axis=0) for row in family])
    letters /= np.linalg.norm(letters, axis=1, keepdims=True) + 1e-9
    groups = np.unique([row.group for row in family], return_inverse=True)[1]
    likeness = np.where(groups[:, None] == groups, -np.inf, letters @ letters.T)
    for member, rival in zip(family, likeness.argmax(axis=1), strict=True):
        if family[rival].group != member.group:
            yield Pair(member.question, family[rival].question, False)


def _components(pairs: Sequence[Pair]) -> list[list[Pair]]:
    component = connected(questions_of(pairs), pairs)
    components: dict[str, list[Pair]] = {}
    for pair in pairs:
        components.setdefault(component[pair.first][0], []).append(pair)
    return list(components.values())


def _pieces(members: Sequence[Member]) -> list[list[Member]]:
    """Whole families. One too large to hold out is cut into twos and threes of a group."""
    rng, pieces = random.Random(1), []
    for groups in families_of(members):
        if sum(map(len, groups)) <= len(members) / 10:
            pieces.append(list(chain(*groups)))
            continue
        for group in groups:
            mixed, count = rng.sample(group, len(group)), max(1, len(group) // 2)
            pieces += [mixed[start::count] for start in range(count)]
    return pieces


def _hold_out(parts: list[list[Item]], share: float) -> tuple[list[Item], list[Item]]:
    """Set whole parts aside until they make the share, and show both labels."""
    total = sum(map(len, parts))
    random.Random(1).shuffle(parts)  # not the run's seed: all seeds are measured on one part
    kept: list[Item] = []
    held: list[Item] = []
    labels: set[bool] = set()
    for part in parts:
        if (len(held) >= share * total and len(labels) == 2) or len(part) > total / 3:
            kept += part
        else:
            labels |= _examples(held[:1] + part).labels
            held += part
    return kept, held


def _examples(items: Sequence[Pair | Member]) -> Examples:
    return Examples(
        [item for item in items if isinstance(item, Pair)],
        [item for item in items if isinstance(item, Member)],
    )
