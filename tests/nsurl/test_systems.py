"""The paper's recipes, and the other systems of its task."""

import re
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch

from qindex import Index, Matcher, QindexError
from qindex.io.pairs import read_labelled_pairs
from qindex.model.saved import SavedModel
from qindex.nsurl.config import NgramConfig
from qindex.nsurl.siamese import SiameseNetwork
from qindex.nsurl.speech_translation import CLASSIFIERS, LinearNetwork, stems, tags
from qindex.nsurl.trainer import TaskTrainer
from qindex.nsurl.word_table import Keys, WordTable
from qindex.training.dataset import DataFiles, load_dataset
from qindex.training.records import History
from qindex.training.run import train
from qindex.training.trainer import Trainer
from tests import tiny
from tests.nsurl.tiny_sources import QUESTIONS
from tests.training.conftest import BY_DISH

# The translating recipe is tested with its translator, and qindex's own in tests/training.
RECIPES = [
    name
    for name in tiny.RECIPES.names
    if tiny.RECIPES.load(name).architecture.system != "qindex" and name != "paper-english"
]
SIAMESE = [name for name in RECIPES if tiny.RECIPES.load(name).architecture.system == "siamese"]


@pytest.fixture(scope="module")
def files(pairs_file):
    return DataFiles([pairs_file], [pairs_file])


@pytest.fixture(scope="module")
def trained(files, backbone, tmp_path_factory):
    """Gives a recipe's folder after an epoch, and the scores that its trainer last gave."""

    @cache
    def of(name):
        folder, scores, score = tmp_path_factory.mktemp(name), [], TaskTrainer.score
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(TaskTrainer, "score", lambda *a: scores.append(score(*a)) or scores[-1])
            train(files, folder, tiny.task_recipe(name, backbone, epochs=1))
        return folder, scores[-1]

    return of


@pytest.mark.parametrize(
    ("name", "thousands"),
    [("paper-gru", 4363), ("paper-lstm", 5413), ("paper-chunk4", 5938), ("paper", 5675)],
)
def test_on_elmo_s_1024_numbers_the_cells_have_the_parameters_of_table_1(name, thousands):
    words = WordTable(Keys(["a"], [], [], []), torch.zeros(1, 1024), torch.zeros(0, 1024), False)
    network = SiameseNetwork(words, tiny.RECIPES.load(name).architecture)
    assert sum(weight.numel() for weight in network.trained().values()) // 1000 == thousands
    untrained = [weight for weight in network.recurrent.parameters() if not weight.requires_grad]
    assert not any(weight.any() for weight in untrained)  # torch's second biases add nothing


def test_the_paper_s_recipe_trains_on_every_pair_as_written(files, caplog, backbone):
    data = load_dataset(files, tiny.RECIPES.load("paper"))
    assert (len(data.train), data.train.pairs[0].first) == (45, "كيف اطبخ الأرز ؟")
    with caplog.at_level("INFO", "qindex"):
        train(files, Path("model"), tiny.task_recipe("paper", backbone))
    assert "45 pairs, 189 once augmented" in caplog.text  # for each dish, 2 * (4 + 4) + 5
    assert "as no ELMo folder was named" in caplog.text
    assert SavedModel.load("model").threshold == 0.5


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(
    "name",
    [
        "paper",
        "paper-gru",
        "paper-last-state",
        "onekaggler",
        "inception",
        "speech-translation",
        "speech-translation-cnn",
    ],
)
def test_each_system_learns_the_pairs(name, files, backbone, pairs_file, device):
    epochs = {"inception": 100, "paper": 12, "paper-gru": 12, "paper-last-state": 12}.get(name, 20)
    recipe = tiny.task_recipe(
        name, backbone, epochs=epochs, learning_rate=0.005, batching="shuffled"
    )
    train(files, Path("model"), recipe, device=device)
    assert (
        tiny.evaluate(pairs_file, "model", device=device).f1 > 0.95
    )  # calling all duplicates: 0.89


@pytest.mark.parametrize("name", RECIPES)
def test_a_saved_model_is_the_one_that_was_trained(name, trained, pairs_file):
    folder, scores = trained(name)
    pairs = [pair[:2] for pair in read_labelled_pairs(pairs_file)]
    saved = [result.score for result in Matcher.load(folder).compare_many(pairs)]
    np.testing.assert_allclose(saved, scores, atol=2e-3)


@pytest.mark.parametrize("name", SIAMESE)
def test_every_siamese_model_builds_and_queries_an_index(name, trained):
    Index.build(QUESTIONS, model=trained(name)[0]).close()
    with Index.open() as index:
        assert index.query("كم سعر العدس؟")[0].question == "كم سعر العدس ؟"
        for match in index.query("بكم أشتري العدس", k=3):
            alone = index.compare("بكم أشتري العدس", match.question)
            assert match.score == pytest.approx(alone.score, abs=1e-3)


def test_search_takes_the_nearest_vectors_and_not_the_longest(paper_seeds):
    questions = [f"{question} {number}" for question in QUESTIONS for number in range(5)]
    with Index.build(questions, model=paper_seeds / "seed-1") as index:
        vectors = index.matcher.encode(sorted(questions, key=len))
        with index._store.reading() as session:
            nearest = session.vectors(session.nearest(vectors, 1, {})[:, 0])
    np.testing.assert_allclose(nearest, vectors, atol=0.01)


@pytest.mark.parametrize("name", ["inception", "speech-translation"])
def test_a_model_without_vectors_refuses_to_build(name, trained):
    with pytest.raises(QindexError, match="no vectors to search"):
        Index.build(QUESTIONS, model=trained(name)[0])
    assert not Path("indexes").exists()


@pytest.mark.parametrize(
    "name", ["paper", "paper-gru", "onekaggler", "inception", "speech-translation-cnn"]
)
def test_a_score_does_not_depend_on_batch_mates(name, trained):
    pairs = [
        ("كيف اطبخ الأرز", "ما"),
        ("كلمة جديدة " * 300, "من هو 🙂 \ud83d"),
        ("في", "ما ثمن الفول؟"),
    ]
    matcher = Matcher.load(trained(name)[0])
    alone = [matcher.compare(*pair).score for pair in pairs]
    assert [result.score for result in matcher.compare_many(pairs)] == pytest.approx(
        alone, abs=1e-4
    )


@pytest.mark.parametrize(("name", "changed"), [("paper-fasttext", False), ("onekaggler", True)])
def test_only_onekaggler_trains_its_word_vectors(name, changed, files):
    for epochs in (1, 2):
        train(files, Path(str(epochs)), tiny.task_recipe(name, epochs=epochs))
    one, two = (safetensors.numpy.load(SavedModel.load(m).weights) for m in "12")
    assert (one["words.training_vectors"] != two["words.training_vectors"]).any() == changed


@pytest.mark.parametrize("name", ["paper", "onekaggler", "inception"])
def test_a_resumed_run_ends_as_an_unbroken_one(name, files, backbone, monkeypatch):
    monkeypatch.setattr("qindex.training.run.CHECKPOINT_SECONDS", -1)  # so, after one batch
    recipe, save = tiny.task_recipe(name, backbone), Trainer.save_checkpoint

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "save_checkpoint", save_and_stop)
        train(files, Path("broken"), recipe, device="cpu")
    for folder in ("broken", "whole"):
        train(files, Path(folder), recipe, device="cpu")
    assert SavedModel.load("broken").fingerprint == SavedModel.load("whole").fingerprint
    assert len(History.load(Path("broken")).epochs) == 2


def test_frozen_layers_of_bert_are_neither_trained_nor_saved(files, backbone, pairs_file):
    recipe = tiny.task_recipe("inception", backbone, epochs=1)
    for frozen in (0, 1):
        config = replace(recipe.architecture, frozen_layers=frozen)
        train(files, Path(str(frozen)), replace(recipe, architecture=config))
    whole, part = (set(safetensors.numpy.load(SavedModel.load(m).weights)) for m in "01")
    assert whole - part == {name for name in whole if re.search(r"embeddings|layer\.0", name)}
    assert tiny.evaluate(pairs_file, "1").pairs == len(read_labelled_pairs(pairs_file))

    too_many = replace(recipe, architecture=replace(config, frozen_layers=99))
    with pytest.raises(QindexError, match="frozen_layers is 99"):
        train(files, Path("99"), too_many)


def test_an_epoch_can_end_early(backbone, pairs_file):
    recipe = tiny.task_recipe("inception", backbone, batch_pairs=4, epoch_batches=3)
    assert len(list(TaskTrainer(read_labelled_pairs(pairs_file), recipe, "cpu").epoch())) == 3


def test_speech_translation_reads_stems_and_parts_of_speech():
    assert stems("كيف يكتبون الأَرز ، في البيت ؟") == ["يكتب", "ارز", "بيت"]
    assert tags("كيف يكتبون الأرز ؟") == ["t", "v", "n"]


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_saved_weights_decide_as_scikit_learn_does(name, pairs_file):
    pairs = read_labelled_pairs(pairs_file)
    network = LinearNetwork.create(NgramConfig(name), pairs, 1, "cpu")
    classifier = CLASSIFIERS[name]()
    if "random_state" in classifier.get_params():
        classifier.set_params(random_state=1)
    classifier.fit(network.features([pair[:2] for pair in pairs]), [pair[2] for pair in pairs])
    new = [
        (first, second) for first in QUESTIONS[:10] for second in QUESTIONS[:10] if first != second
    ]
    expected = classifier.predict(network.features(new))
    assert 0 < expected.sum() < len(new)
    np.testing.assert_array_equal(network.score(new) > 0.5, expected)


def test_a_system_of_the_task_takes_groups_too():
    groups_file = tiny.write_csv(Path("groups.csv"), ["question", "group"], BY_DISH)
    recipe = tiny.task_recipe("speech-translation")
    (dev,) = train(DataFiles([groups_file], [groups_file]), Path("svm"), recipe).values()
    assert dev.f1 > 0.9


@pytest.mark.parametrize("name", ["paper", "inception"])
def test_a_damaged_backbone_is_named(name, files, backbone):
    shutil.copytree(backbone, "copy")
    Path("copy/model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(QindexError, match="Cannot load the backbone"):
        train(files, Path("model"), tiny.task_recipe(name, "copy"))
