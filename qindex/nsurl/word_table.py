"""word2vec and FastText vectors, in a table that the model holds. Only training needs gensim."""

import logging
import re
import zlib
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from qindex.errors import QindexError, needs_extra
from qindex.model.hub import BackbonePin
from qindex.model.stored_network import from_tensor, to_tensor
from qindex.nsurl.config import SiameseConfig
from qindex.types import Sentence

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

log = logging.getLogger(__name__)

_SIZES = re.compile(rb"(\xef\xbb\xbf)?\d+ \d+\s*")  # the first line, after any BOM
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")  # both formats call their files .bin
COMMON_WORDS = 50_000  # of a file, kept beside the training words


class Keys(NamedTuple):
    training_words: list[str]
    other_words: list[str]
    grams: list[str]  # FastText's, for the words that are in neither list
    gram_lengths: list[int]


class WordTable(nn.Module):
    """A word that has no vector, nor any known n-gram, gets a random one drawn from its letters."""

    pin = None  # it needs no file but the model's

    def __init__(self, keys: Keys, training: Tensor, others: Tensor, trainable: bool) -> None:
        """`others` has a row for each other word, and then for each n-gram."""
        super().__init__()
        self.size = training.size(1)
        self.training_vectors = nn.Parameter(training.float(), requires_grad=trainable)
        self._keys, self._others = keys, others
        self._training_row = {word: row for row, word in enumerate(keys.training_words)}
        self._other_row = {word: row for row, word in enumerate(keys.other_words)}
        self._gram_row = {gram: row for row, gram in enumerate(keys.grams, len(keys.other_words))}

    @classmethod
    def create(
        cls, config: SiameseConfig, sentences: Sequence[Sentence], seed: int, device: str
    ) -> Self:
        if config.word_vectors:
            source = read_vectors(config.word_vectors)
            _check_coverage(source, sentences, config.word_vectors)
        else:
            source = _learn_vectors(config.words, sentences, seed)
        return cls.from_source(source, sentences, config.trainable_words)

    @classmethod
    def from_source(
        cls, source: "KeyedVectors", sentences: Sequence[Sentence], trainable: bool
    ) -> Self:
        from gensim.models.fasttext import ft_hash_bytes

        training = dict.fromkeys(chain(*sentences))
        common = source.index_to_key[:COMMON_WORDS]  # with a None for each repeated word
        others = [word for word in common if word and word not in training]
        has_grams = getattr(source, "bucket", 0) > 0
        lengths = list(range(source.min_n, source.max_n + 1)) if has_grams else []
        grams = list(dict.fromkeys(g for w in chain(training, others) for g in _grams(w, lengths)))

        rows = [source[word] for word in others]
        rows += [source.vectors_ngrams[ft_hash_bytes(g.encode()) % source.bucket] for g in grams]
        size = source.vector_size
        vectors = [source[word] if word in source else _random(word, size) for word in training]
        return cls(
            Keys(list(training), others, grams, lengths),
            torch.tensor(np.array(vectors)).half(),  # as they will be saved
            torch.tensor(np.array(rows).reshape(-1, size)).half(),
            trainable,
        )

    @classmethod
    def load(
        cls, config: SiameseConfig, pin: BackbonePin | None, weights: dict[str, Tensor], device: str
    ) -> Self:
        keys, training = from_tensor(weights["words.keys"]), weights["words.training_vectors"]
        return cls(Keys(*keys), training, weights["words.others"], config.trainable_words)

    def fitted(self) -> dict[str, Tensor]:
        tensors = {"words.keys": to_tensor(self._keys), "words.others": self._others}
        if not self.training_vectors.requires_grad:
            tensors["words.training_vectors"] = self.training_vectors
        return tensors

    def forward(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        words = list(chain(*sentences))
        device = self.training_vectors.device
        rows = torch.tensor([self._training_row.get(word, 0) for word in words], device=device)
        vectors = self.training_vectors.index_select(0, rows)
        for place, word in enumerate(words):
            if word not in self._training_row:
                vectors[place] = self._new_word(word).to(device)
        return list(vectors.split([len(sentence) for sentence in sentences]))

    def _new_word(self, word: str) -> Tensor:
        if word in self._other_row:
            return self._others[self._other_row[word]]
        grams = _grams(word, self._keys.gram_lengths)
        if rows := [self._gram_row[gram] for gram in grams if gram in self._gram_row]:
            return self._others[rows].float().sum(dim=0) / len(grams)
        return torch.from_numpy(_random(word, self.size))


def _grams(word: str, lengths: Sequence[int]) -> list[str]:
    marked = f"<{word}>"
    return [marked[at : at + size] for size in lengths for at in range(len(marked) - size + 1)]


def _random(word: str, size: int) -> np.ndarray:
    """Not zeros, or two questions about two unknown names would read as the same."""
    return np.random.RandomState(zlib.crc32(word.encode())).normal(0, 0.1, size).astype(np.float32)


def _learn_vectors(kind: str, sentences: Sequence[Sentence], seed: int) -> "KeyedVectors":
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


def _check_coverage(vectors: "KeyedVectors", sentences: Sequence[Sentence], name: str) -> None:
    words = {word for sentence in sentences for word in sentence if word.isalpha()}
    found = len(words & vectors.key_to_index.keys())
    if not found:
        raise QindexError(
            f"{name} has a vector for none of the {len(words):,} training words. "
            "Check its language, that it is in UTF-8, and that only a binary file ends in .bin."
        )
    log.info("It has %d of the %d training words.", found, len(words))
