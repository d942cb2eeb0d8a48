"""Batches in which each question is encoded once, beside its pairs and its near neighbours."""

from collections.abc import Iterator

import numpy as np

from qindex.training.graphs import QuestionGraph
from qindex.types import Floats, Integers

# Neighbours are sought within a random share of this many, which keeps an epoch's cost linear.
_CLUSTERS_SEARCHED = 10_000


def draw_batches(
    graph: QuestionGraph, vectors: Floats, size: int, neighbourhood: int, rng: np.random.Generator
) -> list[Integers]:
    """One epoch. `vectors` are the model's latest, so batch mates are what search would meet."""
    clusters = graph.clusters(size, rng)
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
