from pathlib import Path

import pytest

from qindex import QindexError
from qindex.training.recipe_file import RecipeBook, as_toml
from tests import tiny


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("epoch = 3", "no setting epoch"),
        ("epochs = 0", "epochs cannot be 0"),
        ("epochs = 'many'", "epochs cannot be 'many'"),
        ("[architecture]\nhidden_size = 100", "multiple of 8"),
        ("base = 'paper'\n[architecture]\ncell = 'rnn'", "Choose from: onlstm, lstm, gru"),
        ("base = 'paper'\naugmentation = ['twice']", "Choose from: transitive"),
        ("base = 'paper'\n[architecture]\nchunk_size = 7", "multiple of chunk_size"),
        ("base = 'paper'\n[architecture]\nhidden_sizes = []", "at least one layer"),
        ("base = 'paper'\nmined_weight = 1", "no setting mined_weight"),
        ("base = 'recipe.toml'", "base cannot be"),
        ("base = 'paper'\nsystem = 'bert'", "only one of the two"),
        ("architecture = 3", "as a table"),
        ("dev_share = 1", "dev_share cannot be 1"),
        ("[architecture]\ntext_format = 4", "Choose from: 2, 3"),
        ("[architecture]\nlook_share = 0.4", "Set reranker_layers"),
        ("system = 'other'", "Use one of: qindex, siamese, bert, ngrams"),
        ("epochs", "Cannot read the recipe"),
    ],
)
def test_a_bad_recipe_is_refused(toml, message):
    Path("recipe.toml").write_text(toml)
    with pytest.raises(QindexError, match=message):
        tiny.RECIPES.load("recipe.toml")


@pytest.mark.parametrize(
    ("name", "named", "message"),
    [
        ("default", {"elmo": "folder"}, "no use for --elmo"),
        ("paper", {"word_vectors": "file"}, "no use for --word-vectors"),
        ("paper", {"elmo": "folder", "backbone": "name"}, "no use for --backbone"),
    ],
)
def test_a_source_that_is_useless_is_refused(name, named, message):
    with pytest.raises(QindexError, match=message):
        tiny.RECIPES.load(name).with_sources(**named)


@pytest.mark.parametrize("name", tiny.RECIPES.names)
def test_a_recipe_reads_back_as_a_card_writes_it(name):
    recipe = tiny.RECIPES.load(name)
    Path("recipe.toml").write_text("\n".join(as_toml(recipe)))
    assert tiny.RECIPES.load("recipe.toml") == recipe


def test_the_product_s_recipes_stand_without_the_paper():
    book = RecipeBook()
    assert {"default", "adapt", "fast"} < set(book.names)
    assert {book.load(name).architecture.system for name in book.names} == {"qindex"}
