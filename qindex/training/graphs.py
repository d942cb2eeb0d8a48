"""What is known of any two training questions: 1 for duplicates, -1 for others, 0 for no label."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, depth_first_order

from qindex.io.pairs import Member, Pair
from qindex.training.examples import Examples, families_of
from qindex.types import Floats, Integers

_GROUP_PIECE = 4  # of a large family, so many of a group stay together in a batch
_RIVALS = 4


class QuestionGraph:
    """Questions by number, with the labels of pairs and of groups."""

    def __init__(self, examples: Examples) -> None:
        self.questions = examples.questions
        number = {question: place for place, question in enumerate(self.questions)}
        self._pairs = _PairGraph(examples.pairs, number)
        self._groups = _GroupGraph(examples.members, number)

    def labels(self, batch: Integers, vectors: Floats) -> Integers:
        """(batch, batch), given the batch's vectors. A pair's own label overrules the groups."""
        paired = self._pairs.labels(batch)
        return np.where(paired, paired, self._groups.labels(batch, vectors))

    def clusters(self, limit: int, rng: np.random.Generator) -> list[Integers]:
        """Sets of questions that belong in one batch, none larger than `limit`."""
        return [*self._pairs.clusters(limit, rng), *self._groups.clusters(limit, rng)]


class _PairGraph:
    def __init__(self, pairs: Sequence[Pair], number: Mapping[str, int]) -> None:
        signs = {(number[a], number[b]): 1 if label else -1 for a, b, label in pairs}
        places = np.array(list(signs), dtype=np.int64).reshape(-1, 2)
        self._labels = csr_array(
            (list(signs.values()), tuple(places.T)), shape=(len(number),) * 2, dtype=np.int64
        )
        _, component = connected_components(self._labels, directed=False)
        components = np.split(np.argsort(component), np.cumsum(np.bincount(component))[:-1])
        paired = np.isin(np.arange(len(number)), places)
        self._components = [members for members in components if paired[members[0]]]

    def labels(self, batch: Integers) -> Integers:
        return np.asarray(self._labels[batch][:, batch].toarray())

    def clusters(self, limit: int, rng: np.random.Generator) -> Iterator[Integers]:
        """Connected components. One over `limit` is cut along a walk, differently each time."""
        for members in self._components:
            if len(members) <= limit:
                yield members
                continue
            mixed = rng.permutation(members)
            links = self._labels[mixed][:, mixed]
            walk = depth_first_order(links, 0, directed=False, return_predecessors=False)
            yield from np.array_split(mixed[walk], -(-len(members) // limit))


class _GroupGraph:
    """Two marks a question in place of a label a pair, so that a large group costs little."""

    def __init__(self, members: Sequence[Member], number: Mapping[str, int]) -> None:
        self._families = [
            [np.array([number[member.question] for member in group]) for group in groups]
            for groups in families_of(members)
        ]
        self._family = _marks([np.concatenate(groups) for groups in self._families], len(number))
        self._group = _marks([group for groups in self._families for group in groups], len(number))

    def labels(self, batch: Integers, vectors: Floats) -> Integers:
        """Only a question's nearest rivals are labelled, or easy ones would swamp the loss."""
        kin, mates = (
            (marks[batch] @ marks[batch].T).toarray() > 0 for marks in (self._family, self._group)
        )
        closeness = np.where(kin & ~mates, vectors @ vectors.T, -np.inf)
        nearest = np.argsort(np.argsort(-closeness)) < _RIVALS
        return np.asarray(mates.astype(np.int64) - (kin & ~mates & (nearest | nearest.T)))

    def clusters(self, limit: int, rng: np.random.Generator) -> Iterator[Integers]:
        for groups in self._families:
            if sum(map(len, groups)) <= limit:
                yield np.concatenate(groups)
                continue
            for group in groups:
                pieces = -(-len(group) // min(limit, _GROUP_PIECE))
                yield from np.array_split(rng.permutation(group), pieces)


def _marks(sets: Sequence[Integers], questions: int) -> csr_array:
    """(questions, sets): 1 where the set has the question, which may be in several."""
    rows = np.concatenate([np.empty(0, dtype=np.int64), *sets])
    columns = np.repeat(np.arange(len(sets)), np.array(list(map(len, sets)), dtype=np.int64))
    return csr_array((np.ones(len(rows)), (rows, columns)), shape=(questions, len(sets)))
