"""Scores for pairs of an index's own texts, as `compare` would give them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
import safetensors.numpy

from qindex.model.architecture import Architecture
from qindex.model.saved import SavedModel
from qindex.odds import log_odds
from qindex.runtime.matcher import Matcher, settle
from qindex.stores.session import Session

Link: TypeAlias = tuple[int, int]  # the lower number first

_HOPELESS = 1.0  # log-odds under the threshold, from which the second look hardly ever saves a pair
_AT_ONCE = 8192


def ordered(one: int, other: int) -> Link:
    return (one, other) if one < other else (other, one)


class PairScores:
    """The second look costs most, so a hopeless pair is spared it and counts as different."""

    def __init__(self, session: Session, matcher: Matcher, threshold: float) -> None:
        self.session, self._matcher = session, matcher
        self.threshold = threshold
        self._least_hope = float(log_odds(threshold)) - _HOPELESS
        self._reach = _reach(matcher.model, self._least_hope)
        self.reviewed = dict(self._verdicts())
        self._known = {pair: float(same) for pair, same in self.reviewed.items()}

    def neighbours(self, texts: Sequence[int], count: int) -> set[Link]:
        vectors = self.session.vectors(np.array(texts))
        nearest = self.session.nearest(vectors, count + 1, {}, self._reach)
        rows, places = np.nonzero((nearest >= 0) & (nearest != np.array(texts)[:, None]))
        return set(map(ordered, np.array(texts)[rows].tolist(), nearest[rows, places].tolist()))

    def scores(self, pairs: Iterable[Link]) -> dict[Link, float]:
        """Of those that are not hopeless."""
        pairs = list(pairs)
        new = sorted({pair for pair in pairs if pair not in self._known})
        for start in range(0, len(new), _AT_ONCE):
            self._learn(np.array(new[start : start + _AT_ONCE]))
        return {pair: self._known[pair] for pair in pairs if pair in self._known}

    def duplicates(self, pairs: Iterable[Link]) -> dict[Link, float]:
        return {
            pair: score
            for pair, score in self.scores(pairs).items()
            if self.reviewed.get(pair, score >= self.threshold)
        }

    def _learn(self, pairs: np.ndarray) -> None:
        vectors = self.session.vectors(pairs.ravel())
        scores = self._matcher.engine.judge(vectors[::2], vectors[1::2])
        hopeful = log_odds(scores) >= self._least_hope
        kept = [(one, other) for one, other in pairs[hopeful].tolist()]
        forms = self.session.forms(np.unique(pairs[hopeful]).tolist())
        final = self._matcher.review([(forms[a], forms[b]) for a, b in kept], scores[hopeful])
        self._known.update(zip(kept, (settle(each, False) for each in final.tolist()), strict=True))

    def _verdicts(self) -> Iterator[tuple[Link, bool]]:
        form = self._matcher.form
        said = [
            (form(first), form(second), same) for first, second, same in self.session.verdicts()
        ]
        numbers = self.session.numbers_of(each for verdict in said for each in verdict[:2])
        for first, second, same in said:
            if first in numbers and second in numbers:
                yield ordered(numbers[first], numbers[second]), same


def _reach(model: SavedModel, logit: float) -> float:
    """The squared distance past which not even the head's largest correction gives this logit."""
    if not isinstance(model.architecture, Architecture):
        return np.inf
    weights = safetensors.numpy.load(model.weights)
    offset, slope = (weights[f"head.{name}"].item() for name in ("offset", "slope"))
    return (offset + model.architecture.head_bound - logit) / slope if slope > 0 else np.inf
