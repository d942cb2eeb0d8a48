"""Whatever happens to the compiled files, scores stay right."""

import shutil
from pathlib import Path

import pytest

from qindex import Matcher

PAIR, LATER = ("كيف اطبخ الأرز؟", "ما طريقة طبخ الأرز؟"), ("how do I cook", "café 你好 2024")
HARM = {
    "cut": lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 4]),
    "zeroed": lambda file: file.write_bytes(bytes(file.stat().st_size)),
    "deleted": Path.unlink,
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("QINDEX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def scores(matcher):
    return [each.score for each in matcher.compare_many([PAIR, LATER])]


@pytest.mark.parametrize("harm", HARM.values(), ids=HARM)
def test_a_harmed_file_is_made_again(harm, cache, model):
    expected = scores(Matcher.load(model, device="cpu"))
    files = sorted(cache.glob("onnx-*/*"))
    assert len(files) > 10
    for file in files:
        harm(file)
        assert scores(Matcher.load(model, device="cpu")) == expected, file.name


@pytest.mark.parametrize("harm", HARM.values(), ids=HARM)
def test_a_model_in_use_outlasts_harm_to_all_its_files(harm, cache, model):
    expected, in_use = scores(Matcher.load(model, device="cpu")), Matcher.load(model, device="cpu")
    in_use.compare(*PAIR)
    for file in cache.glob("onnx-*/*"):
        harm(file)
    assert scores(in_use) == expected


def test_encoding_reads_no_graph_of_the_reranker_or_the_head(cache, model):
    expected = Matcher.load(model, device="cpu").embed(PAIR)
    files = [*cache.glob("onnx-*/reranker.onnx"), *cache.glob("onnx-*/head.onnx")]
    for file in files:
        file.unlink()
    assert (Matcher.load(model, device="cpu").embed(PAIR) == expected).all()
    assert [file.exists() for file in files] == [False, False]


def test_a_model_in_use_outlasts_the_deletion_of_the_cache(cache, model):
    expected, in_use = scores(Matcher.load(model, device="cpu")), Matcher.load(model, device="cpu")
    in_use.compare(*PAIR)
    shutil.rmtree(cache)
    assert scores(in_use) == expected
