"""A model ready to use: texts to vectors, and pairs to verdicts."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from qindex.arrays import Floats
from qindex.errors import QindexError
from qindex.model.saved import SavedModel
from qindex.runtime.device import Device, choose_device
from qindex.runtime.engine import Engine
from qindex.tables.table import as_text
from qindex.text import canonical, words_read

_PAIRS_AT_ONCE = 4096


@dataclass(frozen=True)
class Comparison:
    question1: str
    question2: str
    score: float
    duplicate: bool


class Matcher:
    def __init__(self, model: SavedModel, device: Device = "auto") -> None:
        self.model = model
        self.device = choose_device(device)

    @classmethod
    def load(cls, model: str | os.PathLike[str] = "default", *, device: Device = "auto") -> Self:
        """Load a shipped model by name, or a trained one by its folder."""
        return cls(SavedModel.load(model), device)

    @cached_property
    def engine(self) -> Engine:
        if self.device == "cuda":
            from qindex.runtime.torch_engine import TorchEngine

            return TorchEngine(self.model, self.device)
        from qindex.runtime.onnx_engine import OnnxEngine

        return OnnxEngine(self.model)

    def encode(self, canonical_forms: Sequence[str]) -> Floats:
        """One vector each, at the half precision that an index stores, so that scores agree."""
        if not canonical_forms:
            return np.empty((0, self.model.architecture.vector_size), dtype=np.float32)
        vectors = self.engine.encode([words_read(form) for form in canonical_forms])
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
            forms = np.array([[canonical(text) for text in pair] for pair in batch], dtype=object)
            distinct, places = np.unique(forms, return_inverse=True)
            left, right = places.reshape(forms.shape).T
            vectors = self.encode(distinct.tolist())
            scores = self.engine.judge(vectors[left], vectors[right])
            for pair, (first, second), score in zip(batch, forms, scores, strict=True):
                readable = bool(first and second)
                settled = settle(float(score), first == second) if readable else 0.0
                results.append(Comparison(*pair, settled, readable and settled >= cut))
        return results

    def threshold(self, chosen: float | None = None) -> float:
        """The caller's threshold, checked, or else the model's own."""
        if chosen is not None and not 0 <= chosen <= 1:
            raise QindexError(f"The threshold {chosen} is not a probability. Give one from 0 to 1.")
        return self.model.threshold if chosen is None else chosen


def settle(probability: float, same_question: bool) -> float:
    """The score that users see. It is 1 for the very same question, and for no other."""
    return 1.0 if same_question else min(round(probability, 6), 0.999999)


def require_words(question: str) -> None:
    if not canonical(question):
        raise QindexError("The question is empty. Give one with at least one word.")
