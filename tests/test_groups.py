"""Training on questions in groups, and going on from a model."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from qindex import QindexError
from qindex.evaluation.run import evaluate
from qindex.io.groups import Member, members_of, read_pairs_or_groups
from qindex.io.pairs import Pair, questions_of
from qindex.model.saved import SavedModel
from qindex.training.batches import draw_batches
from qindex.training.dataset import DataFiles, load_dataset
from qindex.training.examples import Examples
from qindex.training.graphs import QuestionGraph
from qindex.training.recipe import Recipe
from qindex.training.recipe_file import load_recipe
from qindex.training.run import train
from tests import tiny

# The same dish is a duplicate here, whatever is asked of it. The tiny model learnt otherwise.
BY_DISH = [(form.format(dish), dish) for dish in tiny.DISHES for form in tiny.HOW + tiny.PRICE]


@pytest.fixture
def groups_file():
    return tiny.write_csv(Path("groups.csv"), ["question", "group"], BY_DISH)


def members(header, rows):
    return members_of(read_pairs_or_groups(tiny.write_csv(Path("g.csv"), header, rows)))


def test_groups_are_read_however_they_were_typed(caplog):
    rows = [("a", "Card  Lost"), ("b", "card lost "), ("c", ""), ("d", ""), ("A?", "x"), ("", "x")]
    groups = [member.group for member in members(["Question", "Intent"], rows)]
    assert groups[0] == groups[1]
    assert (len(groups), len(set(groups))) == (4, 3)
    assert "already in another group: row 6" in caplog.text


def test_rows_kept_for_a_test_are_not_learnt_from():
    rows = [("a", 1, "Train"), ("b", 1, "test"), ("c", 1, "dev"), ("d", 1, "")]
    assert [row.question for row in members(["question", "group", "split"], rows)] == ["a", "d"]


def test_labels_hold_within_a_family_and_a_pair_overrules_them():
    rows = [("a", 1, "x"), ("b", 1, "x"), ("c", 1, "y"), ("d", 2, "x"), ("e", 1, "y")]
    pairs = [Pair("c", "e", False), Pair("e", "c", False)]
    graph = QuestionGraph(Examples(pairs, members(["question", "family", "group"], rows)))
    batch = np.array([graph.questions.index(question) for question in "abcde"])
    assert graph.labels(batch, np.eye(5)).tolist() == [
        [1, 1, -1, 0, -1],
        [1, 1, -1, 0, -1],
        [-1, -1, 1, 0, -1],
        [0, 0, 0, 1, 0],
        [-1, -1, -1, 0, 1],
    ]


def test_evaluate_keeps_families_apart(model):
    rows = [("أين هو", 1, "a"), ("اين هو؟", 1, "a"), ("متى", 2, "a")]
    file = tiny.write_csv(Path("g.csv"), ["question", "family", "group"], rows)
    assert evaluate(file, str(model)).queries == 2


def test_huge_groups_cost_no_more_than_their_rows():
    rows = [Member(f"q{number}", ("file", ""), str(number % 2)) for number in range(8000)]
    examples, rng = Examples([], rows), np.random.default_rng(0)
    assert len(examples.as_pairs()) <= 2 * len(rows)
    batches = draw_batches(QuestionGraph(examples), rng.normal(size=(8000, 4)), 96, 24, rng)
    assert sorted(np.concatenate(batches)) == list(range(8000))
    assert max(map(len, batches)) < 2 * 96


def test_the_part_held_out_has_new_questions_with_their_true_labels(groups_file):
    data = load_dataset(DataFiles([groups_file]), Recipe(dev_share=0.2))
    (dev,) = data.dev.values()
    assert set(questions_of(dev)).isdisjoint(data.train.questions)
    assert len(questions_of(dev)) + len(data.train) == len(BY_DISH)
    assert {pair.duplicate for pair in dev} == {True, False}
    assert all((a.split()[-1] == b.split()[-1]) == label for a, b, label in dev)


def test_small_families_are_held_out_whole():
    rows = [Member(f"{f} {g} {n}", ("", str(f)), g) for f in range(20) for g in "ab" for n in "12"]
    kept, held = ({row.family for row in part.members} for part in Examples([], rows).divide(0.2))
    assert (len(kept), len(held)) == (16, 4)


def test_groups_of_one_are_refused():
    file = tiny.write_csv(Path("g.csv"), ["question", "group"], [("a", 1), ("b", 2)])
    with pytest.raises(QindexError, match="both duplicates and non-duplicates"):
        load_dataset(DataFiles([file]), Recipe())


def test_a_system_of_the_task_takes_groups_too(groups_file):
    recipe = tiny.task_recipe("speech-translation")
    (dev,) = train(DataFiles([groups_file], [groups_file]), Path("svm"), recipe).values()
    assert dev.f1 > 0.9


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_adapting_learns_the_user_s_idea_of_a_duplicate(model, groups_file, device):
    recipe = replace(load_recipe("adapt"), start=str(model), epochs=40, learning_rate=0.01)
    (gain,) = train(DataFiles([groups_file]), Path("mine"), recipe, device=device).values()
    assert gain.f1 > gain.f1_before + 0.1
    assert f"adapted from `{model}`" in Path("mine/CARD.md").read_text(encoding="utf-8")


def test_adapting_starts_from_the_model_s_weights(model, groups_file):
    recipe = replace(load_recipe("adapt"), start=str(model), learning_rate=1e-12, calibrate=False)
    train(DataFiles([groups_file]), Path("mine"), recipe)
    before, after = (SavedModel.load(m) for m in (model, "mine"))
    assert after.architecture == before.architecture
    np.testing.assert_equal(*(safetensors.numpy.load(m.weights) for m in (before, after)))


def test_the_command_prints_before_and_after(qindex, model, pairs_file):
    done = qindex("train", pairs_file, "--from", model, "--out", "mine", "--epochs", 1, "--json")
    assert {"f1", "f1_before", "calibration_error"} < set(json.loads(done.stdout))


def test_a_start_that_does_not_fit_is_refused(model, paper_seeds, groups_file, backbone):
    files, adapt = DataFiles([groups_file]), load_recipe("adapt")
    with pytest.raises(QindexError, match="own network"):
        train(files, Path("mine"), replace(adapt, start=str(paper_seeds / "seed-1")))
    other = replace(adapt.architecture, backbone=str(backbone))
    with pytest.raises(QindexError, match="its own architecture"):
        train(files, Path("mine"), replace(adapt, start=str(model), architecture=other))
