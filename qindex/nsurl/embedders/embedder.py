"""What a published Siamese network needs from a source of word vectors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from torch import Tensor, nn

from qindex.model.hub import BackbonePin
from qindex.types import Sentence


class Embedder(nn.Module, ABC):
    size: int
    pin: BackbonePin | None = None  # of the files that it needs and the model does not hold

    @abstractmethod
    def forward(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        """(words, size) for each sentence, whatever its batch mates and whatever came before."""

    def fitted(self) -> dict[str, Tensor]:
        """What the model must hold, beside its trained weights, to make this again."""
        return {}
