"""What training and prediction need from each system of the shared task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from qindex.model.registry import Blend, Parts
from qindex.model.saved import SavedModel
from qindex.model.stored_network import StoredNetwork
from qindex.odds import log_odds
from qindex.types import Floats, Pair, TextPair

_BATCH_PAIRS = 128


class PairNetwork(StoredNetwork, ABC):
    @classmethod
    @abstractmethod
    def create(cls, config: Any, pairs: Sequence[Pair], seed: int, device: str) -> Self:
        """A new network for these training pairs."""

    @classmethod
    @abstractmethod
    def from_saved(cls, saved: SavedModel, device: str) -> Self: ...

    @abstractmethod
    def forward(self, pairs: Sequence[TextPair]) -> Tensor:
        """One number for each pair: a logit, unless `probability` and `loss` say otherwise."""

    def length(self, first: str, second: str) -> int:
        """Pairs that are alike in this need little padding in one batch."""
        return len(first + second)

    def probability(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid()

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(outputs, labels)

    @torch.no_grad()
    def score(self, pairs: Sequence[TextPair]) -> Floats:
        """Each pair's probability, worked out in batches of like length."""
        self.eval()
        order = torch.tensor([self.length(*pair) for pair in pairs]).argsort(stable=True)
        outputs = [self([pairs[row] for row in rows]) for rows in order.split(_BATCH_PAIRS)]
        return np.asarray(self.probability(torch.cat(outputs))[order.argsort()].cpu())

    def parts(self) -> Parts:
        return Parts(None, self, Blend(reranker=1))

    def rerank(self, pairs: Sequence[TextPair]) -> Floats:
        return log_odds(self.score(pairs)).astype(np.float32)
