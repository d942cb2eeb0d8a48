"""qindex's own Siamese network: word vectors, encoder and head."""

from collections.abc import Sequence
from typing import Self

import safetensors.torch
import torch
from torch import Tensor

from qindex.arrays import Floats, Sentence
from qindex.model.architecture import Architecture
from qindex.model.backbone import Backbone
from qindex.model.encoder import Encoder
from qindex.model.head import Head
from qindex.model.hub import fetch_backbone
from qindex.model.saved import SavedModel
from qindex.model.spelling import Speller, word_mask
from qindex.model.stored_network import StoredNetwork


class Network(StoredNetwork):
    def __init__(self, words: Backbone, rarity: Floats, shape: Architecture) -> None:
        super().__init__()
        self.words, self.pin = words, words.pin
        self.encoder = Encoder(words.size, shape)
        self.head = Head(shape)
        self.rarity = rarity
        self.speller = Speller(rarity, shape.hidden_size)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        shape = saved.shape(Architecture)
        backbone = Backbone(fetch_backbone(shape.backbone, saved.backbone), shape.adapter_rank)
        weights = safetensors.torch.load(saved.weights)
        network = cls(backbone, weights.pop("rarity").float().numpy(), shape)
        network.load_trained(weights)
        return network.eval()

    def forward(self, sentences: Sequence[Sentence]) -> tuple[Tensor, Tensor]:
        """One unit vector for each sentence, and the attention on each of its words."""
        spelling = torch.from_numpy(self.speller.batch(sentences)).to(self.device)
        mask = torch.from_numpy(word_mask(sentences)).to(self.device)
        vectors, attention = self.encoder(self.words(sentences), spelling, mask)
        return vectors, attention

    def encode(self, sentences: Sequence[Sentence], batch_size: int) -> Tensor:
        """The vectors, in batches of like length so that little work goes on padding."""
        order = torch.tensor([len(" ".join(sentence)) for sentence in sentences]).argsort()
        batches = [[sentences[row] for row in rows] for rows in order.split(batch_size)]
        return torch.cat([self(batch)[0].float() for batch in batches])[order.argsort()]

    def fitted(self) -> dict[str, Tensor]:
        return {"rarity": torch.from_numpy(self.rarity)}
