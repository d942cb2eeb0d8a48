"""An index's SQLite file, which holds its rows, its vectors and the model that made them.

Each transaction has a connection of its own. So threads share nothing, and a folder that is
replaced is seen at once. The last connection to close is always a read-only one, which leaves the
-wal and -shm files in place: a user who may not write cannot make them, and needs them to read
safely while the owner writes.
"""

import itertools
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from qindex.errors import (
    BusyError,
    DamagedError,
    QindexError,
    UnavailableError,
    another_writer,
    no_index,
)
from qindex.stores import lasting
from qindex.stores.rows import Filter
from qindex.stores.session import (
    INDEX_FORMAT,
    PARTS,
    ROW_COLUMNS,
    IndexMeta,
    Session,
    StoredModel,
    check_format,
)
from qindex.stores.terms import Query
from qindex.types import Floats, Integers

if TYPE_CHECKING:
    from qindex.stores.neighbours import Neighbours

_VECTOR_TYPE = np.dtype("<f2")
_PAGE_BYTES = 16384  # the usual 4,096 hold only three vectors, and waste a fifth
_BUSY_SECONDS = 30
_READERS_WAIT_SECONDS = 1
_ALWAYS_PURGED = 25_000  # texts
_LONGEST_FTS_STRUCTURE = 500  # bytes, of which a level takes two or more
_OLDEST_SQLITE = (3, 35)  # for RETURNING
_DAMAGE_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_DAMAGE_MESSAGES = ("no such table", "no such column", "malformed JSON", "Could not decode")
_DISK_CODES = ("SQLITE_IOERR", "SQLITE_FULL", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")

_SINCE_FORMAT_2 = (
    f"create table parts ({PARTS}) without rowid",
    "create index parts_text on parts (text)",
    "create table text_terms (number integer primary key, terms text)",
    "create table term_counts (term text primary key, texts integer, sound text) without rowid",
    "create index term_counts_sound on term_counts (sound)",
    """create virtual table term_index using fts5 (terms, content = text_terms,
       content_rowid = number, tokenize = ascii, detail = none, columnsize = 0)""",
)


class SqliteSession(Session):
    IN_LIST = "in (select value from json_each(?))"
    CELL = "coalesce((select value from json_each(metadata) where key = ?), '')"

    def __init__(
        self, connection: sqlite3.Connection, file: "SqliteFile", stored_format: int
    ) -> None:
        super().__init__(file.location, stored_format)
        self._connection, self._neighbours = connection, file.neighbours
        self.vectors_held = file.neighbours.latest if file.neighbours else None
        self._dropped_terms = False

    def run(self, sql: str, *parameters: object) -> list[Any]:
        with _own_errors(self.location):  # here too, since a copy has two indexes open
            return self._connection.execute(sql, parameters).fetchall()

    def stream(self, sql: str) -> Iterator[Any]:
        return self._connection.execute(sql)

    def run_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(sql, rows)

    def listed(self, values: Iterable[object]) -> str:
        return json.dumps(list(values))

    def pack(self, vectors: Floats) -> Iterable[bytes]:
        return (vector.tobytes() for vector in vectors.astype(_VECTOR_TYPE))

    def unpack(self, stored: Sequence[bytes]) -> Floats:
        try:
            halves = np.frombuffer(b"".join(stored), dtype=_VECTOR_TYPE)
            return halves.reshape(len(stored), -1).astype(np.float32)
        except (TypeError, ValueError) as error:
            raise DamagedError(self.location, "a vector cannot be read") from error

    def model(self) -> StoredModel:
        """As a blob, since a select would copy the weights twice over."""
        settings, row = self.one("select settings, rowid from model where typeof(weights) = 'blob'")
        with (
            _own_errors(self.location),
            self._connection.blobopen("model", "weights", row, readonly=True) as weights,
        ):
            return StoredModel(settings, weights.read())

    def nearest(
        self, vectors: Floats, count: int, where: Filter, radius: float | None = None
    ) -> Integers:
        assert self._neighbours, "a draft is not searched"
        return self._neighbours.nearest(self, vectors, count, where, radius)

    def upgrade(self) -> None:
        for statement in _SINCE_FORMAT_2:
            self.run(statement)
        self.index_terms()
        super().upgrade()
        self.run(f"pragma main.user_version = {INDEX_FORMAT}")

    def _postings(
        self, queries: Sequence[Query], limit: int | None, numbers: range
    ) -> list[Integers]:
        matches = (" AND ".join('("' + '" OR "'.join(word) + '")' for word in q) for q in queries)
        found = self.run(
            """select (select group_concat(rowid)
                       from (select rowid from term_index(value)
                             where rowid >= ? and rowid < ? limit ?))
               from json_each(?)""",
            *(numbers.start, numbers.stop, limit or -1, self.listed(matches)),
        )
        return [np.fromstring(held or "", np.int64, sep=",") for (held,) in found]

    def add_terms(self, texts: Mapping[int, str]) -> None:
        super().add_terms(texts)
        self.run(
            f"""insert into term_index (rowid, terms)
                select number, terms from text_terms where number {self.IN_LIST}""",
            self.listed(sorted(texts)),
        )

    def drop_terms(self, numbers: list[int]) -> None:
        self.run(
            f"""insert into term_index (term_index, rowid, terms)
                select 'delete', number, terms from text_terms where number {self.IN_LIST}""",
            self.listed(numbers),
        )
        super().drop_terms(numbers)
        self._dropped_terms = True

    def compact_terms(self, *, whole: bool) -> None:
        """Until its segments are merged, FTS5 keeps a deleted text's terms.

        In SQLite 3.40 each `optimize` adds a level, and at 2,000 the index reads as corrupt.
        `rebuild` resets them.
        """
        if whole or self._dropped_terms:
            (structure,) = self.one("select length(block) from term_index_data where id = 10")
            command = "rebuild" if whole or structure > _LONGEST_FTS_STRUCTURE else "optimize"
            self.run("insert into term_index (term_index) values (?)", command)


class SqliteFile:
    def __init__(self, path: Path, location: str, neighbours: "Neighbours | None" = None) -> None:
        self.path, self.location, self.neighbours = path.absolute(), location, neighbours
        self._log = Path(f"{self.path}-wal")
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise QindexError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and qindex needs 3.35 or later. "
                "Use a newer Python, such as one from python.org, uv or conda."
            )

    def create(self, meta: IndexMeta, model: StoredModel) -> None:
        # Only here: it imports pandas if there is one, which takes longer than a whole query.
        from sqlite_utils import Database

        self.delete()
        with _own_errors(self.location), closing(Database(self.path)) as database:
            database.execute(f"pragma page_size = {_PAGE_BYTES}")
            with database.atomic():
                database.execute(f"pragma user_version = {INDEX_FORMAT}")
                database.table("about").insert(asdict(meta))
                database.table("model").insert(model._asdict())
                texts, rows = map(database.table, ("texts", "questions"))
                texts.create({"number": int, "canonical": str, "vector": bytes}, pk="number")
                texts.create_index(["canonical"], unique=True)
                whole = "position", "text", "made_up"
                columns = {name: int if name in whole else str for name in ROW_COLUMNS}
                rows.create(columns, pk="position", not_null=["made_up"], defaults={"made_up": 0})
                rows.create_index(["id"], unique=True)
                rows.create_index(["text"])
                for statement in (*_SINCE_FORMAT_2, *lasting.statements()):
                    database.execute(statement)

    @contextmanager
    def reading(self) -> Iterator[SqliteSession]:
        with self.connection_to_read() as connection:
            connection.execute("begin")
            yield SqliteSession(connection, self, self.format(connection))

    @contextmanager
    def writing(self, attached: "SqliteFile | None" = None) -> Iterator[SqliteSession]:
        """The `attached` file's tables are those of the schema `draft`."""
        with self._connection_to_write() as connection:
            if attached:
                connection.execute("attach ? as draft", [str(attached.path)])
            connection.execute("begin immediate")
            session = SqliteSession(connection, self, stored := self.format(connection))
            if stored < INDEX_FORMAT:
                connection.execute("pragma secure_delete = fast")  # the vacuum sees to the rest
                session.upgrade()
            connection.execute("pragma secure_delete = on")
            yield session
            session.compact_terms(whole=(purging := _worth_purging(session)))
            connection.execute("commit")
            with suppress(sqlite3.OperationalError):  # the change is safe, even on a full disk
                if purging or stored < INDEX_FORMAT:
                    connection.execute("vacuum")
                _empty_log(connection, _READERS_WAIT_SECONDS if session.removed else 0)

    def move_to(self, target: "SqliteFile") -> None:
        with self._connection_to_write() as connection:
            _empty_log(connection, _BUSY_SECONDS)
        target.delete()
        self.path.replace(target.path)
        with target.reading():  # which makes the -wal and the -shm
            pass

    def set_aside(self) -> Path:
        """Under a new name, with the latest changes, which may still be in the log."""
        names = (Path(f"{self.path}.damaged{n or ''}") for n in itertools.count())
        kept = next(name for name in names if not name.exists())
        if self._has_log():
            self._log.replace(f"{kept}-wal")
        return self.path.replace(kept)

    def delete(self) -> None:
        for ending in ("", "-wal", "-shm", "-journal"):
            Path(f"{self.path}{ending}").unlink(missing_ok=True)

    def format(self, connection: sqlite3.Connection) -> int:
        (stored,) = connection.execute("pragma user_version").fetchone()
        tables = {name for (name,) in connection.execute("select name from sqlite_schema")}
        if tables and not (stored and tables & {"about", "texts"}):
            raise QindexError(f"{self.path} is not qindex's file. Give --index another folder.")
        check_format(self.location, stored)
        return int(stored)

    @contextmanager
    def connection_to_read(self, first: str = "") -> Iterator[sqlite3.Connection]:
        """`first` is a statement to run before the file is looked at."""
        writable = all(os.access(path, os.W_OK) for path in (self.path, self.path.parent))
        with _own_errors(self.location):
            if (writable or self._log.exists()) and (connection := self._connect_shared(first)):
                with closing(connection):
                    yield connection
                if writable and self._has_log():  # this read may have kept a writer from it
                    with suppress(QindexError), self._connection_to_write() as connection:
                        _empty_log(connection, 0)
                return
            with closing(self._connect("immutable=1")) as connection, self._unchanged():
                connection.execute(first)
                yield connection

    def _connect_shared(self, first: str) -> sqlite3.Connection | None:
        connection = self._connect("mode=ro")
        try:
            connection.execute(first)
            connection.execute("pragma schema_version")
        except sqlite3.DatabaseError:  # as on a full disk, where the -shm cannot be made
            connection.close()
            if self._has_log():
                raise
            return None
        return connection

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        """Around a read that takes no lock, so that a write could make nonsense of it."""
        before = self.path.stat().st_mtime_ns
        try:
            yield
        finally:
            if self.path.stat().st_mtime_ns != before:
                raise BusyError(f"The index at {self.location} changed as it was read. Try again.")

    @contextmanager
    def _connection_to_write(self) -> Iterator[sqlite3.Connection]:
        with (
            _own_errors(self.location),
            closing(self._connect("mode=ro")) as last_to_close,
            closing(self._connect("mode=rw")) as connection,
        ):
            self.format(connection)  # a file that is not ours is left exactly as it is
            connection.execute("pragma journal_mode = wal")  # so that readers need not wait
            connection.execute("pragma synchronous = full")
            connection.execute("pragma fullfsync = on")  # macOS's fsync stops at the disk's cache
            last_to_close.execute("pragma schema_version")
            yield connection

    def _has_log(self) -> bool:
        with suppress(FileNotFoundError):
            return self._log.stat().st_size > 0
        return False

    def _connect(self, mode: str) -> sqlite3.Connection:
        if not self.path.is_file():
            raise no_index(self.location)
        uri = f"{self.path.as_uri()}?{mode}"
        return sqlite3.connect(uri, _BUSY_SECONDS, isolation_level=None, uri=True)


def _worth_purging(session: Session) -> bool:
    """secure_delete misses the odd copy that SQLite left in a page when it moved a row.

    Only writing the whole file again clears those, which is too slow for a few rows of very many.
    """
    if not (removed := len(session.removed)):
        return False
    return not session.run("select 1 from texts limit 1 offset ?", _ALWAYS_PURGED + 20 * removed)


def _empty_log(connection: sqlite3.Connection, wait_seconds: int) -> None:
    """Until then, the file has what a change removed. Older reads must end first."""
    connection.execute(f"pragma busy_timeout = {1000 * wait_seconds}")
    connection.execute("pragma wal_checkpoint(truncate)")


@contextmanager
def _own_errors(location: str) -> Iterator[None]:
    """SQLite's errors become qindex's, which name the fix."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code, cause = getattr(error, "sqlite_errorname", ""), str(error)
        if code.startswith(_DAMAGE_CODES) or cause.startswith(_DAMAGE_MESSAGES):
            raise DamagedError(location, cause.partition(" with text")[0]) from error
        if code.startswith("SQLITE_BUSY"):
            raise another_writer(location) from error
        fix = "Try again, and report it if it stays"
        if code.startswith(_DISK_CODES):
            fix = "Check its permissions, and that the disk has free space"
        raise UnavailableError(f"Cannot use the index at {location} ({cause}). {fix}.") from error
