import json
from pathlib import Path

import pytest

from qindex import Index, QindexError
from tests import tiny

RICE, PLAIN_RICE, CAPITAL = "كيف أطبخ الأرز؟", "كيف اطبخ الارز", "ما عاصمة المغرب؟"


@pytest.fixture
def index(model, place):
    rows = [{"id": n, "question": text} for n, text in enumerate([RICE, PLAIN_RICE, CAPITAL], 1)]
    with Index.build(rows, place, model=model, device="cpu") as built:
        yield built


def test_two_spellings_of_one_text_can_be_called_different(index):
    index.set_verdict(PLAIN_RICE, RICE, False)
    found = [(m.id, m.score, m.duplicate, m.reviewed) for m in index.query(PLAIN_RICE)]
    assert (found[0], found[2]) == (("2", 1, True, False), ("1", 0, False, True))
    assert [match.id for match in index.query(PLAIN_RICE, k=1)] == ["2"]
    assert not index.compare(RICE, PLAIN_RICE).duplicate
    third_spelling = index.query("كَيف اطبخ الارز")[0]
    assert (third_spelling.id, third_spelling.score, third_spelling.copies) == ("1", 1, ["2"])
    with pytest.raises(QindexError, match="very same"):
        index.set_verdict(RICE, RICE, False)
    with pytest.raises(QindexError, match="True or False"):
        index.set_verdict(RICE, PLAIN_RICE, "no")
    index.set_verdict(RICE, PLAIN_RICE, True)
    assert [group.ids for group in index.dedup(threshold=1)] == [["1", "2"]]
    index.clear_verdict(RICE, PLAIN_RICE)
    assert index.verdicts() == []


def test_a_question_s_verdicts_go_with_it_or_pass_to_its_other_spelling(index):
    for pair in [(RICE, "أين"), (RICE, PLAIN_RICE), (CAPITAL, "متى"), ("أين", "متى")]:
        index.set_verdict(*pair, True)
    index.remove("1")
    index.add([{"id": 3, "question": "كم سعر العدس"}])
    assert set(index.verdicts()) == {(PLAIN_RICE, "أين", True), ("أين", "متى", True)}
    index.add([{"id": 2, "question": "كم سعر العدس"}, {"id": 3, "question": PLAIN_RICE}])
    assert len(index.verdicts()) == 2
    index.remove("3")
    assert index.copy("later").verdicts() == [("أين", "متى", True)]
    for file in Path("indexes").rglob("index.sqlite*"):
        assert not [word for word in ("طبخ", "مغرب") if word.encode() in file.read_bytes()]


@pytest.mark.parametrize("typed", ["أين\0 هو", "أين هو \ud83d"], ids=["NUL", "half a character"])
def test_a_verdict_holds_for_a_question_that_cannot_be_stored_as_typed(index, typed):
    index.add(tiny.questions(80))  # so that the pair is not among the nearest anyway
    index.set_verdict(typed, CAPITAL, True)
    assert [(m.id, m.reviewed) for m in index.query(typed, k=1)] == [("3", True)]
    assert index.compare(typed, CAPITAL).reviewed
    index.clear_verdict(typed, CAPITAL)
    assert index.verdicts() == []


def test_the_command_imports_lists_exports_and_removes(index, place, cli):
    def run(*arguments, status=0):
        return cli("verdicts", *arguments, "--index", place, status=status)

    def file_of(*rows):
        return tiny.write_csv(Path("pairs.csv"), ["question1", "question2", "label"], rows)

    given = [(RICE, "=1+1", True), (RICE, PLAIN_RICE, False)]
    assert (
        "2 added, 0 updated, 0 unchanged. Skipped 1" in run(file_of(*given, ("a", "a", 1))).stdout
    )
    assert "both labels" in run(file_of(("a", "b", 1), ("b", "a", 0)), status=1).stderr
    listed = [tuple(json.loads(line).values()) for line in run("--json").stdout.splitlines()]
    assert {record[:4] for record in listed} == {(*verdict, None) for verdict in given}
    assert f" UTC\n    {RICE}\n    {PLAIN_RICE}\n" in run().stdout

    run("--out", "saved.csv")
    assert "--replace" in run("--out", "saved.csv", status=1).stderr
    counts = json.loads(run(file_of(given[0], (RICE, PLAIN_RICE, 1)), "--json").stdout)
    assert counts == {"added": 0, "updated": 1, "unchanged": 1, "skipped": 0}
    assert "Removed 2 verdicts" in run("saved.csv", "--remove").stdout
    assert index.verdicts() == []
    run("saved.csv")
    assert set(index.verdicts()) == set(given)
