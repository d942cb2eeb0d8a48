"""Scores on the scale on which they add up."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LEAST = 1e-6  # scores have six decimals


def log_odds(scores: ArrayLike) -> NDArray[np.float64]:
    """Finite even for 0 and 1."""
    inside = np.clip(np.asarray(scores, dtype=np.float64), _LEAST, 1 - _LEAST)
    return np.log(inside / (1 - inside))


def probability(logits: ArrayLike) -> NDArray[np.float64]:
    return np.exp(-np.logaddexp(0, -np.asarray(logits, dtype=np.float64)))
