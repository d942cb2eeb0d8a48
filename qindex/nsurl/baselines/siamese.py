"""Tha3aroon's network (section 2.3). With GRUs, last states and a cosine, it is onekaggler's."""

from collections.abc import Sequence
from itertools import chain
from typing import Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, normalize
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from qindex.io.pairs import Pair, questions_of
from qindex.model.network import SequenceAttention, mlp
from qindex.model.registry import Blend, Parts
from qindex.model.saved import SavedModel
from qindex.nsurl.baselines.pair_network import PairNetwork
from qindex.nsurl.baselines.recurrent import recurrent_layer
from qindex.nsurl.config import SiameseConfig
from qindex.nsurl.embedders.choice import create_embedder, load_embedder
from qindex.nsurl.embedders.embedder import Embedder
from qindex.odds import log_odds
from qindex.types import Floats, Sentence, TextPair

_BATCH_SIZE = 512


class SiameseNetwork(PairNetwork):
    def __init__(self, words: Embedder, shape: SiameseConfig) -> None:
        super().__init__()
        self.shape, self.words, self.pin = shape, words, words.pin
        input_sizes = [words.size, *(2 * size for size in shape.hidden_sizes[:-1])]
        self.recurrent = nn.ModuleList(
            recurrent_layer(shape.cell, input_size, hidden_size, shape.chunk_size)
            for input_size, hidden_size in zip(input_sizes, shape.hidden_sizes, strict=True)
        )
        self.dropout = nn.Dropout(shape.dropout)
        if shape.pooling == "attention":
            self.attention = SequenceAttention(shape.vector_size)
        if shape.head == "mlp":
            self.mlp = mlp(shape.vector_size, shape.head_sizes, shape.dropout)

    @classmethod
    def create(cls, shape: SiameseConfig, pairs: Sequence[Pair], seed: int, device: str) -> Self:
        sentences = [shape.normaliser.words(question) for question in questions_of(pairs)]
        words = create_embedder(shape, sentences, seed, device)
        torch.manual_seed(seed)
        return cls(words, shape).to(device)

    @classmethod
    def from_saved(cls, saved: SavedModel, device: str) -> Self:
        shape, weights = saved.config_of(SiameseConfig), safetensors.torch.load(saved.weights)
        network = cls(load_embedder(shape, saved.backbone, weights, device), shape)
        fitted = network.fitted()
        network.load_trained({name: w for name, w in weights.items() if name not in fitted})
        return network.to(device).eval()

    def fitted(self) -> dict[str, Tensor]:
        return self.words.fitted()

    def states(self, sentences: Sequence[Sentence]) -> tuple[Tensor, Tensor]:
        """The last layer's outputs, (batch, words, vector), and a mask of the real words."""
        packed = pack_sequence(self.words(sentences), enforce_sorted=False)
        packed = packed.to(self.device)  # type: ignore[arg-type]  # torch's hints lack a device
        for layer in self.recurrent:
            packed = layer(packed._replace(data=self.dropout(packed.data)))
        states, lengths = pad_packed_sequence(packed, batch_first=True)
        return states, (torch.arange(states.size(1)) < lengths[:, None]).to(self.device)

    def vectors(self, sentences: Sequence[Sentence]) -> Tensor:
        states, mask = self.states(sentences)
        if self.shape.pooling == "attention":
            vectors: Tensor = self.attention(states, states, mask)  # equations 12 to 14
        else:  # each direction's state when it has read the whole question
            ahead, behind = states.chunk(2, dim=-1)
            last = ahead[torch.arange(len(states)), mask.sum(dim=1) - 1]
            vectors = torch.cat([last, behind[:, 0]], dim=-1)
        return normalize(vectors) if self.shape.head == "cosine" else vectors

    def judge(self, left: Tensor, right: Tensor) -> Tensor:
        """Two (pairs, vector) to (pairs,) logits or cosines."""
        if self.shape.head == "cosine":
            return (left * right).sum(dim=-1)
        logits: Tensor = self.mlp((left - right) ** 2).squeeze(-1)  # equation 15
        return logits

    def forward(self, pairs: Sequence[TextPair]) -> Tensor:
        """Each question is encoded once, however many of the pairs it is in."""
        number = {question: place for place, question in enumerate(dict.fromkeys(chain(*pairs)))}
        vectors = self.vectors(
            [self.shape.normaliser.words(question) for question in number]
        ).float()
        rows = torch.tensor([[number[a], number[b]] for a, b in pairs], device=self.device)
        return self.judge(*(vectors.index_select(0, side) for side in rows.T))

    def probability(self, outputs: Tensor) -> Tensor:
        return outputs.clamp(0, 1) if self.shape.head == "cosine" else outputs.sigmoid()

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        if self.shape.head == "cosine":
            return mse_loss(outputs, labels)
        return super().loss(outputs, labels)

    def parts(self) -> Parts:
        return Parts(SiameseEncoder(self), None, Blend(head=1))


class SiameseEncoder:
    """Run by torch on either device, as it was trained."""

    def __init__(self, network: SiameseNetwork) -> None:
        self._network, self._words = network, network.shape.normaliser.words

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> Floats:
        sentences, starts = list(map(self._words, texts)), range(0, len(texts), _BATCH_SIZE)
        batches = [self._network.vectors(sentences[at : at + _BATCH_SIZE]).cpu() for at in starts]
        return np.asarray(torch.cat(batches))

    @torch.no_grad()
    def head(self, left: Floats, right: Floats) -> Floats:
        pair = (torch.tensor(side, device=self._network.device) for side in (left, right))
        scores = self._network.probability(self._network.judge(*pair))
        return log_odds(scores.cpu().numpy()).astype(np.float32)

    @torch.no_grad()
    def attention(self, text: str) -> Floats | None:
        network = self._network
        if network.shape.pooling != "attention" or network.shape.translate:
            return None
        return np.asarray(network.attention.shares(*network.states([self._words(text)]))[0].cpu())
