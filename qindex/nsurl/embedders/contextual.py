"""Frozen contextual word vectors, computed once a question."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

import torch
from torch import Tensor
from tqdm import tqdm

from qindex.model.auto_backbone import AutoBackbone
from qindex.model.hub import BackboneFiles, BackbonePin
from qindex.model.tokenizer import cached_tokenizer
from qindex.nsurl.embedders.embedder import Embedder
from qindex.nsurl.embedders.translator import Translator
from qindex.types import Sentence

_BATCH_SENTENCES = 64
_SHARED_SENTENCES = 20_000  # about 500 MB of ELMo's vectors


class LanguageModel(Protocol):
    size: int
    pin: BackbonePin

    def embed(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        """(words, size) for each sentence, on the CPU."""


class FrozenBackbone:
    def __init__(self, files: BackboneFiles, device: str) -> None:
        self._backbone = (
            AutoBackbone(files, cached_tokenizer(files, folded=False)).to(device).eval()
        )
        self.size, self.pin = self._backbone.size, files.pin

    def embed(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        padded = zip(self._backbone(sentences).words.cpu(), sentences, strict=True)
        return [vectors[: len(sentence)].clone() for vectors, sentence in padded]


class ContextualEmbedder(Embedder):
    def __init__(self, language_model: LanguageModel, translator: Translator | None) -> None:
        super().__init__()
        self.size, self.pin = language_model.size, language_model.pin
        self._language_model, self._translator = language_model, translator
        self._known = _shared_vectors(self.pin, translator and translator.pin)

    def prepare(self, sentences: Sequence[Sentence]) -> None:
        """Compute and keep the vectors of the training questions, however many they are."""
        self._known |= self._unknown(sentences)

    def forward(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        new = self._unknown(sentences)
        if len(self._known) < _SHARED_SENTENCES:
            self._known |= new
        return [new[key] if key in new else self._known[key] for key in map(tuple, sentences)]

    def fitted(self) -> dict[str, Tensor]:
        return self._translator.fitted() if self._translator else {}

    @torch.no_grad()
    def _unknown(self, sentences: Sequence[Sentence]) -> dict[tuple[str, ...], Tensor]:
        missing = [key for key in dict.fromkeys(map(tuple, sentences)) if key not in self._known]
        missing.sort(key=lambda words: len(" ".join(words)))
        starts = range(0, len(missing), _BATCH_SENTENCES)
        vectors: list[Tensor] = []
        for start in tqdm(starts, "Word vectors", leave=False, disable=len(starts) < 10 or None):
            batch: Sequence[Sentence] = missing[start : start + _BATCH_SENTENCES]
            if self._translator:
                batch = self._translator.translate(batch)
            vectors += self._language_model.embed(batch)
        return dict(zip(missing, vectors, strict=True))


@lru_cache(maxsize=1)
def _shared_vectors(*source: BackbonePin | None) -> dict[tuple[str, ...], Tensor]:
    """The seeds of a run and the models of a vote have one source, so they share its vectors."""
    return {}
