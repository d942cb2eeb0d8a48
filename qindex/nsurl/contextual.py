"""Frozen contextual word vectors, computed once a question."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol, Self

import torch
from torch import Tensor, nn
from tqdm import tqdm

from qindex.errors import QindexError
from qindex.model.auto_backbone import AutoBackbone
from qindex.model.hub import BackboneFiles, BackbonePin, fetch_backbone
from qindex.model.tokenizer import cached_tokenizer
from qindex.nsurl.config import SiameseConfig
from qindex.nsurl.elmo import Elmo
from qindex.nsurl.translator import Translator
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
        tokenizer = cached_tokenizer(files, folded=False)
        self._backbone = AutoBackbone(files, tokenizer).to(device).eval()
        self.size, self.pin = self._backbone.size, files.pin

    def embed(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        padded = zip(self._backbone(sentences).words.cpu(), sentences, strict=True)
        return [vectors[: len(sentence)].clone() for vectors, sentence in padded]


class ContextualEmbedder(nn.Module):
    def __init__(self, language_model: LanguageModel, translator: Translator | None) -> None:
        super().__init__()
        self.size, self.pin = language_model.size, language_model.pin
        self._language_model, self._translator = language_model, translator
        self._known = _shared_vectors(self.pin, translator and translator.pin)

    @classmethod
    def create(
        cls, config: SiameseConfig, sentences: Sequence[Sentence], seed: int, device: str
    ) -> Self:
        if config.translate and not config.translator:
            raise QindexError(
                "This recipe translates to English. "
                "Name a model with --translator, such as Helsinki-NLP/opus-mt-ar-en."
            )
        translator = Translator(config.translator, None, device) if config.translate else None
        embedder = cls(_language_model(config, None, device), translator)
        embedder._known |= embedder._unknown(sentences)  # kept, however many they are
        return embedder

    @classmethod
    def load(
        cls, config: SiameseConfig, pin: BackbonePin | None, weights: dict[str, Tensor], device: str
    ) -> Self:
        translator = None
        if config.translate:
            translator = Translator.from_saved(config.translator, weights, device)
        return cls(_language_model(config, pin, device), translator)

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


def _language_model(config: SiameseConfig, pin: BackbonePin | None, device: str) -> LanguageModel:
    if config.elmo:
        return Elmo(config.elmo, pin, device)
    return FrozenBackbone(fetch_backbone(config.backbone, pin), device)


@lru_cache(maxsize=1)
def _shared_vectors(*source: BackbonePin | None) -> dict[tuple[str, ...], Tensor]:
    """The seeds of a run and the models of a vote have one source, so they share its vectors."""
    return {}
