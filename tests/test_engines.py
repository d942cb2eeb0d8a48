from itertools import product

import numpy as np
import pytest

from qindex.model.saved import SavedModel
from qindex.runtime.onnx_engine import OnnxEngine
from qindex.runtime.torch_engine import TorchEngine
from qindex.text import normalise, words_read
from tests import tiny

QUESTIONS = [
    *(form.format(dish) for dish in tiny.DISHES for form in tiny.HOW),
    "لماذا",
    "how do I cook 2 cups of rice",
    "café 你好 🙂",
    "كلمة " * 500,
]
SENTENCES = [words_read(normalise(question)) for question in QUESTIONS]


@pytest.fixture(scope="module")
def reference(model):
    return TorchEngine(SavedModel.load(model), "cpu")


@pytest.fixture(scope="module", params=["int8", pytest.param("cuda", marks=pytest.mark.gpu)])
def engine(request, model):
    saved = SavedModel.load(model)
    return OnnxEngine(saved) if request.param == "int8" else TorchEngine(saved, "cuda")


def one_by_one(engine):
    return np.concatenate([engine.encode([sentence]) for sentence in SENTENCES])


def test_in_torch_a_vector_does_not_depend_on_padding(reference):
    np.testing.assert_allclose(reference.encode(SENTENCES), one_by_one(reference), atol=1e-5)


def test_a_vector_does_not_depend_on_batch_mates(engine):
    np.testing.assert_allclose(engine.encode(SENTENCES), one_by_one(engine), atol=1e-4)


def test_vectors_are_those_of_the_reference(engine, reference):
    expected = reference.encode(SENTENCES)
    assert (engine.encode(SENTENCES) * expected).sum(axis=1).min() > 0.999
    assert (expected @ expected.T).min() < 0.9  # or any vectors at all would pass


def test_attention_is_that_of_the_reference(engine, reference):
    for sentence in SENTENCES[-4:]:
        expected = reference.attention(sentence)
        np.testing.assert_allclose(engine.attention(sentence), expected, rtol=0.01)


def test_scores_are_those_of_the_reference_in_either_order(engine, reference):
    vectors = reference.encode(SENTENCES)
    left, right = np.repeat(vectors, len(vectors), axis=0), np.tile(vectors, (len(vectors), 1))
    scores = engine.judge(left, right)
    np.testing.assert_allclose(scores, reference.judge(left, right), atol=1e-4)
    np.testing.assert_array_equal(scores, engine.judge(right, left))


def test_the_second_look_is_that_of_the_reference_in_either_order(engine, reference):
    pairs = list(product(SENTENCES[-8:], repeat=2))
    expected = reference.look(pairs)
    assert np.ptp(expected) > 0.03  # or any constant would pass
    logits = engine.look(pairs)
    np.testing.assert_allclose(logits, expected, atol=0.003)
    np.testing.assert_allclose(logits.reshape(8, 8), logits.reshape(8, 8).T, atol=1e-4)


def test_the_second_look_does_not_depend_on_other_pairs(engine):
    pairs = list(product(SENTENCES[-6:], repeat=2))
    alone = np.concatenate([engine.look([pair]) for pair in pairs])
    np.testing.assert_allclose(engine.look(pairs), alone, atol=1e-3)
