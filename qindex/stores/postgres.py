"""An index in PostgreSQL, which any number of servers may share."""

import hashlib
import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import psycopg
from pgvector.psycopg import register_vector
from psycopg import Connection, errors
from psycopg_pool import ConnectionPool

from qindex import limits
from qindex.errors import QindexError, UnavailableError, another_writer, no_index
from qindex.files import cache_root
from qindex.stores import postgres_schema
from qindex.stores.postgres_session import PostgresSession
from qindex.stores.postgres_url import PostgresUrl
from qindex.stores.session import INDEX_FORMAT, Session, check_format
from qindex.stores.sqlite import SqliteFile

_CONNECTIONS = 8
_WAIT_SECONDS = 3


class _Server:
    """A primary or a replica."""

    def __init__(self, url: PostgresUrl, schema: str) -> None:
        self.url, self._schema = url, schema
        # Nothing is prepared, since a build replaces the tables under an open connection.
        self._settings: dict[str, Any] = url.settings | {
            "autocommit": True,
            "prepare_threshold": None,
        }

    def connect(self) -> Connection:
        return psycopg.connect(**self._settings)

    def prepare(self, connection: Connection) -> None:
        register_vector(connection)
        sql = "select set_config('search_path', %s || current_setting('search_path'), false)"
        connection.execute(sql, [f"{self._schema}, "])

    def has_index(self, connection: Connection) -> bool:
        found = connection.execute("select to_regclass(%s)", [f"{self._schema}.about"]).fetchone()
        return found != (None,)

    @cached_property
    def pool(self) -> ConnectionPool:
        with self.connect() as connection:  # a pool would only say that it timed out, and not why
            if not self.has_index(connection):
                raise no_index(self.url.shown)
        pool = ConnectionPool(
            kwargs=self._settings,
            min_size=1,
            max_size=_CONNECTIONS,
            open=True,
            configure=self.prepare,
            check=ConnectionPool.check_connection,
            timeout=_WAIT_SECONDS,
            reconnect_timeout=_WAIT_SECONDS,  # the next request then tries afresh, and at once
        )
        weakref.finalize(self, pool.close, timeout=1)
        return pool

    def close(self) -> None:
        if pool := vars(self).pop("pool", None):
            pool.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        shown = self.url.shown
        try:
            yield
        except errors.UndefinedTable as error:
            raise no_index(shown) from error
        except errors.LockNotAvailable as error:
            raise another_writer(shown) from error
        except errors.ReadOnlySqlTransaction as error:
            raise UnavailableError(
                f"{shown} is read-only. Give the primary as --index, and a replica as --replica."
            ) from error
        except psycopg.DatabaseError as error:
            cause = str(error).partition("\n")[0]
            raise UnavailableError(
                f"Cannot use {shown} ({cause}). Check the URL, the server and its pgvector."
            ) from error


class PostgresStore:
    def __init__(self, url: str, replica: str | None = None) -> None:
        parsed = PostgresUrl.parse(url)
        self.location, self._schema = parsed.shown, parsed.schema
        self._primary = self._replica = _Server(parsed, self._schema)
        if replica:
            self._replica = _Server(PostgresUrl.parse(replica), self._schema)

    def exists(self) -> bool:
        with self._primary.explained(), self._primary.connect() as connection:
            return self._primary.has_index(connection)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self._transaction(self._replica) as connection:
            connection.execute("set transaction isolation level repeatable read, read only")
            yield self._session(connection)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        with self._transaction(self._primary) as connection:
            self._wait_for_writers(connection, "pg_advisory_xact_lock")
            session = self._session(connection)
            if session.format < INDEX_FORMAT:
                postgres_schema.upgrade(session)
            yield session
            session.note(revision=uuid.uuid4().hex)

    @contextmanager
    def rebuilding(self, *, keep_verdicts: bool = True) -> Iterator[SqliteFile]:
        """The draft is in this machine's cache."""
        name = hashlib.sha256(self.location.encode()).hexdigest()[:16]
        draft = SqliteFile(cache_root() / f"draft-{name}.sqlite", self.location)
        draft.path.parent.mkdir(parents=True, exist_ok=True)
        with self._primary.explained(), self._primary.connect() as connection:
            with connection.transaction():
                self._wait_for_writers(connection, "pg_advisory_lock")  # until it disconnects
            connection.execute("create extension if not exists vector")
            self._primary.prepare(connection)
            self._check_replaceable(connection)
            yield draft
            with draft.reading() as session:
                postgres_schema.publish(connection, self._schema, session, keep_verdicts)
        draft.delete()

    def close(self) -> None:
        self._primary.close()
        self._replica.close()

    @contextmanager
    def _transaction(self, server: _Server) -> Iterator[Connection]:
        with server.explained(), server.pool.connection() as connection, connection.transaction():
            yield connection

    def _session(self, connection: Connection) -> PostgresSession:
        session = PostgresSession(connection, self.location)
        ((session.format,),) = session.run(f"select format from {self._schema}.about")
        check_format(self.location, session.format)
        return session

    def _wait_for_writers(self, connection: Connection, lock: str) -> None:
        wait = f"{1000 * limits.WRITER_WAIT_SECONDS:.0f}"
        connection.execute("select set_config('lock_timeout', %s, true)", [wait])
        connection.execute(f"select {lock}(hashtext(%s))", [self._schema])

    def _check_replaceable(self, connection: Connection) -> None:
        if self._primary.has_index(connection):
            self._session(connection)
        elif connection.execute(
            "select from pg_tables where schemaname = %s", [self._schema]
        ).rowcount:
            raise QindexError(
                f"The schema {self._schema} has tables that are not an index's. "
                "Add ?index=NAME to the URL, for another."
            )
