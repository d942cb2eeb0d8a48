"""Clusters of texts, by average linkage, so that a chain of near misses does not become one.

Clusters that are each other's best candidates join, many at a time (the reciprocal nearest
neighbours of Murtagh, 1983). The head proposes, and only a pair or two are scored for each.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from qindex.odds import log_odds
from qindex.search.pair_scores import LINKAGE_MARGIN, Link, Scores, batches, ordered

_NEIGHBOURS = 10
_REPRESENTATIVES = 5  # of each cluster, between which the average is taken
_SURE_MARGIN = 1.0  # log-odds over the threshold: short of this, a second pair is scored


class Clusters:
    """Each is a list of text ids that starts with its lowest. The first is its leader."""

    def __init__(self, scores: Scores) -> None:
        self._scores = scores
        self._least_logit = scores.least_logit
        self._least_linkage = scores.head_threshold - LINKAGE_MARGIN
        self._sure = scores.head_threshold + _SURE_MARGIN
        self._cluster_of: dict[int, list[int]] = {}  # only for texts that have been joined
        self._asked: set[int] = set()
        self._candidates: dict[Link, float] = {}  # of leaders, with their linkage
        self._stale: set[Link] = set()  # candidates whose linkage is yet to be worked out
        self._logits: dict[Link, float] = {}  # the head's, until the pair is scored
        self._scored: dict[Link, float] = {}

    def __iter__(self) -> Iterator[list[int]]:
        return (cluster for text_id, cluster in self._cluster_of.items() if text_id == cluster[0])

    def __contains__(self, text_id: int) -> bool:
        return text_id in self._cluster_of

    def search(self, text_ids: Sequence[int], count: int = _NEIGHBOURS) -> None:
        """Find these texts' candidates."""
        self._asked.update(text_ids)
        for link, logit in self._scores.neighbours(text_ids, count).items():
            self._logits.setdefault(link, logit)
            self._stale.add(link)

    def join(self, advance: Callable[[int], object] = lambda _: None) -> None:
        """Until no candidate is left. Texts that join a cluster are searched from in their turn."""
        unsettled = len(self._asked)
        while self._stale:
            grown: set[int] = set()
            while self._refresh():
                waiting = min(unsettled, len(set(chain(*self._candidates))))
                advance(unsettled - waiting)
                unsettled = waiting
                grown.update(self._round())
            clusters = [self._cluster(leader) for leader in sorted(set(map(self._leader, grown)))]
            for batch in batches(sorted(set(chain(*clusters)) - self._asked)):
                self.search(batch)
            for cluster in clusters:
                if len(cluster) > _NEIGHBOURS:  # its members may have had only each other
                    self.search(cluster[:1], len(cluster) + _NEIGHBOURS)

    def duplicates(self, links: Iterable[Link]) -> dict[Link, float]:
        """Those of the pairs that are, with their scores."""
        links = set(links)
        self._estimate(links)
        self._score(link for link in links if self._logits[link] >= self._least_logit)
        least = self._scores.threshold
        return {link: self._scored[link] for link in links if self._scored.get(link, -1) >= least}

    def _refresh(self) -> bool:
        """Gives whether any candidate is left."""
        links = {ordered(self._leader(a), self._leader(b)) for a, b in self._stale}
        self._candidates |= self._hopeful(link for link in links if link[0] != link[1])
        self._stale.clear()
        return bool(self._candidates)

    def _round(self) -> list[int]:
        """Gives a text of each cluster that grew."""
        linkage = self._candidates
        proposed = list(self._reciprocal(sorted(linkage, key=lambda link: (-linkage[link], link))))
        self._score(proposed)
        passed = [link for link in proposed if self._scored[link] >= self._scores.threshold]
        unsure = (link for link, mean in self._linkage(passed).items() if mean < self._sure)
        self._score(chain(*map(self._typical, unsure)))
        for link in (agreed := self._hopeful(passed)):
            self._merge(*map(self._cluster, link))
        merged = set(chain(*agreed))
        self._stale = {*proposed, *(link for link in linkage if not merged.isdisjoint(link))}
        for link in self._stale:
            del linkage[link]
        return [leader for leader, _ in agreed]

    def _hopeful(self, links: Iterable[Link]) -> dict[Link, float]:
        """Those that may yet join, with their linkage."""
        linkage = self._linkage(links).items()
        return {link: mean for link, mean in linkage if self._may_join(link, mean)}

    def _linkage(self, links: Iterable[Link]) -> dict[Link, float]:
        """For pairs of leaders, the mean logit between their clusters."""
        across = {link: self._across(link) for link in links}
        self._estimate(chain(*across.values()))
        logit = self._logits.__getitem__
        return {link: sum(map(logit, pairs)) / len(pairs) for link, pairs in across.items()}

    def _across(self, link: Link) -> list[Link]:
        ones, others = (self._cluster(leader)[:_REPRESENTATIVES] for leader in link)
        return [(a, b) if a < b else (b, a) for a in ones for b in others]

    def _typical(self, link: Link) -> list[Link]:
        """The median of the unscored pairs between two clusters, if there are any."""
        unscored = [pair for pair in self._across(link) if pair not in self._scored]
        middle = (len(unscored) - 1) // 2
        return sorted(unscored, key=self._logits.__getitem__)[middle : middle + 1]

    def _may_join(self, link: Link, linkage: float) -> bool:
        if (score := self._scored.get(link)) is None:
            return linkage >= self._least_logit
        return score >= self._scores.threshold and linkage >= self._least_linkage

    def _reciprocal(self, best_first: list[Link]) -> Iterator[Link]:
        """A cluster that has all its representatives may take in several others at once."""
        seen: set[int] = set()
        for link in best_first:
            larger, smaller = sorted(map(self._cluster, link), key=len, reverse=True)
            if smaller[0] not in seen and (
                larger[0] not in seen or len(larger) >= _REPRESENTATIVES
            ):
                yield link
            seen.update(link)

    def _merge(self, *two: list[int]) -> None:
        larger, smaller = sorted(two, key=len, reverse=True)
        joined = sorted(larger[:_REPRESENTATIVES] + smaller)
        larger[:_REPRESENTATIVES] = joined[:_REPRESENTATIVES]
        larger += joined[_REPRESENTATIVES:]
        self._cluster_of.update(dict.fromkeys(joined, larger))

    def _estimate(self, links: Iterable[Link]) -> None:
        self._logits |= self._scores.logits({link for link in links if link not in self._logits})

    def _score(self, links: Iterable[Link]) -> None:
        scored = self._scores.scores(link for link in links if link not in self._scored)
        self._scored |= scored
        self._logits.update(zip(scored, log_odds([*scored.values()]).tolist(), strict=True))

    def _cluster(self, text_id: int) -> list[int]:
        return self._cluster_of.get(text_id) or [text_id]

    def _leader(self, text_id: int) -> int:
        return self._cluster_of.get(text_id, (text_id,))[0]
