import json
from pathlib import Path

import pytest

from qindex import Index, Matcher, QindexError
from qindex.model.registry import KINDS
from qindex.model.saved import SavedModel
from tests.conftest import SAMPLE
from tests.model.letters import LettersConfig

ASKED = "المغرب عاصمة ما هي"  # the same letters as a question of the sample


@pytest.fixture
def letters():
    SavedModel("letters", LettersConfig(), None, 0.5, weights=b"").save(Path("letters"))
    return "letters"


def test_a_new_kind_of_model_is_one_file_and_one_line(letters, cli, monkeypatch):
    monkeypatch.setitem(KINDS, "letters", "tests.model.letters:LettersConfig")

    cli("build", SAMPLE, "--model", letters)
    with Index.open() as index:
        best, other = index.query(ASKED, k=2)
    assert (best.question, best.duplicate) == ("ما هي عاصمة المغرب؟", True)
    assert other.score < best.score
    compared = json.loads(cli("compare", ASKED, best.question, "--model", letters, "--json").stdout)
    assert compared["score"] == best.score
    assert not Matcher.load(letters).compare(ASKED, "why").duplicate


def test_a_kind_that_is_not_in_the_registry_is_named(letters):
    with pytest.raises(QindexError, match="no model of the kind 'letters'"):
        Matcher.load(letters)
