"""Adding, removing, copying and exporting, in each kind of store."""

import csv
import json
from pathlib import Path

import faiss
import openpyxl
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from qindex.model.onnx_engine import OnnxEngine

from qindex import Changes, Index, QindexError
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
    return [json.loads(line) for line in Path("rows.jsonl").read_bytes().splitlines()]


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


@pytest.mark.parametrize(
    ("column", "first", "message"),
    [("serial", 8, "only guessed"), ("م", 8, "only guessed"), ("id", 9, "repeats an id")],
)
def test_a_doubtful_id_column_changes_nothing(index, column, first, message):
    rows = [{column: first, "question": "متى؟"}, {column: 9, "question": "أين؟"}]
    with pytest.raises(QindexError, match=message):
        index.add(rows)
    assert rows_in(index) == ROWS
    assert index.add(rows, id_column="").added == ["10", "11"]


@pytest.mark.parametrize("start", [3, 104], ids=["exact", "lists"])
def test_an_index_behaves_as_a_dict_does(model, place, small_limits, start):
    texts = st.sampled_from(tiny.questions(12, seed=1))
    ids = st.integers(1, 8).map(str)

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.index = Index.build(tiny.questions(start), place, model=model, replace=True)
            self.rows = {str(n): text for n, text in enumerate(tiny.questions(start), 1)}
            self.used = set(self.rows)

        @rule(rows=st.dictionaries(ids, texts, min_size=1))
        def put(self, rows):
            self.index.add({"id": key, "question": text} for key, text in rows.items())
            self.rows |= rows
            self.used |= set(rows)

        @rule(text=texts)
        def add(self, text):
            (key,) = self.index.add_question(text).added
            assert key not in self.used
            self.rows[key] = text
            self.used.add(key)

        @rule(keys=st.sets(ids, min_size=1, max_size=3))
        def remove(self, keys):
            if keys <= self.rows.keys():
                self.index.remove(keys)
                self.rows = {key: text for key, text in self.rows.items() if key not in keys}
            else:
                with pytest.raises(QindexError, match="nothing was removed"):
                    self.index.remove(keys)

        @rule()
        def reopen(self):
            self.index.close()
            self.index = Index.open(place)

        @invariant()
        def a_search_finds_every_row_once(self):
            found = [(match.id, match.question) for match in self.index.query("أين", k=200)]
            assert sorted(found) == sorted(self.rows.items())

        def teardown(self):
            self.index.close()

    run_state_machine_as_test(Machine, settings=settings(max_examples=5, stateful_step_count=16))


def test_an_index_changes_kind_as_it_grows_and_no_id_shifts(model, small_limits):
    def kind():
        (file,) = Path("indexes/default").glob("*.faiss")
        return type(faiss.read_index(str(file)))

    texts = tiny.questions(600)
    index = Index.build(texts[:90], model=model)
    assert kind() is faiss.IndexIDMap
    index.add(texts[90:])
    assert kind() is faiss.IndexIVFPQFastScan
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
        patch.delattr(OnnxEngine, "encode")
        other = index.copy("other")
        index.remove("9")
        with pytest.raises(QindexError, match="--replace"):
            other.copy(place)
        other.copy(place, replace=True)
    assert index.query("كيف احضر الأرز") == other.query("كيف احضر الأرز") == before
    assert other.verdicts() == [("أين", "متى", False)]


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
