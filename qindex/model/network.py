"""qindex's own Siamese network: word vectors, encoder, head and second look."""

from collections.abc import Sequence
from typing import Self

import safetensors.torch
import torch
from torch import Tensor
from torch.nn.functional import pad

from qindex.model.architecture import Architecture
from qindex.model.backbone import Backbone
from qindex.model.encoder import Encoder
from qindex.model.gram_words import GramWords
from qindex.model.head import Head
from qindex.model.hub import BackbonePin, fetch_backbone
from qindex.model.saved import SavedModel
from qindex.model.second_look import SecondLook, Words
from qindex.model.spelling import Speller, word_mask
from qindex.model.stored_network import StoredNetwork
from qindex.types import Floats, Sentence, distinct_sentences

_GPU_BATCH_PIECES = 16384
_PAIRS_AT_ONCE = 128


def source_of_words(shape: Architecture, pin: BackbonePin | None = None) -> Backbone | GramWords:
    if not shape.backbone:
        return GramWords()
    return Backbone(fetch_backbone(shape.backbone, pin), shape.adapter_rank)


class Network(StoredNetwork):
    def __init__(self, words: Backbone | GramWords, rarity: Floats, shape: Architecture) -> None:
        super().__init__()
        self.words, self.pin = words, words.pin
        self.encoder = Encoder(words.size, shape)
        self.head = Head(shape)
        self.look = SecondLook(words.size, shape.hidden_size // 2) if shape.look_share else None
        self.rarity = rarity
        self.speller = Speller(rarity, shape.hidden_size)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        shape = saved.shape(Architecture)
        weights = safetensors.torch.load(saved.weights)
        network = cls(
            source_of_words(shape, saved.backbone), weights.pop("rarity").float().numpy(), shape
        )
        network.load_trained(weights)
        return network.eval()

    def forward(self, sentences: Sequence[Sentence]) -> tuple[Tensor, Tensor, Words | None]:
        """For each sentence: a unit vector, the attention on its words, and those words."""
        spelling = torch.from_numpy(self.speller.batch(sentences)).to(self.device)
        mask = torch.from_numpy(word_mask(sentences)).to(self.device)
        words, opening = self.words.read(sentences)
        vectors, attention = self.encoder(words, opening, spelling, mask)
        described = self.look.describe(words, spelling) if self.look else None
        return vectors.float(), attention, described

    def encode(self, sentences: Sequence[Sentence]) -> Tensor:
        batches, places = self.by_length(sentences)
        return torch.cat([self(batch)[0] for batch in batches])[places]

    def read(self, sentences: Sequence[Sentence]) -> tuple[Tensor, Words | None]:
        """The vectors, and the words for a second look."""
        batches, places = self.by_length(sentences)
        vectors, _, words = zip(*map(self, batches), strict=True)
        return torch.cat(vectors)[places], _joined(words).of(places) if self.look else None

    def judge(
        self, vectors: Tensor, words: Words | None, first: Tensor, second: Tensor
    ) -> list[Tensor]:
        """For pairs of rows: the head's logits, then the second look's if there is one."""
        logits = [self.head(vectors.index_select(0, first), vectors.index_select(0, second))]
        if self.look and words:
            logits.append(_looked(self.look, words, first, second))
        return [judged.float() for judged in logits]

    def judge_pairs(self, pairs: Sequence[tuple[Sentence, Sentence]]) -> list[Tensor]:
        sentences, places = distinct_sentences(pairs)
        return self.judge(*self.read(sentences), *torch.from_numpy(places.T).to(self.device))

    def fitted(self) -> dict[str, Tensor]:
        return {"rarity": torch.from_numpy(self.rarity)}

    def by_length(self, sentences: Sequence[Sentence]) -> tuple[list[list[Sentence]], Tensor]:
        """Batches of like length, so that little work goes on padding, and each one's place."""
        budget = _GPU_BATCH_PIECES if self.device.type == "cuda" else self.words.cpu_batch
        lengths, order = torch.tensor(list(map(self.words.length, sentences))).sort()
        batches: list[list[Sentence]] = [[]]
        for length, row in zip(lengths.tolist(), order.tolist(), strict=True):
            if length * len(batches[-1]) >= budget:
                batches.append([])
            batches[-1].append(sentences[row])
        return batches, order.argsort().to(self.device)


def _joined(batches: Sequence[Words]) -> Words:
    longest = max(words.spelling.size(1) for words in batches)
    return Words(
        *(
            torch.cat([pad(part, (0, 0, 0, longest - part.size(1))) for part in parts])
            for parts in zip(*batches, strict=True)
        )
    )


def _looked(look: SecondLook, words: Words, first: Tensor, second: Tensor) -> Tensor:
    lengths = words.spelling.any(dim=-1).sum(dim=1)
    swap = lengths[first] > lengths[second]
    shorter, longer = torch.where(swap, second, first), torch.where(swap, first, second)
    order = lengths[longer].argsort()
    logits = [
        look.compare(*(words.of(side, int(lengths[side].max())) for side in sides))
        for sides in zip(
            *(side[order].split(_PAIRS_AT_ONCE) for side in (shorter, longer)), strict=True
        )
        if len(sides[0])
    ]
    return torch.cat([words.kind.new_empty(0), *logits])[order.argsort()]
