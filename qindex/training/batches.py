"""Batches in which each question is encoded once, beside its pairs and its near neighbours."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, depth_first_order

from qindex.arrays import Floats, Integers
from qindex.tables.pairs import Pair, questions_of

# Neighbours are sought within a random share of this many, which keeps an epoch's cost linear.
_CLUSTERS_SEARCHED = 10_000


class PairGraph:
    """Questions by number, and a sparse matrix of labels: 1 for a duplicate, -1 for another."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.questions = questions_of(pairs)
        number = {question: place for place, question in enumerate(self.questions)}
        signs = {(number[a], number[b]): 1 if label else -1 for a, b, label in pairs}
        self._labels = csr_array(
            (list(signs.values()), tuple(np.array(list(signs)).T)), shape=(len(number),) * 2
        )
        _, component = connected_components(self._labels, directed=False)
        self._components = np.split(np.argsort(component), np.cumsum(np.bincount(component))[:-1])

    def labels(self, batch: Integers) -> Integers:
        """(batch, batch), with 0 where two questions have no label."""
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


def draw_batches(
    graph: PairGraph, vectors: Floats, size: int, neighbourhood: int, rng: np.random.Generator
) -> list[Integers]:
    """One epoch. `vectors` are the model's latest, so batch mates are what search would meet."""
    clusters = list(graph.clusters(size, rng))
    clusters = [clusters[place] for place in rng.permutation(len(clusters))]
    neighbourhoods = [
        found
        for start in range(0, len(clusters), _CLUSTERS_SEARCHED)
        for found in _gather(clusters[start : start + _CLUSTERS_SEARCHED], vectors, neighbourhood)
    ]
    batches: list[list[int]] = [[]]
    for place in rng.permutation(len(neighbourhoods)):
        if len(batches[-1]) >= size:
            batches.append([])
        batches[-1].extend(neighbourhoods[place])
    return [np.array(batch) for batch in batches]


def _gather(clusters: list[Integers], vectors: Floats, size: int) -> Iterator[list[int]]:
    """Join each cluster that is still free to the free ones nearest to it."""
    centres = np.stack([vectors[members].mean(axis=0) for members in clusters])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
    free = np.ones(len(clusters), dtype=bool)
    for seed in range(len(clusters)):
        if not free[seed]:
            continue
        closeness = np.where(free, centres @ centres[seed], -np.inf)
        closeness[seed] = np.inf
        found: list[int] = []
        for near in np.argsort(-closeness)[: free.sum()]:
            found.extend(clusters[near])
            free[near] = False
            if len(found) >= size:
                break
        yield found
