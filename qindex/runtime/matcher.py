"""A model ready to use: texts to vectors, and pairs to verdicts."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Self

import numpy as np

from qindex import limits
from qindex.errors import QindexError
from qindex.model.architecture import Architecture, SiameseArchitecture
from qindex.model.saved import SavedModel
from qindex.odds import log_odds, probability
from qindex.runtime.device import Device, choose_device
from qindex.runtime.engine import Engine, LookingEngine
from qindex.runtime.word_cache import WordCache
from qindex.text import as_text, normalise, storable
from qindex.types import Floats, TextPair

if TYPE_CHECKING:
    from qindex.model.pair_network import PairNetwork

_PAIRS_AT_ONCE = 4096


@dataclass(frozen=True)
class Comparison:
    question1: str
    question2: str
    score: float
    duplicate: bool
    doubtful: bool
    reviewed: bool = False  # by a moderator, whose verdict this is


class Matcher:
    def __init__(self, model: SavedModel, device: Device = "auto") -> None:
        self.model = model
        self.device = choose_device(device)
        self._word_cache = WordCache()

    @classmethod
    def load(cls, model: str | os.PathLike[str] = "default", *, device: Device = "auto") -> Self:
        """Load a shipped model by name, or a trained one by its folder."""
        return cls(SavedModel.load(model), device)

    def with_model(self, model: SavedModel) -> Self:
        """On the same device, and with the same engine if only the threshold differs."""
        other = type(self)(model, self.device)
        if model.fingerprint == self.model.fingerprint and "engine" in vars(self):
            other.engine, other._word_cache = self.engine, self._word_cache
        return other

    @cached_property
    def engine(self) -> Engine:
        if not isinstance(self.model.architecture, Architecture):
            from qindex.runtime.siamese_engine import SiameseEngine

            return SiameseEngine(self.model, self.device)
        if self.device == "cuda":
            from qindex.runtime.torch_engine import TorchEngine

            return TorchEngine(self.model, self.device, half=True)
        from qindex.runtime.onnx_engine import OnnxEngine

        return OnnxEngine(self.model, self._word_cache)

    def form(self, question: str) -> str:
        """What the model reads. Questions with the same form are the same question to it."""
        limits.check_question(question)
        return self.model.architecture.normaliser.normalise(storable(question))

    def encode(self, forms: Sequence[str]) -> Floats:
        """One vector each, at the half precision that an index stores, so that scores agree."""
        size, words = self.model.vector_size, self.model.architecture.normaliser.words
        if not forms:
            return np.empty((0, size), dtype=np.float32)
        vectors = self.engine.encode([words(form) for form in forms])
        return vectors.astype(np.float16).astype(np.float32)

    def compare(self, first: str, second: str, *, threshold: float | None = None) -> Comparison:
        require_words(as_text(first))
        require_words(as_text(second))
        return self.compare_many([(first, second)], threshold=threshold)[0]

    def compare_many(
        self, pairs: Iterable[tuple[str, str]], *, threshold: float | None = None
    ) -> list[Comparison]:
        """One result for each pair. A pair with an empty question scores 0."""
        cut = self.threshold(threshold)
        results = []
        remaining = ((as_text(first), as_text(second)) for first, second in pairs)
        while batch := list(islice(remaining, _PAIRS_AT_ONCE)):
            forms = [(self.form(first), self.form(second)) for first, second in batch]
            readable = list(dict.fromkeys(filter(all, forms)))
            scores = dict(zip(readable, self._score(readable), strict=True)) if readable else {}
            for pair, two in zip(batch, forms, strict=True):
                settled = settle(float(scores[two]), two[0] == two[1]) if two in scores else 0.0
                duplicate = two in scores and settled >= cut
                results.append(Comparison(*pair, settled, duplicate, in_doubt(settled, duplicate)))
        return results

    def threshold(self, chosen: float | None = None) -> float:
        """The caller's threshold, checked, or else the model's own."""
        if chosen is not None and not 0 <= chosen <= 1:
            raise QindexError(f"The threshold {chosen} is not a probability. Give one from 0 to 1.")
        return self.model.threshold if chosen is None else chosen

    def recent_words(self, forms: Iterable[str]) -> dict[str, bytes]:
        """The word vectors of forms just encoded, for an index to keep. There may be none."""
        sentences = {form: tuple(self.model.architecture.normaliser.words(form)) for form in forms}
        found = self._word_cache.find(sentences.values())
        return {form: found[each] for form, each in sentences.items() if each in found}

    def recall_words(self, kept: Mapping[str, bytes]) -> None:
        """Take back what `recent_words` gave, so that a second look need not work it out."""
        words = self.model.architecture.normaliser.words
        self._word_cache.keep({tuple(words(form)): packed for form, packed in kept.items()})

    def review(self, forms: Sequence[TextPair], scores: Floats) -> Floats:
        """The head's scores for these pairs, after the second look if the model has one."""
        shape = self.model.architecture
        if not (forms and isinstance(shape, Architecture) and shape.look_share):
            return scores
        assert isinstance(self.engine, LookingEngine)
        words = shape.normaliser.words
        looked = self.engine.look([(words(min(two)), words(max(two))) for two in forms])
        logits = (1 - shape.look_share) * log_odds(scores) + shape.look_share * looked
        return probability(logits).astype(np.float32)

    def _score(self, pairs: Sequence[TextPair]) -> Floats:
        if not isinstance(self.model.architecture, Architecture | SiameseArchitecture):
            return self._pair_network.score(pairs)
        forms = np.array(pairs, dtype=object)
        distinct, places = np.unique(forms, return_inverse=True)
        left, right = places.reshape(forms.shape).T
        vectors = self.encode(distinct.tolist())
        return self.review(pairs, self.engine.judge(vectors[left], vectors[right]))

    @cached_property
    def _pair_network(self) -> "PairNetwork":
        from qindex.nsurl.baselines.systems import network_class

        return network_class(self.model.architecture).from_saved(self.model, self.device)


def settle(probability: float, same_question: bool) -> float:
    """The score that users see. It is 1 for the very same question, and for no other."""
    return 1.0 if same_question else min(round(probability, 6), 0.999999)


def in_doubt(score: float, duplicate: bool) -> bool:
    """Whether, by its own score, the verdict is wrong more than one time in four."""
    return (score if duplicate else 1 - score) < 0.75


def require_words(question: str) -> None:
    limits.check_question(question)
    if not normalise(question):
        raise QindexError("The question is empty. Give one with at least one word.")
