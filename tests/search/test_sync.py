"""Making an index equal to an export, in each kind of store."""

import json
from pathlib import Path

import pytest

from qindex import Changes, Index, Matcher, QindexError
from tests import tiny

TEXTS = tiny.questions(21)
ROWS = [
    {"id": f"q{n}", "question": text, "answer": f"جواب {n}", "topic": "أ"}
    for n, text in enumerate(TEXTS[:20])
]
TONIGHT = [
    ROWS[0] | {"question": "أين فاس؟"},
    {"id": "q1", "question": TEXTS[1], "topic": "ب"},
    *ROWS[3:],
    {"id": "new", "question": TEXTS[20]},
]
UNCHANGED = [row["id"] for row in ROWS[3:]]


@pytest.fixture
def index(model, place):
    with Index.build(ROWS, place, model=model, device="cpu") as built:
        yield built


def exported(index):
    index.export("rows.jsonl", replace=True)
    return Path("rows.jsonl").read_bytes()


def test_it_equals_a_build_and_encodes_only_what_changed(index, model):
    assert index.sync(TONIGHT) == Changes(["new"], ["q0", "q1"], UNCHANGED, 2, removed=["q2"])
    built = Index.build(TONIGHT, model=model)
    assert exported(index) == exported(built)
    assert [m.id for m in index.query(TEXTS[2], k=30)] == [
        m.id for m in built.query(TEXTS[2], k=30)
    ]
    assert len(index.sync(TONIGHT).unchanged) == len(TONIGHT)


def test_a_dry_run_shows_the_same_and_changes_nothing(index):
    before = exported(index)
    assert index.sync(TONIGHT, dry_run=True) == Changes(["new"], ["q0", "q1"], UNCHANGED, 0, ["q2"])
    assert exported(index) == before


def test_a_failure_halfway_changes_nothing(index, monkeypatch):
    before = exported(index)
    monkeypatch.setattr(Matcher, "encode", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        index.sync(TONIGHT)
    assert exported(index) == before


def test_verdicts_and_added_wordings_stay_through_a_sync_and_a_rebuild(index, place):
    index.sync([*ROWS[:5], ROWS[5] | {"wordings": ["من الملف"]}, *ROWS[6:]])
    index.add_wording("q5", "باليد")
    index.set_verdict(TEXTS[5], TEXTS[6], True)
    index.sync(TONIGHT)
    assert index.get("q5").wordings == ["باليد"]
    Index.build(TEXTS[::-1], place, replace=True)  # the question gets another id
    assert (index.query("باليد")[0].question, index.query("باليد")[0].score) == (TEXTS[5], 1)
    assert index.verdicts() == [(TEXTS[5], TEXTS[6], True)]


def test_an_entry_of_the_owner_s_page_stays_until_the_site_has_its_question(index):
    index.add_question("أين فرعكم؟", id="qindex-1", answer="في فاس")
    index.add_wording("qindex-1", "وين المحل")
    assert index.sync(ROWS).removed == []
    assert index.sync([*ROWS, {"id": "site", "question": "أين فرعكم؟"}]).removed == ["qindex-1"]
    assert index.get("site").wordings == ["وين المحل"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (ROWS[:12], "remove 8 of the index's 20 questions"),
        ([{"id": row["id"], "question": row["question"]} for row in ROWS], "clear 20 of"),
    ],
)
def test_an_export_that_lost_much_needs_force(index, rows, cause):
    before = exported(index)
    with pytest.raises(QindexError, match=f"{cause}.*--force"):
        index.sync(rows)
    assert exported(index) == before
    index.sync(rows, force=True)
    assert index.info().questions == len(rows)
    assert exported(index) != before


def test_rows_with_no_id_keep_theirs_by_what_they_ask(model, place):
    rows = [{"question": text, "answer": "أ"} for text in [*TEXTS[:6], TEXTS[0]]]
    index = Index.build(rows, place, model=model)
    made = index.sync([{"question": "أين"}, rows[2] | {"answer": "ب"}, *rows[3:], rows[0]])
    assert made == Changes(["8"], ["3"], ["4", "5", "6", "1", "7"], 1, ["2"])


def test_the_command(cli, model):
    Index.build(ROWS, model=model)
    Path("tonight.json").write_text(json.dumps(TONIGHT))
    assert cli("sync", "tonight.json", "--dry-run").stdout.splitlines() == [
        "add     id new",
        "update  id q0",
        "update  id q1",
        "remove  id q2",
        "A sync would add 1, update 2, remove 1 and leave 17 unchanged.",
    ]
    assert cli("sync", "tonight.json").stdout == (
        "Added id new; updated 2 questions; removed id q2; left unchanged 17 questions.\n"
    )
