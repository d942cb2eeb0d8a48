"""Groups of duplicate rows: score pairs of near texts, cluster them, and choose a row to keep."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, product
from typing import TypeAlias

import numpy as np

from qindex.model.matcher import Matcher
from qindex.odds import log_odds
from qindex.search.retrieval import StoredTexts
from qindex.search.verdicts import Verdicts
from qindex.stores.rows import StoredRow
from qindex.stores.session import Session
from qindex.stores.verdicts import Verdict

Link: TypeAlias = tuple[int, int]  # two text ids, the lower first

_PRUNING_MARGIN = 1.0  # log-odds under the threshold; half of it is twice as fast, but finds less
_NEIGHBOURS = 10
_REPRESENTATIVES = 3  # of each cluster, when two might join
_BATCH_SIZE = 1024  # of texts, or of clusters
_BATCH_PAIRS = 8192


@dataclass(frozen=True)
class Member:
    id: str
    question: str
    score: float  # against the row to keep
    answer: str | None


@dataclass(frozen=True)
class Group:
    """Every row is a duplicate of the one to keep, which comes first."""

    keep: str
    ids: list[str]
    members: list[Member]


def ordered(one: int, other: int) -> Link:
    return (one, other) if one < other else (other, one)


class PairScores:
    """Scores for pairs of an index's own texts, as `compare` would give them.

    The reranker costs most, so a pair that the head scores far too low is pruned.
    """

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
        for start in range(0, len(new), _BATCH_PAIRS):
            self._score(new[start : start + _BATCH_PAIRS])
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


class _Clusters:
    """Of text ids. A chain of near misses does not become one, as it would by single linkage."""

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
            asked, waiting = waiting[:_BATCH_SIZE], waiting[_BATCH_SIZE:]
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


def all_groups(scores: PairScores, advance: Callable[[int], object]) -> list[Group]:
    """The largest first."""
    session, clusters, start = scores.session, _Clusters(scores), 0
    while seeds := session.text_ids_from(start, _BATCH_SIZE):
        clusters.grow(seeds)
        advance(len(seeds))
        start = seeds[-1] + 1
    alone = (
        [text_id] for text_id in session.repeated_text_ids(0, start) if text_id not in clusters
    )
    groups = _groups(scores, [*clusters, *alone])
    return [group for _, group in sorted(groups, key=lambda each: (-len(each[1].ids), each[0]))]


def groups_around(scores: PairScores, seeds: Sequence[int]) -> list[Group]:
    """The groups of differing texts whose first is among the seeds."""
    clusters = _Clusters(scores)
    clusters.grow(seeds)
    wanted = [cluster for cluster in clusters if seeds[0] <= min(cluster) <= seeds[-1]]
    return [group for _, group in sorted(_groups(scores, wanted), key=lambda each: each[0])]


def _groups(scores: PairScores, clusters: list[list[int]]) -> Iterator[tuple[int, Group]]:
    """Each with its kept row's position. Texts that are no duplicates of that row regroup."""
    for start in range(0, len(clusters), _BATCH_SIZE):
        batch = clusters[start : start + _BATCH_SIZE]
        rows: dict[int, list[StoredRow]] = defaultdict(list)
        for row in scores.session.rows_of_all(chain(*batch)):
            rows[row.text_id].append(row)
        waiting = [
            sorted((row for text_id in each for row in rows[text_id]), key=_keep_order)
            for each in batch
        ]
        while waiting := [each for each in waiting if len(each) > 1]:
            links = {ordered(each[0].text_id, row.text_id) for each in waiting for row in each}
            close = scores.duplicates(link for link in links if link[0] != link[1])
            close |= {(each[0].text_id, each[0].text_id): 1.0 for each in waiting}
            for at, each in enumerate(waiting):
                members, waiting[at] = _split(each, close, scores.verdicts)
                if len(members) > 1:
                    yield each[0].position, Group(each[0].id, [m.id for m in members], members)


def _split(
    rows: list[StoredRow], close: dict[Link, float], verdicts: Verdicts
) -> tuple[list[Member], list[StoredRow]]:
    """The first row with its duplicates, and the rest."""
    members, rest, reviewed = [], [], list[str]()
    for row in rows:
        score = close.get(ordered(rows[0].text_id, row.text_id))
        # Rows of one text may have been told apart too, which clusters cannot show.
        if score is None or any(verdicts.on(row.question, other) is False for other in reviewed):
            rest.append(row)
            continue
        members.append(Member(row.id, row.question, score, row.answer))
        if row.question not in reviewed and verdicts.concern(row.question):
            reviewed.append(row.question)
    return members, rest


def _keep_order(row: StoredRow) -> tuple[bool, int]:
    """The first row that has an answer is the one to keep, or else the first."""
    return not (row.answer or "").strip(), row.position
