"""What only PostgreSQL has. The other tests of an index run on it too."""

import psycopg
import pytest

from benchmarks import postgres as postgresql
from benchmarks.postgres import PASSWORD
from benchmarks.servers import MODERATOR, serving
from qindex import Index, QindexError
from tests import tiny
from tests.conftest import SAMPLE
from tests.test_server import wait_until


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
