import io
import json
import logging
import re
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from qindex import QindexError
from qindex.io.pairs import Pair, read_labelled_pairs
from qindex.io.questions import read_queries, read_questions
from qindex.io.schema import Columns

CLEAN = 'id,question,answer\n007,كيف أطبخ الأرز؟,"اغسله, ثم\nاسلقه"\n8,ما عاصمة المغرب؟,الرباط\n'
ROWS = [("007", "كيف أطبخ الأرز؟", "اغسله, ثم\nاسلقه"), ("8", "ما عاصمة المغرب؟", "الرباط")]
BODY = CLEAN.partition("\n")[2]
RECORDS = [dict(zip(["id", "question", "answer"], row, strict=True)) for row in ROWS]
FRAME = pd.DataFrame(RECORDS)


def as_json(value):
    return json.dumps(value, ensure_ascii=False, indent=1)


def workbook(sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def separated(separator):
    return CLEAN.replace(",", separator).replace(f"{separator} ثم", ", ثم")


def read(content, name="corpus.csv", encoding=None, sheet=None, header=True, **columns):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_questions(name, Columns(**columns), encoding, sheet, header))


def rows(questions):
    return [(question.id, question.question, question.answer) for question in questions]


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
    "a repeated header": CLEAN + "\ufeffid,question,answer\n",
    "a title with a year": "الأسئلة,,2026\n" + CLEAN,
    "JSON in categories": as_json([{"name": "أ", "faqs": [record]} for record in RECORDS]),
    "JSON of a search": as_json({"query": "كيف", "hits": {"hits": RECORDS}}),
    "headers that all say question": "رقم السؤال,نص السؤال,جواب السؤال\n" + BODY,
    "JSON records": as_json(RECORDS),
    "JSON in UTF-16": as_json(RECORDS).encode("utf-16"),
    "JSON under a key": as_json({"tags": ["a b"], "page": {"count": 2, "items": RECORDS}}),
    "JSON as parallel lists": as_json({"site": "x", **FRAME.to_dict("list")}),
    "JSON under ids": as_json({a: {"question": b, "answer": c} for a, b, c in ROWS}),
    "JSON rows": as_json([list(FRAME), *ROWS]),
    "JSON of pandas": FRAME.to_json(),
    "split JSON of pandas": FRAME.to_json(orient="split"),
    "JSON Lines": FRAME.to_json(orient="records", lines=True) + "\n",
    "a workbook": workbook({"faq": [list(FRAME), *ROWS]}),
    "a workbook with a cover and a title": workbook(
        {
            "cover": [["الأسئلة"], ["أعدها قسم الدعم الفني"]],
            "summary": [["القسم", "الأسئلة"], ["طبخ", 1]],
            "faq": [["قائمة الأسئلة"], [], [None, *FRAME], *([None, *row] for row in ROWS)],
        }
    ),
    "export details above": "Exported,2026-01-01\nBy,admin\n\n" + CLEAN,
    "group names above the header": "Key,Content,\n" + CLEAN,
    "an empty last column": "id,question,answer,\n" + BODY,
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(content):
    assert rows(read(content)) == ROWS


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.txt"])
@pytest.mark.parametrize("kind", ["JSON records", "JSON Lines"])
def test_the_content_shows_which_json_it_is(kind, name):
    assert rows(read(SAVED_AS[kind], name)) == ROWS


def test_other_columns_are_metadata():
    (question,) = read("question,topic,topic\nNA,طبخ,0\n")
    assert (question.id, question.question, question.answer) == ("", "NA", None)
    assert question.metadata == {"topic": "طبخ", "topic (3)": "0"}


def test_columns_can_be_named():
    found = read("key,title,body\n" + BODY, question="Title", id="key", answer="body")
    assert rows(found) == ROWS


def test_a_text_file_has_a_question_on_each_line():
    lines = ['مرحبا, ما معنى "قط؟', "سؤال، كيف ألغيه؟", "أين, ومتى؟"]
    assert [question.question for question in read("\r\n".join(lines), "list.txt")] == lines


def test_a_list_under_a_header_may_have_commas():
    found = read("question\nمرحبا, أين؟\nمتى؟\nأين, ومتى؟\n")
    assert [question.question for question in found] == ["مرحبا, أين؟", "متى؟", "أين, ومتى؟"]


def test_rows_are_numbered_as_in_a_spreadsheet(caplog):
    with caplog.at_level(logging.INFO):
        read("Exported today\n\n" + CLEAN + "9,,\n")
    assert "above the table: row 1" in caplog.text
    assert "no question: row 6" in caplog.text


def test_skipped_rows_are_reported(caplog):
    found = read(f"id,question\n1,؟\n2,{'كلمة ' * 200}\n3,\n")
    assert [question.id for question in found] == ["2"]
    assert "no question: 2 rows (2, 4)" in caplog.text


def test_a_guessed_id_column_that_repeats_becomes_metadata(caplog):
    with caplog.at_level(logging.WARNING):
        found = read("id,question\n5,أين\n5,متى\n")
    assert [(question.id, question.metadata) for question in found] == [
        ("", {"id": "5"}),
        ("", {"id": "5"}),
    ]
    assert "repeats the id '5'" in caplog.text


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no questions"),
        ("question\n", {}, "no questions"),
        ("[{}, {}]", {"name": "a.json"}, "no column of questions"),
        ("title,body\na,b\nc,d\n", {}, "columns are: title, body. Name one with --column"),
        (CLEAN, {"answer": "reply"}, "no column 'reply'.*--answer-column"),
        ("id,question\n1,أين\n1,متى\n", {"id": "id"}, "row 3, repeats the id '1'"),
        ('id,question\n1,"أين\n2,متى\n', {}, "line 2: a quotation mark"),
        ("id,question\n1,أين,متى\n", {}, "row 2: 3 cells under 2 columns"),
        ("question,answer,,\nمرحبا, أين,هنا,,\n", {}, "row 2: 3 cells under 2 columns"),
        ("question\n??? ????\n?? ???? 404?\n", {}, "became question marks"),
        ("id,title,body,answer,tags,created_at,author,url\n", {}, "no questions"),
        ("title;body\n", {}, "no questions"),
        ("question\n¿Cuál es la contraseña?\n".encode("cp1252"), {}, "--encoding, such as cp1252"),
        (
            "question\nWie groß ist die Tür?\nOù est le café près d'ici?".encode("cp1252"),
            {},
            "cp1252",
        ),
        (CLEAN.encode()[:-2], {}, "does not look like UTF-8"),
        ('question\tanswer\nأين؟\t"هنا\nمتى؟\tغدا\nكم؟\t75"\n', {}, "line 2: a quotation mark"),
        ('{"1": {"question": "أين"}, "1": {"question": "متى"}}', {}, "the key '1' twice"),
        ('{"question": "أين", "question": "متى"}', {"name": "a.jsonl"}, "line 1, has the key"),
        (CLEAN, {"encoding": "ascii"}, "Check --encoding"),
        (CLEAN, {"encoding": "no-such"}, "Check --encoding"),
        (b"PK\x03\x04", {"name": "book.xlsx"}, "is damaged"),
        (b"\xd0\xcf\x11\xe0", {"name": "book.xls"}, "Save it again as XLSX or CSV"),
        ("a,b\nأين هو؟,متى جاء؟\nكم سعره؟,ما اسمه؟\n", {}, "any of a, b; .* --column"),
        ("<html><table>", {"name": "book.xls"}, "is HTML or XML"),
        ("id,question,answer\n1,مرحبا, أين,\n", {}, "row 2: 4 cells under 3 columns"),
        ('[{"question": "أين"},', {"name": "a.json"}, "not valid JSON"),
        ('{"question": "أين"}\n{"question"\n', {"name": "a.jsonl"}, "line 2, is not JSON"),
        ('{"question": ["أين", "متى"], "answer": ["هنا"]}', {}, "2 items and 'answer' has 1"),
        pytest.param("[" * 100_000, {"name": "a.json"}, "64 levels", id="deep JSON"),
        pytest.param('{"a":' * 100_000, {"name": "a.jsonl"}, "64 levels", id="deep JSON Lines"),
        pytest.param(f"question\n{'a' * 1_000_001}", {}, "row 2, is over", id="a long question"),
        pytest.param(f"id,question\n1,{'a' * 10**7}", {}, "line 2, is over", id="a long row"),
        pytest.param(f"question{',a' * 2000}\nأين", {}, "2,000 columns", id="many columns"),
    ],
)
def test_bad_files_are_refused_with_the_cause(content, options, message):
    with pytest.raises(QindexError, match=message):
        read(content, **options)


def test_python_data_reads_like_a_file():
    assert rows(read_questions(iter(RECORDS), Columns())) == ROWS
    assert rows(read_questions(FRAME, Columns())) == ROWS
    assert rows(read_questions(pd.Series(["أين", None, "متى"]), Columns())) == [
        ("", "أين", None),
        ("", "متى", None),
    ]


def test_file_names_and_open_files_are_not_taken_for_questions():
    read(CLEAN)
    with pytest.raises(QindexError, match="Give each as a Path"):
        read_questions(["corpus.csv"], Columns())
    with Path("corpus.csv").open() as file, pytest.raises(QindexError, match="Give its path"):
        read_questions(file, Columns())


def test_queries_keep_their_empty_rows():
    Path("ask.csv").write_text("id,question\n1,أين\n2,\n3,متى\n", encoding="utf-8")
    assert list(read_queries(Path("ask.csv"))) == [
        ("1", "أين", None),
        ("2", "", None),
        ("3", "متى", None),
    ]


def test_labels_may_be_words():
    path = Path("pairs.csv")
    path.write_text("Question 1;Question_2;Label\na;b;TRUE\na;c; no\n", encoding="utf-8")
    assert read_labelled_pairs(path) == [Pair("a", "b", True), Pair("a", "c", False)]
    path.write_text("question1,question2,label\na,b,maybe\n", encoding="utf-8")
    with pytest.raises(QindexError, match="row 2: 'maybe' is not a label"):
        read_labelled_pairs(path)


ASKED = ["كيف أطبخ الأرز؟", "ما عاصمة المغرب؟", "متى ولد ابن خلدون؟"]
STATED = ["تغيير كلمة المرور", "إلغاء الطلب بعد شحنه", "رسوم التوصيل للمدن"]
ENGLISH = ["how do I cook rice", "what is the capital", "when was he born"]
TOLD = ["اغسله ثم اسلقه ربع ساعة", "هي مدينة الرباط على الساحل", "ولد في القرن الثامن الهجري"]
NAMES = ["أحمد علي", "سارة حسن", "خالد عمر"]
CODES, KINDS = ["Q1", "Q2", "Q3"], ["اختيار من متعدد"] * 3


@pytest.mark.parametrize(
    ("columns", "found"),
    [
        ({"Question": [1, 2, 3], "Question type": KINDS, "Question body": STATED}, (0, 2, None)),
        ({"نوع السؤال": KINDS, "كود السؤال": CODES, "صيغة السؤال": STATED}, (1, 2, None)),
        ({"QuestionID": CODES, "QuestionEn": ENGLISH, "QuestionAr": ASKED}, (0, 2, None)),
        ({"كود": CODES, "أ": TOLD, "ب": ASKED, "القسم": KINDS}, (0, 2, 1)),
        ({"Subject": STATED, "Type": ["Question", "Problem", "Task"]}, (None, 0, None)),
        ({"question category": KINDS, "views": [5, 9, 7], "post": ASKED}, (None, 2, None)),
        ({"Question answer": TOLD, "The question": STATED}, (None, 1, 0)),
        ({"text": STATED}, (None, 0, None)),
        ({"user_id": [5, 9, 7], "title": STATED, "body": TOLD}, (None, 1, None)),
        ({"id": CODES, "title": ASKED, "content": TOLD}, (0, 1, None)),
        ({"question": ASKED, "content": TOLD}, (None, 0, 1)),
        ({"question": ASKED, "moderator comment": TOLD}, (None, 0, None)),
        ({"question": ASKED, "question_views": [5, 9, 7], "answered_by": NAMES}, (None, 0, None)),
        ({"صاحب السؤال": NAMES, "الموضوع": STATED}, (None, 1, None)),
        ({"السؤال": ASKED, "answer": ENGLISH, "الجواب": TOLD}, (None, 0, 2)),
        ({"Timestamp": ["2026/1/5 3:12 PM"] * 3, "What is your question?": ASKED}, (None, 1, None)),
    ],
)
@pytest.mark.parametrize("title", ["", "الأسئلة\n\n"])
def test_content_decides_what_names_do_not(columns, found, title):
    cells = [list(map(str, column)) for column in columns.values()]
    blanks = ([""] * 3, None, [None] * 3)
    expected = (blank if at is None else cells[at] for at, blank in zip(found, blanks, strict=True))
    content = title * (len(columns) > 1) + pd.DataFrame(columns).to_csv(index=False)
    assert rows(read(content)) == list(zip(*expected, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        "\n".join([*ASKED, "سؤال", *STATED]),
        "\n".join(["سؤال، كيف أدفع؟", *ASKED]),
        "\n".join(f"{text},عام" for text in [*STATED, "لدي استفسار عن الشحن"]),
    ],
)
def test_no_question_is_taken_for_a_header_or_a_title(content):
    assert [each.question for each in read(content)] == content.replace(",عام", "").splitlines()


def test_the_other_lists_of_a_json_file_are_named(caplog):
    with caplog.at_level(logging.INFO):
        assert [
            each.question for each in read(as_json({"tags": STATED[:2], "items": ASKED}))
        ] == ASKED
    assert "were not read: tags (2)" in caplog.text


def test_a_table_with_no_header_keeps_its_first_row():
    lines = list(zip(ASKED, TOLD, strict=True))
    assert [row[1:] for row in rows(read("\n".join(map("\t".join, lines)), "list.txt"))] == lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1256"])
def test_a_large_file_may_reach_its_arabic_late(encoding):
    lines = [f"{n},{ASKED[0] if n > 7000 else 'what'},{'is ' * 50}" for n in range(14_000)]
    found = read("\n".join(["id,question,answer", *lines]).encode(encoding))
    assert list(map(",".join, rows(found))) == lines


def test_every_visible_sheet_with_questions_is_read_unless_one_is_chosen(caplog):
    sheets = {
        "جديد": [["question"], [ASKED[0]]],
        "Old": [["السؤال", "الجواب"], [ASKED[1], TOLD[1]]],
        "terse": [["question"], [STATED[0]]],
        "staff": [["name", "phone"], [NAMES[0], 5]],
        "hidden": [["question"], [ASKED[2]]],
    }
    book = openpyxl.load_workbook(io.BytesIO(workbook(sheets)))
    book["hidden"].sheet_state = "hidden"
    book.create_chartsheet("chart", 0)
    book.create_sheet("empty")
    book.save(file := io.BytesIO())
    found = read(file.getvalue())
    assert [row[1:] for row in rows(found)] == [
        (ASKED[0], None),
        (ASKED[1], TOLD[1]),
        (STATED[0], None),
    ]
    assert "not read: staff (1), hidden (1)" in caplog.text
    assert [each.question for each in read(file.getvalue(), sheet="old")] == ASKED[1:2]
    with pytest.raises(QindexError, match="no sheet 'x'; it has: جديد, Old"):
        read(file.getvalue(), sheet="x")


def test_merged_cells_reach_each_of_their_rows_and_a_header_may_have_two():
    with xlsxwriter.Workbook("book.xlsx") as book:
        sheet = book.add_worksheet()
        merged = {"B1:E1": "الأسئلة", "B2:B3": "id", "C2:D2": "السؤال", "E2:E3": "الجواب"}
        for cells, text in (merged | {"E4:E5": TOLD[0]}).items():
            sheet.merge_range(cells, text)
        sheet.write_row("C3", ["عربي", "English"])
        for cell, column in {"B4": CODES, "C4": ASKED, "D4": ENGLISH}.items():
            sheet.write_column(cell, column)
    found = list(read_questions("book.xlsx", Columns()))
    assert rows(found) == list(zip(CODES, ASKED, [TOLD[0], TOLD[0], ""], strict=True))
    assert found[0].metadata["السؤال English"] == ENGLISH[0]


def test_an_escape_stays_as_written_and_an_error_is_no_answer():
    with xlsxwriter.Workbook("book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["question", "answer"])
        sheet.write("A2", "what is a_x0041_b?")
        sheet.write_formula("B2", "=NA()", value="#N/A")
    assert rows(read_questions("book.xlsx", Columns())) == [("", "what is a_x0041_b?", "")]


def test_strict_open_xml_is_read():
    usual = zipfile.ZipFile(io.BytesIO(SAVED_AS["a workbook"]))
    space = rb"http://schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/"
    with zipfile.ZipFile(file := io.BytesIO(), "w") as strict:
        for name in usual.namelist():
            strict.writestr(
                name, re.sub(space, rb"http://purl.oclc.org/ooxml/\1/", usual.read(name))
            )
    assert b"purl.oclc.org" in file.getvalue()
    assert rows(read(file.getvalue())) == ROWS


def test_a_workbook_s_cells_read_as_excel_shows_them():
    book = openpyxl.Workbook()
    book.active.append(["id", "question", "day", "views"])
    book.active.append([7, "أين_x000D_\nهو", datetime(2026, 3, 1), 12.0])
    book.active["A2"].number_format = "000"
    book.save("book.xlsx")
    (found,) = read_questions("book.xlsx", Columns())
    assert found[:4] == ("007", "أين\r\nهو", None, {"day": "2026-03-01", "views": "12"})


def test_a_workbook_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("qindex.limits.WORKBOOK_BYTES", 30_000)
    book = workbook({"faq": [["question"], ["a" * 30_000]]})
    assert len(book) < 10_000
    with pytest.raises(QindexError, match="30,000 bytes when unpacked"):
        read(book)


def test_json_values_keep_their_spelling():
    text = '[{"id": 1.10, "question": "أين", "by": {"name": "س"}, "tags": ["أ"], "open": true}]'
    (found,) = read(text)
    assert found[:4] == ("1.10", "أين", None, {"by.name": "س", "tags": '["أ"]', "open": "true"})


def test_a_character_that_cannot_be_stored_is_replaced_aloud(caplog):
    assert read('{"question": "أين\\ud83d\\u0000"}\n', "a.jsonl")[0].question == "أين\ufffd\ufffd"
    assert "was replaced by \ufffd: row 1" in caplog.text


@pytest.mark.parametrize("name", ["list.txt", "list.csv", "list"])
@pytest.mark.parametrize("header", ["", "question\n", "Exported today\n\nالسؤال\n"])
@pytest.mark.parametrize(
    "lines",
    [
        [f"مرحبا, {text}" for text in ASKED],
        [*STATED, "سؤال", "تأخر الطلب"],
        ['"الأمير الصغير" من كتبه؟', 'ما معنى "سبيل"؟'],
        ['["x"] ما معناها في بايثون؟', *ASKED],
        ["<table> كيف أستخدم هذا الوسم؟", *ASKED],
    ],
)
def test_a_list_keeps_each_line_whole(lines, header, name):
    assert [each.question for each in read(header + "\n".join(lines), name)] == lines


def test_quotation_marks_join_no_lines_of_a_text_file_and_those_of_a_csv_file_aloud(caplog):
    lines = ['"ما معنى سبيل؟', *ASKED, 'كم سعر شاشة 24"']
    content = "\n".join(["الأسئلة", *lines])
    assert [each.question for each in read(content, "list.txt")] == lines
    assert len(read(content)) == 1
    assert "quotation marks join lines that look like rows of their own: row 2" in caplog.text
    read(f'question,answer\nأين؟,هنا\n{STATED[0]},"غدا\n{STATED[1]},75"\n')
    assert "of their own: row 3" in caplog.text


def test_a_cell_that_was_typed_may_start_with_a_quotation():
    question = '"الدفع عند الاستلام" متاح في أي مدن؟'
    assert rows(read(f'question\tanswer\n{question}\t"نعم"\n')) == [("", question, "نعم")]


def test_a_doubtful_first_row_is_reported_and_can_be_kept(caplog):
    lines = [("استرجاع المبلغ", "خلال أسبوع"), *zip(ASKED, TOLD, strict=True)]
    content = "\n".join(map(",".join, lines))
    assert len(read(content)) == 3
    assert "taken for the header: row 1. If that is a question, add --no-header" in caplog.text
    assert [row[1:] for row in rows(read(content, header=False))] == lines


def test_fully_vocalised_windows_1256_is_read():
    lines = ["مُحَمَّدٌ عَلَّمَ الصِّبْيَّ حَقًّا؟", "أَيُّ شَيْءٍ يُحِبُّهُ الطُّلَّابُ جِدًّا؟"] * 5
    assert [each.question for each in read("\n".join(lines).encode("cp1256"), "a.txt")] == lines


NOTE = "ملاحظة داخلية عن هذا العميل كثير الشكوى"
PRIVATE, PUBLIC = {"body": NOTE, "public": False}, {"body": TOLD[0], "public": True}


@pytest.mark.parametrize(
    ("fields", "columns"),
    [
        ({"comments": [PUBLIC, PRIVATE]}, {}),
        ({"comments": [PUBLIC, PRIVATE]}, {"answer": "comments"}),
        ({"comments": [PUBLIC, PRIVATE]}, {"question": "body"}),
        ({"audit": {"events": [{"text": NOTE, "private": True}]}, "last": PRIVATE}, {}),
        ({"description": NOTE, "comments": [PRIVATE, PUBLIC]}, {}),
        ({"description": NOTE, "is_public": False}, {}),
        ({"Internal notes": NOTE}, {}),
        ({"ملاحظات داخلية": NOTE}, {}),
    ],
)
def test_a_private_note_is_in_no_column(fields, columns, caplog):
    tickets = [{"id": 410 + n, "subject": text, **fields} for n, text in enumerate(ASKED)]
    found = read("\n".join(map(json.dumps, tickets)), "tickets.jsonl", **columns)
    assert len(found) == 3
    assert NOTE not in str(found)
    assert "private" in caplog.text
    assert columns or rows(found) == [(str(410 + n), text, None) for n, text in enumerate(ASKED)]


def test_a_private_entry_is_kept_to_be_filtered_on_but_a_bare_note_is_not():
    assert read(as_json([{"question": "أين", "public": False}]))[0].metadata == {"public": "false"}
    (found,) = read(as_json([{"question": "أين", "metadata": {"private": True, "note": "أ"}}]))
    assert found.metadata == {"private": "true", "note": "أ"}
    assert [each.question for each in read(as_json([PRIVATE, PUBLIC]))] == TOLD[:1]
