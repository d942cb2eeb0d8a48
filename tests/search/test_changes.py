"""Adding, removing, copying and exporting, in each kind of store."""

import csv
import json
from pathlib import Path

import faiss
import numpy as np
import openpyxl
import pandas as pd
import pytest

from qindex import Changes, Index, Matcher, QindexError
from tests import tiny

ROWS = [
    {"id": "007", "question": "كيف أطبخ الأرز؟", "answer": "اسلقه", "topic": "طبخ"},
    {"id": "9", "question": "ما عاصمة المغرب؟", "answer": None, "topic": "بلدان"},
]
AWKWARD = ["=1+1", "+966 5", "-x", "@a", "'=b", " =c", "\t@d", "a\r\nb", '"a",;', "_x000D_ \x1b a"]


@pytest.fixture
def index(model, place):
    with Index.build(ROWS, place, model=model, device="cpu") as built:
        yield built


def rows_in(index):
    index.export("rows.jsonl", replace=True)
    rows = map(json.loads, Path("rows.jsonl").read_bytes().splitlines())
    unused = {"body": None, "url": None, "wordings": []}.items()
    return [dict(cell for cell in row.items() if cell not in unused) for row in rows]


def test_an_update_keeps_what_it_does_not_give_and_encodes_only_new_text(index):
    changed = [{"id": "007", "question": "كيف اطبخ الارز"}, {"id": "9", "question": "أين فاس؟"}]
    assert index.add([*changed, {"question": ROWS[1]["question"]}]) == Changes(
        added=["10"], updated=["007", "9"], unchanged=[], encoded=1
    )
    assert rows_in(index)[:2] == [old | new for old, new in zip(ROWS, changed, strict=True)]
    assert index.add(changed) == Changes([], [], ["007", "9"], 0)
    index.add([changed[0] | {"answer": "", "topic": ""}])
    assert rows_in(index)[0] == changed[0] | {"answer": None, "topic": None}


def test_an_id_is_not_given_out_again_even_by_a_copy(index):
    index.remove(["007", 9])
    assert not index.query("كيف أطبخ الأرز؟")
    assert index.dedup() == []
    assert index.add(["أين"]).added == ["10"]
    index.remove("10")
    assert index.copy("other").add(["أين"]).added == ["11"]


def test_an_id_may_be_any_kind_of_number(index):
    assert index.add_question("أين؟", id=0).added == ["0"]
    assert index.remove(np.int64(0)) + index.remove([9.0]) == ["0", "9"]


def test_what_a_row_lacks_is_kept_whatever_the_others_have(index):
    full = {"id": "100", "question": "متى؟", "answer": "غدا", "topic": "وقت"}
    Path("a.csv").write_text("id,question\n007,كيف أطبخ الأرز؟", encoding="utf-8")
    Path("b.csv").write_text(f"{','.join(full)}\n{','.join(full.values())}", encoding="utf-8")
    assert index.add([Path("a.csv"), Path("b.csv")]) == Changes(["100"], [], ["007"], 1)
    assert index.add([{"id": "007"}, {"id": "9", "answer": "الرباط"}, full]).updated == ["9"]
    assert rows_in(index) == [ROWS[0], ROWS[1] | {"answer": "الرباط"}, full]


def test_a_new_id_with_no_question_is_reported(index, caplog):
    assert index.add([{"id": "5", "answer": "هنا"}]) == Changes([], [], [], 0)
    assert "a new id and no question (1): 5" in caplog.text


def test_a_made_up_id_gives_way_to_one_that_is_brought(index, caplog):
    assert index.add_question("كيف أدفع؟", answer="نقدا").added == ["10"]
    assert index.add([{"id": 10, "question": "متى؟"}]) == Changes(["10"], ["11"], [], 1)
    assert "10 is now 11" in caplog.text
    assert index.add_question("أين؟", id="11") == Changes(["11"], ["12"], [], 1)
    assert [tuple(row.values())[:3] for row in rows_in(index)[2:]] == [
        ("12", "كيف أدفع؟", "نقدا"),
        ("10", "متى؟", None),
        ("11", "أين؟", None),
    ]


def test_made_up_ids_serve_to_edit_by_hand_or_in_an_export(model):
    index = Index.build(["أين طلبي؟", "متى العيد؟", "كم سعره؟"], model=model)
    assert index.add_question("كيف أتابع طلبي؟", id="1") == Changes([], ["1"], [], 1)
    edited = rows_in(index)
    edited[1]["question"] = "متى يأتي العيد؟"
    assert index.add(edited) == Changes([], ["2"], ["1", "3"], 1)
    brought = [{"id": 1, "question": "هل وصل طلبي؟"}, {"id": 2, "question": "أين صلاة العيد؟"}]
    assert index.add(brought).added == ["1", "2"]
    assert [row["question"] for row in rows_in(index)] == [
        row["question"] for row in edited + brought
    ]


@pytest.mark.parametrize("by_hand", [True, False])
def test_an_unrelated_question_never_takes_the_row_of_a_made_up_id(model, by_hand):
    index = Index.build(["أين طلبي؟", "متى العيد؟"], model=model)
    exported, new = rows_in(index), {"id": "3", "question": "كيف أجدد الجواز؟"}
    index.add_question("كيف أدفع؟", answer="نقدا")
    made = index.add_question(**new) if by_hand else index.add([*exported, new])
    assert (made.added, made.updated) == (["3"], ["4"])
    assert rows_in(index)[2:] == [
        {"id": "4", "question": "كيف أدفع؟", "answer": "نقدا"},
        new | {"answer": None},
    ]


def test_rows_with_no_id_are_added_once_and_overwrite_nothing(index):
    rows = [
        "أين؟",
        "أين؟",
        ROWS[0]["question"],
        {"question": ROWS[0]["question"], "answer": "اقله"},
    ]
    assert index.add(rows) == Changes(["10", "11", "12"], [], ["007"], 1)
    before = rows_in(index)
    assert index.add(rows) == Changes([], [], ["10", "10", "007", "12"], 0)
    assert rows_in(index) == before
    assert before[:2] == ROWS


def test_a_repeated_id_changes_nothing(index):
    rows = [{"id": 9, "question": "متى؟"}, {"id": 9, "question": "أين؟"}]
    with pytest.raises(QindexError, match="repeats the id '9'"):
        index.add(rows)
    assert rows_in(index) == ROWS
    assert index.add(rows, id_column="").added == ["10", "11"]


def test_an_index_changes_kind_as_it_grows_and_no_id_shifts(model, small_limits):
    def kinds():
        return [type(faiss.read_index(str(file))) for file in Path().glob("indexes/*/*.faiss")]

    texts = tiny.questions(600)
    index = Index.build(texts[:90], model=model)
    assert kinds() == []
    index.add(texts[90:])
    assert kinds() == [faiss.IndexIVFPQFastScan]
    for removed in (range(1, 41), range(41, 301)):  # left in the file, and then too many for that
        index.remove(removed)
        nearly = [f"{text} هو" for text in texts[300::10]]
        found = [result[0].id for result in index.query_many(nearly)]
        assert found == [result[0].id for result in index.query_many(nearly, k=600)]
        assert sum(a == str(b) for a, b in zip(found, range(301, 601, 10), strict=True)) > 25


def test_a_copy_needs_no_encoding_in_either_direction(index, place, monkeypatch):
    index.set_verdict("أين", "متى", False)
    before = index.query("كيف احضر الأرز")
    with monkeypatch.context() as patch:
        patch.setattr(Matcher, "encode", None)
        other = index.copy("other")
        index.remove("9")
        index.set_verdict("أين", "كم", True)
        with pytest.raises(QindexError, match="--replace"):
            other.copy(place)
        other.copy(place, replace=True)
    assert index.query("كيف احضر الأرز") == other.query("كيف احضر الأرز") == before
    assert index.verdicts() == other.verdicts() == [("أين", "متى", False)]


def test_a_copy_moves_an_index_to_another_model_in_its_own_place(index, place, paper_seeds):
    model = paper_seeds / "seed-1"
    index.copy(place, model=model, replace=True)
    assert index.query("كيف احضر الأرز") == Index.build(ROWS, model=model).query("كيف احضر الأرز")


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "json", "jsonl"])
def test_an_export_builds_the_same_rows(model, ending):
    rows = [
        {"key": f"0{n}", "text": text, "answer": text, "id": 5, "question type": text, "=sum": n}
        for n, text in enumerate(AWKWARD)
    ]
    index = Index.build(rows, model=model, column="text", id_column="key")
    index.add(["ما هو؟"])
    index.export(f"out.{ending}")
    again = Index.build(f"out.{ending}", "again", model=model)
    assert rows_in(again) == rows_in(index)
    assert [row["answer"] for row in rows_in(again)] == [*AWKWARD, None]
    assert again.query("=1+1")[0].metadata == {"id": "5", "question type": "=1+1", "=sum": "0"}


def test_a_spreadsheet_takes_every_exported_cell_for_text(model):
    index = Index.build(AWKWARD, model=model)
    index.export("out.csv")
    index.export("out.xlsx")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [c for row in csv.reader(file) for c in row if c.strip()[:1] in set("=+-@")]
    cells = (cell for row in openpyxl.load_workbook("out.xlsx").active for cell in row)
    assert {cell.data_type for cell in cells if cell.value} == {"s"}


def test_a_cell_too_long_for_excel_is_not_cut(model):
    index = Index.build([{"question": "أين", "answer": "a" * 40_000}], model=model)
    with pytest.raises(QindexError, match="Row 2 does not fit in Excel"):
        index.export("out.xlsx")
    assert not list(Path().glob("out*"))


def test_pairs_to_compare_may_be_dicts_or_a_frame(sample_index):
    pairs = [("أين فاس؟", "متى ولد؟"), ("كم سعره؟", "ما ثمنه؟")]
    records = [{"id": 1, "question2": second, "question1": first} for first, second in pairs]
    expected = sample_index.compare_many(iter(pairs))
    assert [(each.question1, each.question2) for each in expected] == pairs
    for given in (records, pd.DataFrame(records), np.array(pairs)):
        assert sample_index.compare_many(given) == expected
    assert sample_index.compare_many([]) == []
    for given, message in [(pairs[0], "not a pair"), ([{"a": "أ", "b": "ب"}], "no column")]:
        with pytest.raises(QindexError, match=message):
            sample_index.compare_many(given)
