"""Connections to a primary or a replica, which give up on one that has stopped answering.

No setting or lock outlasts its transaction, since a pooler such as PgBouncer may give the next one
to another client.
"""

import logging
import os
import re
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import psycopg
from pgvector.psycopg import register_vector
from psycopg import errors
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from qindex.errors import DamagedError, QindexError, UnavailableError, another_writer, no_index

Result = TypeVar("Result")

_CONNECTIONS = 8
_POOL_SECONDS = 4
_SILENCE_SECONDS = 3
_PATIENCE = 0.1  # of the time that a statement has run, so that a hiccup costs no hours of work
_OLDEST_PGVECTOR = (0, 8)  # for iterative scans
_DAMAGE = errors.UndefinedTable, errors.UndefinedColumn, errors.DataCorrupted, errors.IndexCorrupted
_INDEX_SETTING = re.compile(r"(?<=[?&])index=([^&]*)(&|$)")
_INDEX_NAME = re.compile(r"[a-z0-9_]{1,40}")
_DEFAULTS = {
    "application_name": "qindex",
    "connect_timeout": 4,  # for each of a host's addresses
    "keepalives_idle": 60,  # or a firewall may drop a long build's connection
}

logging.getLogger("psycopg").addHandler(logging.NullHandler())  # its warnings repeat our errors


@dataclass(frozen=True)
class PostgresUrl:
    """Taken apart, so that its password need never be shown."""

    shown: str
    schema: str
    settings: dict[str, Any] = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        # libpq's own messages quote the URL, so none is passed on.
        malformed = QindexError(
            "The index's URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE. "
            "Check any settings after a ?. In a password, write @ as %40, / as %2F and % as %25."
        )
        named = _INDEX_SETTING.search(url)
        try:
            settings = conninfo_to_dict(_INDEX_SETTING.sub("", url).rstrip("?&"))
        except psycopg.ProgrammingError:
            raise malformed from None
        host, port, database = (str(settings.get(part, "")) for part in ("host", "port", "dbname"))
        known = url.startswith(("postgresql://", "postgres://"))
        if not known or "@" in host + database or not re.fullmatch(r"[\d,]*", port):
            raise malformed
        if named and not _INDEX_NAME.fullmatch(named[1]):
            raise QindexError("In the URL, give index= up to 40 of a to z, 0 to 9 and _.")
        shown = f"postgresql://{host}{port and ':'}{port}/{database}"
        return cls(
            f"{shown}?index={named[1]}" if named else shown,
            f"qindex_{named[1]}" if named else "qindex",
            _DEFAULTS | settings,
        )


class Connection(psycopg.Connection[Any]):
    """libpq has no limit on waiting for a reply, and a frozen server's system still answers TCP."""

    worth_waiting: Callable[[], bool] | None = None  # asked after each spell of silence
    pgvector_schema = ""
    pgvector_version: tuple[int, ...] = ()

    def wait(self, gen: PQGen[Result], *arguments: Any, **options: Any) -> Result:
        return super().wait(self._watched(gen), *arguments, **options)

    @contextmanager
    def waiting_while(self, worth_waiting: Callable[[], bool]) -> Iterator[None]:
        self.worth_waiting = worth_waiting
        try:
            yield
        finally:
            self.worth_waiting = None

    def _watched(self, gen: PQGen[Result]) -> PQGen[Result]:
        began = heard = time.monotonic()
        try:
            awaited = next(gen)
            while True:
                if ready := (yield awaited):
                    heard = time.monotonic()
                elif time.monotonic() - heard > _SILENCE_SECONDS:
                    if self.worth_waiting and self.worth_waiting():
                        heard = time.monotonic()
                    elif time.monotonic() - heard > _PATIENCE * (heard - began):
                        self.pgconn.finish()
                        raise errors.ConnectionTimeout
                awaited = gen.send(ready)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]


class Server:
    def __init__(self, url: PostgresUrl, schema: str) -> None:
        self.url, self._schema = url, schema
        # Nothing is prepared, since a build replaces the tables under an open connection.
        self._settings: dict[str, Any] = url.settings | {
            "autocommit": True,
            "prepare_threshold": None,
            "client_encoding": "UTF8",
        }
        self._pools: dict[int, ConnectionPool[Connection]] = {}  # a forked child makes its own
        weakref.finalize(self, _close, self._pools)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """One of its own, outside the pool."""
        with self.own_errors(), Connection.connect(**self._settings) as connection:
            yield connection

    @contextmanager
    def pooled(self) -> Iterator[Connection]:
        with self.own_errors():
            try:
                with self._pool().connection() as connection:
                    yield connection
            except PoolTimeout:
                self.close()  # so that the next request connects at once, or learns why it cannot
                raise

    @contextmanager
    def transaction(self, connection: Connection, mode: str, *statements: str) -> Iterator[None]:
        """Within it, a table's bare name is that of this index."""
        settings = [
            f"search_path = {self._schema}, {connection.pgvector_schema}",
            "jit = off",
            "idle_in_transaction_session_timeout = 0",  # as it is while a model works
            *["transaction_timeout = 0"] * (connection.info.server_version >= 170000),
        ]
        opening = [f"set transaction {mode}", *(f"set local {each}" for each in settings)]
        with connection.transaction(), connection.waiting_while(self._answers):
            try:
                connection.execute("; ".join([*opening, *statements]))
            except (errors.UndefinedTable, errors.InvalidSchemaName) as error:
                raise no_index(self.url.shown) from error
            yield

    def has_index(self, connection: Connection) -> bool:
        # With no parameter, since one would keep a snapshot open, and stall vacuum during a build.
        found = connection.execute(f"select to_regclass('{self._schema}.about')").fetchone()
        return found != (None,)

    def close(self) -> None:
        _close(self._pools)

    def _pool(self) -> ConnectionPool[Connection]:
        if not (pool := self._pools.get(os.getpid())):
            with self.connection() as connection:  # a pool would not say why it cannot connect
                if not self.has_index(connection):
                    raise no_index(self.url.shown)
                find_pgvector(connection)
            pool = self._pools.setdefault(os.getpid(), _new_pool(self._settings))
        pool.open()
        return pool

    def _answers(self) -> bool:
        """Whether a silence is only that of a long statement."""
        settings: dict[str, Any] = self._settings | {"connect_timeout": _SILENCE_SECONDS}
        try:
            with Connection.connect(**settings) as new:
                new.execute("select")
        except psycopg.OperationalError as error:
            return "FATAL:" in str(error)  # a refusal, as of too many clients, is an answer
        return True

    @contextmanager
    def own_errors(self) -> Iterator[None]:
        shown = self.url.shown
        try:
            yield
        except errors.LockNotAvailable as error:
            raise another_writer(shown) from error
        except errors.ReadOnlySqlTransaction as error:
            raise UnavailableError(
                f"{shown} is read-only. Give the primary as --index, and a replica as --replica."
            ) from error
        except (errors.ConnectionTimeout, PoolTimeout, PoolClosed) as error:
            raise UnavailableError(
                f"The database at {shown} is not answering. Check the server and the network."
            ) from error
        except psycopg.Error as error:
            cause, fix = str(error).partition("\n")[0], "Check the URL, the server and its pgvector"
            if isinstance(error, _DAMAGE):
                raise DamagedError(shown, cause) from error
            if isinstance(error, errors.InsufficientPrivilege):
                fix = "Grant it, or use the index's owner, who alone can build or upgrade it"
            elif isinstance(error, errors.UntranslatableCharacter):
                fix = "Copy the index to a database whose encoding is UTF8"
            raise UnavailableError(f"Cannot use {shown} ({cause}). {fix}.") from error


def find_pgvector(connection: Connection) -> None:
    sql = "select extnamespace::regnamespace::text, extversion from pg_extension where extname = %s"
    schema, version = connection.execute(sql, ["vector"]).fetchone() or ("", "0")
    connection.pgvector_schema = schema
    connection.pgvector_version = tuple(int(part) for part in version.split(".") if part.isdigit())
    if connection.pgvector_version < _OLDEST_PGVECTOR:
        raise QindexError(
            "The database needs pgvector 0.8 or later. Install it, and run: "
            "ALTER EXTENSION vector UPDATE"
        )
    with connection.transaction():
        connection.execute(f"set local search_path = {schema}")
        register_vector(connection)


def _new_pool(settings: dict[str, Any]) -> ConnectionPool[Connection]:
    def check(connection: Connection) -> None:
        try:
            pool.check_connection(connection)
        except psycopg.Error:
            pool.drain()  # the other idle ones are as stale, and to try each takes seconds
            raise

    pool = ConnectionPool(
        connection_class=Connection,
        kwargs=settings,
        min_size=1,
        max_size=_CONNECTIONS,
        open=False,
        configure=find_pgvector,
        check=check,
        timeout=_POOL_SECONDS,
    )
    return pool


def _close(pools: dict[int, ConnectionPool[Connection]]) -> None:
    if pool := pools.pop(os.getpid(), None):
        pool.close(timeout=0.2)
