"""Dedup with no index."""

import pickle
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qindex
from qindex import Index, Matcher, QindexError
from qindex.stores import memory
from tests import tiny
from tests.search.test_dedup import DISHES, FORUM

RICE, RICE_NOW, CAPITAL = "كيف اطبخ الأرز؟", "كيف اطبخ الأرز الآن؟", "ما عاصمة المغرب؟"


@pytest.mark.parametrize("source", [DISHES, FORUM], ids=["questions", "posts"])
def test_the_groups_are_those_of_an_index(source):
    found = qindex.dedup(iter(source), model="fast")
    assert list(Path().iterdir()) == []
    assert found == Index.build(source, model="fast").dedup() != []
    assert pickle.loads(pickle.dumps(found)) == found[:1] + found[1:]


def test_it_says_which_rows_of_a_frame_to_keep_and_why_the_others_can_go():
    texts = [None, RICE, CAPITAL, "؟", RICE_NOW, RICE, "ما عاصمة المغرب", None]
    frame = pd.DataFrame(
        {"text": texts, "votes": [0, 2, 5, 0, 10, 9, 1, None]}, index=[*"hgfedcba"]
    )
    found = qindex.dedup(frame, keep="votes:max", model="fast")
    found.clear()
    assert list(frame.iloc[found.kept].index) == [*"hfeda"]
    score = Matcher.load("fast").compare(RICE, RICE_NOW).score
    assert [(r.position, r.question, r.original, r.score) for r in found.dropped] == [
        (1, RICE, RICE_NOW, pytest.approx(score, abs=1e-5)),
        (5, RICE, RICE_NOW, pytest.approx(score, abs=1e-5)),
        (6, texts[6], CAPITAL, 1),
    ]
    assert [r.position for r in qindex.dedup(frame, where=["votes>1"], model="fast").dropped] == [
        4,
        5,
    ]
    assert qindex.dedup(frame, where={"votes": 77}, model="fast").kept == [*range(8)]


def test_an_export_in_memory_has_no_positions_to_give():
    topics = [{"id": at, "title": RICE, "slug": "rice", "posts_count": 1} for at in (7, 8)]
    found = qindex.dedup([{"topic_list": {"topics": topics}}], model="fast")
    assert [group.ids for group in found] == [["7", "8"]]
    with pytest.raises(QindexError, match="by the ids"):
        _ = found.kept


def test_a_recut_gives_what_a_new_run_would_and_encodes_nothing(model, monkeypatch):
    scores = sorted(c.score for c in Matcher.load(model).compare_many(combinations(DISHES, 2)))
    low, middle, high = scores[-300], scores[-100], scores[-10]
    found = qindex.dedup(DISHES, model=model, threshold=middle)
    fresh = {cut: qindex.dedup(DISHES, model=model, threshold=cut) for cut in (low, high)}
    encoded, encode = [], Matcher.encode
    monkeypatch.setattr(
        Matcher, "encode", lambda m, texts: encoded.extend(texts) or encode(m, texts)
    )
    for cut in (high, low):
        again = found.recut(cut)
        assert [group.ids for group in again] == [group.ids for group in fresh[cut]]
        assert (again.threshold, again.kept) == (cut, fresh[cut].kept)
    assert len(fresh[low].kept) < len(found.kept) < len(fresh[high].kept)
    assert found.recut(low).recut(middle) == found
    assert encoded == []
    with pytest.raises(QindexError, match="not a probability"):
        found.recut(2)


def test_against_finds_the_rows_that_the_other_has_and_not_each_other():
    train = [
        {"id": "t1", "question": RICE_NOW},
        {"id": "t2", "question": RICE, "answer": "هكذا"},
        {"id": "t3", "question": RICE},
        {"id": "t4", "question": "نسيت كلمة المرور", "wordings": ["أين طلبي؟"]},
    ]
    found = qindex.dedup([CAPITAL, RICE, CAPITAL, "أين طلبي", RICE], against=train, model="fast")
    matches = [[(m.id, m.copies) for m in row.matches] for row in found]
    assert [row.id for row in found] == ["2", "4", "5"]
    assert matches[0] == matches[2] == [("t2", ["t3"]), ("t1", [])]
    assert [(m.id, m.matched, m.score) for m in found[1].matches] == [("t4", "أين طلبي؟", 1)]
    assert (found.kept, [row.duplicate_of for row in found.dropped]) == ([0, 2], ["t2", "t4", "t2"])
    assert [len(row.matches) for row in found.recut(1)] == [1, 1, 1]
    with pytest.raises(QindexError, match="--keep"):
        qindex.dedup([RICE], against=train, keep="id:max")


def test_a_large_data_set_is_searched_by_lists(monkeypatch):
    texts = tiny.questions(1500)
    retyped = [f"{text} الآن" for text in texts[:50]]
    exact = qindex.dedup(retyped, against=texts, model="fast")
    monkeypatch.setattr(memory, "EXACT_UP_TO", 100)
    found = qindex.dedup(retyped, against=texts, model="fast")
    assert [row.matches[0] for row in found] == [row.matches[0] for row in exact]
    assert [row.matches[0].id for row in found] == [row.id for row in found]
    assert len(found) > 40


def test_lists_lose_no_neighbour_to_the_coarseness_of_their_codes(monkeypatch):
    monkeypatch.setattr(memory, "EXACT_UP_TO", 100)
    vectors, steps = np.random.default_rng(0).standard_normal((2, 1500, 512), "f4") / 512**0.5
    stored = memory.MemoryVectors(512, len(vectors), "cpu")
    stored.add(vectors)
    asked = vectors + steps / np.linalg.norm(steps, axis=1, keepdims=True)
    assert np.mean(stored.nearest(asked, 1, radius=1.01).ravel() == np.arange(1500)) > 0.8


def test_nothing_is_left_after_an_interrupt(monkeypatch):
    def interrupted(*_):
        assert list(Path().iterdir()) == []  # so nothing would outlast a kill either
        raise KeyboardInterrupt

    Matcher.load("fast").embed([RICE])
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    monkeypatch.setattr(Matcher, "head", interrupted)
    with pytest.raises(KeyboardInterrupt):
        qindex.dedup([{"question": RICE, "answer": "هكذا " * 500_000}, RICE_NOW], model="fast")
    assert list(Path().iterdir()) == []


def test_files_are_written_but_never_over_the_source():
    source = tiny.write_csv(Path("a.csv"), ["question"], [[RICE], [RICE]])
    found = qindex.dedup(Path().glob("*.csv"), model="fast")
    for write in (found.write, found.write_kept):
        with pytest.raises(QindexError, match="is the input"):
            write(source, replace=True)
    found.write("groups.csv")
    found.write_kept("clean.csv")
    assert (len(pd.read_csv("groups.csv")), len(pd.read_csv("clean.csv"))) == (2, 1)
    with pytest.raises(QindexError, match="exists already"):
        found.write_kept("groups.csv")
