import csv
import json
from itertools import combinations, pairwise
from pathlib import Path

import openpyxl
import pytest

from qindex import Index, QindexError
from qindex.search.group_files import write_groups
from tests import tiny

DISHES = [form.format(dish) for dish in tiny.DISHES for form in tiny.HOW + tiny.PRICE]


def test_identical_rows_are_one_group_which_keeps_the_first_answer(model, place):
    rows = [{"question": "كيف أطبخ الأرز؟", "answer": "هكذا" * (n > 6)} for n in range(500)]
    (group,) = Index.build([*rows, {"question": "أين"}], place, model=model).dedup(threshold=1)
    assert (group.keep, sorted(map(int, group.ids))) == ("8", list(range(1, 501)))


def test_a_group_may_be_far_larger_than_a_text_s_neighbours(model, place):
    texts = [f"كيف اطبخ الأرز {chr(0x4E00 + number)}" for number in range(150)]  # all one token
    index = Index.build(texts, place, model=model)
    least = min(each.score for each in index.compare_many(pairwise(texts)))
    (group,) = index.dedup(threshold=least / 2)
    assert len(group.ids) == 150


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4, 5], [1, 4, 0, 2, 5, 3]])
def test_a_chain_does_not_become_one_group(model, order):
    chain = tiny.questions(6)
    index = Index.build([chain[at] for at in order], model=model)
    for link in pairwise(chain):
        index.set_verdict(*link, True)
    groups = index.dedup(threshold=1)
    assert len(groups) > 1
    assert {len(group.ids) for group in groups} == {2}


def test_dedup_agrees_with_compare_and_with_verdicts(model, place):
    index = Index.build(DISHES, place, model=model)
    scores = sorted(each.score for each in index.compare_many(combinations(DISHES, 2)))
    groups = index.dedup(threshold=scores[-150])
    ids = [row_id for group in groups for row_id in group.ids]
    assert len(ids) == len(set(ids)) > 10
    for kept, *others in (group.members for group in groups):
        compared = index.compare_many((kept.question, row.question) for row in others)
        assert [row.score for row in others] == pytest.approx([c.score for c in compared], abs=1e-5)
        assert min(row.score for row in others) >= scores[-150]

    one, other = groups[0].members[-2:]
    index.set_verdict(one.question, other.question, False)
    assert not any({one.id, other.id} <= set(g.ids) for g in index.dedup(threshold=scores[-150]))


def test_a_verdict_parts_two_spellings_of_one_text(model):
    index = Index.build(["ما معنى عَلَم", "ما معنى عِلْم", "ما معنى عَلَم", "ما معنى عِلْم"], model=model)
    assert [group.ids for group in index.dedup()] == [["1", "2", "3", "4"]]
    index.set_verdict("ما معنى عَلَم", "ما معنى عِلْم", False)
    assert [group.ids for group in index.dedup()] == [["1", "3"], ["2", "4"]]


def test_no_duplicate_is_lost_by_passing_over_far_neighbours(model, monkeypatch):
    index = Index.build(DISHES, model=model)
    groups = index.dedup(threshold=0.3)
    monkeypatch.setattr("qindex.Matcher.radius", lambda *_: 4)
    assert groups == index.dedup(threshold=0.3) != []


def test_groups_are_written_with_users_text_as_text(model):
    text = "=<script>alert(1)</script>"
    groups = Index.build([{"question": text, "answer": text}] * 2, model=model).dedup()
    for ending in ("csv", "xlsx", "jsonl", "html"):
        write_groups(groups, Path(f"groups.{ending}"))
    with Path("groups.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[2] == ["1", "1", "2", "1.000", f"'{text}", f"'{text}"]
    cell = openpyxl.load_workbook("groups.xlsx").active["E3"]
    assert (cell.value, cell.data_type) == (text, "s")
    assert json.loads(Path("groups.jsonl").read_bytes())["ids"] == ["1", "2"]
    report = Path("groups.html").read_text(encoding="utf-8")
    assert (report.count("&lt;script&gt;"), report.count("<script")) == (4, 0)


def test_a_misspelt_kind_of_review_is_refused(sample_index):
    with pytest.raises(QindexError, match="doubtful or groups"):
        sample_index.review("doubtfull")
