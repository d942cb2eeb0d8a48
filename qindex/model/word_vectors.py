"""What the encoder needs from a source of word vectors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from torch import Tensor, nn

from qindex.arrays import Sentence


class WordVectors(nn.Module, ABC):
    """Parameters that require a gradient are trained, and saved with the model. No others are."""

    size: int

    @abstractmethod
    def forward(self, sentences: Sequence[Sentence]) -> Tensor:
        """(batch, words, size). A sentence's vectors do not depend on its batch mates."""

    def finish_training(self) -> None:
        """Take any faster form that cannot be trained or saved."""
