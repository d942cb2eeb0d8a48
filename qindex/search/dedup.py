"""Groups of duplicate rows, each with the one to keep."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from qindex.search.clusters import Clusters
from qindex.search.pair_scores import PairScores, ordered
from qindex.search.results import Group, Member
from qindex.stores.session import StoredRow

_SEEDS_AT_ONCE = 1024


def all_groups(scores: PairScores, advance: Callable[[int], object]) -> list[Group]:
    """The largest first."""
    session, clusters, start = scores.session, Clusters(scores), 0
    while seeds := session.text_ids_from(start, _SEEDS_AT_ONCE):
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
    clusters = Clusters(scores)
    clusters.grow(seeds)
    wanted = [cluster for cluster in clusters if seeds[0] <= min(cluster) <= seeds[-1]]
    return [group for _, group in sorted(_groups(scores, wanted), key=lambda each: each[0])]


def _groups(scores: PairScores, clusters: list[list[int]]) -> Iterator[tuple[int, Group]]:
    """Each with its kept row's position. Texts that are no duplicates of that row regroup."""
    for start in range(0, len(clusters), _SEEDS_AT_ONCE):
        batch = clusters[start : start + _SEEDS_AT_ONCE]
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
                kept, verdicts = each[0], scores.verdicts
                members, judged, waiting[at] = [], list[str](), []
                for row in each:
                    score = close.get(ordered(kept.text_id, row.text_id))
                    # Rows of one text may have been told apart too, which clusters cannot show.
                    if score is None or any(verdicts.on(row.question, q) is False for q in judged):
                        waiting[at].append(row)
                        continue
                    members.append(Member(row.id, row.question, score, row.answer))
                    if row.question not in judged and verdicts.concern(row.question):
                        judged.append(row.question)
                if len(members) > 1:
                    yield kept.position, Group(kept.id, [m.id for m in members], members)


def _keep_order(row: StoredRow) -> tuple[bool, int]:
    """The first row that has an answer is the one to keep, or else the first."""
    return not (row.answer or "").strip(), row.position
