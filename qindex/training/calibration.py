"""Fitting a trained model to the dev sets: true log-odds, and then a threshold."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize

from qindex.evaluation.measures import measure_pairs
from qindex.types import Flags, Floats

_LEAST_WEIGHT = 0.01  # so that no evidence for a duplicate ever counts against one


def fit_scaling(dev_sets: Iterable[tuple[Floats, Flags]], given: int = 0) -> list[float]:
    """Platt scaling (1999): a weight for each column of (pairs, any) evidence, then an offset.

    The sets count alike. The last `given` columns are log-odds already, and keep a weight of 1.
    """
    sets = [(evidence.astype(np.float64), _softened(labels)) for evidence, labels in dev_sets]
    columns = sets[0][0].shape[1]

    def cross_entropy(line: Floats) -> float:
        scaled = ((evidence @ line[:-1] + line[-1], targets) for evidence, targets in sets)
        return float(sum((np.logaddexp(0, z) - targets * z).mean() for z, targets in scaled))

    bounds = [*[(_LEAST_WEIGHT, None)] * (columns - given), *[(1, 1)] * given, (None, None)]
    return list(minimize(cross_entropy, [*[1 / columns] * columns, 0], bounds=bounds).x.tolist())


def _softened(labels: Flags) -> Floats:
    """A few pairs, all judged right, must not make the model certain."""
    duplicates, others = labels.sum(), (~labels).sum()
    return np.asarray(np.where(labels, (duplicates + 1) / (duplicates + 2), 1 / (others + 2)))


def choose_threshold(dev_sets: Iterable[tuple[Floats, Flags]]) -> float:
    """The middle of the thresholds whose mean F1 over the sets is within a point of the best.

    On some hundreds of pairs, a few of them move F1 by that much, so the very best is mostly luck.
    None is under a half: F1 would gladly tell people "asked already" when that is probably wrong.
    """
    candidates = np.arange(50, 100) / 100
    f1 = np.mean([[measure_pairs(*dev, cut).f1 for cut in candidates] for dev in dev_sets], axis=0)
    good = candidates[f1 >= f1.max() - 0.01]
    return float(good[len(good) // 2])


def threshold_for(share: float, dev_sets: Iterable[tuple[Floats, Flags]]) -> float:
    """That which calls this share of the pairs duplicates.

    A student's vectors lie a little closer than its teacher's, so it would raise more false alarms.
    """
    scores = np.concatenate([scores for scores, _ in dev_sets])
    return round(float(np.quantile(scores, 1 - share)), 2)
