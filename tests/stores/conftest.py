import os
import subprocess
import sys
import uuid
from contextlib import ExitStack, closing

import numpy as np
import psycopg
import pytest

from benchmarks.postgres import PASSWORD
from qindex.stores.rows import StoredRow
from qindex.stores.session import IndexMeta, StoredModel
from qindex.stores.store import store_at
from tests.conftest import ROOT

SIZE = 8
AS_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def put(session, texts, metadata=lambda number: {}):
    """Each with a random vector, and with its text's id as its own."""
    vectors = np.random.default_rng(session.meta.next_text).random((len(texts), SIZE), "f4")
    text_ids = session.add_texts(texts, vectors)
    rows = (StoredRow(n + 1, str(n), text, None, metadata(n), n) for text, n in text_ids.items())
    session.put_rows(rows, [])
    return vectors


def remove(session, *text_ids):
    session.delete_rows(session.rows_by_id(map(str, text_ids)).values())
    session.drop_unused(text_ids)


@pytest.fixture
def faiss_file(monkeypatch):
    """So that some tens of texts have one."""
    monkeypatch.setattr("qindex.stores.snapshots.EXACT_UP_TO", 20)


@pytest.fixture
def store_of():
    """Makes a store of texts, with no model."""

    def make(place, texts, metadata=lambda number: {}):
        store = stores.enter_context(closing(store_at(place)))
        with store.rebuilding() as draft:
            meta = IndexMeta(
                uuid.uuid4().hex, "today", "none", columns='["shop"]', vector_size=SIZE
            )
            draft.create(meta, StoredModel("{}", b""))
            with draft.writing() as session:
                put(session, texts, metadata)
        return store

    with ExitStack() as stores:
        yield make


def command(*arguments, prefix=(), **options):
    line = [*prefix, sys.executable, ROOT / "cli.py", *arguments]
    return subprocess.run(line, capture_output=True, encoding="utf-8", check=False, **options)


def reader_of(server, url):
    """The URL of the same index, for a new role that may only read it."""
    schema, role = f"qindex_{url.partition('index=')[2]}", f"reader_{uuid.uuid4().hex}"
    with psycopg.connect(server.url, autocommit=True) as connection:
        connection.execute(
            f"""create role {role} login password '{PASSWORD}';
                grant usage on schema {schema} to {role};
                grant select on all tables in schema {schema} to {role}"""
        )
    return url.replace("//qindex:", f"//{role}:")
