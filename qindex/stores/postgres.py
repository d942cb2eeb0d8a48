"""An index in PostgreSQL, which any number of servers may share."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from qindex import limits
from qindex.errors import DamagedError, QindexError, no_index
from qindex.files import cache_root
from qindex.stores import postgres_schema
from qindex.stores.postgres_server import Connection, PostgresUrl, Server, find_pgvector
from qindex.stores.postgres_session import PostgresSession
from qindex.stores.session import INDEX_FORMAT, Session, check_format
from qindex.stores.sqlite import SqliteFile


class PostgresStore:
    def __init__(self, url: str, replica: str | None = None) -> None:
        parsed = PostgresUrl.parse(url)
        self.location, self._schema = parsed.shown, parsed.schema
        self._primary = self._replica = Server(parsed, self._schema)
        if replica:
            self._replica = Server(PostgresUrl.parse(replica), self._schema)
        self._building: Connection | None = None  # a pooler may have no second one for its reads

    def exists(self) -> bool:
        if self._building:
            return self._primary.has_index(self._building)
        with self._primary.connection() as connection:
            return self._primary.has_index(connection)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        if self._building:
            if not self.exists():
                raise no_index(self.location)
            with self._primary.own_errors(), self._building.transaction():
                yield self._session(self._building)
            return
        # The lock comes before the snapshot, to which a build's new tables would look empty.
        with (
            self._replica.pooled() as connection,
            self._replica.transaction(
                connection,
                "isolation level repeatable read, read only",
                "set local lock_timeout = '5s'",
                f"lock {self._schema}.about in access share mode",
            ),
        ):
            yield self._session(connection)

    salvaging = reading  # damage to a page is for the server's own tools

    @contextmanager
    def writing(self) -> Iterator[Session]:
        with self._primary.pooled() as connection:
            while True:  # an upgrade commits by itself, since readers wait for its end
                with self._only_writer(
                    connection, f"lock {self._schema}.about in access share mode"
                ):
                    session = self._session(connection)
                    if session.format == INDEX_FORMAT:
                        yield session
                        session.finish()
                        break
                    postgres_schema.upgrade(session, self._schema)
        if session.removed:
            with suppress(OSError):
                self._draft().delete()  # an interrupted build's, which may have their text

    @contextmanager
    def rebuilding(self, *, keep_verdicts: bool = True) -> Iterator[SqliteFile]:
        """The draft is in this machine's cache. One transaction lasts for the whole build."""
        draft = self._draft()
        draft.path.parent.mkdir(parents=True, exist_ok=True)
        with self._primary.connection() as connection:
            _check_encoding(connection)
            connection.execute("create extension if not exists vector")
            find_pgvector(connection)
            with self._only_writer(connection, "set local statement_timeout = 0"):
                session = self._session_to_replace(connection)
                self._building = connection
                try:
                    yield draft
                finally:
                    self._building = None
                with draft.reading() as new:
                    postgres_schema.publish(session, self._schema, new, keep_verdicts)
        draft.delete()

    def close(self) -> None:
        self._primary.close()
        self._replica.close()

    def _draft(self) -> SqliteFile:
        name = hashlib.sha256(self.location.encode()).hexdigest()[:16]
        return SqliteFile(cache_root() / f"draft-{name}.sqlite", self.location)

    def _only_writer(self, connection: Connection, then: str) -> AbstractContextManager[None]:
        return self._primary.transaction(
            connection,
            "isolation level read committed",
            f"set local lock_timeout = {1000 * limits.WRITER_WAIT_SECONDS:.0f}",
            f"select pg_advisory_xact_lock(hashtext('{self._schema}'))",
            then,
        )

    def _session(self, connection: Connection) -> PostgresSession:
        session = PostgresSession(connection, self.location)
        (session.format,) = session.one("select format from about")
        check_format(self.location, session.format)
        return session

    def _session_to_replace(self, connection: Connection) -> PostgresSession:
        if self._primary.has_index(connection):
            with suppress(DamagedError), self._primary.own_errors(), connection.transaction():
                return self._session(connection)
            return PostgresSession(connection, self.location)
        session = PostgresSession(connection, self.location)
        if session.run("select 1 from pg_tables where schemaname = ?", self._schema):
            raise QindexError(
                f"The schema {self._schema} has tables that are not an index's. "
                "Add ?index=NAME to the URL, for another."
            )
        return session


def _check_encoding(connection: Connection) -> None:
    encoding = connection.info.parameter_status("server_encoding")
    if encoding not in ("UTF8", "SQL_ASCII"):  # the second keeps whatever bytes it is given
        raise QindexError(
            f"The database's encoding is {encoding}, which cannot hold every question. "
            "Use one made with: CREATE DATABASE name ENCODING 'UTF8' TEMPLATE template0"
        )
