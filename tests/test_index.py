import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import faiss
import pandas as pd
import pytest
from filelock import FileLock

from qindex import Index, Matcher, QindexError
from qindex.runtime.onnx_engine import OnnxEngine
from qindex.training.dataset import DataFiles
from qindex.training.run import train
from tests import tiny
from tests.conftest import SAMPLE
from tests.test_text import SPELLINGS

THREE = ["كيف أطبخ الأرز؟", "ما عاصمة المغرب؟", "متى ولد ابن خلدون؟"]


@pytest.fixture
def index(model):
    with Index.build(THREE, model=model, device="cpu") as built:
        yield built


def questions_in_default_index():
    with Index.open() as opened:
        return sorted(match.question for match in opened.query("كيف", k=100))


def change_database(sql):
    with closing(sqlite3.connect("indexes/default/index.sqlite", isolation_level=None)) as database:
        database.execute(sql)


def test_a_match_has_its_row_as_it_was_stored(sample_index):
    result = sample_index.query("ما هي عاصمه المغرب")
    assert result.duplicate
    assert (result[0].id, result[0].question) == ("13", "ما هي عاصمة المغرب؟")
    assert "الرباط" in result[0].answer
    assert list(result[0].metadata) == ["category"]
    scores = [match.score for match in result]
    assert len(scores) == 5
    assert scores == sorted(scores, reverse=True)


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


def test_a_question_finds_itself_among_many_with_the_same_vector(model):
    start = "كلمة " * 130
    index = Index.build([f"{start}{number}" for number in range(80)], model=model)
    assert [index.query(f"{start}{n}")[0].id for n in (0, 40, 79)] == ["1", "41", "80"]


def test_three_rows_give_three_matches(index):
    assert sorted(match.id for match in index.query("أين", k=10)) == ["1", "2", "3"]


def test_repeats_share_a_vector_and_are_all_found(model):
    index = Index.build(["كيف أطبخ الأرز؟", "كيف اطبخ الارز"] * 40 + ["أين"], model=model)
    assert (index.info().questions, index.info().distinct) == (81, 2)
    assert [match.score for match in index.query(THREE[0], k=100)].count(1) == 80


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


def test_replacing_must_be_asked_for_and_spares_open_readers(index, model):
    with pytest.raises(QindexError, match="--replace"):
        Index.build(["جديد"], model=model)
    Index.build(["جديد"], model=model, replace=True)
    assert questions_in_default_index() == ["جديد"]
    assert index.query(THREE[1])[0].question == THREE[1]


def test_an_interrupted_build_leaves_the_earlier_index(index, model, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = sorted(Path("indexes/default").iterdir())
    with monkeypatch.context() as patch:
        patch.setattr(OnnxEngine, "encode", interrupt)
        with pytest.raises(KeyboardInterrupt):
            Index.build(SAMPLE, model=model, replace=True, device="cpu")
    assert sorted(Path("indexes/default").iterdir()) == before
    assert questions_in_default_index() == sorted(THREE)


def test_a_second_writer_is_turned_away(index, model):
    with FileLock("indexes/default/build.lock"), pytest.raises(QindexError, match="Another build"):
        Index.build(["جديد"], model=model, replace=True)


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(b"IxFI")])
def test_the_faiss_file_is_derived_again(index, damage):
    (file,) = Path("indexes/default").glob("*.faiss")
    index.close()
    damage(file)
    assert questions_in_default_index() == sorted(THREE)
    assert faiss.read_index(str(file)).ntotal == 3


def test_an_index_outlives_its_model_s_folder(model, backbone, pairs_file):
    shutil.copytree(model, "mine")
    before = Index.build(SAMPLE, model="mine").query("كيف احضر الأرز؟")
    train(DataFiles([pairs_file]), Path("mine"), tiny.recipe(backbone, seed=2), overwrite=True)
    assert Index.open().query("كيف احضر الأرز؟") == before
    assert Index.open().info().fingerprint != Matcher.load("mine").model.fingerprint


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("pragma user_version = 99", "format 99.*Upgrade"),
        ("update about set fingerprint = 'other'", "vectors are of another model"),
        ("update model set weights = x'00'", "damaged"),
        ("drop table about", "damaged"),
    ],
)
def test_an_index_that_cannot_be_trusted_is_refused(index, sql, message):
    change_database(sql)
    with pytest.raises(QindexError, match=message):
        Index.open()


@pytest.mark.gpu
@pytest.mark.parametrize(("built_on", "asked_on"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_an_index_moves_between_gpu_and_cpu(sample_index, model, built_on, asked_on):
    Index.build(SAMPLE, model=model, device=built_on)
    found = Index.open(device=asked_on).query("كيف احضر الأرز؟", k=27)
    expected = {match.id: match.score for match in sample_index.query("كيف احضر الأرز؟", k=27)}
    assert {match.id: match.score for match in found} == pytest.approx(expected, abs=0.05)


@pytest.mark.gpu
@pytest.mark.skipif(not faiss.get_num_gpus(), reason="FAISS sees no CUDA device")
def test_faiss_moves_onto_the_gpu(model, caplog):
    assert Index.build(THREE, model=model, device="cuda").query("كيف احضر الأرز؟", k=10)
    assert "searching on the CPU" not in caplog.text
