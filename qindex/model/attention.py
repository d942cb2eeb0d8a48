"""Sequence-weighted attention (Felbo et al. 2017)."""

import torch
from torch import Tensor, nn


class SequenceAttention(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(size))  # it starts as a plain mean

    def shares(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, words): each word's part of the attention."""
        importance = (states * self.weight).sum(dim=-1).masked_fill(mask == 0, -torch.inf)
        return torch.softmax(importance, dim=-1)

    def forward(self, states: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """Average `values` (batch, words, any) by the importance that `states` give each word."""
        return (self.shares(states, mask).unsqueeze(-1) * values).sum(dim=1)
