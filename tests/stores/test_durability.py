"""Nothing is lost to a kill, a full disk, another writer or a damaged file."""

import json
import logging
import os
import resource
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks import kills
from qindex import Index, Matcher, QindexError
from tests import tiny
from tests.stores.conftest import AS_USER, command

FOLDER = Path("indexes/default")
TEXTS, MORE_TEXTS = tiny.questions(3), tiny.questions(40)


@pytest.fixture
def index(model):
    return Index.build(TEXTS, model=model, device="cpu")


def questions_in(place="default"):
    return list(dict(sorted(kills.contents(place).items(), key=lambda row: int(row[0]))).values())


def test_a_killed_write_happens_wholly_or_not_at_all(model, place):
    ends = [end for _, end in kills.trials(place, str(model), kills=6)]
    assert len(ends) == 6
    assert "broken" not in ends


@pytest.mark.parametrize("room", [0, 200_000])
@pytest.mark.parametrize(
    "write", [["add"], ["build", "--replace", "--model"]], ids=["add", "build"]
)
def test_a_full_disk_leaves_the_index_as_it_was(index, model, write, room):
    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    file = tiny.write_csv(Path("more.csv"), ["question"], zip(tiny.questions(2000, seed=1)))
    done = command(*write, *[model] * (len(write) > 1), file, preexec_fn=full)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert "free space" in done.stderr
    assert TEXTS[0] in command("query", "أين", preexec_fn=full).stdout
    assert questions_in() == TEXTS


def test_an_interrupted_build_resumes(model, place, monkeypatch, caplog):
    texts, encoded, encode = tiny.questions(50, seed=1), [], Matcher.encode
    Index.build(TEXTS, place, model=model)

    def fail_once(matcher, batch):
        encoded.append(len(batch))
        if len(encoded) == 3:
            raise KeyboardInterrupt
        return encode(matcher, batch)

    monkeypatch.setattr("qindex.search.changes._BATCH_ROWS", 20)
    with monkeypatch.context() as patch:
        patch.setattr(Matcher, "encode", fail_once)
        with pytest.raises(KeyboardInterrupt):
            Index.build(texts, place, model=model, replace=True, device="cpu")
        assert Index.open(place).info().questions == 3
        with caplog.at_level(logging.INFO):
            Index.build(texts[5:], place, model=model, replace=True, device="cpu")
    assert encoded == [20, 20, 10, 5, 5]
    assert "Resuming" in caplog.text
    assert questions_in(place) == texts[5:]


def test_readers_go_on_during_a_write_and_writers_wait(model, place, monkeypatch):
    reader, writer = Index.build(TEXTS, place, model=model), Index.open(place, device="cpu")
    writing, release, encode = threading.Event(), threading.Event(), writer.matcher.encode

    def stall(texts):
        if texts[0].startswith("متي"):
            writing.set()
            release.wait(60)
        return encode(texts)

    monkeypatch.setattr("qindex.search.changes._BATCH_ROWS", 1)
    monkeypatch.setattr(writer.matcher, "encode", stall)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(writer.add, ["أين هو", "متي جاء"])
        assert writing.wait(60)
        assert questions_in(place) == TEXTS
        with monkeypatch.context() as patch:
            patch.setattr("qindex.limits.WRITER_WAIT_SECONDS", 0.05)
            with pytest.raises(QindexError, match="Another program is writing"):
                Index.build(["جديد"], place, model=model, replace=True)
        second = pool.submit(reader.add, ["كم سعره"])
        release.set()
        assert (first.result().added, second.result().added) == (["4", "5"], ["6"])


def zero_the_middle(file):
    with file.open("rb+") as damaged:
        damaged.seek(100)
        damaged.write(bytes(400))


@pytest.mark.parametrize(
    "damage", [Path.unlink, Path.touch, zero_the_middle, lambda f: os.truncate(f, 4)]
)
def test_the_faiss_file_is_derived_again(model, faiss_file, damage):
    Index.build(MORE_TEXTS, model=model)
    (file,) = FOLDER.glob("*.faiss")
    whole = file.read_bytes()
    damage(file)
    assert questions_in() == MORE_TEXTS
    assert [file.read_bytes() for file in FOLDER.glob("*.faiss")] == [whole]


def test_a_faiss_file_of_another_time_is_not_used(index, model, faiss_file):
    shutil.copy(FOLDER / "index.sqlite", "backup")
    Index.build(tiny.questions(40, seed=1), model=model, replace=True)
    shutil.copy("backup", FOLDER / "index.sqlite")
    assert questions_in() == TEXTS


@pytest.mark.parametrize("keep_faiss", [True, False])
def test_a_moved_folder_is_searched_when_read_only(model, faiss_file, keep_faiss):
    Index.build(MORE_TEXTS, model=model)
    folder = FOLDER.rename("فهرس #1?")
    if not keep_faiss:
        next(folder.glob("*.faiss")).unlink()
    for path in [*folder.iterdir(), folder]:
        path.chmod(0o555)
    where = ["--index", f"./{folder}"]
    assert MORE_TEXTS[0] in command("query", MORE_TEXTS[0], *where, prefix=AS_USER).stdout
    assert "Check its permissions" in command("remove", "1", *where, prefix=AS_USER).stderr


def change_database(sql):
    with closing(sqlite3.connect(FOLDER / "index.sqlite", isolation_level=None)) as database:
        database.execute(sql)


@pytest.mark.parametrize(
    "damage",
    [
        lambda: change_database("update about set fingerprint = 'other'"),
        lambda: change_database("update model set weights = x'00'"),
        lambda: change_database("drop table about"),
        lambda: (FOLDER / "index.sqlite").write_bytes(b"not a database" * 100),
        lambda: os.truncate(FOLDER / "index.sqlite", 20_000),
    ],
)
def test_a_damaged_index_is_refused_and_can_be_replaced(index, model, damage):
    damage()
    with pytest.raises(QindexError, match="damaged") as raised:
        Index.open()
    assert "--replace" not in str(raised.value)
    Index.build(["جديد"], model=model, replace=True)
    assert questions_in() == ["جديد"]


def zero_the_page_of(text):
    file = FOLDER / "index.sqlite"
    stored = bytearray(file.read_bytes())
    start = stored.index(text) // 16384 * 16384
    stored[start : start + 16384] = bytes(16384)
    file.write_bytes(stored)


def cut_at(text):
    file = FOLDER / "index.sqlite"
    os.truncate(file, file.read_bytes().index(text) // 16384 * 16384)


@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        (lambda: change_database("update model set weights = x'00', settings = x'ff'"), 0),
        (lambda: change_database("drop table about"), 0),
        (lambda: change_database("update questions set metadata = '{\"n' where id = '7'"), 0),
        (
            lambda: change_database(
                "update questions set metadata = cast(x'ff' as text) where id = '7'"
            ),
            0,
        ),
        (lambda: zero_the_page_of(b"answer 20 "), 5),
        (lambda: cut_at(b"answer 39 "), 5),
    ],
    ids=["model", "about", "json", "utf-8", "page", "cut"],
)
def test_what_is_intact_can_be_saved_from_a_damaged_index(model, cli, damage, lost):
    rows = [
        {"id": str(n), "question": text, "answer": f"answer {n} {'.' * 3000}", "n": str(n)}
        for n, text in enumerate(tiny.questions(40))
    ]
    Index.build(rows, model=model, device="cpu").set_verdict("أين", "متى", True)
    damage()
    done = cli("export", "saved.jsonl")
    saved = [json.loads(line) for line in Path("saved.jsonl").read_bytes().splitlines()]
    rows = [row | {"body": None, "url": None, "wordings": []} for row in rows]
    assert [row for row in saved if row not in rows] in ([], [rows[7] | {"n": None}])
    assert len(saved) == 40 - lost
    assert saved == rows or "damaged" in done.stderr
    assert "Wrote 1 verdict " in cli("verdicts", "--out", "verdicts.csv").stdout
    assert len(Index.build("saved.jsonl", model=model, replace=True).verdicts()) == 1


@pytest.mark.parametrize(("version", "message"), [(99, r"format 99.*Upgrade"), (0, "not qindex's")])
def test_a_file_that_is_newer_or_not_ours_is_never_touched(index, model, version, message):
    change_database(f"pragma user_version = {version}")
    before = (FOLDER / "index.sqlite").read_bytes()
    for use in (
        Index.open,
        lambda: index.remove(1),
        lambda: index.build(TEXTS, model=model, replace=True),
    ):
        with pytest.raises(QindexError, match=message):
            use()
    assert (FOLDER / "index.sqlite").read_bytes() == before


def test_replacing_spares_the_other_files_of_a_folder(model):
    mine = [Path("notes.txt"), Path("vectors-mine.faiss")]
    for file in mine:
        file.write_text("mine")
    for _ in range(2):
        Index.build(TEXTS, Path(), model=model, replace=True)
    assert [file.read_text() for file in mine] == ["mine", "mine"]
