"""The tables of an index's SQLite file, and those that an older format lacks."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from qindex.io.ids import next_free_number
from qindex.model.saved import SavedModel
from qindex.stores.session import INDEX_FORMAT

TABLES = ("about", "model", "texts", "words", "questions")  # all that a build replaces

_PAGE_BYTES = 16384  # the usual 4,096 hold only three vectors, and waste a fifth


def create(path: Path, about: dict[str, Any], model: SavedModel) -> None:
    # Only here, since it imports pandas, which takes longer than the whole of a query.
    from sqlite_utils import Database

    with closing(Database(path)) as database:
        database.execute(f"pragma page_size = {_PAGE_BYTES}")
        with database.atomic():
            database.execute(f"pragma user_version = {INDEX_FORMAT}")
            database.table("about").insert(about)
            database.table("model").insert({"settings": model.settings, "weights": model.weights})
            texts = database.table("texts")
            texts.create({"number": int, "canonical": str, "vector": bytes}, pk="number")
            texts.create_index(["canonical"], unique=True)
            rows = database.table("questions")
            cells = dict.fromkeys(["id", "question", "answer", "metadata"], str)
            rows.create({"position": int, **cells, "text": int}, pk="position")
            rows.create_index(["id"], unique=True)
            rows.create_index(["text"])
            _create_since_format_1(database.conn, "main")


def upgrade(connection: sqlite3.Connection, schema: str) -> None:
    """From format 1. In the schema `temp`, new tables hide the old and the file is unchanged."""
    run = connection.execute
    next_id = next_free_number(row_id for (row_id,) in run("select id from questions"))
    columns = [key for (key,) in run("select distinct key from questions, json_each(metadata)")]
    run(
        f"""create table {schema}.upgraded as
            select revision, built, fingerprint, cast(? as text) as next_id,
                   text_count as next_text, ? as columns, revision as snapshot,
                   text_count as snapshot_end, 0 as removed_texts
            from main.about, (select count(*) as text_count from texts)""",
        [str(next_id), json.dumps(columns)],
    )
    run(f"drop table if exists {schema}.about")
    run(f"alter table {schema}.upgraded rename to about")
    _create_since_format_1(connection, schema)
    run(f"pragma {schema}.user_version = {INDEX_FORMAT}")


def _create_since_format_1(connection: sqlite3.Connection, schema: str) -> None:
    connection.execute(f"create table {schema}.words (number integer primary key, vectors blob)")
    connection.execute(
        f"""create table {schema}.verdicts (key1 text, key2 text, question1 text, question2 text,
                                            duplicate integer, primary key (key1, key2))"""
    )
    connection.execute(f"create index {schema}.verdicts_key2 on verdicts (key2)")
