"""Scores for pairs of entries. The reranker costs most, so the head prunes them first."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import chain
from typing import Self, TypeAlias, TypeVar

import numpy as np

from qindex.model.matcher import Matcher
from qindex.odds import log_odds
from qindex.search.changes import reader_of
from qindex.search.pools import IndexPool, Pool
from qindex.stores.session import Session
from qindex.text import longness
from qindex.types import Floats, Integers

Link: TypeAlias = tuple[int, int]  # two text ids, the lower first
Item = TypeVar("Item")

_PRUNING_MARGIN = 1.0  # log-odds under the threshold; half of it is faster, but finds less
LINKAGE_MARGIN = 0.1  # the same, for two clusters' average, which is mostly the head's
_SURE_LOGIT = 2.0  # a head gives little more, even to the same vector twice
_WORDINGS = 2  # that are scored for a pair of entries
_BATCH_SIZE = 4096  # of texts, or of pairs


def ordered(one: int, other: int) -> Link:
    return (one, other) if one < other else (other, one)


def batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + _BATCH_SIZE] for start in range(0, len(items), _BATCH_SIZE))


class Scores:
    """Two entries score as their main texts do, or as one's wording does with the other's.

    Those called different score 0. Those called the same keep the model's score, since a change
    to the model's clusters could part other duplicates.
    """

    def __init__(self, pool: Pool, matcher: Matcher, threshold: float) -> None:
        self.pool, self.matcher, self.threshold = pool, matcher, threshold
        self.verdicts = list(pool.verdicts())
        self.reviewed = {
            ordered(one.text_id, other.text_id): same
            for one, other, same in self.verdicts
            if one.text_id != other.text_id
        }
        self._known: dict[Link, float] = {}  # of two texts, whatever their entries
        self._worded: dict[Link, list[Link]] = {}
        self._longness: dict[int, float] = {}
        vector = np.ones((1, matcher.model.vector_size), np.float32)
        self._sure_logit = min(_SURE_LOGIT, float(matcher.head(vector, vector)[0]))

    def at(self, threshold: float) -> Self:
        """The same for another threshold, with all that has been scored."""
        other = copy(self)
        other.threshold = self.matcher.threshold(threshold)
        return other

    @property
    def head_threshold(self) -> float:
        """The threshold as a logit, but never one that only the reranker can reach."""
        return min(float(log_odds(self.threshold)), self._sure_logit)

    @property
    def least_logit(self) -> float:
        """A pair to which the head gives less is pruned: it counts as different."""
        if (parts := self.matcher.parts).reranker:
            return self.head_threshold - _PRUNING_MARGIN
        # Only the letters can add to it, and their cosine is at most 1.
        needed = float(log_odds(self.threshold)) - parts.blend.letters - parts.blend.offset
        return min(self.head_threshold, needed / parts.blend.head) - LINKAGE_MARGIN

    @property
    def radius(self) -> float:
        """Past this distance the head cannot reach the threshold, and seldom comes near it."""
        return self.matcher.radius(self.head_threshold - self.matcher.parts.long_pair_odds)

    def neighbours(self, text_ids: Sequence[int], count: int) -> dict[Link, float]:
        """The unpruned pairs of each entry with its nearest, and their logits by the head."""
        pairs = self.pool.neighbours(text_ids, count + 1, self.radius)
        pairs = np.sort(pairs[pairs[:, 0] != pairs[:, 1]])
        unpruned = (logits := self._logits(pairs)) >= self.least_logit
        links = zip(*pairs[unpruned].T.tolist(), strict=True)
        return dict(zip(links, logits[unpruned].tolist(), strict=True))

    def logits(self, links: Iterable[Link]) -> dict[Link, float]:
        """By the head alone."""
        links = list(links)
        return dict(zip(links, self._logits(np.array(links)).tolist(), strict=True))

    def scores(self, links: Iterable[Link]) -> dict[Link, float]:
        links = list(links)
        tried = {link: [link, *self._by_wording(link)] for link in links}
        for batch in batches(sorted(set(chain(*tried.values())).difference(self._known))):
            texts = self.pool.texts(set(chain(*batch)))
            vectors = dict(zip(texts.values(), self.pool.vectors(np.array([*texts])), strict=True))
            scores = self.matcher.score([(texts[a], texts[b]) for a, b in batch], vectors)
            self._known.update(zip(batch, scores, strict=True))
        return {
            link: 0.0
            if self.reviewed.get(link) is False
            else max(map(self._known.__getitem__, pairs))
            for link, pairs in tried.items()
        }

    def closest(self, link: Link) -> Link:
        """The two texts that gave a scored pair of entries its score."""
        return max([link, *self._by_wording(link)], key=self._known.__getitem__)

    def _by_wording(self, link: Link) -> list[Link]:
        """The nearest pairs of a wording of one entry and the other's main text."""
        if link not in self._worded:
            sides = (link, link[::-1])
            pairs = [ordered(w, b) for a, b in sides for w in self.pool.wordings.get(a, ())]
            if not pairs:
                return []
            left, right = np.split(self.pool.vectors(np.array(pairs).T.ravel()), 2)
            nearest = np.square(left - right).sum(axis=1).argsort(kind="stable")[:_WORDINGS]
            self._worded[link] = [pairs[at] for at in nearest]
        return self._worded[link]

    def _logits(self, links: Integers) -> Floats:
        logits = self._head(links)
        if self.pool.wordings:
            worded = enumerate(map(self._by_wording, map(tuple, links.tolist())))
            more = np.array([(at, *pair) for at, pairs in worded for pair in pairs], np.int64)
            more = more.reshape(-1, 3)
            np.maximum.at(logits, more[:, 0], self._head(more[:, 1:]))
        return logits

    def _head(self, pairs: Integers) -> Floats:
        logits = np.empty(len(pairs), np.float32)
        for start in range(0, len(pairs), _BATCH_SIZE):
            batch = slice(start, start + _BATCH_SIZE)
            left, right = np.split(self.pool.vectors(pairs[batch].T.ravel()), 2)
            logits[batch] = self.matcher.head(left, right)
            if weight := self.matcher.parts.long_pair_odds:
                logits[batch] += weight * self._both_long(pairs[batch].tolist())
        return logits

    def _both_long(self, pairs: list[list[int]]) -> Floats:
        known = self._longness
        if new := {text_id for text_id in chain(*pairs) if text_id not in known}:
            known |= {text_id: longness(text) for text_id, text in self.pool.texts(new).items()}
        return np.array([min(known[one], known[other]) for one, other in pairs])


class PairScores(Scores):
    """Those of a whole index."""

    def __init__(self, session: Session, matcher: Matcher, threshold: float) -> None:
        super().__init__(IndexPool(session, reader_of(session, matcher), {}), matcher, threshold)
        self.session = session
