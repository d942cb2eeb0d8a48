import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.paper.plan import Run, Study
from benchmarks.paper.results import Result, make
from benchmarks.paper.tables import Tables
from qindex import QindexError
from tests import tiny
from tests.conftest import ROOT

NO_SOURCES = dict.fromkeys(["elmo", "fasttext", "word2vec", "translator", "backbone"])


@pytest.fixture
def study():
    Path("q2q").mkdir()
    pairs, header = list(tiny.pairs()), ["question1", "question2", "label"]
    parts = {"train": pairs[:25], "dev": pairs[25:35], "test": pairs[35:]}
    tiny.write_csv(Path("q2q/train.csv"), header, pairs)
    for split in ("seen", "unseen"):
        for part, rows in parts.items():
            tiny.write_csv(Path(f"q2q/{split}_{part}.csv"), header, rows)
    return Study(Path(), Path("results"), Path("models"), 1, 3, NO_SOURCES)


def test_tables_come_from_kept_predictions_and_show_what_is_missing(study, capsys):
    runs = [Run(split, "speech-translation-bernoulli", 1) for split in ("seen", "unseen")]
    for run in runs:
        make(study, run)
    f1 = f"{100 * tiny.evaluate(study.file('seen', 'test'), f'models/{runs[0]}').f1:.1f}"
    shutil.rmtree("models")
    make(study, runs[0])
    assert not list(Path("models").rglob("model.json"))

    Tables(study).print()
    printed = capsys.readouterr().out
    assert f"| Speech Translation, Bernoulli naive Bayes |  | {f1} | {f1} |" in printed
    assert f"| Speech Translation, Bernoulli naive Bayes | {f1} |" in printed  # the best vote
    assert "| The Inception |  | not run | not run |" in printed


def test_the_kept_results_are_of_today_s_recipes_and_of_no_others(study):
    kept = replace(study, results=ROOT / "benchmarks/paper/results", epochs=15)
    found = [run for run in kept.runs() if Result.find(kept, run)]
    assert len(found) == len(list(kept.results.rglob("seed-*.json"))) > 0
    with pytest.raises(QindexError, match="other settings"):
        Result.find(replace(kept, epochs=100), Run("seen", "paper", 1))
