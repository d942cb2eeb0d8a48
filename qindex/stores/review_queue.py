"""The pairs that wait for a moderator, and who holds each. Every server of an index shares them."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from qindex.stores.sql import Sql

_PAIR = "key1 || key2"
# A pair that is judged stays in the table, so that it waits again if its verdict is deleted.
_WAITING = """kind = ? and not exists (select 1 from verdicts as said
                where said.key1 = review_pairs.key1 and said.key2 = review_pairs.key2)"""


class QueuedPair(NamedTuple):
    key1: str  # as its verdict would be filed
    key2: str
    id1: str  # of a row
    id2: str
    score: float

    @property
    def id(self) -> str:
        return self.key1 + self.key2


class Scan(NamedTuple):
    """A pass through the texts, in search of pairs."""

    model: str  # with its threshold
    verdicts: str  # a mark of how things stood when the pass began
    next_text: int = 0
    reached: int = 0  # by any pass


class ReviewQueue:
    """Of one kind of review. A pair that both kinds have is held in both at once."""

    def __init__(self, session: Sql, kind: str) -> None:
        self._session, self._kind = session, kind

    def scan(self) -> Scan | None:
        if self._session.format == 2:
            return None
        sql = f"select {', '.join(Scan._fields)} from review_scans where kind = ?"
        return next((Scan(*cells) for cells in self._session.run(sql, self._kind)), None)

    def set_scan(self, scan: Scan) -> None:
        self._session.run("delete from review_scans where kind = ?", self._kind)
        self._session.run("insert into review_scans values (?, ?, ?, ?, ?)", self._kind, *scan)

    def add(self, pairs: Iterable[QueuedPair]) -> None:
        ((last,),) = self._session.run("select coalesce(max(place), 0) from review_pairs")
        self._session.run_each(
            """insert into review_pairs (kind, key1, key2, id1, id2, score, place)
               values (?, ?, ?, ?, ?, ?, ?) on conflict do nothing""",
            ((self._kind, *pair, place) for place, pair in enumerate(pairs, last + 1)),
        )

    def clear(self) -> None:
        self._session.run("delete from review_pairs where kind = ?", self._kind)
        self._session.run("delete from review_scans where kind = ?", self._kind)

    def drop(self, pairs: Iterable[QueuedPair]) -> None:
        sql = "delete from review_pairs where kind = ? and key1 = ? and key2 = ?"
        self._session.run_each(sql, ((self._kind, *pair[:2]) for pair in pairs))

    def drop_orphans(self) -> None:
        self._session.run(
            """delete from review_pairs where not exists (select 1 from questions where id = id1)
                                           or not exists (select 1 from questions where id = id2)"""
        )

    def counts(self) -> tuple[int, int]:
        """How many are skipped, and how many others wait."""
        sql = f"select skipped, count(*) from review_pairs where {_WAITING} group by skipped"
        counts = dict(self._session.run(sql, self._kind))
        return counts.get(True, 0), counts.get(False, 0)

    def free(self, preferred: Sequence[str], count: int) -> list[QueuedPair]:
        """Pairs that wait, and that nobody holds."""
        sql = f"""select {", ".join(QueuedPair._fields)} from review_pairs
                  where {_WAITING} and not skipped
                    and {_PAIR} not in (select {_PAIR} from review_pairs where held_until > ?)
                  order by {_PAIR} {self._session.IN_LIST} desc, place limit ?"""
        found = self._session.run(
            sql, self._kind, time.time(), self._session.listed(preferred), count
        )
        return [QueuedPair(*cells) for cells in found]

    def hold(self, pairs: Iterable[QueuedPair], holder: str, seconds: float) -> None:
        self._session.run_each(
            """update review_pairs set holder = ?, held_until = ?
               where kind = ? and key1 = ? and key2 = ?""",
            ((holder, time.time() + seconds, self._kind, *pair[:2]) for pair in pairs),
        )

    def unskip_all(self) -> None:
        sql = "update review_pairs set skipped = false where kind = ? and skipped"
        self._session.run(sql, self._kind)


def release(session: Sql, holder: str) -> None:
    session.run("update review_pairs set holder = null, held_until = 0 where holder = ?", holder)


def set_skipped(session: Sql, pair: str, skipped: bool) -> None:
    session.run(f"update review_pairs set skipped = ? where {_PAIR} = ?", skipped, pair)
