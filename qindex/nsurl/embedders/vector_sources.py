"""word2vec and FastText vectors, through gensim: from the user's file, or learnt on the spot."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from qindex.errors import QindexError, needs_extra
from qindex.types import Sentence

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

log = logging.getLogger(__name__)

_SIZES = re.compile(rb"(\xef\xbb\xbf)?\d+ \d+\s*")  # the first line, after any BOM
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")  # both formats call their files .bin


def learn_vectors(kind: str, sentences: Sequence[Sentence], seed: int) -> "KeyedVectors":
    with needs_extra("paper"):
        from gensim.models import FastText, Word2Vec

    # One worker, so that a seed gives one result. Many passes, since the questions are few.
    settings = {"vector_size": 300, "min_count": 1, "epochs": 30, "workers": 1, "seed": seed}
    if kind == "fasttext":
        return FastText(sentences, sg=1, bucket=200_000, **settings).wv
    return Word2Vec(sentences, sg=0, **settings).wv  # CBOW, like the AraVec model of onekaggler


def read_vectors(name: str) -> "KeyedVectors":
    with needs_extra("paper"):
        from gensim.models import KeyedVectors

    try:
        vectors = _load(Path(name).resolve())  # gensim would fetch a URL
        if not isinstance(vectors, KeyedVectors):
            raise ValueError(f"it holds a {type(vectors).__name__}")
    except Exception as error:  # whatever its parsers raise
        raise QindexError(
            f"Cannot read word vectors from {name} ({error!s:.150}). Give --word-vectors a whole, "
            "unzipped file of word2vec (.vec, .txt, .bin), FastText (.bin) or gensim (.mdl, "
            ".model or .kv, beside its .npy files)."
        ) from error
    return vectors


def _load(path: Path) -> object:
    from gensim import utils
    from gensim.models import KeyedVectors
    from gensim.models.fasttext import load_facebook_vectors

    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".mdl", ".model", ".kv"):
        loaded = utils.SaveLoad.load(str(path))
        return getattr(loaded, "wv", loaded)
    with utils.open(str(path), "rb") as file:
        start = file.readline(100)
    if start.startswith(_FASTTEXT_MAGIC):
        if path.suffix.lower() == ".gz":  # gensim would take the packed bytes for the matrix
            raise ValueError("FastText's own format must be unpacked first")
        return load_facebook_vectors(str(path))
    return KeyedVectors.load_word2vec_format(
        str(path),
        binary=suffix == ".bin",
        no_header=not _SIZES.fullmatch(start),
        encoding="utf-8-sig",
        unicode_errors="replace",
    )


def check_coverage(vectors: "KeyedVectors", sentences: Sequence[Sentence], name: str) -> None:
    words = {word for sentence in sentences for word in sentence if word.isalpha()}
    found = len(words & vectors.key_to_index.keys())
    if not found:
        raise QindexError(
            f"{name} has a vector for none of the {len(words):,} training words. "
            "Check its language, that it is in UTF-8, and that only a binary file ends in .bin."
        )
    log.info("It has %d of the %d training words.", found, len(words))
