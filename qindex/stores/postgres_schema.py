"""An index's tables in PostgreSQL. A build fills new ones beside them, and then swaps the two."""

import time
from dataclasses import astuple
from typing import Any

from psycopg import Connection, errors

from qindex import limits
from qindex.errors import UnavailableError
from qindex.stores.postgres_session import TERM_VECTOR, PostgresSession
from qindex.stores.session import INDEX_FORMAT, Session

_TERM_TABLES = {
    "text_terms": "number bigint primary key, terms text not null",
    "term_counts": 'term text collate "C" primary key, texts bigint not null',
}
# With fastupdate, every search would read through a list of the latest changes.
_TERM_INDEX = f"text_terms using gin ({TERM_VECTOR}) with (fastupdate = off)"
_TABLES = {
    "about": """revision text, built text, fingerprint text, next_id text, next_text bigint,
                columns text, snapshot text, snapshot_end bigint, removed_texts bigint,
                schema text, vector_size int, format int""",
    "model": "settings text, weights bytea",
    "texts": "number bigint primary key, canonical text not null, vector halfvec({size}) not null",
    "questions": """position bigint primary key, id text unique not null, question text not null,
                    answer text, metadata jsonb not null, text bigint not null,
                    made_up boolean not null default false""",
    **_TERM_TABLES,
}
_VERDICTS = """key1 text, key2 text, question1 text, question2 text, duplicate boolean,
               primary key (key1, key2)"""
_INDEXES = (
    "texts using hash (canonical)",  # a B-tree takes no long text
    "texts using hnsw (vector halfvec_l2_ops)",
    _TERM_INDEX,
    "questions (text)",
    "questions using gin (metadata jsonb_path_ops)",
)


def publish(connection: Connection, schema: str, draft: Session, keep_verdicts: bool) -> None:
    new = f"new_{schema}"
    with connection.transaction():
        connection.execute(f"create schema if not exists {new}")
        _drop_tables(connection, new)  # of a build that was killed
        _fill(connection, new, draft)
    deadline = time.monotonic() + limits.WRITER_WAIT_SECONDS
    while time.monotonic() < deadline:
        try:
            return _swap(connection, schema, new, draft, keep_verdicts)
        except errors.LockNotAvailable:  # it waits only briefly, as new readers queue behind it
            time.sleep(0.5)
    raise UnavailableError(
        f"A long read of {draft.location}, such as a dedup, is under way. Try again when it ends."
    )


def upgrade(session: Session) -> None:
    """From format 2."""
    for table, columns in _TERM_TABLES.items():
        session.run(f"create table {table} ({columns})")
    session.run(f"create index on {_TERM_INDEX}")
    session.upgrade()
    session.run("update about set format = ?", INDEX_FORMAT)


def _fill(connection: Connection, schema: str, draft: Session) -> None:
    model, session = draft.model(), PostgresSession(connection, draft.location)
    for table, columns in _TABLES.items():
        session.run(
            f"create table {schema}.{table} ({columns.format(size=draft.about.vector_size)})"
        )
    # Or PostgreSQL would keep a vector out of line, and fetch it apart for every distance.
    session.run(f"alter table {schema}.texts alter vector set storage plain")
    about = (*astuple(draft.about), INDEX_FORMAT)
    session.run(f"insert into {schema}.about values ({', '.join('?' * len(about))})", *about)
    session.run(f"insert into {schema}.model values (?, ?)", model.settings, model.weights)
    with connection.cursor().copy(f"copy {schema}.texts from stdin (format binary)") as copy:
        copy.set_types(["int8", "text", "halfvec"])
        for numbers, vectors in draft.vectors_between(0, draft.about.next_text):
            forms = draft.forms(numbers.tolist())
            for number, vector in zip(numbers.tolist(), session.pack(vectors), strict=True):
                copy.write_row((number, forms[number], vector))
    with connection.cursor().copy(f"copy {schema}.questions from stdin") as copy:
        for row in draft.all_rows():
            copy.write_row(row.stored())
    for table in _TERM_TABLES:
        with connection.cursor().copy(f"copy {schema}.{table} from stdin") as copy:
            for row in draft.run(f"select * from {table}"):
                copy.write_row(row)
    for index in _INDEXES:
        session.run(f"create index on {schema}.{index}")
    session.run(
        f"analyze {schema}.texts, {schema}.questions, {schema}.text_terms, {schema}.term_counts"
    )


def _swap(
    connection: Connection[Any], schema: str, new: str, draft: Session, keep_verdicts: bool
) -> None:
    with connection.transaction():
        connection.execute("set local lock_timeout = '500ms'")
        connection.execute(f"create schema if not exists {schema}")
        session = PostgresSession(connection, draft.location)
        if session.run("select to_regclass(?)::text", f"{schema}.words") != [(None,)]:
            session.format = 2
            upgrade(session)
        _drop_tables(connection, schema)
        for table in _TABLES:
            connection.execute(f"alter table {new}.{table} set schema {schema}")
        connection.execute(f"drop schema {new}")
        connection.execute(f"create table if not exists {schema}.verdicts ({_VERDICTS})")
        connection.execute(f"create index if not exists verdicts_key2 on {schema}.verdicts (key2)")
        if not keep_verdicts:
            session.run("delete from verdicts")
        session.put_verdicts(draft.verdicts())


def _drop_tables(connection: Connection, schema: str) -> None:
    """`about` first, which every reader reads first, so the two cannot deadlock."""
    connection.execute(f"drop table if exists {', '.join(f'{schema}.{name}' for name in _TABLES)}")
