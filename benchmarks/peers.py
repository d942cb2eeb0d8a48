"""What qindex is measured beside. Each peer turns texts into unit vectors."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from qindex.model.config import DEFAULT_BACKBONE

try:
    from sentence_transformers import SentenceTransformer
    from sklearn.feature_extraction.text import TfidfVectorizer
except ModuleNotFoundError as error:
    sys.exit(f"The benchmarks need {error.name}. Run: pip install '.[benchmarks]'")

STATIC_MODEL = Path("models/semhash")

Embed: TypeAlias = Callable[[Sequence[str]], Any]  # a dense or a sparse matrix


def character_tfidf(corpus: Sequence[str]) -> Embed:
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True)
    embed: Embed = vectorizer.fit(corpus).transform
    return embed


def backbone() -> Any:
    """In float32. It is stored in bfloat16, which cripples many a CPU."""
    return SentenceTransformer(DEFAULT_BACKBONE, model_kwargs={"dtype": "float32"})


def sentence_transformer() -> Embed:
    return partial(backbone().encode, normalize_embeddings=True)


def static_model() -> Any:
    """For semhash: the backbone, distilled by model2vec as its defaults have it."""
    from model2vec import StaticModel

    if not STATIC_MODEL.exists():
        from model2vec.distill import distill_from_model

        source = backbone()
        distilled = distill_from_model(source[0].auto_model, source.tokenizer, device="cpu")
        distilled.save_pretrained(STATIC_MODEL)
    return StaticModel.from_pretrained(STATIC_MODEL)
