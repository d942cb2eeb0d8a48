"""What a GPU would do, with the same code on CPU tensors."""

import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from qindex import Matcher, QindexError
from qindex.model import onnx_network, runner, torch_network
from qindex.model.config import Config
from qindex.model.network import Network
from qindex.model.saved import SavedModel
from tests import tiny

TEXTS = [question.removesuffix("؟") for question in tiny.questions(300)]
PAIRS = list(product(TEXTS[:5], TEXTS[5:12]))


@pytest.fixture
def on_card(monkeypatch):
    """The sizes of the calls to a GPU that 500 texts would repay, and that is really the CPU."""
    calls, load, encode = [], Config.load, torch_network.TorchNetwork.encode

    def load_anywhere(config, saved, device):
        if device == "cpu":
            return load(config, saved, device)
        return torch_network.load(saved, "cpu", half=True)

    def noted(network, texts):
        calls.append(len(texts))
        return encode(network, texts)

    monkeypatch.setattr(runner, "choose_device", lambda _: "cuda")
    monkeypatch.setattr(onnx_network, "_GPU_WORTH", 500)
    monkeypatch.setattr(Config, "load", load_anywhere)
    monkeypatch.setattr(torch_network.TorchNetwork, "encode", noted)
    return calls


def test_auto_takes_the_gpu_once_batches_repay_it_but_never_for_one_query(model, on_card):
    matcher = Matcher.load(model)
    for _ in range(3):
        matcher.encode(TEXTS[:200])
    on_cpu = matcher.encode(TEXTS)
    assert on_card == []
    on_gpu = matcher.encode(TEXTS)
    matcher.encode(TEXTS[:1])
    assert on_card == [300]
    assert (on_cpu * on_gpu).sum(axis=1).min() > 0.995


def test_half_precision_scores_as_the_cpu_does(model, on_card):
    pairs = list(product(TEXTS[:10], TEXTS[10:22]))
    found, expected = (Matcher.load(model, device=each).score(pairs) for each in ("auto", "cpu"))
    assert found != expected
    np.testing.assert_allclose(found, expected, atol=0.05)


def test_auto_goes_on_with_the_cpu_if_the_model_does_not_fit(model, on_card, monkeypatch, caplog):
    def full(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Network, "to", full)
    found = Matcher.load(model).encode(2 * TEXTS)
    np.testing.assert_array_equal(found, Matcher.load(model, device="cpu").encode(2 * TEXTS))
    assert "Going on with the CPU" in caplog.text


def test_one_query_imports_no_torch_though_there_is_a_gpu(sample_index):
    script = f"""
import sys, qindex
from qindex.model import device
device._driver_sees_a_gpu = lambda: True
assert len(qindex.Index.open({sample_index.info().path!r}).query("كيف اطبخ الأرز")) == 5
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_running_out_of_memory_halves_the_batch_and_loses_nothing(model, device):
    parts, room = torch_network.load(SavedModel.load(model), device), [10**9]

    def results():
        vectors = parts.encoder.encode(TEXTS[:37])
        logits = parts.reranker.rerank(PAIRS)
        heads = parts.encoder.head(vectors[1:], vectors[:-1])
        return np.concatenate([vectors.ravel(), logits, heads])

    def cramped(_, inputs):
        if len(inputs[0]) > room[0]:
            raise torch.OutOfMemoryError

    expected = results()
    for module in (parts.encoder.network, parts.encoder.network.head):
        module.register_forward_pre_hook(cramped)
    room[0] = 3
    np.testing.assert_allclose(results(), expected, atol=1e-3)
    room[0] = 0
    with pytest.raises(QindexError, match="--device cpu"):
        results()


def test_another_threshold_does_not_load_the_model_again(model):
    matcher = Matcher.load(model)
    assert matcher.with_model(replace(matcher.model, threshold=0.9)).parts is matcher.parts
