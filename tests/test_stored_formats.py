"""What any release stored still opens, and answers as it did."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from qindex import Index
from qindex.search.store import INDEX_FORMAT
from tests.conftest import ROOT


@pytest.mark.parametrize("version", range(1, INDEX_FORMAT + 1))
def test_a_stored_index_answers_as_it_did(version, monkeypatch):
    folder = Path(shutil.copytree(ROOT / "tests" / "stored" / f"format-{version}", "stored"))
    monkeypatch.setenv("QINDEX_BACKBONE", str(folder / "backbone"))
    lines = (folder / "results.jsonl").read_text(encoding="utf-8").splitlines()
    with Index.open(folder, device="cpu") as index:
        assert (index.info().questions, len(lines)) == (27, 3)
        for result in map(json.loads, lines):
            found = {match.id: asdict(match) for match in index.query(result["query"], k=27)}
            for match in result["matches"]:
                score = pytest.approx(match["score"], abs=0.01)  # CPUs round differently
                assert found[match["id"]] == match | {"score": score}
