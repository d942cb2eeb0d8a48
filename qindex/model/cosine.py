"""A model made of someone else's encoder, with a head that reads nothing but the cosine."""

import threading
from collections.abc import Sequence

import numpy as np

from qindex.errors import QindexError
from qindex.model.registry import Blend, Encoder, Parts
from qindex.types import Floats

# Even odds at a cosine of 0.85. It is a guess, as every encoder has a scale of its own.
_OFFSET, _SLOPE = 3.0, 10.0


def cosine_parts(encoder: Encoder, size: int, gpu_worth: float) -> Parts:
    siamese = CosineSiamese(encoder, size)
    return Parts(siamese, None, Blend(head=1), ceiling=(_OFFSET, _SLOPE), gpu_worth=gpu_worth)


def unit_vectors(encoder: Encoder, texts: Sequence[str], size: int | None = None) -> Floats:
    """What the encoder gives, checked, since one bad vector would spoil an index."""
    given = encoder.encode(list(texts))
    try:
        vectors = np.array(given, dtype=np.float32)
    except (TypeError, ValueError):
        vectors = np.empty(0, np.float32)
    shaped = vectors.ndim == 2 and vectors.shape == (len(texts), size or vectors.shape[1])
    if not (shaped and vectors.size and np.isfinite(vectors).all()):
        raise QindexError(
            f"For {len(texts)} texts, {type(encoder).__name__}.encode gave {given!r:.60}. "
            "Make it give a row of finite numbers for each text, always of one length."
        )
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12))


class CosineSiamese:
    def __init__(self, encoder: Encoder, size: int) -> None:
        self._encoder, self._size = encoder, size
        self._lock = threading.Lock()  # threads share an index, but few encoders allow that

    def encode(self, texts: Sequence[str]) -> Floats:
        with self._lock:
            return unit_vectors(self._encoder, texts, self._size)

    def head(self, left: Floats, right: Floats) -> Floats:
        logits = _OFFSET - _SLOPE * ((left - right) ** 2).sum(axis=1)
        # A text of unknown words may get zeros, and two such have nothing in common.
        return np.where(left.any(axis=1) & right.any(axis=1), logits, _OFFSET - 2 * _SLOPE)

    def attention(self, text: str) -> None:
        return None
