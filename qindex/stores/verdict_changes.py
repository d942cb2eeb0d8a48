"""Which changes to verdicts have been made, and how to undo each. It holds no question's text."""

import json
import time
from collections.abc import Sequence
from typing import NamedTuple

from qindex.stores.sql import Sql

_KEPT_SECONDS = 30 * 86_400


class Undo(NamedTuple):
    wrote: str | None  # the id of the verdict, unless the change deleted one
    was: Sequence[object] | None  # the record that it replaced, less the two questions


def begin(session: Sql, change_id: str) -> bool:
    """Whether this is the first that is heard of it."""
    now = time.time()
    session.run("delete from verdict_changes where made < ?", now - _KEPT_SECONDS)
    sql = "insert into verdict_changes (id, made) values (?, ?) on conflict do nothing returning id"
    return bool(session.run(sql, change_id, now))


def set_undo(session: Sql, change_id: str, undo: Undo) -> None:
    session.run("update verdict_changes set undo = ? where id = ?", json.dumps(undo), change_id)


def take_undo(session: Sql, change_id: str) -> Undo | None:
    """It is given only once."""
    ((stored,),) = session.run("select undo from verdict_changes where id = ?", change_id)
    session.run("update verdict_changes set undo = null where id = ?", change_id)
    return Undo(*json.loads(stored)) if stored else None
