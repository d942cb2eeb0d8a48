"""The table of questions that found no answer. A row is one asking, and nothing of who asked."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from qindex.stores.sql import Sql

MOST_KEPT = 5000


class Asking(NamedTuple):
    """In the order of the table's columns."""

    id: str
    question: str
    body: str | None
    unhelpful_id: str | None  # of the entry that was found, and was no help
    asked: float
    expires: float
    wording: str  # a digest, which every spelling of it shares
    group_id: str
    fingerprint: str  # of the model that made the vector
    vector: bytes


_COLUMNS = ", ".join(Asking._fields)
_INSERT = f"insert into unanswered ({_COLUMNS}) values ({', '.join('?' * len(Asking._fields))})"


def kept(session: Sql, wordings: Iterable[str] | None = None) -> list[Asking]:
    """All, or those of some wordings. The oldest come first."""
    if wordings is None:
        return _select(session, "expires > ?", time.time())
    test = f"expires > ? and wording {session.IN_LIST}"
    return _select(session, test, time.time(), session.listed(wordings))


def add(session: Sql, asking: Asking) -> None:
    """One whose id is there counts once. Past the limit, the oldest tenth make room."""
    session.run(
        f"""{_INSERT} on conflict (id) do update
            set unhelpful_id = coalesce(excluded.unhelpful_id, unanswered.unhelpful_id)""",
        *asking,
    )
    nth_latest = "select asked from unanswered order by asked desc limit 1 offset ?"
    if session.run(nth_latest, MOST_KEPT):
        _keep_only(session, f"asked > ({nth_latest})", MOST_KEPT * 9 // 10)


def delete(session: Sql, wordings: Iterable[str]) -> None:
    _keep_only(session, f"not (wording {session.IN_LIST})", session.listed(wordings))


def any_expired(session: Sql, asked_before: float) -> bool:
    sql = "select 1 from unanswered where expires <= ? or asked <= ? limit 1"
    return session.format != 2 and bool(session.run(sql, time.time(), asked_before))


def delete_expired(session: Sql, asked_before: float) -> None:
    _keep_only(session, "expires > ? and asked > ?", time.time(), asked_before)


def _keep_only(session: Sql, test: str, *parameters: object) -> None:
    """The table is written anew, since a row that is merely deleted leaves its bytes in a page."""
    staying = _select(session, test, *parameters)
    session.empty("unanswered")
    session.run_each(_INSERT, staying)


def _select(session: Sql, test: str, *parameters: object) -> list[Asking]:
    if session.format == 2:
        return []
    sql = f"select {_COLUMNS} from unanswered where {test} order by asked, id"
    return [Asking(*cells) for cells in session.run(sql, *parameters)]
