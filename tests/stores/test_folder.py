"""What only a folder has: its FAISS file, its log, and its bytes on the disk."""

import multiprocessing
import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import faiss
import numpy as np
import pytest

from qindex import QindexError
from qindex.errors import DamagedError
from qindex.stores import snapshots
from qindex.stores.store import store_at
from tests.conftest import ROOT
from tests.stores.conftest import AS_USER, SIZE, put, remove

HERE = Path("here")
TEXTS = [f"text {number}" for number in range(40)]


def nearest(store, vectors):
    with store.reading() as session:
        return session.nearest(vectors, 1, {}).ravel().tolist()


def vectors_of(store, *text_ids):
    with store.reading() as session:
        return session.vectors(np.array(text_ids))


def test_a_small_index_has_no_faiss_file_and_is_read_again_only_after_a_removal(
    store_of, monkeypatch
):
    store, derived, derive = store_of(HERE, TEXTS), [], snapshots._derive
    monkeypatch.setattr(snapshots, "_derive", lambda *each: derived.append(1) or derive(*each))
    vector = vectors_of(store, 7)
    assert nearest(store, vector) == [7]
    with store.writing() as session:
        remove(session, 7)
    for number, text in enumerate("abc", 40):
        assert nearest(store, vector) != [7]
        with store.writing() as session:
            new = put(session, [text])
        assert nearest(store, new) == [number]
    assert (len(derived), list(HERE.glob("*.faiss"))) == (2, [])


def test_a_read_keeps_its_vectors_while_a_writer_makes_a_new_file(
    store_of, small_limits, faiss_file, monkeypatch
):
    store = store_of(HERE, TEXTS)
    assert nearest(store, old := vectors_of(store, 7)) == [7]
    with store.reading() as early:
        with store.writing() as session:
            new = put(session, list("abcde"))
        monkeypatch.delattr("qindex.stores.snapshots._derive")
        assert nearest(store, new) == [40, 41, 42, 43, 44]
        assert early.nearest(old, 1, {}).tolist() == [[7]]
        assert early.nearest(new, 45, {}).max() == 39
    assert len(list(HERE.glob("*.faiss"))) == 1


def test_a_backup_restored_under_an_open_index_leaves_no_stale_vector(store_of):
    store = store_of(HERE, TEXTS)
    shutil.copytree(HERE, "backup")
    for vector in np.eye(SIZE, dtype="f4")[:2, None] * -9:
        shutil.copytree("backup", HERE, dirs_exist_ok=True)
        with store.writing() as session:
            session.add_texts(["new"], vector)
        assert nearest(store, vector) == [40]


def test_a_file_derived_after_a_removal_is_not_used_for_a_backup(store_of, faiss_file):
    store = store_of(HERE, TEXTS)
    vector = vectors_of(store, 7)
    shutil.copy(HERE / "index.sqlite", "backup")
    with store.writing() as session:
        remove(session, 7)
    next(HERE.glob("*.faiss")).unlink()
    assert nearest(store, vector) != [7]
    shutil.copy("backup", HERE / "index.sqlite")
    assert nearest(store, vector) == nearest(store_at(HERE), vector) == [7]


def test_a_faiss_file_whose_bytes_change_harms_no_index_open_or_new(store_of, faiss_file):
    store = store_of(HERE, TEXTS)
    vectors, (file,) = vectors_of(store, *range(40)), HERE.glob("*.faiss")
    assert nearest(store, vectors) == list(range(40))
    times = file.stat()
    with file.open("rb+") as changed:
        changed.seek(200)
        changed.write(bytes(400))
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert nearest(store, vectors) == nearest(store_at(HERE), vectors) == list(range(40))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_search(store_of, place):
    store, threads = store_of(place, TEXTS), faiss.omp_get_max_threads()
    vectors = vectors_of(store, *range(40))

    def search():
        assert nearest(store, vectors) == list(range(40))

    faiss.omp_set_num_threads(2)
    search()
    child = multiprocessing.get_context("fork").Process(target=lambda: (search(), store.close()))
    child.start()
    child.join(60)
    child.kill()
    faiss.omp_set_num_threads(threads)
    assert child.exitcode == 0
    search()


READER = """
import sys
from qindex.stores.store import store_at
with store_at("./here").reading() as session:
    print(len(session.texts(range(9))), flush=True)
    sys.stdin.readline()
    print(sum(1 for row in session.all_rows()))
"""


@pytest.mark.skipif(os.geteuid(), reason="only root can write what its own child may not")
@pytest.mark.parametrize(("log_files", "outcome"), [(True, "3000"), (False, "Try again")])
def test_a_reader_that_may_not_write_is_not_misled_by_the_owner(store_of, log_files, outcome):
    store = store_of(HERE, [f"text {number}" for number in range(3000)])
    for file in [] if log_files else HERE.glob("index.sqlite-*"):
        file.unlink()
    for path in [*HERE.iterdir(), HERE]:
        path.chmod(0o555)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    line, variables = [*AS_USER, sys.executable, "-c", READER], {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(line, env=os.environ | variables, text=True, **pipes) as reader:
        assert reader.stdout.readline() == "9\n"
        with store.writing() as session:
            remove(session, *range(100, 2900))
        assert outcome in reader.communicate("\n")[0].splitlines()[-1]


def test_an_error_in_sql_is_not_called_damage(store_of):
    store = store_of(HERE, TEXTS)
    with pytest.raises(QindexError, match="no such function") as raised, store.reading() as session:
        session.run("select nothing_so_named()")
    assert not isinstance(raised.value, DamagedError)


def test_an_old_sqlite_is_named(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(QindexError, match=r"needs 3\.35"):
        store_at(HERE)


def words_left(words):
    stored = b"".join(file.read_bytes() for file in HERE.iterdir()).decode("latin-1")
    return set(re.findall("[0-9a-f]{8}z", stored)) & {word[-9:] for word in words}


@pytest.mark.parametrize(("purged", "removed"), [(25_000, 1500), (0, 3)], ids=["small", "large"])
def test_no_word_of_a_removed_question_is_left(store_of, monkeypatch, purged, removed):
    monkeypatch.setattr("qindex.stores.sqlite._ALWAYS_PURGED", purged)
    rng = random.Random(0)
    words = [f"z{rng.getrandbits(48):012x}z" for _ in range(4000)]
    store = store_of(HERE, [f"{word} {'long ' * rng.randrange(40)}" for word in words])
    first, *others = rng.sample(range(4000), removed)
    shutil.copy(HERE / "index.sqlite", HERE / "index.sqlite.draft")
    with store.reading(), store.writing() as session:  # the read holds up the log until it ends
        remove(session, first)
    assert not words_left([words[first]])
    with store.writing() as session:
        remove(session, *others)
    assert not words_left(words[number] for number in others)
    assert len(words_left(words)) == 4000 - removed


def test_the_index_of_words_outlasts_thousands_of_separate_removals(store_of):
    store = store_of(HERE, [f"word{number}" for number in range(2200)])
    with store.writing() as session:
        for number in range(2100):
            remove(session, number)
        assert session.keyword_search(["word7", "word2150"], 5, {}) == [[], [2150]]
