"""Entries joined to their replies, on disk, since a dump may have them in any order."""

import marshal
import sqlite3
from collections.abc import Iterator

from qindex.io.layouts.entry import Entry, Reply, Withheld
from qindex.text import storable

_TABLES = """
create table entries (id text, file integer, entry blob);
create index entries_by_id on entries (id);
create table replies (id text, parent text, file integer, accepted integer, score real, text blob);
create index replies_by_id on replies (id);
create index replies_by_parent on replies (parent);
create table withheld (id text primary key not null);
"""
# A reply in another file counts, unless that file has a question of its own with the same id.
_BEST_REPLY = """
select text from replies
where (id = :accepted or parent = :id and (accepted or score >= 0))
  and (file = :file or not exists (select 1 from entries where id = :id and file = replies.file))
order by id = :accepted desc, accepted desc, score desc, rowid limit 1
"""


class Threads:
    """What the files of one product hold."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # a temporary file
        self._database.executescript(_TABLES)

    def close(self) -> None:
        self._database.close()

    def add(self, part: Entry | Reply | Withheld, file: int) -> None:
        if isinstance(part, Entry):
            self._add_entry(part, file)
        elif isinstance(part, Withheld):
            self._database.execute("insert or ignore into withheld values (?)", [_key(part.id)])
        elif part.text:
            row = [_key(part.id), _key(part.parent), file, part.accepted, part.score]
            sql = "insert into replies values (?, ?, ?, ?, ?, ?)"
            self._database.execute(sql, [*row, marshal.dumps(part.text)])

    def __iter__(self) -> Iterator[Entry]:
        run = self._database.execute
        for key, file, packed in run("select id, file, entry from entries order by rowid"):
            entry = Entry(*marshal.loads(packed))
            if run(
                "select 1 from withheld where id in (?, ?)", [key, _key(entry.parent)]
            ).fetchone():
                continue
            best = run(_BEST_REPLY, {"id": key, "file": file, "accepted": _key(entry.accepted)})
            reply = best.fetchone()
            yield entry._replace(answer=marshal.loads(reply[0])) if reply else entry

    def _add_entry(self, entry: Entry, file: int) -> None:
        """Pages overlap, and a topic may be in a list and in a file of its own."""
        run, key = self._database.execute, _key(entry.id)
        sql = "select rowid, entry from entries where id = ? order by rowid desc limit 1"
        found = run(sql, [key]).fetchone()
        if found and (merged := _merged(Entry(*marshal.loads(found[1])), entry)):
            run("update entries set entry = ? where rowid = ?", [_packed(merged), found[0]])
        else:
            run("insert into entries values (?, ?, ?)", [key, file, _packed(entry)])


def _merged(old: Entry, new: Entry) -> Entry | None:
    """None if they are two questions with one id, which is for the corpus to report."""
    names = {old.question or old.answer, new.question or new.answer} - {None, ""}
    if len(names) > 1:
        return None
    merged = old._replace(**{name: new for name, new in new._asdict().items() if new is not None})
    known = {name: value for name, value in new.metadata.items() if value is not None}
    wordings = [*(old.wordings or ()), *(new.wordings or ())] or merged.wordings
    return merged._replace(metadata={**old.metadata, **known}, wordings=wordings)


def _packed(entry: Entry) -> bytes:
    return marshal.dumps(tuple(entry))  # type: ignore[arg-type]


def _key(text: str | None) -> str | None:
    return storable(text) if text else None
