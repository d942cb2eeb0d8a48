"""The threshold that gives a wanted precision on a user's own pairs, and what to expect of it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from qindex.errors import QindexError
from qindex.model.matcher import Matcher
from qindex.odds import log_odds, probability
from qindex.types import Flags, Floats

_LEAST_OF_EACH = 5
_FOLDS = 50
_AIMS = 6


@dataclass(frozen=True)
class Estimate:
    """A share, and its 95% interval."""

    expected: float
    low: float
    high: float


@dataclass(frozen=True)
class Calibration:
    pairs: int
    threshold: float
    previous_threshold: float
    precision: Estimate
    recall: Estimate


def calibrate(
    matcher: Matcher, pairs: Iterable[tuple[str, str, bool]], precision: float
) -> Calibration:
    if not 0 < precision < 1:
        raise QindexError(
            f"Cannot promise a precision of {precision:g}. Give one between 0 and 1, such as 0.9."
        )
    labelled = _distinct(matcher, pairs)
    labels = np.array(list(labelled.values()), dtype=bool)
    if min(labels.sum(), (~labels).sum()) < _LEAST_OF_EACH:
        raise QindexError(
            f"Of {len(labels)} distinct pairs, {labels.sum()} are duplicates. Label at least "
            f"{_LEAST_OF_EACH} duplicates and as many others; some 50 pairs in all do well."
        )
    scores = np.array([result.score for result in matcher.compare_many(labelled)])
    threshold, expected, recall = fit_threshold(scores, labels, precision)
    return Calibration(len(labels), threshold, matcher.threshold(), expected, recall)


def fit_threshold(
    scores: Floats, labels: Flags, precision: float
) -> tuple[float, Estimate, Estimate]:
    """The threshold, and the precision and recall to expect on other pairs."""
    most = _lowest_threshold(scores, labels, 1)[1]
    if most < precision:
        raise _out_of_reach(precision, f"on these pairs; the most is {_floor(most):g}")
    # A threshold flatters the pairs that chose it, so each is judged by one chosen without it.
    folds = np.array_split(np.random.default_rng(0).permutation(len(labels)), _FOLDS)
    best = 0.0
    for aim in np.linspace(precision, most, _AIMS):  # higher, until that shows the precision too
        called = np.empty_like(labels)
        for fold in folds:
            others = np.delete(scores, fold), np.delete(labels, fold)
            called[fold] = scores[fold] >= _lowest_threshold(*others, aim)[0]
        if (expected := _estimate(labels[called])).expected >= precision:
            return _lowest_threshold(scores, labels, aim)[0], expected, _estimate(called[labels])
        best = max(best, expected.expected)
    raise _out_of_reach(precision, f"on pairs that did not choose it; the most is {_floor(best):g}")


def _out_of_reach(precision: float, where: str) -> QindexError:
    return QindexError(
        f"No threshold shows a precision of {precision:g} {where}. "
        "Ask for less, label more pairs, or adapt the model with `qindex train --from`."
    )


def _floor(share: float) -> float:
    return math.floor(100 * share) / 100


def _distinct(
    matcher: Matcher, pairs: Iterable[tuple[str, str, bool]]
) -> dict[tuple[str, str], bool]:
    """A repeat would narrow the intervals, though it tells nothing new."""
    labelled: dict[tuple[str, str], bool] = {}
    for first, second, label in pairs:
        one, other = sorted(map(matcher.normalise, (first, second)))
        if labelled.setdefault((one, other), label) != label:
            raise QindexError(f"The pair {first!r} and {second!r} has both labels. Keep one.")
    return labelled


def _lowest_threshold(scores: Floats, labels: Flags, precision: float) -> tuple[float, float]:
    """The lowest that reaches the precision, or else the most precise; and the precision it has."""
    cuts = np.unique(scores[labels])
    right = labels.sum() - np.searchsorted(np.sort(scores[labels]), cuts)
    called = len(scores) - np.searchsorted(np.sort(scores), cuts)
    shown = (right + 0.5) / (called + 1)  # Jeffreys: three right of three is not yet 100%
    place = np.argmax(shown >= min(precision, shown.max()))
    cut, below = cuts[place], scores[scores < cuts[place]]
    halfway = probability(log_odds([cut, below.max() if len(below) else cut]).mean())
    return min(float(cut), float(np.ceil(1e6 * halfway)) / 1e6), float(shown[place])


def _estimate(right: Flags) -> Estimate:
    if not len(right):
        return Estimate(0.0, 0.0, 1.0)
    hits, trials = int(right.sum()), len(right)
    low, high = _least_share(hits, trials), 1 - _least_share(trials - hits, trials)
    return Estimate(hits / trials, low, high)


def _least_share(hits: int, trials: int) -> float:
    """The share at which so many hits or more have a chance of 2.5% (Clopper and Pearson)."""
    if not hits:
        return 0.0
    counts = np.arange(1, trials + 1)
    log_ways = np.cumsum(np.log((trials + 1 - counts) / counts))[hits - 1 :]
    counts, low, high = counts[hits - 1 :], 0.0, 1.0
    for _ in range(40):
        share = (low + high) / 2
        chance = np.exp(log_ways + counts * np.log(share) + (trials - counts) * np.log1p(-share))
        low, high = (share, high) if chance.sum() < 0.025 else (low, share)
    return low
