"""Reading what is left of a damaged SQLite file, row by row."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from qindex.errors import DamagedError, UnavailableError
from qindex.stores.rows import StoredRow
from qindex.stores.session import Counts, IndexMeta
from qindex.stores.sqlite import SqliteFile, SqliteSession
from qindex.stores.verdicts import VerdictRecord

log = logging.getLogger(__name__)

_LAST_ROWID = 2**32
_STEPS = 10_000  # a gap is crossed a row at a time, and past this many rows ever faster


class _Salvage(SqliteSession):
    @cached_property
    def meta(self) -> IndexMeta:
        with suppress(DamagedError):
            return super().meta
        return IndexMeta(revision="", built="", fingerprint="")

    @cached_property
    def columns(self) -> list[str]:
        with suppress(DamagedError):
            if self.meta.revision:
                return super().columns
        return list(dict.fromkeys(name for row in self.all_rows() for name in row.metadata))

    def counts(self) -> Counts:
        text_ids, answers = [], 0
        for row in self.all_rows():
            text_ids.append(row.text_id)
            answers += row.answer is not None
        return Counts(len(text_ids), len(set(text_ids)), answers, len(self.verdicts()))

    def all_rows(self) -> Iterator[StoredRow]:
        for _, *cells in self._intact("questions", self._row_columns):
            position, row_id, question, answer, stored, text_id, made_up, body, url, *lists = cells
            metadata, wordings = {}, [tuple[str, ...]()] * len(lists)
            with suppress(ValueError, TypeError, AttributeError):
                metadata = {name: str(cell) for name, cell in json.loads(stored).items()}
            with suppress(ValueError, TypeError):
                wordings = [tuple(map(str, json.loads(each or "[]"))) for each in lists]
            if isinstance(row_id, str) and isinstance(question, str):
                answer, body, url = (c if isinstance(c, str) else None for c in (answer, body, url))
                first = position, row_id, question, answer, metadata, text_id, made_up
                yield StoredRow(*first, body, url, *wordings)

    def verdict_records(self) -> list[VerdictRecord]:
        found = self._intact("verdicts", self._record_columns)
        return [VerdictRecord.read(cells) for _, *cells in found]

    def _intact(self, table: str, columns: str) -> Iterator[Any]:
        sql = f"select rowid, {columns} from {table} where rowid >= ? order by rowid limit 1"
        last_read, rowid = 0, 1
        while rowid < _LAST_ROWID:
            try:
                if not (found := self.run(sql, rowid)):
                    return
            except DamagedError as error:
                if "no such" in str(error):  # table or column
                    return
                rowid += 1 + (rowid - last_read) // _STEPS
            else:
                last_read = max(rowid, found[0][0])
                rowid = last_read + 1
                yield found[0]


@contextmanager
def salvaging(file: SqliteFile) -> Iterator[SqliteSession]:
    try:
        # This lets SQLite open a file that was cut short. The connection still cannot write.
        with file.connection_to_read("pragma writable_schema = on") as connection:
            connection.text_factory = lambda text: text.decode(errors="replace")
            yield _Salvage(connection, file, file.format(connection))
    except DamagedError as error:
        raise UnavailableError(
            f"The start of {file.path} is damaged, so qindex cannot find its rows. "
            "Restore a backup, or try the sqlite3 program's .recover command on a copy."
        ) from error
    log.warning("The index is damaged. Only what is intact was read, so check what is missing.")
