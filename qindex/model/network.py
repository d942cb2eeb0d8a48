"""The whole Siamese network: word vectors, encoder and head."""

from collections.abc import Sequence
from typing import Self

import safetensors.torch
import torch
from torch import Tensor, nn

from qindex.arrays import Floats, Sentence
from qindex.errors import QindexError
from qindex.model.architecture import Architecture
from qindex.model.backbone import Backbone
from qindex.model.encoder import Encoder
from qindex.model.head import Head
from qindex.model.hub import fetch_backbone
from qindex.model.saved import SavedModel
from qindex.model.spelling import Speller, word_mask
from qindex.model.word_vectors import WordVectors


class Network(nn.Module):
    def __init__(self, words: WordVectors, rarity: Floats, shape: Architecture) -> None:
        super().__init__()
        self.words = words
        self.encoder = Encoder(words.size, shape)
        self.head = Head(shape)
        self.rarity = rarity
        self.speller = Speller(rarity, shape.hidden_size)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        shape = saved.architecture
        backbone = Backbone(fetch_backbone(shape.backbone, saved.backbone), shape.adapter_rank)
        weights = safetensors.torch.load(saved.weights)
        network = cls(backbone, weights.pop("rarity").float().numpy(), shape)
        network.load_trained(weights)
        return network.eval()

    @property
    def device(self) -> torch.device:
        return self.head.offset.device

    def forward(self, sentences: Sequence[Sentence]) -> Tensor:
        """One unit vector for each sentence."""
        spelling = torch.from_numpy(self.speller.batch(sentences)).to(self.device)
        mask = torch.from_numpy(word_mask(sentences)).to(self.device)
        vectors: Tensor = self.encoder(self.words(sentences), spelling, mask)
        return vectors

    def encode(self, sentences: Sequence[Sentence], batch_size: int) -> Tensor:
        """As `forward`, in batches of like length so that little work goes on padding."""
        order = torch.tensor([len(" ".join(sentence)) for sentence in sentences]).argsort()
        batches = [[sentences[row] for row in rows] for rows in order.split(batch_size)]
        return torch.cat([self(batch).float() for batch in batches])[order.argsort()]

    def trained(self) -> dict[str, Tensor]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def load_trained(self, weights: dict[str, Tensor]) -> None:
        expected = {name: weight.shape for name, weight in self.trained().items()}
        if expected != {name: weight.shape for name, weight in weights.items()}:
            raise QindexError("The model's weights do not fit its settings. Copy it again, whole.")
        self.load_state_dict(weights, strict=False)  # the rest is the frozen backbone

    def serialize(self) -> bytes:
        """All that was trained, as float16 safetensors."""
        weights = self.trained() | {"rarity": torch.from_numpy(self.rarity)}
        return safetensors.torch.save(
            {name: w.detach().cpu().half() for name, w in weights.items()}
        )
