"""No argument is dropped, or taken for something else."""

import json
from pathlib import Path

import pytest

from qindex import Index


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("build a.csv --column title --column body", "--column is given more than once"),
        ("build a.csv --index=a --index b", "--index is given more than once"),
        ("query a -k1 -k 2", "-k is given more than once"),
        ("serve --private --private", "--private is given more than once"),
        ("train t.csv --out m --dev a.csv b.csv", "--dev takes one file, and b.csv follows"),
        ("train --exclude a.csv b.csv --out m", "--exclude takes one file"),
        ("train --divide a.csv b.csv --out m", "--divide takes one file"),
        ("query --file a.csv b.csv", "--file takes one file"),
        ("dedup --out a.csv b.html", "--out takes one file"),
        ("query a --column category", "go with --file"),
        ("add --question a --answer-column b", "go with files"),
        ("build a.csv --column", "requires an argument"),
    ],
)
def test_an_argument_that_would_be_lost_is_wrong_usage(cli, arguments, message):
    assert message in cli(*arguments.split(), status=2).stderr
    assert not list(Path().iterdir())


def test_a_value_may_look_like_an_option(cli):
    Index.build(["أين هو؟"], model="fast").close()
    cli("add", "--question", "--id", "--answer", "--id", "--id", "-5")
    (match,) = json.loads(cli("query", "-k", 1, "--json", "--", "--id").stdout)["matches"]
    assert (match["id"], match["question"], match["answer"]) == ("-5", "--id", "--id")


def test_a_star_stands_for_files_but_never_in_a_question(cli):
    for name in ("a1", "a2"):
        Path(name).write_text(f"أين {name}؟", encoding="utf-8")
    assert "2 questions" in cli("build", "a*", "--model", "fast").stdout
    for text in ("a*", "a?"):
        assert json.loads(cli("query", text, "--json").stdout)["query"] == text
