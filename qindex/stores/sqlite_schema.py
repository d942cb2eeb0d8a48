"""The tables of an index's SQLite file, and their upgrade from format 2."""

import sqlite3
from contextlib import closing
from dataclasses import astuple
from pathlib import Path

from qindex.stores.session import INDEX_FORMAT, IndexMeta, Session, StoredModel

TABLES = (
    "about",
    "model",
    "texts",
    "text_terms",
    "term_counts",
    "questions",
)  # all that a build replaces

# The usual pages of 4,096 bytes hold only three vectors, and waste a fifth.
_SCHEMA = f"""
    pragma page_size = 16384;
    begin;
    pragma user_version = {INDEX_FORMAT};
    create table about (revision text, built text, fingerprint text, next_id text,
                        next_text integer, columns text, snapshot text, snapshot_end integer,
                        removed_texts integer, schema text, vector_size integer);
    create table model (settings text, weights blob);
    create table texts (number integer primary key, canonical text, vector blob);
    create unique index idx_texts_canonical on texts (canonical);
    create table questions (position integer primary key, id text, question text, answer text,
                            metadata text, text integer, made_up integer not null default 0);
    create unique index idx_questions_id on questions (id);
    create index idx_questions_text on questions (text);
    create table verdicts (key1 text, key2 text, question1 text, question2 text,
                           duplicate integer, primary key (key1, key2));
    create index verdicts_key2 on verdicts (key2);
"""
_WORD_SEARCH = (
    "create table text_terms (number integer primary key, terms text)",
    "create table term_counts (term text primary key, texts integer) without rowid",
    """create virtual table term_index using fts5 (terms, content = text_terms,
       content_rowid = number, tokenize = ascii, detail = none, columnsize = 0)""",
)


def create(path: Path, meta: IndexMeta, model: StoredModel) -> None:
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript(_SCHEMA)
        for statement in _WORD_SEARCH:
            connection.execute(statement)
        cells = astuple(meta)
        connection.execute(f"insert into about values ({', '.join('?' * len(cells))})", cells)
        connection.execute("insert into model values (?, ?)", model)
        connection.execute("commit")


def upgrade(session: Session) -> None:
    for statement in _WORD_SEARCH:
        session.run(statement)
    session.index_terms()
    session.upgrade()
    session.run(f"pragma main.user_version = {INDEX_FORMAT}")
