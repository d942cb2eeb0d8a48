import csv
import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qindex import QindexError
from qindex.io.pairs import Pair, questions_of, read_labelled_pairs
from qindex.nsurl.augment import StepCounts, augment_and_count, augment_file
from qindex.nsurl.trainer import by_component, by_length, shuffled
from qindex.text import as_written
from qindex.training.augmentation import augment, transitive, without_contradictions
from tests import tiny

HEADER = ["question1", "question2", "label"]


def pairs(same, different=""):
    return [Pair(*two, True) for two in same.split()] + [
        Pair(*two, False) for two in different.split()
    ]


def test_duplicates_share_their_duplicates_and_their_non_duplicates():
    assert sorted(transitive(pairs("ab cb xy", "xa"))) == sorted(
        pairs("ab ac bc xy", "ax bx cx ay")
    )


def test_order_does_not_matter_and_each_question_is_its_own_duplicate():
    assert sorted(augment(pairs("ab", "bc"))) == sorted(pairs("ab ba aa bb cc", "bc cb ac ca"))


def test_a_contradiction_is_settled_as_a_duplicate():
    augmented = augment(pairs("ab bc", "ac"))
    assert Pair("a", "c", False) in augmented
    assert without_contradictions(augmented) == [pair for pair in augmented if pair.duplicate]


def test_a_huge_group_is_refused_before_it_is_expanded():
    with pytest.raises(QindexError, match="5,001 questions are chained"):
        transitive([Pair(str(number), str(number + 1), True) for number in range(5000)])


@given(st.lists(st.builds(Pair, *[st.sampled_from("abcdef")] * 2, st.booleans()), max_size=8))
def test_the_transitive_step_follows_its_rules(given_pairs):
    group = {letter: {letter} for letter in "abcdef"}
    for a, b, duplicate in given_pairs:
        if duplicate:
            group |= dict.fromkeys(group[a] | group[b], group[a] | group[b])
    expected = {(frozenset(pair[:2]), pair.duplicate) for pair in given_pairs}
    expected |= {(frozenset((a, b)), True) for a in group for b in group[a] - {a}}
    for a, b, duplicate in given_pairs:
        if not duplicate:
            expected |= {(frozenset((mate, b)), False) for mate in group[a]}
            expected |= {(frozenset((a, mate)), False) for mate in group[b]}
    made = [(frozenset(pair[:2]), pair.duplicate) for pair in transitive(given_pairs)]
    assert (set(made), len(made)) == (expected, len(expected))


def test_each_step_is_counted_with_its_contradictions():
    assert augment_and_count(pairs("ab bc ba", "ac"))[1] == [
        StepCounts("original", 4, 3, 1, both_labels=0, unlike_itself=0),
        StepCounts("transitive", 8, 3, 5, both_labels=3, unlike_itself=2),
        StepCounts("symmetric", 16, 6, 10, both_labels=3, unlike_itself=2),
        StepCounts("reflexive", 19, 9, 10, both_labels=5, unlike_itself=2),
    ]


def test_the_command_splits_punctuation_and_takes_steps_in_the_paper_s_order(qindex):
    tiny.write_csv(Path("in.csv"), HEADER, [("أهلاً،كيف  “الحال”؟", "ما الأخبار?", "yes")])
    done = qindex(
        "augment", "in.csv", "--steps", "Reflexive, symmetric", "--out", "o.csv", "--json"
    )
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


BATCHINGS = {
    "shuffled": shuffled,
    "components": by_component,
    "lengths": partial(by_length, length=lambda first, second: len(first + second)),
}


@pytest.mark.parametrize("batching", BATCHINGS)
def test_an_epoch_has_each_pair_once_in_full_batches(batching):
    augmented = augment([Pair(a, b, bool(label)) for a, b, label in tiny.pairs()])
    first, second = (BATCHINGS[batching](augmented, 16, np.random.default_rng(n)) for n in (1, 2))
    assert sorted(pair for batch in first for pair in batch) == sorted(augmented)
    assert sum(len(batch) != 16 for batch in first) == 1
    assert first != second


def test_batches_by_component_hold_fewer_questions():
    augmented = augment([Pair(a, b, bool(label)) for a, b, label in tiny.pairs()])
    encoded = {
        name: sum(
            len(questions_of(batch)) for batch in cut(augmented, 32, np.random.default_rng(1))
        )
        for name, cut in BATCHINGS.items()
    }
    assert encoded["components"] < encoded["shuffled"] / 2
