"""Whether the id columns of some tables give every question an id of its own."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing


def next_free_number(ids: Iterable[str], least: int = 1) -> int:
    """A number above every id that is one."""
    return max([least, max((int(id) + 1 for id in ids if id.isdecimal()), default=least)])


def first_repeat(ids: Iterable[tuple[str, str]]) -> tuple[str, str] | None:
    """Of (id, where it stands). SQLite remembers them, so that memory need not."""
    with closing(sqlite3.connect("")) as seen:
        seen.execute("create table ids (id text primary key) without rowid")
        for value, where in ids:
            if not seen.execute("insert or ignore into ids values (?)", [value]).rowcount:
                return value, where
    return None
