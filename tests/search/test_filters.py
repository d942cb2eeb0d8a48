from datetime import date

import pytest

from qindex import Index, QindexError
from qindex.search.numbers_and_dates import parse_date, parse_number

COLUMNS = {
    "author": ["ahmed", "Basma", "أحمد", "", "zaid"],
    "votes": ["9", "١٠", "10.0", "1,200", "n/a"],
    "price": ["1,5", "1.250,00", "2,250", "", ""],
    "asked": ["28/02/2024", "1/3/2024 11:30 PM", "2 آذار 2024", "2023-12-31", "2024-03-01T08:00Z"],
    "sent": ["3/1/2024", "3/25/2024", "1/4/2024", "", ""],
    "vague": ["3/1/2024", "1/4/2024", "", "", ""],
    "unix": ["1709251200", "1709337600", "", "", ""],
    "version": ["3.1", "3.10", "3.50", "007", "7"],
    "age>18": ["yes", "<b>", "", "", ""],
}
FOUND = [
    ("author!=ahmed", "2345"),
    ("author!=", "1235"),
    (["author!=ahmed", "Author != zaid"], "234"),
    (["author=ahmed", "author=zaid"], "15"),
    ("author<c", "12"),
    ("author>=احمد", "3"),
    ("id>=4", "45"),
    ("id<10", "12345"),
    (["id!=2", "id<4"], "13"),
    ("votes>9", "234"),
    ("votes <= 10", "123"),
    ("votes=10", "23"),
    ("votes!=10", "145"),
    (["votes>9", "votes<1000", "author!=Basma"], "3"),
    ("price<2.3", "13"),
    ("price>=1250", "2"),
    ("asked=2024-03-01", "25"),
    ("asked<=1/3/2024", "1245"),
    ("asked>March 1, 2024", "3"),
    ("asked>=2024", "1235"),
    ("asked=2024-03", "235"),
    ("asked>2024-03-01 12:00", "23"),
    ("asked=2024-03-01T11:00+03:00", "5"),
    ("sent>=2024-03-01", "12"),
    ("vague>2023-12-31", "12"),
    ("unix<2024-03-02", "1"),
    ("unix>1709251200", "2"),
    ("version=3.1", "1"),
    ("version=3.5", "3"),
    ("version=7", "5"),
    ("version=007", "4"),
    ("age>18=yes", "1"),
    ("age>18=<b>", "2"),
    ({"author": ["ahmed", "zaid"], "votes": 9}, "1"),
    ({"author": []}, ""),
    ({"id": range(2, 4)}, "23"),
    ({"author": {"!=": ["ahmed", None]}}, "235"),
    ({"votes": {">": 9, "<": 1e3}, "asked": {">=": date(2024, 3, 2)}}, "3"),
]
REFUSED = [
    *((f"{name}{sign}5", "cannot use") for name in ("votes", "VOTES", "id")
      for sign in ("==", "=>", "=<", "<>", "~=", ">>", "!==", "!", "!<", " ")),
    ({"votes>=": 5}, "cannot use"),
    ({"votes": {"$gt": 5}}, "cannot use"),
    ("=5", "cannot use"),
    ([("votes", 5)], "cannot use"),
    ("score>5", "no column 'score'"),
    ("votes>", "needs a value"),
    ("votes>many", "Give a number"),
    ("asked>2024-13-45", "Give a date"),
    ("vague>2024-02-01", "day or the month"),
    ("unix>1/4/2024", "day or the month"),
]  # fmt: skip


ROWS = [
    {"id": n + 1, "question": f"سؤال {n}"} | {name: cells[n] for name, cells in COLUMNS.items()}
    for n in range(5)
]


def test_each_operator_means_what_it_says(model, place):
    with Index.build(ROWS, place, model=model, column="question", answer_column="") as index:
        for where, ids in FOUND:
            found = sorted(match.id for match in index.query("سؤال", where=where))
            assert (where, "".join(found)) == (where, ids)
        for where, cause in REFUSED:
            with pytest.raises(QindexError, match=cause):
                index.query("سؤال", where=where)
        index.add_question("سؤال جديد", metadata={"votes": 2})
        assert len(index.query("سؤال", 9, where="votes>9")) == 3
        assert len(index.query("سؤال", 9, where="votes <= 10")) == 4


def test_a_filter_given_as_an_iterator_holds_for_every_batch(model, monkeypatch):
    monkeypatch.setattr("qindex.search.index._CANDIDATES_AT_ONCE", 1)
    with Index.build(ROWS, model=model, column="question", answer_column="") as index:
        for where in (iter(["id=2"]), {"id": iter([2])}, {"id": {"!=": iter([1, 3, 4, 5])}}):
            results = index.query_many(["سؤال"] * 2, where=where)
            assert [[match.id for match in result] for result in results] == [["2"], ["2"]]


@pytest.mark.parametrize(
    "spelling",
    ["2024-03-25", "2024/3/25", "20240325", "25.03.2024", "25-3-2024", "3/25/24", "٢٥/٠٣/٢٠٢٤م",
     "25 مارس 2024", "الاثنين، 25 آذار 2024", "Mar 25th, 2024", "25-Mar-24", "1711368000000",
     "Mon, 25 Mar 2024 10:00:00 GMT", "Mon Mar 25 10:00:00 +0000 2024", "2024-03-25 4:05 م",
     "2024-03-25T10:00:00.123-05:00", "March 25, 2024 at 4:05pm"],
)  # fmt: skip
def test_a_date_is_read_however_it_is_spelt(spelling):
    assert {each.parts[:3] for each in parse_date(spelling) if each} == {(2024, 3, 25)}


@pytest.mark.parametrize("text", ["1.2.10", "market", "12", "202431", "10:30", "may 5", "2024.5"])
def test_what_only_looks_like_a_date_is_none(text):
    assert parse_date(text) == (None, None)


def test_a_number_is_read_however_it_is_spelt():
    spellings = ["1234.5", "1,234.50", "1.234,5", "1 234,5", "١٬٢٣٤٫٥", "$1,234.5", "1.2345e3"]
    assert set(map(parse_number, spellings)) == {1234.5}
    assert (parse_number("0,125"), parse_number("\u22125")) == (0.125, -5)
    assert set(map(parse_number, ["nan", "1.2.3", "2024-03", ""])) == {None}
