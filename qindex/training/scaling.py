"""Platt scaling (Platt 1999): the line through a model's logits that makes them true log-odds."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize

from qindex.types import Flags, Floats

_LEAST_SLOPE = 0.01  # so that the order of the scores never changes


def fit_scaling(dev_sets: Iterable[tuple[Floats, Flags]]) -> tuple[float, float]:
    """A slope and an offset, from each set's logits and labels. The sets count alike."""
    sets = [(logits.astype(np.float64), _softened(labels)) for logits, labels in dev_sets]

    def cross_entropy(line: Floats) -> float:
        scaled = ((line[0] * logits + line[1], targets) for logits, targets in sets)
        return float(sum((np.logaddexp(0, z) - targets * z).mean() for z, targets in scaled))

    slope, offset = minimize(cross_entropy, [1, 0], bounds=[(_LEAST_SLOPE, None), (None, None)]).x
    return float(slope), float(offset)


def _softened(labels: Flags) -> Floats:
    """A few pairs, all judged right, must not make the model certain."""
    duplicates, others = labels.sum(), (~labels).sum()
    return np.asarray(np.where(labels, (duplicates + 1) / (duplicates + 2), 1 / (others + 2)))
