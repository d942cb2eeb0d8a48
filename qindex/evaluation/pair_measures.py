"""Verdicts on pairs against their labels."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

import numpy as np

from qindex.types import Flags, Floats


@dataclass(frozen=True)
class PairMeasures:
    """Of the duplicate label, each from 0 to 1."""

    pairs: int
    threshold: float
    f1: float
    precision: float
    recall: float
    calibration_error: float  # the mean gap between a score and how often it comes true


@dataclass(frozen=True)
class Gain(PairMeasures):
    """With the figures of the model that training started from, at that model's threshold."""

    f1_before: float
    precision_before: float
    recall_before: float

    @classmethod
    def between(cls, before: PairMeasures, after: PairMeasures) -> Self:
        return cls(
            **asdict(after),
            f1_before=before.f1,
            precision_before=before.precision,
            recall_before=before.recall,
        )


class ScoreBin(NamedTuple):
    pairs: int
    mean_score: float
    duplicate_share: float


def measure_pairs(scores: Floats, labels: Flags, threshold: float) -> PairMeasures:
    called = scores >= threshold
    right, claimed, actual = int((called & labels).sum()), int(called.sum()), int(labels.sum())
    return PairMeasures(
        pairs=len(labels),
        threshold=threshold,
        f1=2 * right / max(claimed + actual, 1),
        precision=right / max(claimed, 1),
        recall=right / max(actual, 1),
        calibration_error=calibration_error(scores, labels),
    )


def reliability(scores: Floats, labels: Flags) -> list[ScoreBin]:
    """The pairs in each tenth of the range of scores, bar the empty tenths."""
    tenths = np.minimum((10 * scores).astype(int), 9)
    bins = (tenths == tenth for tenth in np.unique(tenths))
    return [
        ScoreBin(int(rows.sum()), float(scores[rows].mean()), float(labels[rows].mean()))
        for rows in bins
    ]


def calibration_error(scores: Floats, labels: Flags) -> float:
    """The expected calibration error, over ten bins of equal width."""
    gaps = (count * abs(score - share) for count, score, share in reliability(scores, labels))
    return sum(gaps) / max(len(labels), 1)


def choose_threshold(dev_sets: Iterable[tuple[Floats, Flags]]) -> float:
    """The middle of the thresholds whose mean F1 over the sets is within a point of the best.

    On some hundreds of pairs, a few of them move F1 by that much, so the very best is mostly luck.
    """
    candidates = np.arange(1, 100) / 100
    f1 = np.mean([[measure_pairs(*dev, cut).f1 for cut in candidates] for dev in dev_sets], axis=0)
    good = candidates[f1 >= f1.max() - 0.01]
    return float(good[len(good) // 2])
