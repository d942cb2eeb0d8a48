"""From the vectors of a question's words to one vector for the question."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from qindex.model.architecture import Architecture
from qindex.model.attention import SequenceAttention
from qindex.model.onlstm import BidirectionalONLSTM


class Encoder(nn.Module):
    """The paper's ON-LSTM and attention, with two short cuts around the recurrent layers.

    Word vectors skip into the first half of the result and spelling into the second, so the head
    can tell a difference of meaning from one of letters. Untrained, this already searches fairly.
    """

    def __init__(self, word_size: int, shape: Architecture) -> None:
        super().__init__()
        self.half_size = shape.hidden_size
        self.opening_weight = shape.opening_weight
        input_sizes = [word_size, *[shape.vector_size] * shape.recurrent_layers][:-1]
        self.recurrent = nn.ModuleList(
            BidirectionalONLSTM(size, shape.hidden_size, shape.chunk_size) for size in input_sizes
        )
        self.dropout = nn.Dropout(shape.dropout)
        self.skip = nn.Linear(word_size, self.half_size, bias=False)
        nn.init.orthogonal_(self.skip.weight)
        self.meaning_attention = SequenceAttention(shape.vector_size)
        self.spelling_attention = SequenceAttention(shape.vector_size)
        self.spelling_weight = nn.Parameter(torch.tensor([0.5]))

    def forward(
        self, words: Tensor, opening: Tensor, spelling: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The backbone's vectors, (batch, words, half) and a mask to vectors and attention."""
        states = pad(
            self.skip(words + self.opening_weight * opening), (0, self.half_size)
        )  # (batch, words, vector)
        if self.recurrent:
            context = words
            for layer in self.recurrent:
                context = layer(self.dropout(context), mask)
            states = states + context
        meaning = normalize(self.meaning_attention(states, states, mask))  # (batch, vector)
        letters = normalize(self.spelling_attention(states, spelling, mask))  # (batch, half)
        vectors = normalize(meaning + self.spelling_weight * pad(letters, (self.half_size, 0)))
        return vectors, self.meaning_attention.shares(states, mask)
