"""Speech Translation's CNN: a filter for each length of n-gram of stems, and the most it finds."""

import zlib
from collections.abc import Sequence
from typing import Self

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from qindex.io.pairs import Pair
from qindex.model.network import mlp
from qindex.model.saved import SavedModel
from qindex.nsurl.baselines.pair_network import PairNetwork
from qindex.nsurl.baselines.stems import stems
from qindex.nsurl.config import NgramConfig
from qindex.types import TextPair

_BUCKETS = 2**15  # stems are hashed, so one that training never met still differs from the rest
_STEM_SIZE = 64
_FILTERS = 64


class ConvolutionalNetwork(PairNetwork):
    def __init__(self, shape: NgramConfig) -> None:
        super().__init__()
        self.stems = nn.Embedding(1 + _BUCKETS, _STEM_SIZE, padding_idx=0)
        self.filters = nn.ModuleList(
            nn.Conv1d(_STEM_SIZE, _FILTERS, width) for width in range(1, shape.longest_gram + 1)
        )
        self.mlp = mlp(2 * _FILTERS * shape.longest_gram, [128], dropout=0.5)

    @classmethod
    def create(cls, shape: NgramConfig, pairs: Sequence[Pair], seed: int, device: str) -> Self:
        return cls(shape).to(device)

    @classmethod
    def from_saved(cls, saved: SavedModel, device: str) -> Self:
        network = cls(saved.config_of(NgramConfig))
        network.load_trained(safetensors.torch.load(saved.weights))
        return network.to(device).eval()

    def forward(self, pairs: Sequence[TextPair]) -> Tensor:
        left, right = (self._encode(side) for side in zip(*pairs, strict=True))
        logits: Tensor = self.mlp(torch.cat([(left - right).abs(), left * right], dim=-1))
        return logits.squeeze(-1)

    def _encode(self, forms: Sequence[str]) -> Tensor:
        rows = [[1 + zlib.crc32(stem.encode()) % _BUCKETS for stem in stems(f)] for f in forms]
        ids = pad_sequence([torch.tensor(row or [0]) for row in rows], batch_first=True)
        ids = ids.to(self.device)
        vectors = self.stems(ids).transpose(1, 2)  # (batch, stem size, stems)
        found = [layer(pad(vectors, (0, extra))) for extra, layer in enumerate(self.filters)]
        return (torch.cat(found, dim=1).relu() * (ids > 0).unsqueeze(1)).amax(dim=-1)
