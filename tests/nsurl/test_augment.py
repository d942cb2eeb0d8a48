"""The command that augments a file."""

import csv
import json
from pathlib import Path

import pytest

from qindex import QindexError
from qindex.io.pairs import Pair, read_labelled_pairs
from qindex.nsurl.augment import StepCounts, augment_and_count, augment_file
from qindex.text import as_written
from tests import tiny
from tests.training.test_augmentation import pairs

HEADER = ["question1", "question2", "label"]


def test_each_step_is_counted_with_its_contradictions():
    assert augment_and_count(pairs("ab bc ba", "ac"))[1] == [
        StepCounts("original", 4, 3, 1, both_labels=0, unlike_itself=0),
        StepCounts("transitive", 8, 3, 5, both_labels=3, unlike_itself=2),
        StepCounts("symmetric", 16, 6, 10, both_labels=3, unlike_itself=2),
        StepCounts("reflexive", 19, 9, 10, both_labels=5, unlike_itself=2),
    ]


def test_the_command_splits_punctuation_and_takes_steps_in_the_paper_s_order(cli):
    tiny.write_csv(Path("in.csv"), HEADER, [("أهلاً،كيف  “الحال”؟", "ما الأخبار?", "yes")])
    done = cli("augment", "in.csv", "--steps", "Reflexive, symmetric", "--out", "o.csv", "--json")
    a, b = "أهلاً ، كيف “ الحال ” ؟", "ما الأخبار ?"
    assert read_labelled_pairs(Path("o.csv")) == [
        Pair(*two, True) for two in ((a, b), (b, a), (a, a), (b, b))
    ]
    assert [json.loads(line)["pairs"] for line in done.stdout.splitlines()] == [1, 2, 4]


def test_a_question_is_not_written_as_a_formula_and_reads_back():
    file = tiny.write_csv(Path("in.csv"), HEADER, [("=1+1", "@home?", 0), ("-x", "+y", 1)])
    augment_file(file, Path("out.csv"), [])
    with Path("out.csv").open(encoding="utf-8") as written:
        assert [cell for row in csv.reader(written) for cell in row if cell[0] in "=+-@"] == []
    assert as_written(read_labelled_pairs(Path("out.csv"))[0].first) == "= 1 + 1"


@pytest.mark.parametrize(
    ("out", "steps", "message"),
    [
        ("in.csv", [], "is the input"),
        ("o.xlsx", [], "ends in one of: .csv"),
        ("o.csv", ["x"], "no step"),
    ],
)
def test_a_wrong_request_writes_nothing(out, steps, message):
    file = tiny.write_csv(Path("in.csv"), HEADER, [("a?", "b?", 1)])
    before = file.read_bytes()
    with pytest.raises(QindexError, match=message):
        augment_file(file, Path(out), steps)
    assert [path.read_bytes() for path in Path().iterdir()] == [before]
