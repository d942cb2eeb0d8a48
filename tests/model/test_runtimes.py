"""The int8 graphs, and torch on a GPU, against torch on the CPU."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
import transformers

from qindex import Matcher
from qindex.model import onnx_network, torch_network
from qindex.model.config import Config
from qindex.model.graph import quantized
from qindex.model.network import Network
from qindex.model.saved import SavedModel
from qindex.model.spelling import measure_idf
from qindex.text import normalise, words_read
from tests import tiny

QUESTIONS = [
    *(form.format(dish) for dish in tiny.DISHES for form in tiny.HOW),
    "لماذا",
    "how do I cook 2 cups of rice",
    "café 你好 🙂",
    "كلمة " * 500,
]
TEXTS = list(map(normalise, QUESTIONS))
SENTENCES = list(map(words_read, TEXTS))


def shaken(config):
    """A model in which every part matters, as many would not after a short training."""
    torch.manual_seed(0)
    network = Network(config, measure_idf(SENTENCES), SENTENCES, None)
    with torch.no_grad():
        for weight in network.trained().values():
            weight += 0.1 * torch.randn_like(weight)
    return SavedModel("shaken", config, network.pin, 0.5, network.serialize())


@pytest.fixture(scope="module", params=[0, 2], ids=["alone", "with a student"])
def saved(request, backbone):
    student = {"student_layers": request.param, "student_inner_size": 8}
    return shaken(replace(tiny.recipe(backbone).architecture, recurrent_layers=2, **student))


@pytest.fixture(scope="module")
def reference(saved):
    return torch_network.load(saved, "cpu")


@pytest.fixture(scope="module", params=["int8", pytest.param("cuda", marks=pytest.mark.gpu)])
def parts(request, saved):
    int8 = request.param == "int8"
    return onnx_network.load(saved) if int8 else torch_network.load(saved, "cuda")


def one_by_one(encoder):
    return np.concatenate([encoder.encode([text]) for text in TEXTS])


def test_in_torch_a_vector_does_not_depend_on_padding(reference):
    encoder = reference.encoder
    np.testing.assert_allclose(encoder.encode(TEXTS), one_by_one(encoder), atol=1e-5)


def test_a_vector_does_not_depend_on_batch_mates(parts):
    np.testing.assert_allclose(parts.encoder.encode(TEXTS), one_by_one(parts.encoder), atol=1e-4)


def test_vectors_are_those_of_the_reference(parts, reference):
    expected = reference.encoder.encode(TEXTS)
    assert (parts.encoder.encode(TEXTS) * expected).sum(axis=1).min() > 0.999
    assert (expected @ expected.T).min() < 0.9  # or any vectors at all would pass


def test_attention_is_that_of_the_reference(parts, reference):
    for text in TEXTS[-4:]:
        expected = reference.encoder.attention(text)
        np.testing.assert_allclose(parts.encoder.attention(text), expected, rtol=0.03)


def test_the_head_is_that_of_the_reference_in_either_order(parts, reference):
    vectors = reference.encoder.encode(TEXTS)
    left, right = np.repeat(vectors, len(vectors), axis=0), np.tile(vectors, (len(vectors), 1))
    logits = parts.encoder.head(left, right)
    np.testing.assert_allclose(logits, reference.encoder.head(left, right), atol=1e-4)
    np.testing.assert_array_equal(logits, parts.encoder.head(right, left))
    offset, slope = parts.ceiling
    assert (logits <= offset - slope * ((left - right) ** 2).sum(axis=1) + 1e-4).all()


def test_the_reranker_is_that_of_the_reference_in_either_order(parts, reference):
    pairs = list(product(TEXTS[-8:], repeat=2))
    expected = reference.reranker.rerank(pairs)
    assert np.ptp(expected) > 0.3  # or any constant would pass
    np.testing.assert_allclose(expected.reshape(8, 8), expected.reshape(8, 8).T, atol=1e-4)
    np.testing.assert_allclose(parts.reranker.rerank(pairs), expected, atol=0.02)


def test_in_int8_no_two_neighbouring_weights_can_overflow_a_cpu_without_vnni():
    matrix = np.random.default_rng(0).standard_t(3, (385, 200)).astype(np.float32)
    weights, scale = quantized(matrix)
    assert 255 * np.abs(weights[:-1:2].astype(int) + weights[1::2]).max() < 2**15
    assert (np.abs(weights * scale - matrix) <= 0.501 * scale).all()
    assert np.median(np.abs(weights).max(axis=0)) > 100  # or 7 bits would pass


def test_in_int8_a_logit_is_the_same_to_the_bit_beside_a_longer_pair(backbone):
    """With as many spelling features as the shipped models, which is more than one block."""
    saved = shaken(replace(tiny.recipe(backbone).architecture, hidden_size=256))
    reranker, longer = onnx_network.load(saved).reranker, (" ".join(TEXTS[:6]), TEXTS[0])
    for pair in product(TEXTS[:8], repeat=2):
        assert reranker.rerank([pair, longer])[0] == reranker.rerank([pair])[0]


def test_in_int8_a_pair_s_logit_is_the_same_to_the_bit_in_any_batch(saved):
    pairs = list(product(TEXTS[:-1:2], repeat=2))
    together, apart = (onnx_network.load(saved).reranker for _ in range(2))
    alone = np.concatenate([apart.rerank([pair]) for pair in pairs])
    np.testing.assert_array_equal(together.rerank(pairs), alone)


def test_the_reranker_does_not_depend_on_other_pairs(parts):
    pairs = list(product(TEXTS[-6:], repeat=2))
    alone = np.concatenate([parts.reranker.rerank([pair]) for pair in pairs])
    np.testing.assert_allclose(parts.reranker.rerank(pairs), alone, atol=1e-4)


@pytest.mark.parametrize("family", ["Bert", "XLMRoberta", "DistilBert"])
def test_a_backbone_reads_words_as_transformers_does(family, backbone, tmp_path):
    """DistilBERT is of a family that only torch runs."""
    known = transformers.AutoConfig.from_pretrained(backbone)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    settings = getattr(transformers, f"{family}Config")(vocab_size=known.vocab_size, **sizes)
    theirs = transformers.AutoModel.from_config(settings).eval()
    theirs.save_pretrained(tmp_path / family)
    (tmp_path / family / "tokenizer.json").write_bytes((backbone / "tokenizer.json").read_bytes())
    config = Config(backbone=str(tmp_path / family), hidden_size=8, head_sizes=(4,))
    network = Network(config, measure_idf(SENTENCES), SENTENCES, None).eval()
    model = SavedModel(family, config, network.pin, 0.5, network.serialize())

    ids, _, averaging = map(torch.from_numpy, network.words.tokenizer.batch(SENTENCES[:1]))
    expected = (averaging @ theirs(ids).last_hidden_state)[0].detach()
    words, _ = Matcher(model, "cpu").parts.encoder.word_vectors(TEXTS[:1])[TEXTS[0]]
    np.testing.assert_allclose(words, expected, atol=0.02)
