import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import faiss
import pandas as pd
import pytest

from benchmarks.postgres import PASSWORD
from qindex import Index, Matcher, QindexError
from qindex.stores.store import store_at
from qindex.training.dataset import DataFiles
from qindex.training.run import train
from tests import tiny
from tests.conftest import SAMPLE
from tests.test_text import SPELLINGS

THREE = ["كيف أطبخ الأرز؟", "ما عاصمة المغرب؟", "متى ولد ابن خلدون؟"]


@pytest.fixture
def index(model, place):
    with Index.build(THREE, place, model=model, device="cpu") as built:
        yield built


def test_a_match_has_its_row_as_it_was_stored(sample_index):
    result = sample_index.query("ما هي عاصمه المغرب")
    assert result.duplicate
    assert (result[0].id, result[0].question) == ("13", "ما هي عاصمة المغرب؟")
    assert "الرباط" in result[0].answer
    assert list(result[0].metadata) == ["category"]
    relevance = [match.relevance for match in result]
    assert len(relevance) == 5
    assert relevance == sorted(relevance, reverse=True)


@pytest.mark.parametrize("typed", SPELLINGS.values(), ids=SPELLINGS)
def test_a_question_is_a_duplicate_of_itself_however_typed(index, typed):
    first, second = index.query(typed, k=2, threshold=1)
    assert (first.question, first.score, first.duplicate) == (THREE[0], 1, True)
    assert not second.duplicate


def test_a_pandas_column_is_asked_with_its_gaps(index):
    frame = pd.DataFrame({"question": [THREE[1], None]})
    assert [len(result) for result in index.query_many(frame["question"], k=1)] == [1, 0]
    with pytest.raises(QindexError, match="one column"):
        index.query_many(frame)
    with pytest.raises(QindexError, match="empty"):
        index.query(None)


def test_a_question_finds_itself_among_many_with_the_same_vector(model, place):
    start = "كلمة " * 130
    index = Index.build([f"{start}{number}" for number in range(80)], place, model=model)
    assert [index.query(f"{start}{n}")[0].id for n in (0, 40, 79)] == ["1", "41", "80"]


def test_three_rows_give_three_matches(index):
    assert sorted(match.id for match in index.query("أين", k=10)) == ["1", "2", "3"]


def test_repeats_share_a_vector_and_a_place(model, place):
    index = Index.build(["كيف أطبخ الأرز؟", "كيف اطبخ الارز"] * 40 + ["أين"], place, model=model)
    assert (index.info().questions, index.info().distinct) == (81, 2)
    first, other = index.query(THREE[0], k=100)
    assert (first.id, first.score, first.copies[:2], other.id) == ("1", 1, ["2", "3"], "81")


def test_query_and_compare_give_a_pair_the_same_score(sample_index, model):
    matcher = Matcher.load(model, device="cpu")
    for match in sample_index.query("كيف احضر الأرز؟", k=27):
        compared = matcher.compare(match.question, "كيف احضر الأرز؟")
        assert compared.score == pytest.approx(match.score, abs=1e-5)


def test_batches_and_threads_answer_as_single_queries_do(sample_index):
    texts = [form.format(dish) for dish in tiny.DISHES for form in tiny.HOW]
    with ThreadPoolExecutor(4) as pool:
        singly = list(pool.map(sample_index.query, texts))
    for batched, single in zip(sample_index.query_many(texts), singly, strict=True):
        assert [m.id for m in batched] == [m.id for m in single]
        assert [m.score for m in batched] == pytest.approx([m.score for m in single], abs=1e-5)


def test_an_empty_question_is_an_error_alone_and_a_blank_in_a_batch(index):
    with pytest.raises(QindexError, match="empty"):
        index.query(" ؟ ")
    assert [len(result) for result in index.query_many(["أين", "", "متى"], k=1)] == [1, 0, 1]


def test_a_row_or_a_list_is_never_taken_for_a_question(sample_index):
    for texts in ([{"question": "أين"}], {"question": ["أين"]}, [("1", "أين")]):
        with pytest.raises(QindexError, match=r"not a question|takes one column"):
            list(sample_index.query_many(texts))
    with pytest.raises(QindexError, match="not a question"):
        sample_index.query(["أين", "متى"])


def test_replacing_must_be_asked_for_and_reaches_open_readers(index, place, model, paper_seeds):
    index.set_verdict("جديد", "حديث", True)
    with pytest.raises(QindexError, match="--replace"):
        Index.build(["جديد"], place, model=model)
    Index.build(["جديد"], place, model=paper_seeds / "seed-1", replace=True)
    assert [(match.question, match.reviewed) for match in index.query("حديث")] == [("جديد", True)]
    assert index.info().fingerprint == Matcher.load(paper_seeds / "seed-1").model.fingerprint


@pytest.mark.parametrize("count", [90, 400], ids=["exact", "lists"])
def test_a_filter_comes_before_retrieval(model, place, small_limits, count):
    rows = [{"question": f"كيف اطبخ الأرز {n}", "shop": "a", "n": n % 9} for n in range(count)]
    rows += [{"question": text, "shop": "b", "n": n} for n, text in enumerate(tiny.questions(6))]
    index = Index.build(rows, place, model=model)
    index.add([{"question": "where is it", "shop": "b", "n": 7}, {"question": "كيف اطبخ الأرز"}])

    def found(**where):
        matches = index.query("كيف اطبخ الأرز", k=20, where=where)
        return sorted(int(match.id) - count for match in matches)

    assert found(shop="b") == [1, 2, 3, 4, 5, 6, 7]
    assert found(SHOP="b", n=[2, 7]) == [3, 7]
    assert found(id=count + 4) == [4]
    assert found(shop="") == [8]
    assert found(shop="' or 1=1 --") == []
    with pytest.raises(QindexError, match=r"no column 'shops'.*id, shop, n"):
        found(shops="b")


def test_a_verdict_overrules_the_model_until_it_is_cleared(model, place):
    stored = tiny.questions(80)
    index, asked = Index.build(stored, place, model=model), "كيف اطبخ الأرز"
    first, *_, last = index.query(asked, k=80, threshold=0)
    index.set_verdict(first.question, "كَيف أطبخ الأرز؟", False)
    index.set_verdict(asked, last.question, True)
    found = index.query(asked, k=1, threshold=1)[0]
    assert (found.id, found.duplicate, found.reviewed) == (last.id, True, True)
    assert first.id not in [match.id for match in index.query(asked, threshold=0)]
    assert not index.compare(asked, first.question, threshold=0).duplicate
    index.clear_verdict(asked, first.question)
    assert index.compare(asked, first.question).score == pytest.approx(first.score, abs=1e-5)
    assert index.verdicts() == [(asked, last.question, True)]


def test_verdicts_feed_calibration_and_training(index, place, model, qindex):
    for first, second, label in tiny.pairs():
        index.set_verdict(first, second, label)
    found = Index.open(place).calibrate(precision=0.6)
    assert (found.pairs, index.info().threshold) == (45, found.threshold)
    qindex("train", "--index", place, "--from", model, "--epochs", 1, "--out", "mine")
    card = Path("mine/CARD.md").read_text(encoding="utf-8")
    assert "Verdicts stored in an index" in card
    assert PASSWORD not in card


@pytest.mark.parametrize(("text", "k"), [("أ" * 1_000_001, 5), ("أين", 10_001)], ids=["text", "k"])
def test_a_query_past_a_limit_is_refused(sample_index, text, k):
    with pytest.raises(QindexError, match=r"1,000,000 characters|1 to 10,000"):
        sample_index.query(text, k)


def test_an_index_outlives_its_model_s_folder(model, backbone, pairs_file):
    shutil.copytree(model, "mine")
    before = Index.build(SAMPLE, model="mine").query("كيف احضر الأرز؟")
    train(DataFiles([pairs_file]), Path("mine"), tiny.recipe(backbone, seed=2), overwrite=True)
    assert Index.open().query("كيف احضر الأرز؟") == before
    assert Index.open().info().fingerprint != Matcher.load("mine").model.fingerprint


@pytest.mark.gpu
@pytest.mark.parametrize(("built_on", "asked_on"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_an_index_moves_between_gpu_and_cpu(sample_index, model, built_on, asked_on):
    Index.build(SAMPLE, model=model, device=built_on)
    found = Index.open(device=asked_on).query("كيف احضر الأرز؟", k=27)
    expected = {match.id: match.score for match in sample_index.query("كيف احضر الأرز؟", k=27)}
    assert {match.id: match.score for match in found} == pytest.approx(expected, abs=0.05)


@pytest.mark.skipif(faiss.get_num_gpus(), reason="FAISS sees a CUDA device")
def test_without_faiss_gpu_a_batch_is_searched_on_the_cpu(sample_index, caplog):
    index = Index(store_at(sample_index.info().path, device="cuda"), sample_index.matcher)
    texts = tiny.questions(20)
    assert list(index.query_many(texts)) == list(sample_index.query_many(texts))
    assert "swap faiss-cpu for faiss-gpu" in caplog.text


@pytest.mark.gpu
@pytest.mark.skipif(not faiss.get_num_gpus(), reason="FAISS sees no CUDA device")
def test_faiss_moves_onto_the_gpu(model, caplog):
    index = Index.build(THREE, model=model, device="cuda")
    assert {len(result) for result in index.query_many(tiny.questions(20), k=10)} == {3}
    assert "searching on the CPU" not in caplog.text
