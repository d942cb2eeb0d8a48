import csv
import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from qindex import Index, Matcher
from qindex.io.parquet import parquet_records
from tests import tiny

RICE, CAPITAL, FORMULA = "كيف اطبخ الأرز؟", "ما عاصمة المغرب؟", "=HYPERLINK(A1) ما هذا"
HEADER = ["ref", "نص", "votes", "email"]
ROWS = [
    ["a", RICE, "-1.5", "a@example.com"],
    ["b", "", "7", ""],
    ["c", CAPITAL, "3", ""],
    ["d", "كيف أطبخ الأرز", "-2", "d@example.com"],
]
OPTIONS = ["--model", "fast", "--column", "نص", "--id-column", "ref"]


@pytest.fixture
def file():
    return tiny.write_csv(Path("rows.csv"), HEADER, ROWS)


def read_csv(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def read_parquet(name, column):
    with Path(name).open("rb") as file:
        return [record[column] for record in parquet_records(name, file)]


def test_a_file_is_cleaned_with_all_its_columns_and_no_index(cli, file):
    done = cli("dedup", file, *OPTIONS, "--keep", "votes:min", "--kept", "clean.csv", "--json")
    assert json.loads(done.stdout)["ids"] == ["d", "a"]
    assert read_csv("clean.csv") == [HEADER, *ROWS[1:]]
    assert sorted(path.name for path in Path().iterdir()) == ["clean.csv", "rows.csv"]
    assert f"keep id a\n    {RICE}\nscore 1.00 id d\n" in cli("dedup", file, *OPTIONS).stdout
    assert cli("dedup", file, *OPTIONS, "--where", "id!=a").stdout.startswith("0 groups")


def test_groups_are_written_in_every_format_with_users_text_as_text(cli):
    Index.build([{"question": FORMULA, "answer": FORMULA}] * 2, model="fast").close()
    endings = ("csv", "tsv", "xlsx", "json", "jsonl", "parquet")
    cli("dedup", *(word for ending in endings for word in ("--out", f"groups.{ending}")))
    assert read_csv("groups.csv")[2] == ["1", "1", "2", "1.000", f"'{FORMULA}", f"'{FORMULA}"]
    assert Path("groups.tsv").read_text("utf-8").count("\t") == 15
    cell = openpyxl.load_workbook("groups.xlsx").active["E3"]
    assert (cell.value, cell.data_type) == (FORMULA, "s")
    assert json.loads(Path("groups.jsonl").read_bytes())["ids"] == ["1", "2"]
    assert json.loads(Path("groups.json").read_bytes())[1]["question"] == FORMULA
    assert read_parquet("groups.parquet", "id") == ["1", "2"]


def test_against_writes_a_line_only_for_a_row_that_the_other_file_has(cli, file):
    other = tiny.write_csv(
        Path("train.csv"), HEADER, [["x", "أين طلبي", "", ""], ["y", *ROWS[2][1:]]]
    )
    command = ["dedup", file, "--against", other, *OPTIONS]
    line = json.loads(cli(*command, "--json", "--out", "leaks.csv", "--kept", "clean.csv").stdout)
    assert list(line) == ["id", "question", "matches"]
    assert (line["id"], [(m["id"], m["score"]) for m in line["matches"]]) == ("c", [("y", 1)])
    assert read_csv("leaks.csv")[1:] == [["c", CAPITAL, "1.000", "y", CAPITAL]]
    assert [row[0] for row in read_csv("clean.csv")[1:]] == [*"abd"]
    assert cli(*command).stdout.endswith("1 question already in train.csv.\n")
    assert "is the input" in cli(*command, "--kept", other, "--replace", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("dedup rows.csv --index faq", 2, "either files or --index"),
        ("dedup --model fast", 2, "--model goes with files"),
        ("dedup --against rows.csv", 2, "--against goes with files"),
        ("dedup rows.csv --out a.csv --kept ./a.csv", 2, "the same file"),
        ("dedup rows.csv --out rows.csv --replace", 1, "is the input"),
        ("dedup rows.csv --kept a.html", 1, "Cannot write"),
        ("dedup rows.csv --against rows.csv --out a.html", 1, "Cannot write"),
        ("embed rows.csv --out a.csv", 1, ".npy, .parquet"),
    ],
)
def test_what_cannot_be_meant_is_refused(cli, file, arguments, status, message):
    assert message in cli(*arguments.split(), status=status).stderr
    assert list(Path().iterdir()) == [file]


def test_embed_writes_one_vector_for_each_row_in_order(cli, file, monkeypatch):
    monkeypatch.setattr("qindex.search.embedding._BATCH_ROWS", 3)
    done = cli("embed", file, "--out", "a.npy", *OPTIONS, "--json")
    assert json.loads(done.stdout) == {"path": "a.npy", "vectors": 4, "size": 512}
    vectors = np.load("a.npy")
    np.testing.assert_allclose(
        vectors, Matcher.load("fast").embed(row[1] for row in ROWS), atol=1e-3
    )
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 0, 1, 1], abs=1e-5)
    cli("embed", file, "--out", "a.parquet", *OPTIONS)
    assert read_parquet("a.parquet", "id") == [*"abcd"]
    assert Path("a.parquet").stat().st_size > vectors[0].nbytes


def test_a_post_is_embedded_with_its_body(cli):
    posts = [["help please", f"<p>{text}</p>"] for text in (RICE, CAPITAL)]
    file = tiny.write_csv(Path("posts.csv"), ["title", "body"], posts)
    cli("embed", file, "--out", "a.npy", "--model", "fast")
    expected = Matcher.load("fast").embed([RICE, CAPITAL])
    np.testing.assert_allclose(np.load("a.npy"), expected, atol=1e-3)
