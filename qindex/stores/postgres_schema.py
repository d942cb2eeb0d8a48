"""An index's tables in PostgreSQL. A build fills new ones beside them, and then swaps the two."""

import time
from contextlib import suppress
from dataclasses import astuple

from psycopg import errors

from qindex import limits
from qindex.errors import UnavailableError
from qindex.stores import lasting
from qindex.stores.postgres_session import TERM_VECTOR, PostgresSession
from qindex.stores.session import INDEX_FORMAT, PARTS
from qindex.stores.sqlite import SqliteSession

_SINCE_FORMAT_2 = {
    "parts": PARTS,
    "text_terms": "number bigint primary key, terms text not null",
    "term_counts": 'term text collate "C" primary key, texts bigint not null, sound text',
}
_THEIR_INDEXES = (
    "parts (text)",
    # With fastupdate, every search would read through a list of the latest changes.
    f"text_terms using gin ({TERM_VECTOR}) with (fastupdate = off)",
    "term_counts (sound)",
)
_TABLES = {
    "about": """revision text, built text, fingerprint text, next_id text, next_text bigint,
                columns text, snapshot text, snapshot_end bigint, removed_texts bigint,
                schema text, vector_size int, template text, format int""",
    "model": "settings text, weights bytea",
    "texts": "number bigint primary key, canonical text not null, vector halfvec({size}) not null",
    "questions": """position bigint primary key, id text unique not null, question text not null,
                    answer text, metadata jsonb not null, text bigint not null,
                    made_up boolean not null default false, body text, url text,
                    given_wordings text, added_wordings text""",
    **_SINCE_FORMAT_2,
}
_INDEXES = (
    "texts using hash (canonical)",  # a B-tree takes no long text
    "texts using hnsw (vector halfvec_l2_ops)",
    *_THEIR_INDEXES,
    "questions (text)",
    "questions using gin (metadata jsonb_path_ops)",
)
_SAFE_TO_VACUUM = (0, 8, 4)  # before it, vacuuming an HNSW index beside inserts could corrupt it
_GRANTS = """
    select privilege_type || columns, grantee::regrole::text, is_grantable
    from (select coalesce(relacl, acldefault('r', relowner)), '' from pg_class
          where oid = ?::regclass
          union all
          select attacl, ' (' || quote_ident(attname) || ')' from pg_attribute
          where attrelid = ?::regclass and not attisdropped) as lists (list, columns),
         aclexplode(list)"""


def publish(
    session: PostgresSession, schema: str, draft: SqliteSession, keep_verdicts: bool
) -> None:
    new = f"new_{schema}"
    session.run(f"create schema if not exists {new}")
    session.run(f"create schema if not exists {schema}")
    session.run(
        f"drop table if exists {', '.join(f'{new}.{name}' for name in (*_TABLES, 'words'))}"
    )
    _fill(session, new, draft)
    old = _keep_readers_out(session, schema)
    if session.format < INDEX_FORMAT:
        session.upgrade()
    elif "verdicts" in old and "verdict_changes" not in old:  # too damaged to tell its format
        lasting.upgrade(session, INDEX_FORMAT)
    else:
        for statement in lasting.statements(name for name in lasting.TABLES if name not in old):
            session.run(statement)
    _settle_lasting(session, old)
    for table in _TABLES if "texts" in old else ():
        _copy_rights(session, table if table in old else "texts", f"{new}.{table}")
    for table in _TABLES:
        session.run(f"drop table if exists {schema}.{table}")
        session.run(f"alter table {new}.{table} set schema {schema}")
        _give_to(session, old.get("about"), table)
    session.run(f"drop schema {new}")
    lasting.rebuilt(session, draft.verdict_records(), keep_verdicts)


def upgrade(session: PostgresSession, schema: str) -> None:
    """From format 2."""
    for table, columns in _SINCE_FORMAT_2.items():
        session.run(f"create table {table} ({columns})")
        _copy_rights(session, "texts", table)
    session.index_terms()
    for index in _THEIR_INDEXES:
        session.run(f"create index on {index}")
    session.run(f"analyze {', '.join(_SINCE_FORMAT_2)}")
    _guard_graph(session, "texts")
    old = _keep_readers_out(session, schema)
    for table in _SINCE_FORMAT_2:
        _give_to(session, old["about"], table)
    session.upgrade()
    _settle_lasting(session, old)
    session.run("update about set format = ?", INDEX_FORMAT)


def _settle_lasting(session: PostgresSession, old: dict[str, str]) -> None:
    """Those that are new are for whoever may use the verdicts."""
    if "unanswered" not in old:  # or the planner's statistics would quote it after it has expired
        session.run("alter table unanswered alter question set statistics 0")
        session.run("alter table unanswered alter body set statistics 0")
    for table in lasting.TABLES.keys() - old.keys() if "verdicts" in old else ():
        _copy_rights(session, "verdicts", table)
        _give_to(session, old["verdicts"], table)


def _fill(session: PostgresSession, schema: str, draft: SqliteSession) -> None:
    cursor, size = session.connection.cursor(), draft.meta.vector_size
    for table, columns in _TABLES.items():
        session.run(f"create table {schema}.{table} ({columns.format(size=size)})")
    # Or PostgreSQL would keep a vector out of line, and fetch it apart for every distance.
    session.run(f"alter table {schema}.texts alter vector set storage plain")
    _guard_graph(session, f"{schema}.texts")
    meta = (*astuple(draft.meta), INDEX_FORMAT)
    session.run(f"insert into {schema}.about values ({', '.join('?' * len(meta))})", *meta)
    session.run(f"insert into {schema}.model values (?, ?)", *draft.model())
    with cursor.copy(f"copy {schema}.texts from stdin (format binary)") as copy:
        copy.set_types(["int8", "text", "halfvec"])
        for text_ids, vectors in draft.vectors_between(0, draft.meta.next_text):
            texts = draft.texts(text_ids.tolist())
            for text_id, vector in zip(text_ids.tolist(), session.pack(vectors), strict=True):
                copy.write_row((text_id, texts[text_id], vector))
    with cursor.copy(f"copy {schema}.questions from stdin") as copy:
        for row in draft.all_rows():
            copy.write_row(row.stored())
    for table in _SINCE_FORMAT_2:
        with cursor.copy(f"copy {schema}.{table} from stdin") as copy:
            for cells in draft.stream(f"select * from {table}"):
                copy.write_row(cells)
    for index in _INDEXES:
        session.run(f"create index on {schema}.{index}")
    session.run(
        f"analyze {', '.join(f'{schema}.{t}' for t in ('texts', 'questions', *_SINCE_FORMAT_2))}"
    )


def _guard_graph(session: PostgresSession, table: str) -> None:
    if session.connection.pgvector_version < _SAFE_TO_VACUUM:
        session.run(f"alter table {table} set (vacuum_index_cleanup = off)")


def _keep_readers_out(session: PostgresSession, schema: str) -> dict[str, str]:
    """Until the transaction ends. Gives the index's tables, and each one's owner."""
    sql = """select tablename::text, quote_ident(tableowner) from pg_tables
             where schemaname = ? and tablename = any(?) order by tablename <> 'about'"""
    owners = dict(session.run(sql, schema, [*_TABLES, "words", *lasting.TABLES]))
    deadline = time.monotonic() + limits.WRITER_WAIT_SECONDS
    while owners:
        # Only briefly, as new readers queue behind it. Like them it takes `about` first.
        with suppress(errors.LockNotAvailable), session.connection.transaction():
            session.run("set local lock_timeout = '500ms'")
            session.run(f"lock {', '.join(owners)}")
            break
        if time.monotonic() > deadline:
            raise UnavailableError(
                f"A long read of {session.location}, such as a dedup, is under way. "
                "Try again when it ends."
            )
        time.sleep(0.5)
    return owners


def _copy_rights(session: PostgresSession, source: str, target: str) -> None:
    for right, role, passable in session.run(_GRANTS, source, source):
        grantee = "public" if role == "-" else role
        # A column of `texts` means nothing to a table that is new.
        with suppress(errors.UndefinedColumn), session.connection.transaction():
            option = "with grant option" if passable else ""
            session.connection.execute(f"grant {right} on {target} to {grantee} {option}")


def _give_to(session: PostgresSession, owner: str | None, table: str) -> None:
    if owner:
        with suppress(errors.InsufficientPrivilege), session.connection.transaction():
            session.connection.execute(f"alter table {table} owner to {owner}")
