"""Weighing pairs so that, at every word overlap, both labels count about alike.

In written data a near miss is often one word from its question, and a duplicate a free rewording.
Taken as it is, that teaches a model to distrust shared words.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from qindex.types import Sentence

_EDGES = torch.tensor([0.1, 0.3, 0.5, 0.7])  # of the bands of overlap
_DUPLICATE_SHARES = torch.tensor([0.35, 0.45, 0.5, 0.55, 0.6])  # wanted in each band
_MOST_WEIGHT = 10.0


def word_overlap(first: Sentence, second: Sentence) -> float:
    """Jaccard's index, without the question mark that every sentence ends in."""
    one, other = set(first) - {"?"}, set(second) - {"?"}
    return len(one & other) / max(1, len(one | other))


def no_counts() -> Tensor:
    return torch.ones(len(_DUPLICATE_SHARES), 2)


def pair_weights(overlaps: Sequence[float], duplicate: Tensor, counts: Tensor) -> Tensor:
    """For labelled pairs, which are added to the `counts` of each band and label so far."""
    cells = torch.bucketize(torch.tensor(overlaps), _EDGES), duplicate.long()
    counts.index_put_(cells, torch.ones(len(overlaps)), accumulate=True)
    bands = counts.sum(dim=1, keepdim=True).sqrt()  # a rare band gains, but not equal weight
    wanted = bands / bands.sum() * torch.stack([1 - _DUPLICATE_SHARES, _DUPLICATE_SHARES], dim=1)
    weights = (wanted * counts.sum() / counts).clamp(max=_MOST_WEIGHT)
    return weights[cells]
