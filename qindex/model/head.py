"""From the vectors of two questions to the odds that they are duplicates."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from qindex.model.architecture import Architecture


def mlp(input_size: int, hidden_sizes: Sequence[int], dropout: float) -> nn.Sequential:
    """The paper's decision layers (section 2.3.4), up to the logit."""
    sizes, layers = [input_size, *hidden_sizes], nn.Sequential()
    for inputs, outputs in pairwise(sizes):
        layers.extend([nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(dropout)])
    return layers.append(nn.Linear(sizes[-1], 1))


class Head(nn.Module):
    """The paper's MLP on the element-wise squared distance, as a correction to the distance.

    The correction is bounded because, far from its training data, a free MLP ranks worse than
    the distance alone.
    """

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.bound = shape.head_bound
        self.offset = nn.Parameter(torch.tensor([6.0]))
        self.slope = nn.Parameter(torch.tensor([10.0]))
        self.input_scale = float(shape.vector_size)  # brings the MLP's inputs near to 1
        self.mlp = mlp(shape.vector_size, shape.head_sizes, shape.dropout)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        """Two (pairs, vector) to (pairs,) logits."""
        squared = (left - right) ** 2
        correction = self.bound * torch.tanh(self.mlp(squared * self.input_scale).squeeze(-1))
        return self.offset - self.slope * squared.sum(dim=-1) + correction

    @torch.no_grad()
    def rescale(self, slope: float, offset: float) -> None:
        """Make every logit `slope` times what it was, plus `offset`."""
        self.offset.mul_(slope).add_(offset)
        self.slope.mul_(slope)
        self.bound *= slope
