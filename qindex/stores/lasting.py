"""The tables that a rebuild leaves in place, in SQL that suits both stores."""

from collections.abc import Iterable, Iterator

from qindex.stores.verdicts import VerdictRecord, VerdictTable

# Times that are only compared are seconds since 1970.
TABLES = {
    "verdicts": """key1 text, key2 text, question1 text, question2 text, duplicate boolean,
                   moderator text, judged text, id text, primary key (key1, key2)""",
    "verdict_changes": "id text primary key, made double precision not null, undo text",
    "review_pairs": """kind text, key1 text, key2 text, id1 text not null, id2 text not null,
                       score double precision not null, place bigint not null,
                       skipped boolean not null default false, holder text,
                       held_until double precision not null default 0,
                       primary key (kind, key1, key2)""",
    "review_scans": """kind text primary key, model text not null, verdicts text not null,
                       next_text bigint not null, reached bigint not null""",
    "unanswered": """id text primary key, question text not null, body text, unhelpful_id text,
                     asked double precision not null, expires double precision not null,
                     wording text not null, group_id text not null, fingerprint text not null,
                     vector bytea not null""",
}
_INDEXES = {"verdicts": "create index verdicts_key2 on verdicts (key2)"}


def statements(tables: Iterable[str] = TABLES) -> Iterator[str]:
    """Those that create these tables."""
    for table in tables:
        yield f"create table {table} ({TABLES[table]})"
        if table in _INDEXES:
            yield _INDEXES[table]


def upgrade(session: VerdictTable, new_format: int) -> None:
    """From format 2, whose verdicts are filed again by today's rules for text."""
    records = session.verdict_records()
    session.run("delete from verdicts")
    for column in ("moderator", "judged", "id"):
        session.run(f"alter table verdicts add {column} text")
    for statement in statements(table for table in TABLES if table != "verdicts"):
        session.run(statement)
    session.format = new_format
    session.put_verdict_records(records)


def rebuilt(session: VerdictTable, drafted: Iterable[VerdictRecord], keep_verdicts: bool) -> None:
    """Once a draft's rows have taken the index's place. The review starts again, on those."""
    for table in ("review_pairs", "review_scans", *([] if keep_verdicts else ["verdicts"])):
        session.run(f"delete from {table}")
    session.put_verdict_records(drafted)
