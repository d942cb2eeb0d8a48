"""What any release stored still opens, and answers as it did."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from qindex import Index
from qindex.model.saved import MODEL_FORMAT
from qindex.stores.session import INDEX_FORMAT
from tests.conftest import ROOT

STORED = ROOT / "tests" / "stored"


def test_the_newest_formats_are_stored():
    assert (STORED / f"format-{INDEX_FORMAT}-model-{MODEL_FORMAT}").is_dir()


@pytest.mark.parametrize("stored", sorted(STORED.glob("format-*")), ids=lambda path: path.name)
def test_a_stored_index_answers_as_it_did(stored, monkeypatch):
    folder = Path(shutil.copytree(stored, "stored"))
    monkeypatch.setenv("QINDEX_BACKBONE", str(folder / "backbone"))
    lines = (folder / "results.jsonl").read_text(encoding="utf-8").splitlines()
    with Index.open(folder, device="cpu") as index:
        assert (index.info().questions, len(lines)) == (27, 3)
        for result in map(json.loads, lines):
            found = {match.id: asdict(match) for match in index.query(result["query"], k=27)}
            for match in result["matches"]:
                score = pytest.approx(match["score"], abs=0.01)  # CPUs round differently
                fields = {name: found[match["id"]][name] for name in match}  # today's are more
                assert fields == match | {"score": score}


@pytest.mark.parametrize("stored", sorted(STORED.glob("format-*")), ids=lambda path: path.name)
def test_a_stored_index_can_be_changed(stored, monkeypatch):
    folder = Path(shutil.copytree(stored, "stored"))
    monkeypatch.setenv("QINDEX_BACKBONE", str(folder / "backbone"))
    with Index.open(folder, device="cpu") as index:
        index.export("before.jsonl")
        assert (folder / "index.sqlite").read_bytes() == (stored / "index.sqlite").read_bytes()
        index.remove("27")
        assert index.add(["أين يقع نهر النيل؟"]).added == ["28"]
        assert index.query("أين يقع النيل", k=99, where={"category": ""})[0].id == "28"
        assert index.info().format == INDEX_FORMAT
        index.export("after.jsonl")
    before, after = (
        Path(f"{name}.jsonl").read_bytes().splitlines() for name in ("before", "after")
    )
    assert before[:26] == after[:26]
