"""Platt scaling (Platt 1999): the weights that turn a model's evidence into true log-odds."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize

from qindex.types import Flags, Floats

_LEAST_WEIGHT = 0.01  # so that no evidence for a duplicate ever counts against one


def fit_scaling(dev_sets: Iterable[tuple[Floats, Flags]]) -> list[float]:
    """A weight for each column of (pairs, any) evidence, then an offset. The sets count alike."""
    sets = [(evidence.astype(np.float64), _softened(labels)) for evidence, labels in dev_sets]
    columns = sets[0][0].shape[1]

    def cross_entropy(line: Floats) -> float:
        scaled = ((evidence @ line[:-1] + line[-1], targets) for evidence, targets in sets)
        return float(sum((np.logaddexp(0, z) - targets * z).mean() for z, targets in scaled))

    bounds = [*[(_LEAST_WEIGHT, None)] * columns, (None, None)]
    return list(minimize(cross_entropy, [*[1 / columns] * columns, 0], bounds=bounds).x.tolist())


def _softened(labels: Flags) -> Floats:
    """A few pairs, all judged right, must not make the model certain."""
    duplicates, others = labels.sum(), (~labels).sum()
    return np.asarray(np.where(labels, (duplicates + 1) / (duplicates + 2), 1 / (others + 2)))
