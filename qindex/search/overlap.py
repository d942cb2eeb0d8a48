"""The rows of one data set that another already has."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest

from qindex.model.matcher import in_doubt
from qindex.search.builder import progress_bar
from qindex.search.keeping import answered_first
from qindex.search.pair_scores import Scores, batches, ordered
from qindex.search.results import MOST_COPIES, Match
from qindex.stores.rows import StoredRow

_NEIGHBOURS = 10
_MATCHES = 5  # at most, for a row: those that the head likes best are scored


@dataclass(frozen=True)
class Overlap:
    id: str
    question: str
    matches: list[Match]  # its duplicates in the other data set, the surest first


def overlaps(scores: Scores, rows: Sequence[StoredRow], progress: bool) -> list[Overlap]:
    """Of the rows that have a duplicate among those of the pool, in their order."""
    entries, found = sorted({row.text_id for row in rows}), defaultdict(list)
    with progress_bar(len(entries), progress) as advance:
        for batch in batches(entries):
            pairs = _finalists(scores, batch)
            score_of = scores.scores(ordered(*pair) for pair in pairs)
            for entry, other in sorted(pairs, key=lambda pair: -score_of[ordered(*pair)]):
                if (score := score_of[ordered(entry, other)]) >= scores.threshold:
                    found[entry].append(_match(scores, entry, other, score))
            advance(len(batch))
    return [Overlap(r.id, r.question, found[r.text_id]) for r in rows if r.text_id in found]


def _finalists(scores: Scores, entries: Sequence[int]) -> list[tuple[int, int]]:
    pool = scores.pool
    near = {*map(tuple, pool.neighbours(entries, _NEIGHBOURS, scores.radius).tolist())}
    near.update(zip(entries, entries, strict=True))  # a search may miss it among many alike
    pairs = sorted(pair for pair in near if pool.rows_of_all(pair[1:]))
    logits = scores.logits(ordered(*pair) for pair in pairs)
    ranked = defaultdict(list)
    for entry, other in pairs:
        if (logit := logits[ordered(entry, other)]) >= scores.least_logit or entry == other:
            ranked[entry].append((entry == other, logit, other))
    return [(entry, other) for entry in ranked for *_, other in nlargest(_MATCHES, ranked[entry])]


def _match(scores: Scores, entry: int, other: int, score: float) -> Match:
    row, *copies = sorted(scores.pool.rows_of_all([other]), key=answered_first)
    closest = scores.pool.texts(scores.closest(ordered(entry, other)))
    worded = (each for each in row.wordings if scores.matcher.normalise(each) in closest.values())
    return Match(
        *(row.id, row.question, score, True, row.answer, row.metadata, in_doubt(score, True)),
        reviewed=False,
        relevance=round((1 + score) / 2, 6),
        url=row.url,
        matched=row.question if other in closest else next(worded, row.question),
        body=row.body,
        wordings=row.wordings,
        copies=[each.id for each in copies[:MOST_COPIES]],
        offered=True,
    )
