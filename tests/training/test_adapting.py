"""Going on from a model."""

import json
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from qindex import Matcher, QindexError
from qindex.model.saved import SavedModel
from qindex.stores.store import store_at
from qindex.training.dataset import DataFiles
from qindex.training.run import train
from tests import tiny
from tests.conftest import ROOT


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_adapting_learns_the_user_s_idea_of_a_duplicate(model, groups_file, device):
    recipe = replace(tiny.RECIPES.load("adapt"), start=str(model), epochs=25, learning_rate=0.01)
    (gain,) = train(DataFiles([groups_file]), Path("mine"), recipe, device=device).values()
    assert gain.f1 > gain.f1_before + 0.1
    assert f"adapted from `{model}`" in Path("mine/CARD.md").read_text(encoding="utf-8")


def test_adapting_starts_from_the_model_s_weights(model, groups_file):
    recipe = replace(tiny.RECIPES.load("adapt"), start=str(model), calibrate=False, **tiny.IDLE)
    train(DataFiles([groups_file]), Path("mine"), recipe)
    before, after = (SavedModel.load(m) for m in (model, "mine"))
    assert after.config == before.config
    np.testing.assert_equal(*(safetensors.numpy.load(m.weights) for m in (before, after)))


def test_the_command_prints_before_and_after(cli, model, pairs_file):
    done = cli("train", pairs_file, "--from", model, "--out", "mine", "--epochs", 1, "--json")
    assert {"f1", "f1_before", "calibration_error"} < set(json.loads(done.stdout))


def test_a_start_that_does_not_fit_is_refused(model, paper_seeds, groups_file, backbone):
    files, adapt = DataFiles([groups_file]), tiny.RECIPES.load("adapt")
    with pytest.raises(QindexError, match="own network"):
        train(files, Path("mine"), replace(adapt, start=str(paper_seeds / "seed-1")))
    other = replace(adapt.architecture, backbone=str(backbone))
    with pytest.raises(QindexError, match="its own architecture"):
        train(files, Path("mine"), replace(adapt, start=str(model), architecture=other))


def test_a_model_of_format_2_goes_on_without_its_reranker(cli, pairs_file, monkeypatch):
    stored = Path(shutil.copytree(ROOT / "tests/stored/format-2-model-2", "old"))
    monkeypatch.setenv("QINDEX_BACKBONE", str(stored / "backbone"))
    with closing(store_at(stored)) as store, store.reading() as session:
        settings, weights = session.model()
    (stored / "model.json").write_text(settings)
    (stored / "weights.safetensors").write_bytes(weights)
    rows = [("كيف اطبخ", "ما طريقة الطبخ", 1), ("كم سعر", "كم السعر", 1), ("كيف اطبخ", "كم سعر", 0)]
    dev = tiny.write_csv(Path("dev.csv"), ["question1", "question2", "label"], rows)

    options = ("--from", stored, "--dev", dev, "--epochs", 1, "--json")
    printed = json.loads(cli("train", pairs_file, "--out", "new", *options).stdout)
    old, new = Matcher.load(stored), Matcher.load("new")
    assert (old.parts.reranker is None, new.parts.reranker is None) == (False, True)
    assert (new.model.config.text_format, new.parts.blend.head > 0) == (3, True)
    assert printed["f1_before"] == tiny.evaluate(dev, stored).f1
    assert printed["f1"] == tiny.evaluate(dev, "new").f1
    texts = [question for row in rows for question in row[:2]]
    assert (old.encode(texts) * new.encode(texts)).sum(axis=1).min() > 0.95
