"""What only PostgreSQL has. The other tests of an index run on it too."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext

import numpy as np
import psycopg
import pytest

from benchmarks import postgres as postgresql
from benchmarks.postgres import PASSWORD
from benchmarks.servers import MODERATOR, serving, wait_until
from qindex import Index, QindexError
from qindex.stores.postgres_server import Server
from qindex.stores.rows import Cells
from qindex.stores.store import store_at
from tests import tiny
from tests.conftest import SAMPLE
from tests.stores.conftest import SIZE, put, reader_of


def test_two_servers_share_a_primary_and_a_replica_through_restarts(postgres, model):
    def writes(server, text):
        body = {"id": text, "question": text}
        return server.client.post("/questions", json=body, headers=MODERATOR).is_success

    def finds(server, text):
        reply = server.client.get("/search", params={"q": text})
        return reply.is_success and reply.json()["matches"][0]["id"] == text

    texts = tiny.questions(4)
    with postgresql.postgres() as primary:
        Index.build(SAMPLE, primary.url, model=model).close()
        with (
            postgresql.postgres(replica_of=primary) as replica,
            serving(primary.url) as one,
            serving(primary.url, "--replica", replica.url) as other,
        ):

            def cross(first, second):
                wait_until(lambda: writes(one, first))
                wait_until(lambda: finds(other, first))
                wait_until(lambda: writes(other, second))
                assert finds(one, second)

            cross(*texts[:2])
            with pytest.raises(QindexError, match="read-only"):
                Index.open(replica.url).remove("1")
            primary.stop()
            assert one.client.get("/health").status_code == 503
            assert finds(other, texts[0])
            replica.stop()
            primary.start()
            replica.start()
            cross(*texts[2:])
            assert PASSWORD not in one.log.read_text() + other.log.read_text()


@pytest.mark.parametrize(
    ("wrong", "right", "cause"),
    [
        (PASSWORD, f"{PASSWORD}x", "password authentication failed"),
        ("/postgres", "/postgres?index=none", "no index at postgresql://127.0.0.1"),
        (PASSWORD, f"a@{PASSWORD}", "write @ as %40"),
        (PASSWORD, f"1/{PASSWORD}", "write @ as %40"),
        (PASSWORD, f"%{PASSWORD}", "write @ as %40"),
        ("postgresql:", "mysql:", "is not of the form"),
    ],
)
def test_an_error_never_shows_the_password(postgres, qindex, wrong, right, cause):
    head, _, tail = postgres.url.rpartition(wrong)
    done = qindex("info", "--index", head + right + tail, status=1)
    assert cause in done.stderr
    assert PASSWORD not in done.stderr


@pytest.mark.parametrize(("command", "status"), [("info", 2), ("build", 1)])
def test_a_url_in_the_wrong_place_is_masked(qindex, command, status):
    done = qindex(command, f"postgresql://me:{PASSWORD}@127.0.0.1/faq", status=status)
    assert "me:***@127.0.0.1" in done.stderr


def test_a_schema_with_other_tables_is_not_built_over(postgres, model):
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute("create schema qindex_mine create table questions (n int)")
    with pytest.raises(QindexError, match="not an index's"):
        Index.build(SAMPLE, f"{postgres.url}?index=mine", model=model, replace=True)


def sql(server, statement):
    with psycopg.connect(server.url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def texts_in(store):
    with store.reading() as session:
        found = session.nearest(np.zeros((1, SIZE), "f4"), 9, {})
        return [row.question for row in session.rows_of_all(found[0].tolist())]


@pytest.mark.skipif(not postgresql.pgbouncer_program(), reason="PgBouncer is not installed")
def test_two_indexes_share_one_connection_of_pgbouncer(postgres, store_of, model):
    with postgresql.pgbouncer(postgres, connections=1) as url:
        one, other = (store_of(f"{url}?index=pooled_{name}", [name]) for name in "ab")
        for store, text in [(one, "c"), (other, "d"), (one, "e")]:
            with store.writing() as session:
                put(session, [text])
        assert (texts_in(one), texts_in(other)) == (["a", "c", "e"], ["b", "d"])
        for _ in range(2):
            with Index.build(SAMPLE, f"{url}?index=pooled_c", model=model, replace=True) as index:
                assert index.query("ما هي عاصمة المغرب")[0].id == "13"
        assert sql(postgres, "select * from pg_locks where locktype = 'advisory'") == []
        with psycopg.connect(url) as connection:
            assert connection.execute("show search_path").fetchone() == ('"$user", public',)


def test_replacing_keeps_grants_and_the_owner(postgres, store_of):
    url = f"{postgres.url}?index=granted"
    store_of(url, ["old"])
    reader = store_at(reader_of(postgres, url))
    sql(
        postgres,
        """create role "The Owner"; alter table qindex_granted.about owner to "The Owner";
           grant update (answer) on qindex_granted.questions to public""",
    )
    store_of(url, ["new"])
    assert texts_in(reader) == ["new"]
    assert sql(
        postgres,
        """select tableowner,
             has_column_privilege('public', 'qindex_granted.questions', 'answer', 'update')
           from pg_tables where schemaname = 'qindex_granted' and tablename = 'about'""",
    ) == [("The Owner", True)]
    with pytest.raises(QindexError, match="permission denied"), reader.writing() as session:
        put(session, ["more"])
    reader.close()


def test_a_read_during_a_build_sees_the_old_index_or_the_new(postgres, store_of):
    url, seen = f"{postgres.url}?index=swapped", set()
    reader = store_of(url, ["a"])
    with ThreadPoolExecutor() as pool:
        builds = pool.submit(lambda: [store_of(url, [text]) for text in "bcdefg"])
        while not builds.done():
            seen.add(len(texts_in(reader)))
        builds.result()
    assert (seen, texts_in(reader)) == ({1}, ["g"])


def test_a_database_that_stops_answering_gives_an_error_and_then_serves(
    postgres, store_of, monkeypatch
):
    monkeypatch.setattr("qindex.stores.postgres_server._SILENCE_SECONDS", 1)
    monkeypatch.setattr("qindex.stores.postgres_server._POOL_SECONDS", 1.5)
    store = store_of(f"{postgres.url}?index=frozen", ["a"])
    with store.reading() as session:
        assert session.run("select pg_sleep(1.3) is null") == [(False,)]  # only slow
    with ExitStack() as thaw:
        with pytest.raises(QindexError, match="not answering"), store.writing() as session:
            thaw.enter_context(postgres.frozen())
            put(session, ["b"])
        with pytest.raises(QindexError, match="not answering"):
            texts_in(store)
    assert texts_in(store) == ["a"]


@pytest.mark.parametrize("patience", [0.1, 1000], ids=["young", "long under way"])
def test_a_build_gives_up_on_a_database_that_freezes_as_it_indexes(
    postgres, store_of, monkeypatch, patience
):
    """Unless the statement has run so long that the freeze is a mere hiccup."""
    url, thaw, probes = f"{postgres.url}?index=indexing", ExitStack(), []
    store = store_of(url, ["old"])
    sql(
        postgres,
        """create or replace function qindex_indexing.slow(bigint) returns bigint immutable
           language sql as 'select $1 from pg_sleep(2.5)'""",
    )

    def answers(server):
        if len(probes) == 1:
            thaw.enter_context(postgres.frozen())
        elif len(probes) == 2:
            thaw.close()
        probes.append(really_answers(server))
        return probes[-1]

    really_answers = Server._answers
    monkeypatch.setattr(Server, "_answers", answers)
    monkeypatch.setattr("qindex.stores.postgres_server._SILENCE_SECONDS", 1)
    monkeypatch.setattr("qindex.stores.postgres_server._PATIENCE", patience)
    monkeypatch.setattr(
        "qindex.stores.postgres_schema._INDEXES", ["texts (qindex_indexing.slow(number))"]
    )
    with thaw, nullcontext() if patience > 1 else pytest.raises(QindexError, match="not answering"):
        store_of(url, ["new"])
    assert probes[:2] == [True, False]
    assert texts_in(store) == ["new" if patience > 1 else "old"]


def test_a_server_s_idle_timeouts_end_no_build_and_no_service(postgres, store_of):
    idle = "-c%20idle_session_timeout%3D300%20-c%20idle_in_transaction_session_timeout%3D300"

    def slowly(number):
        time.sleep(0.6)
        return {}

    store = store_of(f"{postgres.url}?index=idle&options={idle}", ["a"], slowly)
    with ExitStack() as reads:
        for _ in range(6):
            reads.enter_context(store.reading())
    time.sleep(0.6)
    assert texts_in(store) == ["a"]


def test_a_database_of_another_encoding_works_or_says_why_not(postgres, store_of):
    def url_of(encoding):
        sql(postgres, f"create database {encoding} encoding '{encoding}' template template0")
        return postgres.url.removesuffix("postgres") + encoding

    store = store_of(url_of("sql_ascii"), ["أين 👍", "متى"], lambda n: {"shop": f"متجر {n}"})
    with store.reading() as session:
        assert session.keyword_search(["أين متى"], 5, {"shop": Cells(frozenset({"متجر 0"}))}) == [
            [0]
        ]
    assert texts_in(store) == ["أين 👍", "متى"]
    with pytest.raises(QindexError, match=r"encoding is WIN1256.*UTF8"):
        store_of(url_of("win1256"), ["أين"])


@pytest.mark.parametrize(("safe", "options"), [((9,), ["vacuum_index_cleanup=off"]), ((0,), None)])
def test_the_graph_of_an_old_pgvector_is_not_vacuumed(
    postgres, store_of, monkeypatch, safe, options
):
    monkeypatch.setattr("qindex.stores.postgres_schema._SAFE_TO_VACUUM", safe)
    store_of(f"{postgres.url}?index=vacuumed", ["a"])
    found = "select reloptions from pg_class where oid = 'qindex_vacuumed.texts'::regclass"
    assert sql(postgres, found) == [(options,)]
