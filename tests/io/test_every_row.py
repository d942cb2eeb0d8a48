"""Over generated files: each row is read whole, or counted in a message that says why not."""

import csv
import logging
import re
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from qindex import QindexError
from qindex.io.questions import Question, read_questions
from qindex.io.roles import EXPORT_HEADER, export_name
from qindex.io.schema import Columns
from qindex.io.writing import write_table

WORDS = st.sampled_from(
    ["كيف", "أدفع", "سؤال", "مرحبا,", "الطلب؟", '"أ"', "24", "a;b", "أين،", "<b>"]
)
TEXT = st.lists(WORDS, min_size=1, max_size=5).map(" ".join)
ANYTHING = st.lists(WORDS | st.sampled_from([*"\",\t\n;'=", "\r\n"]), max_size=5).map("".join)
QUICK = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])


def read(name, caplog):
    """The questions, and how many rows the warnings account for."""
    caplog.clear()
    with caplog.at_level(logging.WARNING):
        found = list(read_questions(name, Columns()))
    counts = re.findall(r"(?:skipped for|taken for)[^:]*: (?:row|(\d+) rows)", caplog.text)
    return found, sum(int(count or 1) for count in counts)


@QUICK
@given(
    rows=st.lists(st.tuples(TEXT | st.just("؟"), ANYTHING), min_size=1, max_size=6),
    title=st.sampled_from([[], [["تقرير"]], [["الأسئلة"], []]]),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1256"]),
)
def test_a_table_that_a_program_saved(caplog, rows, title, separator, encoding):
    with Path("a.csv").open("w", encoding=encoding, newline="") as file:
        table = [*title, ["السؤال", "الجواب"], ("ما هذا؟", "هو"), *rows]
        csv.writer(file, delimiter=separator).writerows(table)
    found, counted = read("a.csv", caplog)
    kept = [question for question, _ in rows if question != "؟"]
    assert [row.question for row in found[1:]] == kept
    assert counted == len(rows) - len(kept) + bool(title)


@QUICK
@given(
    lines=st.lists(TEXT | TEXT.map('"{}'.format) | TEXT.map('{}"'.format), min_size=2, max_size=7),
    name=st.sampled_from(["a.txt", "a.csv", "a.tsv"]),
    tail=st.sampled_from(["", ",عام", "\tعام"]),
)
def test_lines_that_a_person_typed(caplog, lines, name, tail):
    Path(name).write_text("".join(f"{line}{tail}\n" for line in lines), encoding="utf-8")
    try:
        found, counted = read(name, caplog)
    except QindexError as error:
        assert re.search("quotation mark|--column", str(error))
        return
    header = any("سؤال" in re.split("[,;،\t]", line.replace('"', "")) for line in lines)
    joined = "quotation marks join" in caplog.text
    assert joined or len(lines) - len(found) - counted in {0, header}


@QUICK
@given(
    rows=st.lists(
        st.tuples(TEXT, ANYTHING, ANYTHING, ANYTHING, st.lists(TEXT, unique=True)),
        min_size=1,
        max_size=4,
    ),
    ending=st.sampled_from(["csv", "tsv", "xlsx", "json", "jsonl", "parquet"]),
)
def test_a_file_that_qindex_wrote(caplog, rows, ending):
    metadata = {"title": "عنوان آخر", "link": "a", "body": "نص قديم", "content": "كيف أدفع؟"}
    entries = [
        Question(str(n), text + more, answer, metadata, body, "/a" * bool(body), wordings)
        for n, (text, more, answer, body, wordings) in enumerate(rows)
    ]
    cells = [[*(getattr(e, name) for name in EXPORT_HEADER), *metadata.values()] for e in entries]
    write_table(Path(f"a.{ending}"), [*EXPORT_HEADER, *map(export_name, metadata)], cells)
    found, _ = read(f"a.{ending}", caplog)
    assert found == entries
