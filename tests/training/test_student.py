"""Distilling a model's encoder into a student."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from qindex import Index, Matcher, QindexError
from qindex.model import torch_network
from qindex.model.network import Network
from qindex.model.saved import SavedModel
from qindex.text import normalise
from qindex.training import run
from qindex.training.dataset import DataFiles
from qindex.training.evidence import evidence_on
from qindex.training.student_trainer import StudentTrainer
from qindex.training.teacher import teacher_in
from qindex.types import Pair
from tests import tiny
from tests.training.conftest import BY_DISH

QUESTIONS = [question for question, _ in BY_DISH]
PAIRS = [pair[:2] for pair in tiny.pairs()]


def distil(teacher, out, dev=(), **changes):
    rows = [(question, row, "") for row, question in enumerate(QUESTIONS)]
    file = tiny.write_csv(out.with_suffix(".csv"), ["question", "family", "group"], rows)
    recipe = tiny.RECIPES.load("student")
    config = replace(recipe.architecture, student_layers=1, student_inner_size=8)
    settings = {"epochs": 15, "batch_questions": 16, "learning_rate": 0.01} | changes
    recipe = replace(recipe, start=str(teacher), architecture=config, **settings)
    run.train(DataFiles([file], dev), out, recipe, device="cpu")
    return out


@pytest.fixture(scope="module")
def model(model, tmp_path_factory):
    """With large updates to its backbone, whose layers would otherwise change next to nothing."""
    saved, rng = SavedModel.load(model), np.random.default_rng(0)
    weights = safetensors.numpy.load(saved.weights)
    for name in sorted(name for name in weights if name.endswith(".up.weight")):
        weights[name] = rng.normal(0, 0.7, weights[name].shape).astype(np.float16)
    folder = tmp_path_factory.mktemp("models") / "teacher"
    replace(saved, weights=safetensors.numpy.save(weights)).save(folder)
    return folder


@pytest.fixture(scope="module")
def student(model, tmp_path_factory):
    return distil(model, tmp_path_factory.mktemp("models") / "student")


def gap(one, other):
    return np.linalg.norm(
        Matcher.load(one).embed(QUESTIONS) - Matcher.load(other).embed(QUESTIONS), axis=1
    ).mean()


def test_a_student_learns_its_teacher_s_vectors_without_labels(model, student):
    untrained = distil(model, Path("idle"), epochs=1, learning_rate=1e-12)
    assert 0 < gap(student, model) < gap(untrained, model) / 2
    assert f"distilled from `{model}`" in (student / "CARD.md").read_text(encoding="utf-8")


def test_the_threshold_stays_and_scores_agree_in_compare_and_in_search(model, student):
    matcher = Matcher.load(student)
    assert matcher.threshold() == Matcher.load(model).threshold()
    found = Index.build(QUESTIONS[1:], model=student).query(QUESTIONS[0])
    expected = matcher.compare_many((QUESTIONS[0], match.question) for match in found)
    assert [match.score for match in found] == [each.score for each in expected]


def test_with_dev_pairs_a_student_calls_as_many_duplicates_as_its_teacher(model):
    pairs = combinations(BY_DISH, 2)  # with another word, or they would not be trained on
    rows = [(f"{a} هو", f"{b} هو", int(one == other)) for (a, one), (b, other) in pairs]
    dev = tiny.write_csv(Path("dev.csv"), ["question1", "question2", "label"], rows)
    teacher, poor = Matcher.load(model), Matcher.load(distil(model, Path("poor"), [dev], epochs=1))

    def called(matcher, threshold=None):
        found = matcher.compare_many((row[:2] for row in rows), threshold=threshold)
        return sum(each.duplicate for each in found)

    moved, kept = (abs(called(poor, cut) - called(teacher)) for cut in (None, teacher.threshold()))
    assert moved < kept / 3


def test_training_measures_a_student_as_it_will_be_run(student):
    saved, matcher = SavedModel.load(student), Matcher.load(student)
    network = Network.from_saved(saved)
    pairs = [Pair(normalise(a), normalise(b), True) for a, b in PAIRS]
    left, right = (matcher.encode([pair[side] for pair in pairs]) for side in (0, 1))
    heads = evidence_on(pairs, network, saved.config)[:, 0]
    network.student = None
    without = evidence_on(pairs, network, saved.config)[:, 0]
    gaps = [np.abs(each - matcher.head(left, right)).mean() for each in (heads, without)]
    assert gaps[0] < gaps[1] / 2


def test_a_long_text_has_its_teacher_s_vector_on_either_runtime(model, student):
    texts = [normalise(each) for each in (QUESTIONS[0], " ".join(QUESTIONS[:8]), QUESTIONS[1])]
    taught = Matcher.load(model).encode(texts)
    int8 = Matcher.load(student).encode(texts)
    assert (int8 == taught).all(axis=1).tolist() == [False, True, False]
    own, teacher_s = (
        torch_network.load(SavedModel.load(each), "cpu").encoder.encode(texts)
        for each in (student, model)
    )
    assert np.isclose(own, teacher_s, atol=1e-5).all(axis=1).tolist() == [False, True, False]


def test_a_second_student_is_taught_by_the_teacher_and_resumes(student, monkeypatch):
    step = StudentTrainer.training_step

    def interrupted(trainer, batch, progress, rng):
        if progress > 0.5:
            raise KeyboardInterrupt
        return step(trainer, batch, progress, rng)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StudentTrainer, "training_step", interrupted)
        distil(student, Path("again"))
    again = distil(student, Path("again"))
    assert SavedModel.load(again).fingerprint == SavedModel.load(student).fingerprint


def test_a_student_follows_its_teacher_when_that_is_adapted(student, groups_file):
    rates = {"learning_rate": 0.003, "reranker_rate": 0.01}
    sizes = {"batch_questions": 10, "neighbourhood_questions": 5}
    recipe = replace(tiny.RECIPES.load("adapt"), start=str(student), epochs=25, **rates, **sizes)
    (gain,) = run.train(DataFiles([groups_file]), Path("mine"), recipe, device="cpu").values()
    assert gain.f1 > gain.f1_before + 0.1
    texts = list(map(normalise, QUESTIONS))
    taught = teacher_in(SavedModel.load("mine"), "cpu").encode(texts)
    before, after = (
        np.linalg.norm(Matcher.load(each).encode(texts) - taught) for each in (student, "mine")
    )
    assert after < 0.8 * before


def test_a_model_with_no_backbone_can_have_no_student():
    with pytest.raises(QindexError, match="cannot have a student"):
        distil("fast", Path("student"))
