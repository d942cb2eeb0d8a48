"""What qindex is measured beside. Each peer turns texts into unit vectors."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from qindex.model.architecture import DEFAULT_BACKBONE

try:
    from sentence_transformers import SentenceTransformer
    from sklearn.feature_extraction.text import TfidfVectorizer
except ModuleNotFoundError as error:
    sys.exit(f"The benchmarks need {error.name}. Run: pip install '.[benchmarks]'")

Embed: TypeAlias = Callable[[Sequence[str]], Any]  # a dense or a sparse matrix


def character_tfidf(corpus: Sequence[str]) -> Embed:
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True)
    embed: Embed = vectorizer.fit(corpus).transform
    return embed


def sentence_transformer() -> Embed:
    """In float32. The backbone is stored in bfloat16, which cripples many a CPU."""
    model = SentenceTransformer(DEFAULT_BACKBONE, model_kwargs={"dtype": "float32"})
    return partial(model.encode, normalize_embeddings=True)
