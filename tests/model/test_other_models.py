"""Models of other libraries, and a caller's own objects."""

import json
import shutil
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
import torch
from model2vec import StaticModel
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

from qindex import Index, Matcher, QindexError
from qindex.text import as_written
from tests import tiny
from tests.conftest import SAMPLE

ASKED, ANSWER = "المغرب؟ عاصمة ما هي", "ما هي عاصمة المغرب؟"
LABELLED = [
    (f"كيف اطبخ {dish}", f"{dish} كيف اطبخ" if same else f"why {dish[-1]}", same)
    for dish in tiny.DISHES
    for same in (0, 1)
]
LIBRARIES = ["sentence-transformers", "model2vec"]


class Letters:
    def __init__(self, size=61):
        self.size = size

    def encode(self, texts):
        return [np.bincount([ord(c) % self.size for c in t], minlength=self.size) for t in texts]


class SameWords:
    def rerank(self, pairs):
        return [3 if set(a.split()) - {"?"} == set(b.split()) - {"?"} else -3 for a, b in pairs]


def write_model(library, backbone):
    """Into the folder `theirs`, and give it as its own library loads it."""
    if library == "model2vec":
        tokenizer = Tokenizer.from_file(str(backbone / "tokenizer.json"))
        vectors = np.random.default_rng(0).normal(size=(tokenizer.get_vocab_size(), 24))
        theirs = StaticModel(vectors.astype(np.float32), tokenizer)
    else:
        shutil.copytree(backbone, "bare")
        settings = {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "<pad>"}
        Path("bare/tokenizer_config.json").write_text(json.dumps(settings))
        theirs = SentenceTransformer("./bare", device="cpu")
    theirs.save_pretrained("theirs")
    return theirs


def test_embed_gives_a_unit_vector_for_each_question_as_typed(model):
    matcher = Matcher.load(model)
    vectors = matcher.embed(pd.Series(["كَيف أطبخ الأرز؟", None, "why", "كيف اطبخ الارز"]))
    assert (vectors.dtype, vectors.shape) == (np.float32, (4, matcher.model.vector_size))
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1, 0, 1, 1], atol=1e-6)
    np.testing.assert_array_equal(vectors[0], vectors[3])
    np.testing.assert_allclose(vectors[2], matcher.encode(["why"])[0], atol=1e-3)
    assert matcher.embed([]).shape == (0, matcher.model.vector_size)
    with pytest.raises(QindexError, match="a list of questions"):
        matcher.embed("why")


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_library_s_model_builds_an_index_with_its_own_vectors(library, backbone, cli):
    expected = write_model(library, backbone).encode([as_written(ASKED)])
    found = Matcher.load("theirs").embed([ASKED])
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected), atol=2e-3)
    assert "uncalibrated" in cli("build", SAMPLE, "--model", "theirs").stderr
    assert json.loads(cli("query", ASKED, "--json").stdout)["matches"][0]["question"] == ANSWER
    assert json.loads(cli("info", "--json").stdout)["calibrated"] is False


@pytest.mark.parametrize("library", LIBRARIES)
def test_an_index_opens_only_with_the_very_same_files(library, backbone, monkeypatch):
    write_model(library, backbone)
    expected = Index.build(SAMPLE, model="theirs").query(ASKED)
    shutil.copytree("theirs", "copy")
    with Path("theirs/tokenizer.json").open("a") as file:
        file.write(" ")
    with pytest.raises(QindexError, match="gone, or have changed"):
        Index.open().query(ASKED)
    monkeypatch.setenv("QINDEX_BACKBONE", "copy")
    assert Index.open().query(ASKED) == expected


def test_a_name_on_the_hub_is_pinned_to_its_commit(backbone, monkeypatch):
    write_model("model2vec", backbone)
    asked = []

    def download(name, *, revision, **_):
        asked.append((name, revision))
        return "c0ffee"

    Path("theirs").rename("c0ffee")
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    Index.build(SAMPLE, model="someone/static")
    assert Index.open().query(ASKED)[0].question == ANSWER
    assert (asked[0], asked[-1]) == (("someone/static", None), ("someone/static", "c0ffee"))


def test_code_and_pickled_weights_are_refused(backbone):
    theirs = write_model("sentence-transformers", backbone)
    modules = Path("theirs/modules.json").read_text()
    Path("theirs/own.py").write_text("open('ran', 'w').close()\nclass Pooling: ...")
    Path("theirs/modules.json").write_text(json.dumps([{"type": "own.Pooling", "path": ""}]))
    with pytest.raises(QindexError, match=r"does not run the module own\.Pooling"):
        Matcher.load("theirs")
    assert not Path("ran").exists()

    Path("theirs/modules.json").write_text(modules)
    Path("theirs/model.safetensors").unlink()
    torch.save(theirs[0].auto_model.state_dict(), "theirs/pytorch_model.bin")
    with pytest.raises(QindexError, match=r"no model\.safetensors"):
        Matcher.load("theirs")


def test_a_missing_library_names_its_extra(backbone, monkeypatch):
    write_model("model2vec", backbone)
    monkeypatch.setitem(sys.modules, "model2vec", None)
    with pytest.raises(QindexError, match="the extra 'model2vec'"):
        Matcher.load("theirs")


def test_an_object_is_uncalibrated_until_calibrate_is_run(caplog):
    index = Index.build(SAMPLE, model=Letters())
    assert index.query(ASKED)[0].question == ANSWER
    assert ("uncalibrated" in caplog.text, index.matcher.calibrated) == (True, False)
    threshold = index.calibrate(LABELLED, precision=0.8).threshold
    caplog.clear()
    for each in (index, Index.build(SAMPLE, model=Letters(), replace=True)):
        assert (each.info().calibrated, each.info().threshold) == (True, threshold)
        assert each.query(ASKED).duplicate
    assert "uncalibrated" not in caplog.text


def test_an_index_knows_its_object_again(model):
    expected = Index.build(SAMPLE, model=Letters()).query(ASKED)
    assert Index.open(model=Letters()).query(ASKED) == expected
    with pytest.raises(QindexError, match="Letters, which cannot be stored"):
        Index.open().query(ASKED)
    with pytest.raises(QindexError, match="gave other results"):
        Index.open(model=Letters(59)).query(ASKED)
    Index.build(SAMPLE, model=Matcher.load(model), replace=True)
    with pytest.raises(QindexError, match="has its model, tiny, inside"):
        Index.open(model=Letters())


class Both(Letters, SameWords):
    pass


@pytest.mark.parametrize("given", [Both, SameWords])
def test_a_reranker_gives_the_score(given):
    Index.build(["why is the sky blue", "why is the sea blue"], model=given())
    found = Index.open(model=given()).query("why the sky is blue")
    assert [(match.id, round(match.score, 2)) for match in found] == [("1", 0.95), ("2", 0.05)]


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({}, "is not a model"),
        ({"encode": lambda _, texts: [1.0] * len(texts)}, "a row of finite numbers"),
        ({"encode": lambda _, texts: [[np.nan]] * len(texts)}, "a row of finite numbers"),
        ({"encode": lambda _, texts: np.eye(len(texts))}, "always of one length"),
        ({"encode": lambda _, texts: np.ones((len(texts), 2)), "rerank": lambda *_: 1}, "log-odds"),
    ],
)
def test_an_object_that_breaks_the_protocol_is_refused(methods, message):
    with pytest.raises(QindexError, match=message):
        Matcher.load(type("Broken", (), methods)()).compare("why", "how")
