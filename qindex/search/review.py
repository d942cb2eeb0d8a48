"""What a moderator might look at next: doubtful pairs, and groups that dedup would make."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from qindex.errors import QindexError
from qindex.model.matcher import in_doubt
from qindex.search.dedup import Member, groups_around
from qindex.search.pair_scores import Link, PairScores, ordered

Kind: TypeAlias = Literal["doubtful", "groups"]

_SEEDS = 64  # few enough for a page to come at once, on an index of any size
_NEIGHBOURS = 2


@dataclass(frozen=True)
class ReviewPair:
    first: Member  # of a group, the one to keep
    second: Member  # with the pair's score


@dataclass(frozen=True)
class ReviewPage:
    pairs: list[ReviewPair]  # none has a verdict yet
    next: int | None  # where the following page starts


def review_page(scores: PairScores, kind: Kind, start: int) -> ReviewPage:
    if kind not in get_args(Kind):
        raise QindexError(f"There is no kind of review {kind!r}. Use doubtful or groups.")
    if not (seeds := scores.session.text_ids_from(start, _SEEDS)):
        return ReviewPage([], None)
    pairs = _doubtful(scores, seeds) if kind == "doubtful" else _grouped(scores, seeds)
    return ReviewPage(pairs, seeds[-1] + 1 if len(seeds) == _SEEDS else None)


def _doubtful(scores: PairScores, seeds: list[int]) -> list[ReviewPair]:
    links = scores.scores(sorted(scores.neighbours(seeds, _NEIGHBOURS)))
    return [
        _pair(scores, link, score)
        for link, score in links.items()
        if link not in scores.reviewed and in_doubt(score, score >= scores.threshold)
    ]


def _pair(scores: PairScores, link: Link, score: float) -> ReviewPair:
    one, other = (scores.session.rows_of(text_id, 1, {})[0] for text_id in link)
    return ReviewPair(Member.of(one), Member.of(other, score, one.id))


def _grouped(scores: PairScores, seeds: list[int]) -> list[ReviewPair]:
    pairs: dict[Link, ReviewPair] = {}
    for group in groups_around(scores, seeds):
        rows, members = scores.session.rows_by_id(group.ids), {m.id: m for m in group.members}
        for member in group.members[1:]:
            kept = members[member.duplicate_of or group.keep]
            link = ordered(rows[kept.id].text_id, rows[member.id].text_id)
            if link[0] != link[1] and link not in scores.reviewed:
                pairs.setdefault(link, ReviewPair(kept, member))
    return list(pairs.values())
