import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
from huggingface_hub import constants

from qindex import Index, QindexError
from qindex.model.saved import SavedModel
from qindex.nsurl.contextual import ContextualEmbedder
from qindex.nsurl.elmo import Elmo, import_elmo
from qindex.nsurl.siamese import SiameseNetwork
from qindex.nsurl.translator import Translator
from qindex.text import as_written
from qindex.training.dataset import DataFiles
from qindex.training.run import train
from tests import tiny
from tests.conftest import SAMPLE
from tests.nsurl import tiny_sources
from tests.nsurl.tiny_sources import ENGLISH, QUESTIONS

SENTENCES = [question.split() for question in QUESTIONS]
RICE = "كيف اطبخ الأرز؟"


@pytest.fixture
def elmo():
    return tiny_sources.write_elmo(Path("elmo"))


@pytest.fixture(scope="module")
def translator(tmp_path_factory):
    return tiny_sources.write_translator(tmp_path_factory.mktemp("translator"))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_elmo_gives_the_mean_of_three_layers_whatever_came_before(elmo, device):
    (layers,) = import_elmo().Embedder(str(elmo)).sents2elmo(SENTENCES[:1], output_layer=-2)
    assert layers.shape == (3, len(SENTENCES[0]), 1024)
    ours = Elmo(str(elmo), None, device)
    ours.embed(SENTENCES[1:])
    for batch in (SENTENCES[:1], [SENTENCES[0], ["كلمة" * 16] * 30]):
        np.testing.assert_allclose(ours.embed(batch)[0], layers.mean(axis=0), atol=1e-4)


def test_vectors_are_computed_once_a_question(elmo):
    asked = []

    class Counting(Elmo):
        def embed(self, sentences):
            asked.extend(sentences)
            return super().embed(sentences)

    tiny_sources.write_elmo(elmo, seed=7)  # one that no other test has used
    for _ in range(2):
        ContextualEmbedder(Counting(str(elmo), None, "cpu"), None)(SENTENCES * 2)
    assert sorted(map(list, asked)) == sorted(SENTENCES)


def test_train_build_and_query_on_elmo_even_after_its_folder_moves(
    cli, elmo, pairs_file, monkeypatch
):
    options = ("--recipe", "paper", "--elmo", elmo, "--epochs", 1, "--out", "model")
    assert f"ELMo from {elmo.resolve()}" in cli("train", pairs_file, *options).stderr
    assert json.loads(Path("model/history.json").read_text())["parameters"] // 1000 == 5675
    with Index.build(SAMPLE, model="model") as index:
        before = index.query(RICE)

    elmo.rename("مجلد آخر")
    with pytest.raises(QindexError, match="Set QINDEX_ELMO"):
        Index.open().query(RICE)
    monkeypatch.setenv("QINDEX_ELMO", "مجلد آخر")
    after = json.loads(cli("query", RICE, "--json").stdout)
    scores = [match["score"] for match in after["matches"]]
    assert scores == pytest.approx([match.score for match in before], abs=1e-4)


def test_another_elmo_and_a_damaged_one_are_refused(elmo):
    pin = Elmo(str(elmo), None, "cpu").pin
    tiny_sources.write_elmo(elmo, seed=1)
    with pytest.raises(QindexError, match="not the one"):
        Elmo(str(elmo), pin, "cpu")
    (elmo / "encoder.pkl").write_bytes(b"cut short")
    with pytest.raises(QindexError, match="Cannot load the ELMo"):
        Elmo(str(elmo), None, "cpu")


def test_a_question_is_translated(translator):
    english = Translator(str(translator), None, "cpu").translate([q.split() for q in ENGLISH])
    assert [" ".join(words) for words in english] == list(ENGLISH.values())


def test_a_translating_model_reads_the_english(translator, backbone, pairs_file):
    recipe = tiny.task_recipe("paper-english", backbone, translator=str(translator))
    train(DataFiles([pairs_file]), Path("model"), recipe)
    with Index.build(QUESTIONS, model="model") as index:
        assert index.query(RICE)[0].score == 1
    network = SiameseNetwork.from_saved(SavedModel.load("model"), "cpu")
    words = network.words([as_written(RICE).split()])
    assert len(words[0]) == len(["how", "to", "cook", "rice", "?"])


def test_a_moved_translator_is_found_by_its_variable(translator, monkeypatch):
    pin = Translator(str(translator), None, "cpu").pin
    with pytest.raises(QindexError, match="QINDEX_TRANSLATOR"):
        Translator(str(Path("gone").resolve()), pin, "cpu")
    monkeypatch.setenv("QINDEX_TRANSLATOR", str(translator))
    assert Translator(str(Path("gone").resolve()), pin, "cpu").pin == pin


def test_a_translator_from_the_hub_stays_at_the_commit_that_was_trained_on(translator, monkeypatch):
    repository, first, second = Path("hub/models--tiny--ar-en"), "a" * 40, "b" * 40
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(repository.parent.resolve()))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    for commit in (first, second):
        shutil.copytree(translator, repository / "snapshots" / commit)
    newer = repository / "snapshots" / second / "model.safetensors"
    doubled = {name: 2 * weight for name, weight in safetensors.torch.load_file(newer).items()}
    safetensors.torch.save_file(doubled, newer)
    (repository / "refs").mkdir()

    (repository / "refs/main").write_text(first)
    pin = Translator("tiny/ar-en", None, "cpu").pin
    assert pin.revision == first
    (repository / "refs/main").write_text(second)
    assert Translator("tiny/ar-en", None, "cpu").pin.digest != pin.digest
    assert Translator("tiny/ar-en", pin, "cpu").pin == pin


def test_a_missing_translator_is_named(cli, pairs_file):
    done = cli("train", pairs_file, "--recipe", "paper-english", "--out", "model", status=1)
    assert "Name a model with --translator" in done.stderr
    with pytest.raises(QindexError, match="Cannot load the translation model"):
        Translator(str(Path("nowhere").resolve()), None, "cpu")
