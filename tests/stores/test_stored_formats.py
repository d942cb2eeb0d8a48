"""What any release stored still opens, and answers as it did."""

import gzip
import json
import re
import shutil
import uuid
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import psycopg
import pytest

from benchmarks import postgres as postgresql
from benchmarks.servers import wait_until
from qindex import Index
from qindex.model.saved import MODEL_FORMAT
from qindex.search.queries import Post
from qindex.stores import lasting
from qindex.stores.session import INDEX_FORMAT
from qindex.stores.store import store_at
from tests.conftest import ROOT, SAMPLE
from tests.stores.conftest import AS_USER, command, reader_of

STORED = ROOT / "tests" / "stored"


def test_the_newest_formats_are_stored():
    assert (STORED / f"format-{INDEX_FORMAT}-model-{MODEL_FORMAT}").is_dir()


@pytest.mark.parametrize("stored", sorted(STORED.glob("format-*")), ids=lambda path: path.name)
def test_a_stored_index_answers_as_it_did(stored, monkeypatch):
    folder = Path(shutil.copytree(stored, "stored"))
    monkeypatch.setenv("QINDEX_BACKBONE", str(folder / "backbone"))
    lines = (folder / "results.jsonl").read_text(encoding="utf-8").splitlines()
    with Index.open(folder, device="cpu") as index:
        assert (index.info().questions, len(lines)) == (27, 3)
        for result in map(json.loads, lines):
            found = {match.id: asdict(match) for match in index.query(result["query"], k=27)}
            for match in result["matches"]:
                match.pop("relevance", None)  # it is the search's, and not the stored model's
                score = pytest.approx(match["score"], abs=0.01)  # CPUs round differently
                fields = {name: found[match["id"]][name] for name in match}  # today's are more
                assert fields == match | {"score": score}


@pytest.mark.parametrize("stored", sorted(STORED.glob("format-*")), ids=lambda path: path.name)
def test_a_stored_index_can_be_changed(stored, monkeypatch):
    folder = Path(shutil.copytree(stored, "stored"))
    monkeypatch.setenv("QINDEX_BACKBONE", str(folder / "backbone"))
    with Index.open(folder, device="cpu") as index:
        index.export("before.jsonl")
        assert (folder / "index.sqlite").read_bytes() == (stored / "index.sqlite").read_bytes()
        index.remove("27")
        assert index.add(["أين يقع نهر النيل؟"]).added == ["28"]
        assert index.query("أين يقع النيل", k=99, where={"category": ""})[0].id == "28"
        assert index.info().format == INDEX_FORMAT
        index.export("after.jsonl")
    before, after = (
        Path(f"{name}.jsonl").read_bytes().splitlines() for name in ("before", "after")
    )
    assert before[:26] == after[:26]


@pytest.fixture
def released(monkeypatch):
    """A folder with an index that f420a86 made, and pg_dump's copy of the same in PostgreSQL."""
    folder = Path(shutil.copytree(STORED / "format-2-model-2", "released")).absolute()
    monkeypatch.setenv("QINDEX_BACKBONE", str(folder / "backbone"))
    return folder


def restore(folder, server):
    """Gives the URL of a new index."""
    name = uuid.uuid4().hex
    dump = gzip.decompress((folder / "postgres.sql.gz").read_bytes()).decode()
    with psycopg.connect(server.url, autocommit=True) as connection:
        connection.execute(re.sub(r"(?<= )qindex(?=[.;])", f"qindex_{name}", dump))
    return f"{server.url}?index={name}"


@pytest.fixture(params=["folder", "postgres"])
def format_2(request, released):
    if request.param == "folder":
        return released
    return restore(released, request.getfixturevalue("postgres"))


def contents(index):
    index.export("rows.jsonl", replace=True)
    return Path("rows.jsonl").read_bytes(), sorted(index.verdicts())


def check_verdicts(index):
    asked = index.query("كم يساوي 10² بالارقام؟", where="id>12")[0]
    assert (asked.id, asked.reviewed) == ("13", True)
    for spelling, said in [("أین&nbsp;الرباط", False), ("أین الرباط", True)]:
        found = index.compare(spelling, "ما هي عاصمة موريتانيا؟")
        assert (found.duplicate, found.reviewed) == (said, True)
    assert not index.compare("جميل 👍", "جميل 👍👍").duplicate


def test_format_2_is_read_as_it_is_and_upgraded_whole_by_its_first_change(format_2):
    with Index.open(format_2, device="cpu") as index, closing(store_at(format_2)) as store:
        before = contents(index)
        check_verdicts(index)
        assert contents(index.copy("copied")) == before
        assert (index.info().format, index.info().verdicts) == (2, 4)

        index.set_verdict("جميل 👍", "جميل 👍👍", False)
        assert (index.info().format, contents(index)) == (INDEX_FORMAT, before)
        check_verdicts(index)
        assert not index.compare("كم يساوي 102 بالأرقام", "ما هي عاصمة المغرب؟").reviewed
        with store.reading() as session:
            assert (session.meta.schema, any(row.made_up for row in session.all_rows())) == ("", 0)
            (found,) = session.keyword_search(["بموريتانيا"], 5, {})
            assert [row.id for row in session.rows_of_all(found)] == ["14"]
        index.clear_verdict("كم يساوي 10² بالأرقام", "ما هي عاصمة المغرب؟")


def test_format_2_is_moderated_and_an_idle_server_leaves_it_as_it_is(format_2):
    with Index.open(format_2, device="cpu") as index:
        old = index.moderation.records("جميل")[0]
        index.unanswered.expire()
        assert (index.unanswered.groups(), index.info().format, old.judged) == ([], 2, None)
        new = index.moderation.change("1", old[:2], not old.duplicate, "Sara", replaces=old.id)
        assert (new.moderator, index.moderation.undo("1", old[:2])) == ("Sara", old)
        index.moderation.dealer.scan("doubtful")
        assert index.moderation.dealer.deal("doubtful", "hers").progress.scanned == 1
        index.unanswered.keep(Post("أين فاس؟", ""), days=1)
        assert [group.times for group in index.unanswered.groups()] == [1]


def test_a_build_over_format_2_keeps_its_verdicts(format_2, model, monkeypatch):
    monkeypatch.delenv("QINDEX_BACKBONE")
    with Index.build(SAMPLE, format_2, model=model, replace=True) as index:
        assert (index.info().format, index.info().verdicts) == (INDEX_FORMAT, 4)
        check_verdicts(index)


def test_format_2_is_read_from_a_replica_and_its_readers_keep_their_rights(released, postgres):
    url = restore(released, postgres)
    reader = reader_of(postgres, url)
    with (
        postgresql.postgres(replica_of=postgres) as replica,
        Index.open(url, replica=replica.url, device="cpu") as index,
    ):
        check_verdicts(index)
        index.remove("27")
        wait_until(lambda: index.info().questions == 26)
        check_verdicts(index)
    with closing(store_at(reader)) as store, store.reading() as session:
        assert session.keyword_search(["موريتانيا"], 1, {}) == [[13]]
        assert not any(session.run(f"select from {table} limit 0") for table in lasting.TABLES)


def test_format_2_is_read_from_a_read_only_folder(released):
    for path in [*released.iterdir(), released]:
        path.chmod(0o555)
    asked = ["query", "كم يساوي 10² بالأرقام", "--index", released, "--json"]
    found = json.loads(command(*asked, prefix=AS_USER).stdout)["matches"][0]
    assert (found["id"], found["reviewed"]) == ("13", True)
