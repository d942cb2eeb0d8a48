import re
import shutil
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, count
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import transformers

from qindex import Matcher, QindexError
from qindex.model.saved import SavedModel
from qindex.training.dataset import DataFiles, load_dataset
from qindex.training.records import History
from qindex.training.run import train
from qindex.training.search_trainer import SearchTrainer
from qindex.training.trainer import Trainer
from tests import tiny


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
def test_what_is_learnt_holds_for_questions_that_were_not_trained_on(backbone, device):
    header, pairs = ["question1", "question2", "label"], []
    for dish in tiny.DISHES:
        how, price = ([form.format(dish) for form in forms] for forms in (tiny.HOW, tiny.PRICE))
        pairs += [(how[0], how[1], 1), (how[1], how[2], 1), (*price, 1)]
        pairs += [(each, price[place % 2], 0) for place, each in enumerate(how)]
    files = DataFiles([tiny.write_csv(Path("train.csv"), header, pairs[:36])])
    new_dishes = tiny.write_csv(Path("test.csv"), header, pairs[36:])

    idle = tiny.recipe(backbone, epochs=1, dev_share=0, **tiny.IDLE)
    rates = {"learning_rate": 0.01, "reranker_rate": 0.001}
    # A random backbone knows nothing that an anchor should keep.
    taught = tiny.recipe(backbone, epochs=15, anchor_weight=0, dev_share=0, **rates)
    for name, recipe in {"idle": idle, "taught": taught}.items():
        train(files, Path(name), recipe, device=device)
    assert tiny.evaluate(new_dishes, "idle").f1 < 0.75
    assert tiny.evaluate(new_dishes, "taught").f1 > 0.85


def test_every_part_of_the_network_is_trained(files, backbone, model):
    train(files, Path("idle"), tiny.recipe(backbone, epochs=1, **tiny.IDLE), device="cpu")
    before, after = (safetensors.numpy.load(SavedModel.load(m).weights) for m in ("idle", model))
    unchanged = [name for name in before if np.array_equal(before[name], after[name])]
    fixed = [name for name in unchanged if not name.endswith("key.bias")]  # softmax cancels it
    assert sorted(fixed) == ["rarity", "words.tuned_ids"]


def test_tempering_changes_only_the_weights_of_spelling_and_the_mlp(files, backbone):
    recipe = tiny.recipe(backbone, epochs=1, calibrate=False, head_trust=1)
    train(files, Path("usual"), recipe, device="cpu")
    recipe = replace(recipe, least_spelling_weight=3, head_trust=0.25)
    train(files, Path("tempered"), recipe, device="cpu")
    usual, tempered = (SavedModel.load(m) for m in ("usual", "tempered"))
    assert (usual.config.head_bound, tempered.config.head_bound) == (4, 1)
    before, after = (safetensors.numpy.load(m.weights) for m in (usual, tempered))
    changed = {name: w.tolist() for name, w in after.items() if (w != before[name]).any()}
    assert changed == {"encoder.spelling_weight": [3]}


def test_a_run_stopped_between_epochs_ends_as_an_unbroken_one(interrupted, files, backbone, model):
    train(files, interrupted, tiny.recipe(backbone), device="cpu")
    assert SavedModel.load(interrupted).fingerprint == SavedModel.load(model).fingerprint
    assert not (interrupted / "checkpoint.pt").exists()


def test_a_run_killed_within_epochs_ends_as_an_unbroken_one(
    files, backbone, model, monkeypatch, caplog
):
    """It dies in every other step, with the weights changed since its last checkpoint."""
    step, steps = SearchTrainer.training_step, count(1)

    def step_and_die(*arguments):
        loss = step(*arguments)
        if next(steps) % 2 == 0:
            raise KeyboardInterrupt
        return loss

    monkeypatch.setattr("qindex.training.run.CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(SearchTrainer, "training_step", step_and_die)
    caplog.set_level("INFO", "qindex")
    for _ in range(20):
        with suppress(KeyboardInterrupt):
            train(files, Path("run"), tiny.recipe(backbone), device="cpu")
            break
    within = set(re.findall(r"Resuming after epoch (\d) and [1-9]", caplog.text))
    assert {"0", "1"} <= within
    assert SavedModel.load("run").fingerprint == SavedModel.load(model).fingerprint
    resumed, whole = ([e["loss"] for e in History.load(m).epochs] for m in (Path("run"), model))
    assert resumed == whole


@pytest.mark.parametrize(
    ("dev_f1", "best"),
    [
        ([{"a": 0.9, "b": 0.5}, {"a": 0.8, "b": 0.8}, {"a": 0.5, "b": 0.9}], 1),
        ([{"a": 0.9}, {"a": 0.7}, {"a": 0.8}], 0),
        ([{}, {}, {}], 2),
    ],
)
def test_the_epoch_that_is_best_on_all_the_dev_sets_is_kept(files, backbone, dev_f1, best):
    recipe = tiny.recipe(backbone, calibrate=False)
    trainer, weights = recipe.trainer(load_dataset(files, recipe), "cpu"), []
    for f1 in dev_f1:
        next(trainer.epoch())
        trainer.end_epoch(f1)
        weights.append(trainer.network.serialize())
        trainer.save_checkpoint(Path("checkpoint.pt"), "run")
    resumed = recipe.trainer(load_dataset(files, recipe), "cpu")
    assert resumed.resume(Path("checkpoint.pt"), "run")
    resumed.finish()
    assert [each == resumed.network.serialize() for each in weights] == [
        n == best for n in range(3)
    ]


def test_another_run_s_checkpoint_is_kept(interrupted, files, backbone):
    with pytest.raises(QindexError, match="unfinished run"):
        train(files, interrupted, tiny.recipe(backbone, seed=2))


def test_a_damaged_checkpoint_is_named(interrupted, files, backbone):
    checkpoint = interrupted / "checkpoint.pt"
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    with pytest.raises(QindexError, match="is damaged"):
        train(files, interrupted, tiny.recipe(backbone))


def test_a_model_is_not_replaced_unasked(files, backbone, model):
    with pytest.raises(QindexError, match="--replace"):
        train(files, model, tiny.recipe(backbone))


def test_the_card_holds_the_recipe(model, backbone):
    card = (model / "CARD.md").read_text(encoding="utf-8")
    Path("recipe.toml").write_text(re.search("```toml(.*)```", card, re.DOTALL)[1])
    assert tiny.RECIPES.load("recipe.toml") == tiny.recipe(backbone)
    assert SavedModel.load(model).fingerprint in card


def test_a_model_with_no_part_that_can_be_left_out_compiles(files, backbone):
    recipe = tiny.recipe(backbone, epochs=1)
    bare = replace(
        recipe.architecture, head_bound=0, adapter_rank=0, embedding_rank=0, reranker_layers=0
    )
    train(files, Path("bare"), replace(recipe, architecture=bare))
    matcher = Matcher.load("bare", device="cpu")
    near, far = (matcher.compare("كيف اطبخ الأرز", other) for other in ("كيف اطبخ الرز", "why"))
    assert near.score > far.score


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


def test_near_misses_in_word_order_do_not_turn_a_model_that_cannot_see_it_against_copies():
    trips = [(f"من {a} الى {b}", f"من {b} الى {a}", 0) for a, b in combinations(tiny.DISHES, 2)]
    file = tiny.write_csv(
        Path("a.csv"), ["question1", "question2", "label"], [*tiny.pairs(), *trips]
    )
    recipe = replace(
        tiny.RECIPES.load("fast"),
        teacher="",
        epochs=20,
        batch_questions=24,
        dev_share=0,
        head_trust=1,
    )
    train(DataFiles([file]), Path("blind"), recipe, device="cpu")
    matcher = Matcher.load("blind")
    assert matcher.compare("كم سعر الأرز", "الأرز كم سعر").score > 0.8


def test_a_backbone_of_another_family_is_said_to_need_torch(cli, backbone, pairs_file, model):
    shutil.copytree(backbone, "other")
    vocabulary = transformers.AutoConfig.from_pretrained(backbone).vocab_size
    config = transformers.DistilBertConfig(
        vocab_size=vocabulary, dim=16, n_layers=1, n_heads=2, hidden_dim=16
    )
    transformers.DistilBertModel(config).save_pretrained("other")
    done = cli("train", pairs_file, "--backbone", "other", "--epochs", 1, "--out", "mine")
    warning = "no reranker, and only torch runs it"
    assert warning in done.stderr
    assert warning in Path("mine/CARD.md").read_text(encoding="utf-8")
    assert warning not in (model / "CARD.md").read_text(encoding="utf-8")
    assert Matcher.load("mine").parts.reranker is None
    assert tiny.evaluate(pairs_file, "mine").pairs == 45
