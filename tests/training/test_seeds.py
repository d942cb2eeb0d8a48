"""A run with several seeds."""

import json
import shutil
from pathlib import Path

import pytest

from qindex import Matcher, QindexError
from qindex.evaluation.vote import each_model
from qindex.model.saved import SavedModel, seed_folders
from qindex.training.dataset import DataFiles
from qindex.training.run import train_seeds
from tests import tiny


def test_several_seeds_give_the_columns_that_evaluate_does(cli, pairs_file):
    pytest.importorskip("gensim")
    Path("small.toml").write_text('base = "onekaggler"\n[architecture]\nhidden_sizes = [8]')
    options = ("--recipe", "small.toml", "--epochs", 1, "--seed", 2, "--seed", 10, "--json")
    trained = json.loads(
        cli("train", pairs_file, "--dev", pairs_file, "--out", "run", *options).stdout
    )
    lines = cli("evaluate", pairs_file, "--model", "run", "--json").stdout.splitlines()
    *each, together = map(json.loads, lines)
    assert [line["model"] for line in each] == ["run/seed-2", "run/seed-10"]
    assert [together["min"], together["max"]] == sorted(line["f1"] for line in each)
    assert trained == together | {"model": "run", "dev": str(pairs_file)}


def test_finished_seeds_are_kept_however_the_files_are_named(paper_seeds, backbone, pairs_file):
    run, copy = Path(shutil.copytree(paper_seeds, "run")), Path(shutil.copy(pairs_file, "copy.csv"))
    recipe = tiny.task_recipe("paper", backbone, epochs=4, learning_rate=0.01)
    written = (run / "seed-1/model.json").stat().st_mtime_ns
    (measures,) = train_seeds(
        DataFiles([copy], [copy]), run, recipe, [4, 1], overwrite=True
    ).values()
    assert (measures.models, (run / "seed-1/model.json").stat().st_mtime_ns) == (4, written)
    assert len({SavedModel.load(folder).fingerprint for folder in seed_folders(run)}) == 4
    with pytest.raises(QindexError, match="Give one: run/seed-1"):
        Matcher.load("run")


def test_another_run_s_seeds_never_join_the_vote(paper_seeds, pairs_file):
    run, files = Path(shutil.copytree(paper_seeds, "run")), DataFiles([pairs_file])
    recipe = tiny.task_recipe("speech-translation")
    with pytest.raises(QindexError, match="another run"):
        train_seeds(files, run, recipe, [5, 6])
    assert len(seed_folders(run)) == 3
    train_seeds(files, run, recipe, [1, 5], overwrite=True)
    assert each_model([run, "run/seed-1"]) == ["run/seed-1", "run/seed-5"]
    assert SavedModel.load("run/seed-1").config == recipe.architecture


def test_a_changed_file_of_word_vectors_makes_another_run(pairs_file):
    recipe = tiny.task_recipe("onekaggler", word_vectors="words.vec", epochs=1)
    Path("words.vec").write_text("كيف 1 2\n", encoding="utf-8")
    train_seeds(DataFiles([pairs_file]), Path("run"), recipe, [1])
    Path("words.vec").write_text("كيف 2 1\n", encoding="utf-8")
    with pytest.raises(QindexError, match="another run"):
        train_seeds(DataFiles([pairs_file]), Path("run"), recipe, [1])
