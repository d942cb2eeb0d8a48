import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from qindex import QindexError
from qindex.model.saved import SavedModel
from qindex.nsurl.config import SiameseConfig
from qindex.nsurl.siamese import SiameseNetwork
from qindex.nsurl.word_table import WordTable, read_vectors
from qindex.training.dataset import DataFiles
from qindex.training.run import train
from tests import tiny
from tests.nsurl.tiny_sources import QUESTIONS

models = pytest.importorskip("gensim.models")  # Python 3.14 has none

SENTENCES = [question.split() for question in QUESTIONS]


@pytest.mark.parametrize("name", ["v.vec", "v.txt.gz", "v.bin", "v.mdl", "fasttext.bin"])
def test_word_vectors_are_read_in_each_format(name):
    settings = {"vector_size": 8, "min_count": 1, "workers": 1}
    model = models.Word2Vec(SENTENCES, **settings)
    if name == "fasttext.bin":
        model = models.FastText(SENTENCES, bucket=500, **settings)
        models.fasttext.save_facebook_model(model, name)
    elif name == "v.mdl":
        model.save(name)
    else:
        model.wv.save_word2vec_format(name, binary=name == "v.bin")
    np.testing.assert_allclose(read_vectors(name)["الأرز"], model.wv["الأرز"], atol=1e-6)


@pytest.mark.parametrize("start", ["", "\ufeff", "3 2\n", "\ufeff3 2\r\n"])
def test_a_text_file_may_lack_its_header_have_a_bom_or_repeat_a_word(start):
    Path("v.txt").write_text(f"{start}كيف 1 2\nزيد 3 4\nكيف 5 6\n", encoding="utf-8", newline="")
    table = WordTable.from_source(read_vectors("v.txt"), SENTENCES, trainable=False)
    assert table([["كيف", "زيد"]])[0].tolist() == [[1, 2], [3, 4]]


def test_vectors_of_another_language_are_refused(pairs_file):
    Path("v.vec").write_text("cat 1 2\n")
    with pytest.raises(QindexError, match="none of the 18 training words"):
        train(
            DataFiles([pairs_file]), Path("m"), tiny.task_recipe("onekaggler", word_vectors="v.vec")
        )


def test_a_file_that_is_not_word_vectors_is_refused(pairs_file):
    Path("v.gz").write_bytes(gzip.compress(b"not vectors"))
    for name in (pairs_file, "v.gz", "missing.vec"):
        with pytest.raises(QindexError, match="Cannot read word vectors"):
            read_vectors(str(name))


def test_the_table_gives_fasttext_s_vectors_for_training_other_and_new_words():
    source = models.FastText(
        [*SENTENCES, ["اطبخها", "الأرزاق"]], vector_size=8, min_count=1, max_n=4, bucket=500
    ).wv
    table = WordTable.from_source(source, SENTENCES[:2], trainable=False)
    words = ["الأرز", "البامية", "الأرزها"]
    for again in (table, WordTable.load(SiameseConfig(), None, table.fitted(), "cpu")):
        training, other, new = again([words])[0]
        np.testing.assert_allclose(torch.stack([training, other]), source[words[:2]], atol=1e-3)
        assert torch.cosine_similarity(new, torch.tensor(source[words[2]]), dim=0) > 0.5


def test_unknown_words_differ_and_stay_the_same():
    table = WordTable.from_source(
        models.Word2Vec(SENTENCES, min_count=1).wv, SENTENCES, trainable=True
    )
    (first, second), (again,) = table([["زيد", "عمرو"], ["زيد"]])
    assert torch.equal(first, again)
    assert not torch.equal(first, second)


def test_a_model_needs_its_word_vector_file_only_to_train(pairs_file):
    Path("aravec").mkdir()
    models.Word2Vec(SENTENCES, vector_size=12, min_count=1).save("aravec/tweets.mdl")
    recipe = tiny.task_recipe("onekaggler", word_vectors="aravec/tweets.mdl")
    train(DataFiles([pairs_file]), Path("model"), recipe)
    shutil.rmtree("aravec")
    assert SiameseNetwork.from_saved(SavedModel.load("model"), "cpu").words.size == 12
    assert "tweets.mdl" in Path("model/CARD.md").read_text(encoding="utf-8")
