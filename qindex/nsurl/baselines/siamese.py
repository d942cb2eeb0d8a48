"""Tha3aroon's network (section 2.3). With GRUs, last states and a cosine, it is onekaggler's."""

from collections.abc import Sequence
from itertools import chain
from typing import Self

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, normalize
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from qindex.io.pairs import Pair, questions_of
from qindex.model.architecture import SiameseArchitecture
from qindex.model.attention import SequenceAttention
from qindex.model.head import mlp
from qindex.model.pair_network import PairNetwork
from qindex.model.recurrent import recurrent_layer
from qindex.model.saved import SavedModel
from qindex.nsurl.embedders.choice import create_embedder, load_embedder
from qindex.nsurl.embedders.embedder import Embedder
from qindex.types import Sentence, TextPair


class SiameseNetwork(PairNetwork):
    def __init__(self, words: Embedder, shape: SiameseArchitecture) -> None:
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
    def create(
        cls, shape: SiameseArchitecture, pairs: Sequence[Pair], seed: int, device: str
    ) -> Self:
        sentences = [shape.normaliser.words(question) for question in questions_of(pairs)]
        words = create_embedder(shape, sentences, seed, device)
        torch.manual_seed(seed)
        return cls(words, shape).to(device)

    @classmethod
    def from_saved(cls, saved: SavedModel, device: str) -> Self:
        shape, weights = saved.shape(SiameseArchitecture), safetensors.torch.load(saved.weights)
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
