"""What `build --replace` and `copy --replace` keep, and what they refuse."""

from pathlib import Path

import pytest

from qindex import Index
from tests.search.test_changes import rows_in

VERDICT = ("أين فاس؟", "متى ولد؟", True)


@pytest.fixture
def faq(model):
    """Beside a default index, which has other questions."""
    Index.build(["كم سعره؟"], model=model).close()
    with Index.build(
        [{"id": "a", "question": VERDICT[0]}, VERDICT[1]], "faq", model=model
    ) as index:
        index.set_verdict(*VERDICT)
        yield index


@pytest.mark.parametrize("content", ["", "\n\n", "id,title,body,answer,url\n", "السؤال\n", "[]\n"])
def test_a_failed_export_replaces_nothing(cli, faq, content):
    before = rows_in(faq)
    Path("rows.csv").write_text(content, encoding="utf-8")
    assert (
        "no questions" in cli("build", "rows.csv", "--index", "faq", "--replace", status=1).stderr
    )
    assert rows_in(faq) == before


def test_a_rebuild_keeps_the_model_and_the_verdicts(cli, faq):
    Path("rows.txt").write_text("\n".join(["سؤال", *VERDICT[:2]]), encoding="utf-8")
    done = cli("build", "rows.txt", "--index", "faq", "--replace", "--no-header")
    assert "Rows: 2 added, 1 updated, 0 unchanged, 1 removed." in done.stderr
    assert (faq.info().model, faq.info().questions, faq.verdicts()) == ("tiny", 3, [VERDICT])


@pytest.mark.parametrize("source", [[], ["--index", "faq"]])
@pytest.mark.parametrize("usual", ["", "default"])
def test_an_index_moves_to_another_model_with_all_that_it_has(cli, faq, source, usual, monkeypatch):
    monkeypatch.setenv("QINDEX_INDEX", usual)
    before = rows_in(faq)
    cli("copy", "faq", *source, "--model", "fast", "--replace")
    assert (faq.info().model, rows_in(faq), faq.verdicts()) == ("fast", before, [VERDICT])


def test_an_index_is_overwritten_only_by_one_that_was_named(cli, faq):
    assert "not named" in cli("copy", "faq", "--replace", status=1).stderr
    assert faq.info().questions == 2
    done = cli("copy", "faq", "--index", "default", "--replace")
    assert "from indexes/default to indexes/faq" in done.stdout
    assert (faq.info().questions, faq.verdicts()) == (1, [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["faq", "--index", ""], "name is empty"),
        (["", "--index", "faq"], "name is empty"),
        (["fqa", "--model", "fast"], "no index at indexes/fqa"),
    ],
)
def test_a_slip_never_stands_for_the_default_index(cli, faq, arguments, cause):
    assert cause in cli("copy", *arguments, "--replace", status=1).stderr
    assert {path.name: Index.open(path).info().questions for path in Path("indexes").iterdir()} == {
        "default": 1,
        "faq": 2,
    }
