"""Scores for pairs of an index's own texts, as `compare` would give them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from qindex.odds import log_odds
from qindex.runtime.matcher import Matcher, settle
from qindex.stores.session import Session
from qindex.stores.store import Store

Link: TypeAlias = tuple[int, int]  # the lower number first

_HOPELESS = 1.0  # log-odds under the threshold, from which the second look hardly ever saves a pair
_AT_ONCE = 8192


def ordered(one: int, other: int) -> Link:
    return (one, other) if one < other else (other, one)


class PairScores:
    """The second look costs most, so a hopeless pair is spared it and counts as different."""

    def __init__(self, store: Store, session: Session, matcher: Matcher, threshold: float) -> None:
        self._store, self.session, self._matcher = store, session, matcher
        self.threshold = threshold
        self.reviewed = dict(self._verdicts())
        self._known = {pair: float(same) for pair, same in self.reviewed.items()}

    def neighbours(self, texts: Sequence[int], count: int) -> set[Link]:
        vectors = self.session.vectors(np.array(texts))
        nearest = self._store.nearest(
            self.session, vectors, count + 1, {}, close_only=True
        ).tolist()
        return {
            ordered(text, other)
            for text, others in zip(texts, nearest, strict=True)
            for other in others
            if other not in (text, -1)
        }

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
        hopeful = log_odds(scores) >= log_odds(self.threshold) - _HOPELESS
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
