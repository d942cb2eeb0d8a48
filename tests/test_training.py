import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from qindex import Matcher, QindexError
from qindex.evaluation.run import evaluate
from qindex.io.pairs import questions_of
from qindex.model.saved import SavedModel
from qindex.training.augmentation import augment
from qindex.training.batches import draw_batches
from qindex.training.dataset import DataFiles, load_dataset
from qindex.training.examples import Examples
from qindex.training.graphs import QuestionGraph
from qindex.training.recipe import Recipe
from qindex.training.recipe_file import load_recipe
from qindex.training.run import train
from qindex.training.trainer import Trainer
from tests import tiny

HEADER = ["question1", "question2", "label"]


@pytest.fixture
def files(pairs_file):
    return DataFiles([pairs_file])


@pytest.fixture
def interrupted(files, backbone, monkeypatch):
    """A folder in which a run was stopped just after its first checkpoint."""
    save = Trainer.save_checkpoint

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "save_checkpoint", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            train(files, Path("run"), tiny.recipe(backbone), device="cpu")
    return Path("run")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_training_learns_the_pairs(files, backbone, pairs_file, device):
    idle = tiny.recipe(backbone, epochs=1, learning_rate=1e-9)
    train(files, Path("idle"), idle, device=device)
    train(files, Path("taught"), replace(idle, epochs=25, learning_rate=0.01), device=device)
    f1 = {name: evaluate(pairs_file, name, threshold=0.5).f1 for name in ("idle", "taught")}
    assert f1["idle"] < 0.9 < f1["taught"]


def test_every_part_of_the_network_is_trained(files, backbone, model):
    train(files, Path("idle"), tiny.recipe(backbone, learning_rate=1e-9), device="cpu")
    before, after = (safetensors.numpy.load(SavedModel.load(m).weights) for m in ("idle", model))
    unchanged = [name for name in before if np.array_equal(before[name], after[name])]
    assert unchanged == ["rarity"]


def test_tempering_changes_only_the_weights_of_spelling_and_the_mlp(files, backbone):
    recipe = tiny.recipe(backbone, epochs=1, calibrate=False, head_trust=1)
    train(files, Path("usual"), recipe, device="cpu")
    recipe = replace(recipe, least_spelling_weight=3, head_trust=0.25)
    train(files, Path("tempered"), recipe, device="cpu")
    usual, tempered = (SavedModel.load(m) for m in ("usual", "tempered"))
    assert (usual.architecture.head_bound, tempered.architecture.head_bound) == (4, 1)
    before, after = (safetensors.numpy.load(m.weights) for m in (usual, tempered))
    changed = {name: w.tolist() for name, w in after.items() if (w != before[name]).any()}
    assert changed == {"encoder.spelling_weight": [3]}


def test_a_resumed_run_ends_as_an_unbroken_one(interrupted, files, backbone, model, caplog):
    with caplog.at_level("INFO", "qindex"):
        train(files, interrupted, tiny.recipe(backbone), device="cpu")
    assert "Resuming after epoch 1" in caplog.text
    assert SavedModel.load(interrupted).fingerprint == SavedModel.load(model).fingerprint
    assert not (interrupted / "checkpoint.pt").exists()


def test_another_run_s_checkpoint_is_kept(interrupted, files, backbone):
    with pytest.raises(QindexError, match="unfinished run"):
        train(files, interrupted, tiny.recipe(backbone, seed=2))


def test_a_damaged_checkpoint_is_named(interrupted, files, backbone):
    checkpoint = interrupted / "checkpoint.pt"
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    with pytest.raises(QindexError, match="is damaged"):
        train(files, interrupted, tiny.recipe(backbone))


@pytest.mark.parametrize("name", ["paper", "inception"])
def test_a_damaged_backbone_is_named(name, files, backbone):
    shutil.copytree(backbone, "copy")
    Path("copy/model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(QindexError, match="Cannot load the backbone"):
        train(files, Path("model"), tiny.task_recipe(name, "copy"))


def test_every_seed_holds_out_the_same_part(files):
    assert load_dataset(files, Recipe(seed=2)) == load_dataset(files, Recipe(seed=3))


def test_a_model_is_not_replaced_unasked(files, backbone, model):
    with pytest.raises(QindexError, match="--replace"):
        train(files, model, tiny.recipe(backbone))


def test_the_card_holds_the_recipe(model, backbone):
    card = (model / "CARD.md").read_text(encoding="utf-8")
    Path("recipe.toml").write_text(re.search("```toml(.*)```", card, re.DOTALL)[1])
    assert load_recipe("recipe.toml") == tiny.recipe(backbone)
    assert SavedModel.load(model).fingerprint in card


def test_a_model_without_on_lstm_or_mlp_compiles(files, backbone):
    recipe = tiny.recipe(backbone, epochs=1)
    bare = replace(recipe.architecture, recurrent_layers=0, head_bound=0, adapter_rank=0)
    train(files, Path("bare"), replace(recipe, architecture=bare))
    matcher = Matcher.load("bare", device="cpu")
    near, far = (matcher.compare("كيف اطبخ الأرز", other) for other in ("كيف اطبخ الرز", "why"))
    assert near.score > far.score


@pytest.mark.parametrize(("use", "dev_pairs"), [("train", 5), ("divide", 15)])
def test_held_out_questions_are_not_trained_on(pairs_file, use, dev_pairs):
    data = load_dataset(DataFiles(**{"train": [], use: [pairs_file]}), Recipe())
    (dev,) = data.dev.values()
    assert (len(data.train), len(dev)) == (45 - dev_pairs, dev_pairs)
    assert set(data.train.questions).isdisjoint(questions_of(dev))


def test_dev_and_excluded_questions_are_left_out_however_spelt(pairs_file):
    dev = [("كيف أطبخ العدس", "أين", 0), ("متى", "في أي وقت", 1)]
    files = DataFiles(
        [pairs_file],
        [tiny.write_csv(Path("dev.csv"), HEADER, dev)],
        [tiny.write_csv(Path("test.csv"), HEADER, [("كيف اطبخ الارز ?", "لماذا", 0)])],
    )
    trained_on = load_dataset(files, Recipe()).train.questions
    assert "كيف اطبخ السمك" in trained_on
    assert {"كيف اطبخ العدس", "كيف اطبخ الارز"}.isdisjoint(trained_on)


def test_a_folder_is_one_set_of_its_csv_files(pairs_file):
    Path("dev").mkdir()
    with pytest.raises(QindexError, match="no CSV files"):
        load_dataset(DataFiles([pairs_file], [Path("dev")]), Recipe())
    tiny.write_csv(Path("dev/a.csv"), HEADER, [("متى", "في أي وقت", 1)])
    tiny.write_csv(Path("dev/B.CSV"), HEADER, [("متى", "أين", 0)])
    Path("dev/notes.txt").write_text("not data")
    dev = load_dataset(DataFiles([pairs_file], [Path("dev")]), Recipe()).dev
    assert {name: len(pairs) for name, pairs in dev.items()} == {"dev": 2}


def test_pairs_with_one_label_are_refused():
    positives = [pair for pair in tiny.pairs() if pair[2]]
    with pytest.raises(QindexError, match="both duplicates and non-duplicates"):
        load_dataset(DataFiles([tiny.write_csv(Path("p.csv"), HEADER, positives)]), Recipe())


@pytest.mark.parametrize("size", [3, 12, 1000])
def test_an_epoch_has_each_question_once(files, size):
    graph = QuestionGraph(Examples(augment(load_dataset(files, Recipe()).train.pairs)))
    rng = np.random.default_rng(0)
    batches = draw_batches(graph, rng.normal(size=(len(graph.questions), 8)), size, 2, rng)
    assert sorted(np.concatenate(batches)) == list(range(len(graph.questions)))
    assert max(map(len, batches)) <= 2 * size + 2


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("epoch = 3", "no setting epoch"),
        ("epochs = 0", "epochs cannot be 0"),
        ("epochs = 'many'", "epochs cannot be 'many'"),
        ("[architecture]\nhidden_size = 100", "multiple of 8"),
        ("base = 'paper'\n[architecture]\ncell = 'rnn'", "Choose from: onlstm, lstm, gru"),
        ("base = 'paper'\naugmentation = ['twice']", "Choose from: transitive"),
        ("base = 'paper'\n[architecture]\nchunk_size = 7", "multiple of chunk_size"),
        ("base = 'paper'\n[architecture]\nhidden_sizes = []", "at least one layer"),
        ("base = 'paper'\nmined_weight = 1", "no setting mined_weight"),
        ("base = 'recipe.toml'", "base cannot be"),
        ("base = 'paper'\nsystem = 'bert'", "only one of the two"),
        ("epochs", "Cannot read the recipe"),
    ],
)
def test_a_bad_recipe_is_refused(toml, message):
    Path("recipe.toml").write_text(toml)
    with pytest.raises(QindexError, match=message):
        load_recipe("recipe.toml")


def test_a_model_with_no_backbone_learns_its_teacher_s_ranking(model, pairs_file):
    questions = sorted({question for pair in tiny.pairs() for question in pair[:2]})

    def closeness(folder):
        matcher = Matcher.load(folder, device="cpu")
        vectors = matcher.encode(list(map(matcher.normalise, questions)))
        return (vectors @ vectors.T).ravel()

    def likeness(name, **changes):
        recipe = tiny.recipe("", epochs=6, learning_rate=0.01, dev_share=0, **changes)
        train(DataFiles([pairs_file]), Path(name), recipe, device="cpu")
        return np.corrcoef(closeness(name), closeness(model))[0, 1]

    assert likeness("taught", teacher=str(model), teacher_weight=20) > likeness("alone") + 0.05
