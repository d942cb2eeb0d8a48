"""word2vec and FastText vectors, through gensim: from the user's file, or learnt on the spot."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from qindex.arrays import Sentence
from qindex.errors import QindexError, needs_extra

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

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
        from gensim.models.fasttext import load_facebook_vectors
        from gensim.utils import SaveLoad
        from gensim.utils import open as open_packed

    path = Path(name).resolve()  # gensim would fetch a URL
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if suffix in (".mdl", ".model", ".kv"):
            loaded = SaveLoad.load(str(path))
            return getattr(loaded, "wv", loaded)
        with open_packed(str(path), "rb") as file:
            start = file.readline(100)
        if start.startswith(_FASTTEXT_MAGIC):
            return load_facebook_vectors(str(path))
        return KeyedVectors.load_word2vec_format(
            str(path), binary=suffix == ".bin", unicode_errors="replace"
        )
    except Exception as error:  # whatever its parsers raise
        raise QindexError(
            f"Cannot read word vectors from {name} ({error!r:.200}). Give --word-vectors a file "
            "of word2vec (.vec, .txt, .bin), FastText (.bin) or gensim (.mdl, .model, .kv)."
        ) from error
