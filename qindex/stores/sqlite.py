"""An index's SQLite file, which holds its rows, its vectors and the model that made them.

Each transaction has a connection of its own. So threads share nothing, a folder that is replaced
is seen at once, and an index that is not in use is one file.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from qindex.errors import DamagedError, QindexError, UnavailableError, no_index
from qindex.stores import sqlite_schema
from qindex.stores.session import INDEX_FORMAT, About, Filter, Session, StoredModel, check_format
from qindex.stores.terms import Word
from qindex.types import Floats, Integers

if TYPE_CHECKING:
    from qindex.stores.neighbours import Neighbours

_VECTOR_TYPE = np.dtype("<f2")
_BUSY_SECONDS = 30
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


class SqliteSession(Session):
    AMONG = "in (select value from json_each(?))"
    CELL = "coalesce((select value from json_each(metadata) where key = ?), '')"

    def __init__(
        self, connection: sqlite3.Connection, file: "SqliteFile", stored_format: int
    ) -> None:
        super().__init__(file.location, stored_format)
        self._connection, self._neighbours = connection, file.neighbours

    def run(self, sql: str, *parameters: object) -> list[Any]:
        return self._connection.execute(sql, parameters).fetchall()

    def run_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(sql, rows)

    def listed(self, values: Iterable[object]) -> str:
        return json.dumps(list(values))

    def pack(self, vectors: Floats) -> Iterable[bytes]:
        return (vector.tobytes() for vector in vectors.astype(_VECTOR_TYPE))

    def unpack(self, stored: Sequence[bytes]) -> Floats:
        halves = np.frombuffer(b"".join(stored), dtype=_VECTOR_TYPE)
        return halves.reshape(len(stored), -1).astype(np.float32)

    def nearest(
        self, vectors: Floats, count: int, where: Filter, within: float | None = None
    ) -> Integers:
        assert self._neighbours, "a draft is not searched"
        return self._neighbours.nearest(self, vectors, count, where, within)

    def holders(
        self, queries: Sequence[Sequence[Word]], limit: int, where: Filter
    ) -> list[list[int]]:
        assert self._neighbours, "a draft is not searched"
        matches = (" AND ".join('("' + '" OR "'.join(word) + '")' for word in q) for q in queries)
        found = self.run(
            """select (select group_concat(rowid)
                       from (select rowid from term_index(value) limit ?)) from json_each(?)""",
            -1 if where else limit,
            self.listed(matches),
        )
        held = [np.fromstring(texts or "", np.int64, sep=",") for (texts,) in found]
        if where:
            allowed = self._neighbours.texts_where(self, where)
            held = [each[np.isin(each, allowed)][:limit] for each in held]
        return [each.tolist() for each in held]

    def _add_terms(self, forms: Mapping[int, str]) -> None:
        super()._add_terms(forms)
        self.run(
            f"""insert into term_index (rowid, terms)
                select number, terms from text_terms where number {self.AMONG}""",
            self.listed(sorted(forms)),
        )

    def _drop_terms(self, texts: list[int]) -> None:
        self.run(
            f"""insert into term_index (term_index, rowid, terms)
                select 'delete', number, terms from text_terms where number {self.AMONG}""",
            self.listed(texts),
        )
        super()._drop_terms(texts)


class SqliteFile:
    def __init__(self, path: Path, location: str, neighbours: "Neighbours | None" = None) -> None:
        self.path, self.location, self.neighbours = path.absolute(), location, neighbours

    def create(self, about: About, model: StoredModel) -> None:
        self.delete()
        with self._explained("write"):
            sqlite_schema.create(self.path, about, model)

    @contextmanager
    def reading(self) -> Iterator[SqliteSession]:
        with self._explained("read"), closing(self._connect_to_read()) as connection:
            connection.execute("begin")
            yield SqliteSession(connection, self, self._format(connection))

    @contextmanager
    def writing(self, attached: "SqliteFile | None" = None) -> Iterator[SqliteSession]:
        """The `attached` file's tables are those of the schema `draft`."""
        with self._explained("write"), closing(self._connect("mode=rw")) as connection:
            self._format(connection)  # a file that is not ours is left exactly as it is
            connection.execute("pragma journal_mode = wal")  # so that readers need not wait
            connection.execute("pragma synchronous = full")
            if attached:
                connection.execute("attach ? as draft", [str(attached.path)])
            connection.execute("begin immediate")
            session = SqliteSession(connection, self, self._format(connection))
            if session.format < INDEX_FORMAT:
                sqlite_schema.upgrade(session)
            yield session
            connection.execute("commit")

    def move_to(self, target: "SqliteFile") -> None:
        with self._explained("write"), closing(self._connect("mode=rw")) as connection:
            connection.execute("pragma wal_checkpoint(truncate)")  # closing would hide a failure
        target.delete()
        self.path.replace(target.path)

    def delete(self) -> None:
        for ending in ("", "-wal", "-shm", "-journal"):
            Path(f"{self.path}{ending}").unlink(missing_ok=True)

    def _format(self, connection: sqlite3.Connection) -> int:
        (stored,) = connection.execute("pragma user_version").fetchone()
        tables = {name for (name,) in connection.execute("select name from sqlite_schema")}
        if tables and not (stored and tables & {"about", "texts"}):
            raise QindexError(f"{self.path} is not qindex's file. Give --index another folder.")
        check_format(self.location, stored)
        return int(stored)

    def _connect_to_read(self) -> sqlite3.Connection:
        """Readers share a small file beside the database. Without it, none may be writing."""
        log = Path(f"{self.path}-wal")
        writable = all(os.access(path, os.W_OK) for path in (self.path, self.path.parent))
        if writable or log.exists():
            connection = self._connect("mode=rw")
            try:
                connection.execute("pragma schema_version")
                return connection
            except sqlite3.DatabaseError:  # as on a full disk
                connection.close()
                if log.exists() and log.stat().st_size:
                    raise
        return self._connect("immutable=1")

    def _connect(self, mode: str) -> sqlite3.Connection:
        if not self.path.is_file():
            raise no_index(self.location)
        uri = f"{self.path.as_uri()}?{mode}"
        return sqlite3.connect(uri, _BUSY_SECONDS, isolation_level=None, uri=True)

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "SQLITE_ERROR").startswith(_DAMAGE):
                raise DamagedError(self.location, str(error)) from error
            raise UnavailableError(
                f"Cannot {verb} the index at {self.location} ({error}). "
                "Check its permissions, and that the disk has free space."
            ) from error
