"""An index reads later files as it read its first."""

import shutil
from pathlib import Path

import pytest

from qindex import Changes, Index, QindexError
from tests.conftest import ROOT
from tests.search.test_changes import rows_in

ASKED = ["كيف أطبخ الأرز؟", "ما عاصمة المغرب؟", "متى ولد ابن خلدون؟"]
TOLD = ["اغسله ثم اسلقه ربع ساعة", "هي مدينة الرباط على الساحل", "ولد في القرن الثامن الهجري"]
REMARK = "راجعت هذا اليوم وهو سليم"


def file(*lines):
    Path("rows.csv").write_text("\n".join(lines), encoding="utf-8")
    return "rows.csv"


@pytest.fixture
def build(model):
    def built(header, *, first=1, **options):
        rows = (f"{n},{a},{b}" for n, (a, b) in enumerate(zip(ASKED, TOLD, strict=True), first))
        return Index.build(file(header, *rows), model=model, **options)

    return built


def test_columns_are_not_inferred_again_even_in_a_copy(build):
    index = build("code,topic,guidance").copy("copied")
    assert index.add(file("Guidance,Code,TOPIC", "لماذا لا تعيد التشغيل؟,4,مساعدة")).added == ["4"]
    assert rows_in(index)[3] == {
        "id": "4",
        "question": "مساعدة",
        "answer": "لماذا لا تعيد التشغيل؟",
    }


def test_a_new_column_is_metadata_and_replaces_no_answer(build):
    index = build("id,question,answer")
    index.add(file("id,question,checked", f"1,{ASKED[0]},{REMARK}"))
    index.add(file("id,CHECKED", "2,لا"))
    assert [(row["answer"], row["checked"]) for row in rows_in(index)] == list(
        zip(TOLD, [REMARK, "لا", None], strict=True)
    )


def test_columns_that_were_declined_stay_metadata_and_an_export_still_fits(build):
    index = build("id,question,answer", first=7, id_column="", answer_column="")
    assert index.add(file("id,question,answer", "1,أين؟,هنا")).added == ["4"]
    last = {"id": "4", "question": "أين؟", "answer": None, "metadata.id": "1"}
    assert rows_in(index)[3] == last | {"metadata.answer": "هنا"}
    assert index.add("rows.jsonl") == Changes([], [], ["1", "2", "3", "4"], 0)


@pytest.mark.parametrize(
    "lines", [["id,post", "1,أين هو؟"], ["أين هو؟,هنا", "متى جاء؟,أمس"], ["id", "1"]]
)
def test_a_file_that_does_not_fit_is_refused(build, lines):
    index = build("id,title,answer")
    with pytest.raises(QindexError, match=r"does not fit the index, .* 'title'; .*--column"):
        index.add(file(*lines))


def test_files_with_no_header_must_have_the_same_columns(build):
    index = build("")
    assert index.add(file("4,أين هو؟,هنا", "5,متى جاء؟,أمس")).added == ["4", "5"]
    with pytest.raises(QindexError, match="does not fit"):
        index.add(file("كم سعره؟,ريال", "ما اسمه؟,زيد"))


@pytest.mark.parametrize("name", ["serial", "م"])
def test_what_may_be_a_row_number_changes_no_question_until_it_is_named(build, name):
    index = build(f"{name},question,answer")
    with pytest.raises(QindexError, match="only guessed"):
        index.add(file(f"{name},question", "1,أين؟"))
    assert index.add("rows.csv", id_column=name).updated == ["1"]
    assert index.add(file(f"{name},question", "2,متى؟")).updated == ["2"]


@pytest.fixture
def upgraded(monkeypatch):
    """Of data/sample.csv, as format 2 stored it."""
    folder = Path(shutil.copytree(ROOT / "tests/stored/format-2-model-2", "stored"))
    monkeypatch.setenv("QINDEX_BACKBONE", str(folder / "backbone"))
    with Index.open(folder, device="cpu") as index:
        yield index


def test_an_upgraded_index_takes_no_remarks_for_answers(upgraded):
    before = rows_in(upgraded)
    remarks = file("id,question,checked", f"1,{before[0]['question']},{REMARK}")
    with pytest.raises(QindexError, match="may be 'checked'"):
        upgraded.add(remarks)
    upgraded.add(remarks, answer_column="")
    assert upgraded.add(remarks).unchanged == ["1"]
    assert rows_in(upgraded)[0] == before[0] | {"checked": REMARK}


def test_an_upgraded_index_learns_its_columns_from_a_file_like_its_first(upgraded):
    rows = [{"id": r["id"], "topic": r["question"], "help": r["answer"]} for r in rows_in(upgraded)]
    upgraded.add_question("أين؟", answer="هنا")
    assert len(upgraded.add(rows).unchanged) == 27
    upgraded.add([{"id": "x", "topic": "مساعدة", "help": "ما الذي جربته؟"}])
    assert list(rows_in(upgraded)[-1].values()) == ["x", "مساعدة", "ما الذي جربته؟", None]


def test_an_upgraded_index_doubts_a_number_that_it_may_have_made_up(upgraded):
    assert upgraded.add(file("id,question", "1,كيف أسلق الأرز؟")).updated == ["1"]
    with pytest.raises(QindexError, match="may have made it up"):
        upgraded.add(file("id,question", "1,كيف أجدد جواز السفر؟"))
    assert upgraded.add("rows.csv", id_column="id").updated == ["1"]
    assert upgraded.add(file("id,question", "2,كم رسوم الرخصة؟")).updated == ["2"]
