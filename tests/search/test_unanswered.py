"""Questions that found no answer: how they are kept, grouped, decided on and forgotten."""

import time
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from qindex import Index
from qindex.errors import NotFoundError
from qindex.search.queries import Post
from qindex.search.unanswered import DAY_SECONDS, KEPT_CHARACTERS
from tests import tiny

FAQ = [{"question": tiny.HOW[0].format(dish), "answer": dish} for dish in tiny.DISHES[:3]]
BEANS, REWORDED = (form.format("الفول") for form in tiny.HOW[:2])
PRICE = "كم سعر البامية؟"
SECRET = "zanzibar quokka"


@pytest.fixture
def index(model, place):
    with Index.build(FAQ, place, model=model) as index:
        yield index


def keep(index, *questions, days=7, **options):
    for question in questions:
        index.unanswered.keep(Post(question, ""), days, **options)


def listed(index):
    groups = index.unanswered.groups()
    return [{each.question: each.times for each in group.wordings} for group in groups]


def first_wordings(index):
    return [wording.id for wording in index.unanswered.groups()[0].wordings]


def days_later(monkeypatch, days):
    clock = SimpleNamespace(time=lambda: time.time() + days * DAY_SECONDS)
    for module in ("search", "stores"):
        monkeypatch.setattr(f"qindex.{module}.unanswered.time", clock)


def stored_bytes(place):
    """Of the whole folder, or of the table's file in PostgreSQL."""
    if "://" not in place:
        return b"".join(file.read_bytes() for file in Path("indexes", place).iterdir())
    url, name = place.split("?index=")
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("checkpoint")
        sql = "select pg_read_binary_file(pg_relation_filepath(%s::regclass))"
        return connection.execute(sql, [f"qindex_{name}.unanswered"]).fetchone()[0]


def test_they_are_grouped_by_meaning_and_the_most_asked_come_first(index):
    keep(index, REWORDED, BEANS, "كَيف أطبخ الفول", PRICE, "؟")
    assert listed(index) == [{BEANS: 2, REWORDED: 1}, {PRICE: 1}]
    keep(index, PRICE, PRICE, visit="hers")
    keep(index, PRICE, visit="hers", unhelpful_id="2")
    assert listed(index)[1] == {PRICE: 2}
    assert [group.unhelpful_ids for group in index.unanswered.groups()] == [[], ["2"]]


def test_a_group_becomes_wordings_of_an_entry_once(index):
    keep(index, BEANS, REWORDED)
    wordings = first_wordings(index)
    with pytest.raises(NotFoundError):
        index.unanswered.add_to_entry(wordings, "no such")
    assert index.unanswered.add_to_entry(wordings[:1], "2")
    assert not index.unanswered.add_to_entry(wordings[:1], "3")
    assert (index.query(BEANS).duplicate, index.query(BEANS)[0].id) == (True, "2")
    assert (index.get("3").wordings, listed(index)) == ([], [{REWORDED: 1}])
    assert [index.unanswered.dismiss(wordings) for _ in range(2)] == [True, False]
    assert (index.get("2").wordings, listed(index)) == ([BEANS], [])


def test_a_group_becomes_a_new_entry_once(index):
    keep(index, BEANS, REWORDED)
    wordings = first_wordings(index)
    id, again = (index.unanswered.add_as_entry(wordings, BEANS, "على نار هادئة") for _ in range(2))
    assert (again, index.info().questions, index.get(id).wordings) == (None, 4, [REWORDED])
    assert (index.query(REWORDED).duplicate, index.query(REWORDED)[0].answer) == (
        True,
        "على نار هادئة",
    )


def test_a_post_is_kept_and_found_with_its_body(index):
    for body in (BEANS, PRICE):
        index.unanswered.keep(Post("help please", body), 7)
    assert [group.wordings[0].body for group in index.unanswered.groups()] == [PRICE, BEANS]
    index.unanswered.add_to_entry(first_wordings(index), "3")
    found = index.query("help please", body=PRICE)
    assert (found.duplicate, found[0].id) == (True, "3")


def test_nothing_is_left_of_one_that_expires_or_is_dismissed(index, place, monkeypatch):
    def is_stored():
        return SECRET.encode() in stored_bytes(place)

    keep(index, SECRET, days=2)
    keep(index, BEANS)
    days_later(monkeypatch, 1.9)
    index.unanswered.expire()
    assert is_stored()
    days_later(monkeypatch, 2)
    assert listed(index) == [{BEANS: 1}]
    index.unanswered.expire()
    assert (is_stored(), listed(index)) == (False, [{BEANS: 1}])

    keep(index, SECRET, SECRET)
    index.unanswered.dismiss(first_wordings(index))
    assert not is_stored()
    index.unanswered.expire(days=1)
    assert listed(index) == []


def test_a_backup_under_way_does_not_hold_up_a_deletion(model, postgres):
    with Index.build(FAQ, f"{postgres.url}?index=dumped", model=model) as index:
        keep(index, BEANS)
        with psycopg.connect(postgres.url) as backup:
            backup.execute("lock qindex_dumped.unanswered in access share mode")
            assert index.unanswered.dismiss(first_wordings(index))
        assert listed(index) == []


def test_they_outlast_a_change_of_model_and_are_in_no_copy_or_export(index, place):
    keep(index, SECRET)
    index.export("rows.jsonl")
    assert index.copy("copied").unanswered.groups() == []
    assert SECRET.encode() not in stored_bytes("copied") + Path("rows.jsonl").read_bytes()
    with index.copy(place, model="fast", replace=True) as moved:
        keep(moved, BEANS, SECRET)
        assert listed(moved) == [{SECRET: 2}, {BEANS: 1}]


def test_only_so_many_are_kept_and_only_so_much_of_each(index, monkeypatch):
    monkeypatch.setattr("qindex.stores.unanswered.MOST_KEPT", 10)
    keep(index, SECRET, *[BEANS] * 9)
    assert listed(index) == [{BEANS: 9}, {SECRET: 1}]
    keep(index, long := "كلمة" * KEPT_CHARACTERS)
    assert listed(index) == [{BEANS: 8}, {long[:KEPT_CHARACTERS]: 1}]
