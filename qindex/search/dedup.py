"""Groups of duplicate rows, each with one to keep, from clusters of texts and from verdicts."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

from qindex.errors import some_names
from qindex.model.matcher import in_doubt
from qindex.search.builder import progress_bar
from qindex.search.clusters import Clusters
from qindex.search.keeping import KeepOrder, answered_first
from qindex.search.pair_scores import Scores, batches, ordered
from qindex.search.pools import RowVerdict
from qindex.search.ties import Ties
from qindex.stores.rows import StoredRow

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Member:
    id: str
    question: str
    score: float  # against the row that it duplicates
    answer: str | None
    body: str | None
    url: str | None
    asked: str  # what a verdict on it is given with: for a post, its title and its body
    duplicate_of: str | None  # the row to keep, unless a verdict ties it to another
    doubtful: bool
    reviewed: bool  # by a moderator, who called the two the same

    @classmethod
    def of(
        cls, row: StoredRow, score: float = 1.0, of: str | None = None, reviewed: bool = False
    ) -> Self:
        shown = row.id, row.question, score, row.answer, row.body, row.url, row.asked
        return cls(*shown, of, in_doubt(score, True), reviewed)


@dataclass(frozen=True)
class Group:
    """The row to keep comes first."""

    keep: str
    ids: list[str]
    members: list[Member]


def all_groups(scores: Scores, order: KeepOrder, progress: bool) -> list[Group]:
    """The largest first."""
    clusters, entries = Clusters(scores), scores.pool.entries()
    with progress_bar(len(entries), progress) as advance:
        for batch in batches(entries):
            clusters.search(batch)
            advance(len(batch))
    with progress_bar(len(entries), progress) as advance:
        clusters.join(advance)
    ties, overruled = _judged(scores.verdicts)
    if overruled:
        log.warning(
            "Some verdicts contradict each other. These ids were called the same, but are kept "
            "apart, as they would join two that were called different (%d): %s.",
            len(overruled),
            some_names([f"{one.id} and {other.id}" for one, other, _ in overruled]),
        )
    judged = (row.text_id for verdict in scores.verdicts for row in verdict[:2])
    found = _rows_of(scores, clusters, {*scores.pool.repeated(), *judged}, order)
    groups = _groups(found, clusters, ties, order)
    return [group for _, group in sorted(groups, key=lambda each: (-len(each[1].ids), each[0][0]))]


def groups_around(scores: Scores, seeds: Sequence[int]) -> list[Group]:
    """The groups of differing texts whose first is among the seeds."""
    clusters, asked = Clusters(scores), set[int]()
    same = [(one.text_id, other.text_id) for one, other, duplicate in scores.verdicts if duplicate]
    waiting = set(seeds)
    while waiting:
        clusters.search(sorted(waiting))
        clusters.join()
        asked.update(waiting, *clusters)
        waiting = set(chain(*(link for link in same if asked.intersection(link)))) - asked
    found = _rows_of(scores, clusters, asked.intersection(chain(*same)), answered_first)
    groups = _groups(found, clusters, _judged(scores.verdicts)[0], answered_first)
    first_texts = ((min(row.text_id for row in rows), group) for rows, group in groups)
    return [group for first, group in first_texts if seeds[0] <= first <= seeds[-1]]


def _judged(verdicts: list[RowVerdict]) -> tuple[Ties, list[RowVerdict]]:
    """Also those that cannot hold. Different wins, since to drop a question does the more harm."""
    ties, overruled = Ties(), []
    for verdict in sorted(verdicts, key=lambda v: (v.duplicate, v.one.position, v.other.position)):
        one, other = verdict.one.asked, verdict.other.asked
        if not verdict.duplicate:
            ties.set_apart(one, other)
        elif not ties.tie(one, other, 1.0, reviewed=True):
            overruled.append(verdict)
    return ties, overruled


def _rows_of(
    scores: Scores, clusters: Clusters, others: Iterable[int], order: KeepOrder
) -> list[list[StoredRow]]:
    """Those of each cluster, and of each other text that is in none."""
    texts = sorted([*clusters, *([text_id] for text_id in others if text_id not in clusters)])
    rows: dict[int, list[StoredRow]] = defaultdict(list)
    for batch in batches(list(chain(*texts))):
        for row in scores.pool.rows_of_all(batch):
            rows[row.text_id].append(row)
    return [sorted(chain(*map(rows.__getitem__, each)), key=order) for each in texts]


def _groups(
    found: list[list[StoredRow]], clusters: Clusters, ties: Ties, order: KeepOrder
) -> Iterator[tuple[list[StoredRow], Group]]:
    _tie_to_first(found, clusters, ties)
    typed: dict[str, list[StoredRow]] = defaultdict(list)
    for row in (every := sorted(chain(*found), key=order)):
        typed[row.asked].append(row)
    for kept in every:
        if kept.asked not in typed:
            continue
        tie_of = dict(ties.spanning(kept.asked))
        alike = {question: typed.pop(question, []) for question in tie_of}
        if len(rows := sorted(chain(*alike.values()), key=order)) > 1:
            members = [Member.of(kept)]
            for row in rows[1:]:
                to, score, reviewed = tie_of[row.asked]
                members.append(Member.of(row, score, alike[to][0].id, reviewed))
            yield rows, Group(kept.id, [row.id for row in rows], members)


def _tie_to_first(waiting: list[list[StoredRow]], clusters: Clusters, ties: Ties) -> None:
    """The rows of a cluster that are no duplicates of its first regroup among themselves."""
    while waiting := [rows for rows in waiting if len(rows) > 1]:
        links = {ordered(rows[0].text_id, row.text_id) for rows in waiting for row in rows}
        close = clusters.duplicates(link for link in links if link[0] != link[1])
        close |= {(rows[0].text_id, rows[0].text_id): 1.0 for rows in waiting}
        for at, (first, *others) in enumerate(waiting):
            score = {row.id: close.get(ordered(first.text_id, row.text_id), -1) for row in others}
            tied = {
                row.id
                for row in sorted(others, key=lambda row: -score[row.id])
                if score[row.id] >= 0 and ties.tie(first.asked, row.asked, score[row.id])
            }
            waiting[at] = [row for row in others if row.id not in tied]
