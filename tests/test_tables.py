import logging
from pathlib import Path

import pandas as pd
import pytest

from qindex import QindexError
from qindex.tables import delimited
from qindex.tables.pairs import Pair, read_labelled_pairs
from qindex.tables.questions import Columns, read_queries, read_questions

CLEAN = 'id,question,answer\n007,كيف أطبخ الأرز؟,"اغسله, ثم\nاسلقه"\n8,ما عاصمة المغرب؟,الرباط\n'
ROWS = [("007", "كيف أطبخ الأرز؟", "اغسله, ثم\nاسلقه"), ("8", "ما عاصمة المغرب؟", "الرباط")]
BODY = CLEAN.partition("\n")[2]


def separated(separator):
    return CLEAN.replace(",", separator).replace(f"{separator} ثم", ", ثم")


def read(content, name="corpus.csv", encoding=None, **columns):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_questions(name, Columns(**columns), encoding)


def rows(questions):
    return [(question.id, question.text, question.answer) for question in questions]


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": separated(";"),
    "a space after each comma": separated("|").replace("|", ", "),
    "tabs": separated("\t"),
    "excel's separator line": "sep=;\n" + separated(";"),
    "utf-8 with a BOM": CLEAN.encode("utf-8-sig"),
    "utf-16": separated("\t").encode("utf-16"),
    "utf-16 with no BOM": separated("\t").encode("utf-16-le"),
    "big-endian utf-16 with no BOM": CLEAN.encode("utf-16-be"),
    "windows-1256": CLEAN.encode("cp1256"),
    "capitals and spaces": " ID , Question ,ANSWER\n" + BODY,
    "arabic headers": "الرقم,السؤال,الاجابة\n" + BODY,
    "plural arabic headers": "م,الأسئلة,الأجوبة\n" + BODY,
    "a title as wide as the header": "Exported,2026-01-01,admin\n" + CLEAN,
    "a title and empty rows": "الأسئلة,,\n,,\n\n" + CLEAN + ",,\n\n",
    "an empty last column": "id,question,answer,\n" + BODY,
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(content):
    assert rows(read(content)) == ROWS


def test_other_columns_are_metadata_and_ids_count_from_one():
    (question,) = read("question,topic,topic\nNA,طبخ,0\n")
    assert (question.id, question.text, question.answer) == ("1", "NA", None)
    assert question.metadata == {"topic": "طبخ", "topic (3)": "0"}


def test_columns_can_be_named():
    found = read("key,title,body\n" + BODY, question="Title", id="key", answer="body")
    assert rows(found) == ROWS


def test_a_text_file_has_a_question_on_each_line():
    lines = ['مرحبا, ما معنى "قط؟', "سؤال، كيف ألغيه؟", "أين, ومتى؟"]
    assert [question.text for question in read("\r\n".join(lines), "list.txt")] == lines


def test_a_list_under_a_header_may_have_commas():
    found = read("question\nمرحبا, أين؟\nمتى؟\nأين, ومتى؟\n")
    assert [question.text for question in found] == ["مرحبا, أين؟", "متى؟", "أين, ومتى؟"]


def test_rows_are_numbered_as_in_a_spreadsheet(caplog):
    with caplog.at_level(logging.INFO):
        read("Exported today\n\n" + CLEAN + "9,,\n")
    assert "above the header: row 1" in caplog.text
    assert "no question: row 6" in caplog.text


def test_skipped_and_shortened_rows_are_reported(caplog):
    found = read(f"id,question\n1,؟\n2,{'كلمة ' * 200}\n3,\n")
    assert [question.id for question in found] == ["2"]
    assert "no question: 2 rows (2, 4)" in caplog.text
    assert "first 128 words only: row 3" in caplog.text


def test_a_guessed_id_column_that_repeats_becomes_metadata(caplog):
    with caplog.at_level(logging.WARNING):
        found = read("id,question\n5,أين\n5,متى\n")
    assert [(question.id, question.metadata) for question in found] == [
        ("1", {"id": "5"}),
        ("2", {"id": "5"}),
    ]
    assert "repeats the id '5'" in caplog.text


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no questions"),
        ("question\n", {}, "no questions"),
        ("title,body\na,b\nc,d\n", {}, "columns are: title, body. Name one with --column"),
        (CLEAN, {"answer": "reply"}, "no column 'reply'.*--answer-column"),
        ("id,question\n1,أين\n1,متى\n", {"id": "id"}, "row 3, repeats the id '1'"),
        ('id,question\n1,"أين\n2,متى\n', {}, "line 2: a quotation mark"),
        ("id,question\n1,أين,متى\n", {}, "row 2: 3 cells under 2 columns"),
        ("question,answer,,\nمرحبا, أين,هنا,,\n", {}, "row 2: 3 cells under 2 columns"),
        ("Subject,Type\nأين,Question\nمتى,Problem\n", {}, "columns are: Subject, Type"),
        ("الأسئلة,,\nكود,النص,القسم\n1,أين,عام\n2,متى,عام\n3,كم,عام\n", {}, "are: كود, النص"),
        ("الأسئلة\nكود;النص\n1;أين\n2;متى\n3;كم\n", {}, "columns are: كود, النص"),
        ("أين\tهنا\nمتى\tغدا\n", {"name": "list.txt"}, "has no column 'question'"),
        ("question\n??? ????\n?? ???? 404?\n", {}, "became question marks"),
        (CLEAN, {"encoding": "ascii"}, "Check --encoding"),
        (CLEAN, {"encoding": "no-such"}, "Check --encoding"),
        (b"PK\x03\x04", {"name": "book.xlsx"}, "Save it as CSV"),
    ],
)
def test_bad_files_are_refused_with_the_cause(content, options, message):
    with pytest.raises(QindexError, match=message):
        read(content, **options)


def test_a_file_over_the_limit_is_refused_unread():
    with Path("huge.csv").open("wb") as file:
        file.truncate(delimited.MAX_FILE_BYTES + 1)
    with pytest.raises(QindexError, match="limit of 2 GiB"):
        read_questions("huge.csv", Columns())


def test_python_data_reads_like_a_file():
    records = [dict(zip(["id", "question", "answer"], row, strict=True)) for row in ROWS]
    assert rows(read_questions(iter(records), Columns())) == ROWS
    assert rows(read_questions(pd.DataFrame(records), Columns())) == ROWS
    assert rows(read_questions(pd.Series(["أين", None, "متى"]), Columns())) == [
        ("1", "أين", None),
        ("2", "متى", None),
    ]


def test_file_names_and_open_files_are_not_taken_for_questions():
    read(CLEAN)
    with pytest.raises(QindexError, match="Give each as a Path"):
        read_questions(["corpus.csv"], Columns())
    with Path("corpus.csv").open() as file, pytest.raises(QindexError, match="Give its path"):
        read_questions(file, Columns())


def test_queries_keep_their_empty_rows():
    Path("ask.csv").write_text("id,question\n1,أين\n2,\n3,متى\n", encoding="utf-8")
    assert read_queries(Path("ask.csv")) == ["أين", "", "متى"]


def test_labels_may_be_words():
    path = Path("pairs.csv")
    path.write_text("Question 1;Question_2;Label\na;b;TRUE\na;c; no\n", encoding="utf-8")
    assert read_labelled_pairs(path) == [Pair("a", "b", True), Pair("a", "c", False)]
    path.write_text("question1,question2,label\na,b,maybe\n", encoding="utf-8")
    with pytest.raises(QindexError, match="row 2: 'maybe' is not a label"):
        read_labelled_pairs(path)
