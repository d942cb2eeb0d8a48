"""Tha3aroon's network (section 2.3). With GRUs, last states and a cosine, it is onekaggler's."""

import logging
from collections.abc import Sequence
from itertools import chain
from typing import Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, normalize
from torch.nn.utils.rnn import PackedSequence, pack_sequence, pad_packed_sequence

from qindex.io.pairs import Pair, questions_of
from qindex.model.network import SequenceAttention, mlp
from qindex.model.onlstm import BidirectionalONLSTM
from qindex.model.registry import Blend, Parts
from qindex.model.saved import SavedModel
from qindex.nsurl.config import SiameseConfig
from qindex.nsurl.contextual import ContextualEmbedder
from qindex.nsurl.pair_network import PairNetwork
from qindex.nsurl.word_table import WordTable
from qindex.odds import log_odds
from qindex.types import Floats, Sentence, TextPair

log = logging.getLogger(__name__)

_BATCH_SIZE = 512

# Either gives (words, size) for each sentence, whatever its batch mates and whatever came before.
Embedder = ContextualEmbedder | WordTable


class PackedONLSTM(nn.Module):
    """A bidirectional layer on packed sentences, so that no work goes on padding."""

    def __init__(self, input_size: int, hidden_size: int, chunk_size: int) -> None:
        super().__init__()
        self.cell = BidirectionalONLSTM(input_size, hidden_size, chunk_size)

    def forward(self, words: PackedSequence) -> PackedSequence:
        mirror = _mirror(words.batch_sizes).to(words.data.device)
        ahead, behind = self.cell.from_input(words.data).chunk(2, dim=-1)
        drives = torch.stack([ahead, behind.index_select(0, mirror)])  # (2, all words, gates)

        first, *rest = drives.split(words.batch_sizes.tolist(), dim=1)
        cell = first.new_zeros(2, first.size(1), self.cell.from_hidden.size(1))
        hidden, cell = self.cell.advance(first, cell)
        outputs = [hidden]
        for drive in rest:
            going = drive.size(1)  # the longest sentences come first, and the others have ended
            gates = torch.baddbmm(drive, hidden[:, :going], self.cell.from_hidden)
            hidden, cell = self.cell.advance(gates, cell[:, :going])
            outputs.append(hidden)
        ahead, behind = torch.cat(outputs, dim=1)
        return words._replace(data=torch.cat([ahead, behind.index_select(0, mirror)], dim=-1))


def _mirror(batch_sizes: Tensor) -> Tensor:
    """The order of packed rows that reverses every sentence. It is its own inverse."""
    present = torch.arange(int(batch_sizes[0])) < batch_sizes[:, None]  # (steps, sentences)
    step, sentence = present.nonzero(as_tuple=True)
    step_starts = batch_sizes.cumsum(0) - batch_sizes
    return step_starts[present.sum(dim=0)[sentence] - 1 - step] + sentence


class PackedTorchLayer(nn.Module):
    """torch's GRU or LSTM. Its second bias is held at zero, as the paper's cells have only one."""

    def __init__(self, kind: type[nn.GRU | nn.LSTM], input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.cell = kind(input_size, hidden_size, bidirectional=True)
        for name, weight in self.cell.named_parameters():
            if name.startswith("bias_hh"):
                weight.requires_grad_(False).zero_()

    def forward(self, words: PackedSequence) -> PackedSequence:
        states: PackedSequence = self.cell(words)[0]
        return states


def _recurrent_layer(cell: str, input_size: int, hidden_size: int, chunk_size: int) -> nn.Module:
    if cell == "onlstm":
        return PackedONLSTM(input_size, hidden_size, chunk_size)
    return PackedTorchLayer(nn.GRU if cell == "gru" else nn.LSTM, input_size, hidden_size)


def _embedder_class(config: SiameseConfig) -> type[Embedder]:
    return ContextualEmbedder if config.words == "contextual" else WordTable


class SiameseNetwork(PairNetwork):
    def __init__(self, words: Embedder, config: SiameseConfig) -> None:
        super().__init__()
        self.config, self.words, self.pin = config, words, words.pin
        input_sizes = [words.size, *(2 * size for size in config.hidden_sizes[:-1])]
        self.recurrent = nn.ModuleList(
            _recurrent_layer(config.cell, input_size, hidden_size, config.chunk_size)
            for input_size, hidden_size in zip(input_sizes, config.hidden_sizes, strict=True)
        )
        self.dropout = nn.Dropout(config.dropout)
        if config.pooling == "attention":
            self.attention = SequenceAttention(config.vector_size)
        if config.head == "mlp":
            self.mlp = mlp(config.vector_size, config.head_sizes, config.dropout)

    @classmethod
    def create(cls, config: SiameseConfig, pairs: Sequence[Pair], seed: int, device: str) -> Self:
        sentences = [config.normaliser.words(question) for question in questions_of(pairs)]
        log.info(*config.origins())
        words = _embedder_class(config).create(config, sentences, seed, device)
        torch.manual_seed(seed)
        return cls(words, config).to(device)

    @classmethod
    def from_saved(cls, saved: SavedModel, device: str) -> Self:
        config, weights = saved.config_of(SiameseConfig), safetensors.torch.load(saved.weights)
        words = _embedder_class(config).load(config, saved.backbone, weights, device)
        network = cls(words, config)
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
        if self.config.pooling == "attention":
            vectors: Tensor = self.attention(states, states, mask)  # equations 12 to 14
        else:  # each direction's state when it has read the whole question
            ahead, behind = states.chunk(2, dim=-1)
            last = ahead[torch.arange(len(states)), mask.sum(dim=1) - 1]
            vectors = torch.cat([last, behind[:, 0]], dim=-1)
        return normalize(vectors) if self.config.head == "cosine" else vectors

    def head(self, left: Tensor, right: Tensor) -> Tensor:
        """Two (pairs, vector) to (pairs,) logits or cosines."""
        if self.config.head == "cosine":
            return (left * right).sum(dim=-1)
        logits: Tensor = self.mlp((left - right) ** 2).squeeze(-1)  # equation 15
        return logits

    def forward(self, pairs: Sequence[TextPair]) -> Tensor:
        """Each question is encoded once, however many of the pairs it is in."""
        number = {question: place for place, question in enumerate(dict.fromkeys(chain(*pairs)))}
        vectors = self.vectors(
            [self.config.normaliser.words(question) for question in number]
        ).float()
        rows = torch.tensor([[number[a], number[b]] for a, b in pairs], device=self.device)
        return self.head(*(vectors.index_select(0, side) for side in rows.T))

    def probability(self, outputs: Tensor) -> Tensor:
        return outputs.clamp(0, 1) if self.config.head == "cosine" else outputs.sigmoid()

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        if self.config.head == "cosine":
            return mse_loss(outputs, labels)
        return super().loss(outputs, labels)

    def parts(self) -> Parts:
        return Parts(SiameseEncoder(self), None, Blend(head=1))


class SiameseEncoder:
    """Run by torch on either device, as it was trained."""

    def __init__(self, network: SiameseNetwork) -> None:
        self._network, self._words = network, network.config.normaliser.words

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> Floats:
        sentences, starts = list(map(self._words, texts)), range(0, len(texts), _BATCH_SIZE)
        batches = [self._network.vectors(sentences[at : at + _BATCH_SIZE]).cpu() for at in starts]
        return np.asarray(torch.cat(batches))

    @torch.no_grad()
    def head(self, left: Floats, right: Floats) -> Floats:
        pair = (torch.tensor(side, device=self._network.device) for side in (left, right))
        scores = self._network.probability(self._network.head(*pair))
        return log_odds(scores.cpu().numpy()).astype(np.float32)

    @torch.no_grad()
    def attention(self, text: str) -> Floats | None:
        network = self._network
        if network.config.pooling != "attention" or network.config.translate:
            return None
        return np.asarray(network.attention.shares(*network.states([self._words(text)]))[0].cpu())
