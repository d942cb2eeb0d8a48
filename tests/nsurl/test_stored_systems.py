"""Models of each system, as qindex 0.1.0 stored them, with the answers that it gave."""

import json

import pytest

from qindex import Matcher
from tests.conftest import ROOT

STORED = ROOT / "tests" / "stored"
ANSWERS = json.loads((STORED / "models-2" / "answers.json").read_bytes())


@pytest.mark.parametrize("name", ANSWERS["models"])
def test_a_stored_model_keeps_its_fingerprint_and_its_scores(name, monkeypatch):
    monkeypatch.setenv("QINDEX_BACKBONE", str(STORED / "format-2-model-2" / "backbone"))
    matcher, then = Matcher.load(STORED / "models-2" / name, device="cpu"), ANSWERS["models"][name]
    assert matcher.model.fingerprint == then["fingerprint"]
    scores = [result.score for result in matcher.compare_many(ANSWERS["pairs"])]
    assert scores == pytest.approx(then["scores"], abs=1e-3)
