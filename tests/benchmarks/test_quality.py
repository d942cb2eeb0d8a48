from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.quality import results
from benchmarks.quality.__main__ import main
from benchmarks.quality.systems import Matches, Qindex, system_named
from benchmarks.quality.tasks import Desk, Pairs
from qindex.io.pairs import Pair
from tests import tiny

PAIR = ["question1", "question2", "label"]


def table(groups, **columns):
    return pd.DataFrame({"question": list(groups), "group": list(groups)} | columns)


def test_a_wrong_entry_is_not_found_and_any_match_can_be_a_false_alarm():
    desk = Desk(table("abc"), table("abcxyz", kind=list("ppqrrs")))
    scores = [[0.9, 0], [0.1, 0], [0.9, 0], [0.9, 0], [0.1, 0.9], [0.1, 0.1]]
    answers = Matches(np.array(scores), np.array([[0, 1], [1, 0], [0, 2], *[[0, 1]] * 3]))
    assert desk.measure(answers, 0.5) == pytest.approx(
        {"hit@1": 2 / 3, "found": 1 / 3, "false alarms": 2 / 3, "F1": 1 / 3}
    )
    by_kind = {"found: p (2)": 0.5, "found: q (1)": 0, "refused: r (2)": 0, "refused: s (1)": 1}
    assert desk.by_kind(answers, 0.5) == by_kind


def test_a_half_desk_indexes_the_first_question_of_every_other_group():
    desk = Desk.half_of(table("aabbcc"))
    assert (list(desk.entries.index), list(desk.queries.index)) == ([0, 4], [1, 2, 3, 5])


@pytest.mark.parametrize("name", ["tfidf", "qindex"])
def test_each_bot_is_asked_of_its_own_entries(name, model):
    texts = tiny.questions(3)
    entries = table("abcdef", question=texts * 2, bot=list("111222"))
    desk = Desk(entries, entries[::-1])
    answers = desk.ask(system_named(str(model) if name == "qindex" else name))
    assert answers.rows[:, 0].tolist() == [5, 4, 3, 2, 1, 0]
    assert sorted(answers.rows[0]) == [-1, -1, 3, 4, 5]


def test_answers_are_kept_for_one_model_threshold_and_set(model):
    first, second = (Pairs([Pair(*tiny.questions(4)[at : at + 2], True)]) for at in (0, 2))
    results.answers_of(Qindex(str(model)), first)
    (kept,) = results.KEPT.rglob("*.npz")
    np.savez(kept, scores=[[7]], rows=[[0]])
    assert results.answers_of(Qindex(str(model)), first).scores == 7
    assert results.answers_of(Qindex(str(model)), second).scores < 1
    assert results.answers_of(Qindex(str(model), threshold=0.123), first).scores < 1


def test_a_peer_gets_its_threshold_from_the_dev_file(capsys):
    Path("trivia").mkdir()
    same, close = ["red apple", "red apple"], ["red apple", "red apples"]
    tiny.write_csv(Path("trivia/train.csv"), PAIR, [[*same, 1], [*close, 0]])
    tiny.write_csv(Path("trivia/test.csv"), PAIR, [[*same, 1], [*close, 1]])
    main(Path(), ["tfidf"], ["trivia"])
    assert "| Trivia pairs: F1 | 66.7 |" in capsys.readouterr().out
