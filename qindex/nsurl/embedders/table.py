"""Word vectors from a table that the model holds, so that their file is needed only to train."""

import zlib
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from qindex.model.stored_network import from_tensor, to_tensor
from qindex.nsurl.embedders.embedder import Embedder
from qindex.types import Sentence

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

COMMON_WORDS = 50_000  # of a file, kept beside the training words


class Keys(NamedTuple):
    training_words: list[str]
    other_words: list[str]
    grams: list[str]  # FastText's, for the words that are in neither list
    gram_lengths: list[int]


class WordTable(Embedder):
    """A word that has no vector, nor any known n-gram, gets a random one drawn from its letters."""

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
    def from_saved(cls, weights: dict[str, Tensor], trainable: bool) -> Self:
        keys = Keys(*from_tensor(weights["words.keys"]))
        return cls(keys, weights["words.training_vectors"], weights["words.others"], trainable)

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
