"""Verdicts on pairs against their labels."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from qindex.arrays import Flags, Floats


@dataclass(frozen=True)
class PairMeasures:
    """Of the duplicate label, each from 0 to 1."""

    pairs: int
    threshold: float
    f1: float
    precision: float
    recall: float


def measure_pairs(scores: Floats, labels: Flags, threshold: float) -> PairMeasures:
    called = scores >= threshold
    right, claimed, actual = int((called & labels).sum()), int(called.sum()), int(labels.sum())
    return PairMeasures(
        pairs=len(labels),
        threshold=threshold,
        f1=2 * right / max(claimed + actual, 1),
        precision=right / max(claimed, 1),
        recall=right / max(actual, 1),
    )


def choose_threshold(dev_sets: Iterable[tuple[Floats, Flags]]) -> float:
    """The middle of the thresholds whose mean F1 over the sets is within a point of the best.

    On some hundreds of pairs, a few of them move F1 by that much, so the very best is mostly luck.
    """
    candidates = np.arange(1, 100) / 100
    f1 = np.mean([[measure_pairs(*dev, cut).f1 for cut in candidates] for dev in dev_sets], axis=0)
    good = candidates[f1 >= f1.max() - 0.01]
    return float(good[len(good) // 2])
