from pathlib import Path

import numpy as np
import pytest

from qindex.evaluation.measures import (
    GroupedCorpus,
    SearchMeasures,
    measure_pairs,
)
from qindex.io.reading import read_tables
from qindex.io.roles import QUESTION
from tests import tiny


def test_f1_is_of_the_duplicate_label():
    scores, labels = np.array([0.9, 0.5, 0.2, 0.1, 0.8]), np.array([1, 1, 1, 1, 0], dtype=bool)
    found = measure_pairs(scores, labels, 0.5)
    assert (found.precision, found.recall, found.f1) == pytest.approx((2 / 3, 1 / 2, 4 / 7))


def test_test_rows_with_mates_are_asked_and_do_not_find_themselves():
    rows = ["a 1 test", "b 1 test", "c 1 train", "d 2 test", "e  test", "f  test"]
    records = [dict(zip(["question", "group", "split"], r.split(" "), strict=True)) for r in rows]
    corpus = GroupedCorpus.from_tables(read_tables(records, QUESTION))
    assert corpus.asked == [0, 1]
    assert corpus.measure([[0, 2, 1], [1, 3, 0]]) == SearchMeasures(2, 0.5, 0.75)


def test_recall_counts_twenty_rows_besides_the_query():
    corpus = GroupedCorpus(["q"] * 30, ["1"] * 3 + ["2"] * 27, [0])
    assert corpus.measure([[0, *range(3, 22), 1, 2]]).recall_at_20 == 0.5


def test_evaluate_keeps_families_apart(model):
    rows = [("أين هو", 1, "a"), ("اين هو؟", 1, "a"), ("متى", 2, "a")]
    file = tiny.write_csv(Path("g.csv"), ["question", "family", "group"], rows)
    assert tiny.evaluate(file, str(model)).queries == 2
