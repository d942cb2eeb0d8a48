"""Scores for pairs of an index's own texts, as `compare` would give them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress
from typing import TypeAlias

import numpy as np

from qindex.model.matcher import Matcher
from qindex.odds import log_odds
from qindex.search.ranking import StoredTexts
from qindex.search.verdicts import Verdicts
from qindex.stores.session import Session, Verdict

Link: TypeAlias = tuple[int, int]  # two text ids, the lower first

_PRUNING_MARGIN = 1.0  # log-odds under the threshold, from which the reranker seldom saves a pair
_AT_ONCE = 8192


def ordered(one: int, other: int) -> Link:
    return (one, other) if one < other else (other, one)


class PairScores:
    """The reranker costs most, so a pair that the head scores far too low is pruned."""

    def __init__(self, session: Session, matcher: Matcher, threshold: float) -> None:
        self.session, self._matcher = session, matcher
        self.threshold = threshold
        self._least_logit = float(log_odds(threshold)) - _PRUNING_MARGIN
        self._radius = matcher.radius(self._least_logit)
        on_record = session.verdicts()
        self.verdicts, self.reviewed = Verdicts(on_record), dict(self._links(on_record))
        self._known = {pair: float(same) for pair, same in self.reviewed.items()}

    def neighbours(self, text_ids: Sequence[int], count: int) -> set[Link]:
        ids = np.array(text_ids)
        nearest = self.session.nearest(self.session.vectors(ids), count + 1, {}, self._radius)
        rows, places = np.nonzero((nearest >= 0) & (nearest != ids[:, None]))
        return set(map(ordered, ids[rows].tolist(), nearest[rows, places].tolist()))

    def scores(self, pairs: Iterable[Link]) -> dict[Link, float]:
        """Of those that are not pruned."""
        pairs = list(pairs)
        new = sorted({pair for pair in pairs if pair not in self._known})
        for start in range(0, len(new), _AT_ONCE):
            self._score(new[start : start + _AT_ONCE])
        return {pair: self._known[pair] for pair in pairs if pair in self._known}

    def duplicates(self, pairs: Iterable[Link]) -> dict[Link, float]:
        return {
            pair: score
            for pair, score in self.scores(pairs).items()
            if self.reviewed.get(pair, score >= self.threshold)
        }

    def _score(self, pairs: list[Link]) -> None:
        vectors = self.session.vectors(np.array(pairs).ravel())
        unpruned = self._matcher.head(vectors[::2], vectors[1::2]) >= self._least_logit
        kept = list(compress(pairs, unpruned))
        stored = StoredTexts(self.session, chain(*kept))
        texts = [(stored.texts[one], stored.texts[other]) for one, other in kept]
        self._known.update(zip(kept, self._matcher.score(texts, stored.vectors), strict=True))

    def _links(self, verdicts: list[Verdict]) -> Iterator[tuple[Link, bool]]:
        text_of = self._matcher.normalise
        said = [(text_of(first), text_of(second), same) for first, second, same in verdicts]
        ids = self.session.text_ids(each for verdict in said for each in verdict[:2])
        for first, second, same in said:
            if first != second and first in ids and second in ids:
                yield ordered(ids[first], ids[second]), same
