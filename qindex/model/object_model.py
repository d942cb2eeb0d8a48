"""A model made of a caller's own Python object: an `Encoder`, a `Reranker` or both.

An index cannot store the object. It stores what the object gave for some fixed texts, and so knows
it again.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from qindex.errors import QindexError
from qindex.model.cosine import cosine_parts, unit_vectors
from qindex.model.registry import Blend, Encoder, Parts, Reranker
from qindex.model.saved import SavedModel
from qindex.text import AS_WRITTEN, FORMAT_3, Normaliser
from qindex.types import Floats, TextPair

_PROBES = ("كيف أطبخ الأرز ؟", "ما طريقة طبخ الأرز ؟", "How do I reset my password in 2024 ?")
_TOLERANCE = 0.03  # another device or precision moves a result less, and another model more


@dataclass(frozen=True)
class ObjectConfig:
    system: ClassVar[str] = "object"

    vector_size: int
    probe: tuple[float, ...]  # what it gave for `_PROBES`
    finder: str = ""  # for a reranker alone, the settings of the model that finds its candidates

    @property
    def normaliser(self) -> Normaliser:
        return FORMAT_3 if self.finder else AS_WRITTEN

    @property
    def identity(self) -> object:
        return asdict(self)

    def load(self, saved: SavedModel, device: str) -> Parts:
        given = saved.given
        found = _probe(given) if given is not None else ()
        if len(found) != len(self.probe) or not np.allclose(found, self.probe, 0, _TOLERANCE):
            fault = "cannot be stored" if given is None else "gave other results than this one"
            raise QindexError(
                f"The index was built with a Python object, {saved.name}, which {fault}. "
                "Open it with Index.open(path, model=that_object), or build it with another model."
            )
        if isinstance(given, Encoder):
            parts = cosine_parts(given, self.vector_size, gpu_worth=math.inf)
        else:
            finder = SavedModel.parse(self.finder, saved.weights)
            parts = finder.config.load(finder, device)
        if not isinstance(given, Reranker):
            return parts
        return Parts(
            parts.encoder,
            _Checked(given),
            Blend(reranker=1),
            parts.idf,
            parts.ceiling,
            gpu_worth=parts.gpu_worth,
        )


def object_model(given: object) -> SavedModel:
    """A reranker alone takes the place of the default model's score."""
    name, weights = type(given).__name__, b""
    if isinstance(given, Encoder):
        config = ObjectConfig(unit_vectors(given, _PROBES).shape[1], _probe(given))
        return SavedModel(name, config, None, 0.5, weights, calibrated=False, given=given)
    if not isinstance(given, Reranker):
        raise QindexError(
            f"{given!r:.60} is not a model. Give a name, a folder, or an object with the method "
            "encode(texts) or rerank(pairs)."
        )
    finder = SavedModel.load()
    config = ObjectConfig(finder.vector_size, _probe(given), finder.settings)
    return SavedModel(name, config, None, 0.5, finder.weights, calibrated=False, given=given)


def _probe(given: object) -> tuple[float, ...]:
    found: list[float] = []
    if isinstance(given, Encoder):
        found += unit_vectors(given, _PROBES).ravel().tolist()
    if isinstance(given, Reranker):
        found += (_Checked(given).rerank(list(pairwise(_PROBES))) / 10).tolist()
    return tuple(round(each, 3) for each in found)


@dataclass(frozen=True)
class _Checked:
    reranker: Reranker

    def rerank(self, pairs: Sequence[TextPair]) -> Floats:
        given = self.reranker.rerank(list(pairs))
        try:
            logits = np.array(given, dtype=np.float32)
        except (TypeError, ValueError):
            logits = np.empty(0, np.float32)
        if logits.shape != (len(pairs),) or not np.isfinite(logits).all():
            name = type(self.reranker).__name__
            raise QindexError(
                f"For {len(pairs)} pairs, {name}.rerank gave {given!r:.60}. "
                "Make it give one finite number for each pair: the log-odds of a duplicate."
            )
        return logits
