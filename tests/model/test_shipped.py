"""The shipped models, with the real backbone, which the first run downloads."""

import json
from itertools import pairwise

import numpy as np
import pytest

from qindex import Index, Matcher
from qindex.io.questions import read_queries
from qindex.model import torch_network
from qindex.model.saved import SavedModel
from qindex.text import normalise
from tests.conftest import ROOT, SAMPLE

FOLDER = ROOT / "qindex" / "pretrained"
LICENCES = {"open": "CC BY-SA 4.0", "q2q": "CC BY-NC-SA 4.0", "fast": "CC BY-SA 4.0"}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with Index.build(SAMPLE, tmp_path_factory.mktemp("index"), device="cpu") as built:
        yield built


def test_the_main_job_needs_no_flags(qindex):
    qindex("build", SAMPLE)
    result = json.loads(qindex("query", "كيف اطبخ الأرز؟", "--json").stdout)
    sure = [match for match in result["matches"] if match["duplicate"] and not match["doubtful"]]
    assert [match["id"] for match in sure] == ["1"]
    assert result["matches"][0]["answer"].startswith("اغسل الأرز")


@pytest.mark.parametrize(
    ("question", "duplicates"),
    [
        ("ما اسم عاصمة المغرب", ["13"]),
        ("في أي سنة ولد ابن خلدون؟", ["18"]),
        ("ما طريقة ازالة بقع الزيت من الملابس?", ["9"]),
        ("ما هي عاصمة اليابان؟", []),
        ("كيف أجدد جواز السفر؟", []),
    ],
)
def test_rewordings_are_duplicates_and_new_questions_are_not(index, question, duplicates):
    assert [match.id for match in index.query(question) if match.duplicate] == duplicates


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", LICENCES)
def test_int8_vectors_are_close_to_torch_s(name, device):
    texts = [normalise(row.question) for row in read_queries(SAMPLE)]
    int8 = Matcher.load(name, device="cpu")
    expected = torch_network.load(int8.model, device).encoder.encode(texts)
    cosines = np.sum(int8.encode(texts) * expected, axis=1)
    assert np.median(cosines) > 0.995
    assert cosines.min() > 0.98  # a rare name, such as البتراء, loses the most to rounding


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_half_precision_keeps_the_vectors_and_the_reranker_s_logits(device):
    texts = [normalise(row.question) for row in read_queries(SAMPLE)]
    model, pairs = SavedModel.load("default"), list(pairwise(texts))
    full, half = torch_network.load(model, "cpu"), torch_network.load(model, device, half=True)
    expected, vectors = full.encoder.encode(texts), half.encoder.encode(texts)
    assert not np.array_equal(vectors, expected)
    assert np.sum(vectors * expected, axis=1).min() > 0.9995
    np.testing.assert_allclose(half.reranker.rerank(pairs), full.reranker.rerank(pairs), atol=0.1)


def test_the_fast_model_needs_no_download(qindex):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": "empty", "QINDEX_CACHE": "cache"}
    qindex("build", SAMPLE, "--model", "fast", **offline)
    result = json.loads(qindex("query", "ما اسم عاصمة المغرب", "--json", **offline).stdout)
    assert [match["id"] for match in result["matches"] if match["duplicate"]] == ["13"]


@pytest.mark.parametrize("name", LICENCES)
def test_it_is_small_and_its_card_is_its_own(name):
    card = (FOLDER / name / "CARD.md").read_text(encoding="utf-8")
    assert SavedModel.load(name).fingerprint in card
    assert f"under **{LICENCES[name]}**" in card
    assert sum(file.stat().st_size for file in (FOLDER / name).iterdir()) <= 30_000_000


def test_the_default_model_is_the_one_that_a_company_may_use():
    assert SavedModel.load("default").fingerprint == SavedModel.load("open").fingerprint
    assert "| training |" in (card := (FOLDER / "open/CARD.md").read_text(encoding="utf-8"))
    assert not [line for line in card.splitlines() if "| training |" in line and "q2q" in line]
