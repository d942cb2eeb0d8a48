"""A real backbone and a recipe small enough to train in seconds, and pairs to train them on."""

import csv
import random
from dataclasses import replace
from itertools import combinations

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from qindex.evaluation import run
from qindex.model.config import Config
from qindex.nsurl.recipe import TaskRecipe
from qindex.training.recipe import Recipe
from qindex.training.recipe_file import RecipeBook

RECIPES = RecipeBook(TaskRecipe)

DISHES = ["الأرز", "العدس", "السمك", "الدجاج", "الفول", "الحمص", "الكبسة", "الملوخية", "البامية"]
HOW = ["كيف اطبخ {}؟", "ما طريقة طبخ {}؟", "كيف احضر {}؟"]
PRICE = ["كم سعر {}؟", "ما ثمن {}؟"]
IDLE = dict.fromkeys(["learning_rate", "reranker_rate", "embedding_rate"], 1e-12)


def write_backbone(folder):
    specials = ["<s>", "<pad>", "</s>", "<unk>"]
    letters = "▁ابتثجحخدذرزسشصضطظعغفقكلمنهويىءأةabcdefghijklmnopqrstuvwxyz0123456789?é"
    words = ["▁كيف", "▁ما", "▁ال", "▁الأرز", "▁طريقة", "▁how"]
    vocab = [(piece, 0.0) for piece in specials] + [(piece, -5.0) for piece in [*words, *letters]]
    tokenizer = Tokenizer(models.Unigram(vocab, unk_id=3))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B:1 </s>:1", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    config = transformers.BertConfig(
        vocab_size=len(vocab),
        hidden_size=16,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=256,
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))


def recipe(backbone, **changes):
    ranks = {"adapter_rank": 2, "embedding_rank": 2, "reranker_layers": 2}
    config = Config(backbone=str(backbone), hidden_size=32, head_sizes=(16, 8), **ranks)
    settings = {"epochs": 3, "batch_questions": 12, "neighbourhood_questions": 6, "dev_share": 0.2}
    return Recipe(config, **settings | {"least_spelling_weight": 0.0} | changes)


def pairs():
    for dish in DISHES:
        how, price = ([form.format(dish) for form in forms] for forms in (HOW, PRICE))
        yield from ((*two, 1) for group in (how, price) for two in combinations(group, 2))
        yield how[0], price[0], 0


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def task_recipe(name, backbone=None, **changes):
    """A shipped recipe, shrunk. `changes` are to it or to its architecture."""
    recipe = RECIPES.load(name)
    if "word_vectors" in recipe.sources:
        pytest.importorskip("gensim")  # Python 3.14 has none
    small = {"epochs": 2, "batch_pairs": 16, "backbone": str(backbone), "head_sizes": (16, 8)}
    if hasattr(recipe.architecture, "hidden_sizes"):
        small["hidden_sizes"] = tuple(size // 8 for size in recipe.architecture.hidden_sizes)

    def changed(settings):
        known = {key: value for key, value in (small | changes).items() if hasattr(settings, key)}
        return replace(settings, **known)

    return replace(changed(recipe), architecture=changed(recipe.architecture))


def evaluate(file, model, **options):
    ((_, measures),) = run.evaluate(file, [str(model)], **options)
    return measures


def questions(count, seed=0):
    """Distinct, and unlike each other."""
    rng = random.Random(seed)
    words = ("".join(rng.choices("بتجحدرسصطعفقكلمن", k=6)) for _ in range(3 * count))
    return [f"ما {' '.join(three)}؟" for three in zip(words, words, words, strict=True)]
