"""Joining texts into clusters of duplicates, without letting a chain of near misses become one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, product

from qindex.search.pair_scores import Link, PairScores, ordered

_NEIGHBOURS = 10
_REPRESENTATIVES = 3  # of each cluster, when two might join
_ASKED_AT_ONCE = 1024


class Clusters:
    def __init__(self, scores: PairScores) -> None:
        self._scores = scores
        self._cluster_of: dict[int, list[int]] = {}  # only for texts that have been joined
        self._asked: set[int] = set()
        self._verdicts: dict[int, dict[int, bool]] = defaultdict(dict)
        for (one, other), same in scores.reviewed.items():
            self._verdicts[one][other] = self._verdicts[other][one] = same

    def __iter__(self) -> Iterator[list[int]]:
        return (cluster for text_id, cluster in self._cluster_of.items() if text_id == cluster[0])

    def __contains__(self, text_id: int) -> bool:
        return text_id in self._cluster_of

    def grow(self, seeds: Sequence[int]) -> None:
        """Follow duplicates outwards, so that the texts which are read together are related."""
        links: dict[Link, float] = {}
        waiting = [text_id for text_id in seeds if text_id not in self._asked]
        self._asked.update(waiting)
        while waiting:
            asked, waiting = waiting[:_ASKED_AT_ONCE], waiting[_ASKED_AT_ONCE:]
            reviewed = (
                ordered(one, other) for one in asked for other in self._verdicts.get(one, ())
            )
            nearest = self._scores.neighbours(asked, _NEIGHBOURS)
            found = self._scores.duplicates(chain(nearest, reviewed))
            links |= found
            reached = sorted(set(chain(*found)) - self._asked)
            self._asked.update(reached)
            waiting += reached
        while grown := self._join(links):
            links = self._scores.duplicates(chain(*map(self._links_beyond, grown)))

    def _links_beyond(self, cluster: list[int]) -> set[Link]:
        """A large cluster's members have only each other as neighbours, so look further."""
        if len(cluster) <= _NEIGHBOURS:
            return set()
        members = set(cluster)
        links = self._scores.neighbours(cluster[:1], len(cluster) + _NEIGHBOURS)
        return {link for link in links if not members.issuperset(link)}

    def _join(self, links: dict[Link, float]) -> list[list[int]]:
        """Along the surest links first. Gives the clusters that grew."""
        grown = set()
        for link in sorted(links, key=lambda link: (-links[link], link)):
            larger, smaller = sorted(map(self._cluster, link), key=len, reverse=True)
            if larger is not smaller and self._belong_together(larger, smaller):
                larger += smaller
                self._cluster_of.update(dict.fromkeys([larger[0], *smaller], larger))
                grown.add(larger[0])
        roots = {self._cluster(text_id)[0] for text_id in grown}
        return list(map(self._cluster, sorted(roots)))

    def _belong_together(self, larger: list[int], smaller: list[int]) -> bool:
        for text_id in smaller if self._verdicts else ():
            for other, same in self._verdicts.get(text_id, {}).items():
                if not same and self._cluster(other)[0] == larger[0]:
                    return False
        across = [
            ordered(*two) for two in product(larger[:_REPRESENTATIVES], smaller[:_REPRESENTATIVES])
        ]
        return len(self._scores.duplicates(across)) > len(across) / 2

    def _cluster(self, text_id: int) -> list[int]:
        return self._cluster_of.get(text_id) or [text_id]
