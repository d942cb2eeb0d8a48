"""The settings that fix the shape of qindex's own network. They are saved beside its weights."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

from qindex.errors import needs_extra
from qindex.model.registry import Parts
from qindex.text import FORMAT_2, FORMAT_3, Normaliser

if TYPE_CHECKING:
    from qindex.model.saved import SavedModel

DEFAULT_BACKBONE = "ibm-granite/granite-embedding-107m-multilingual"
STUDENT_SETTINGS = "student_layers", "student_inner_size"


@dataclass(frozen=True)
class Config:
    """The paper's network, with what search needs added."""

    system: ClassVar[str] = "qindex"

    backbone: str = DEFAULT_BACKBONE  # a Hugging Face name or a folder; with none, n-grams
    adapter_rank: int = 32  # of the LoRA updates to the backbone; 0 leaves it frozen
    embedding_rank: int = 64  # of the update to the embeddings of the tokens seen in training
    opening_weight: float = 1.0  # of the CLS vector, which is added to each word's
    meaning_size: int = 384  # how much of a question's vector the word vectors skip into
    recurrent_layers: int = 0
    hidden_size: int = 256  # for each direction, so a question's vector is twice as long
    chunk_size: int = 8
    head_sizes: tuple[int, ...] = (1024, 512, 256, 128)
    head_bound: float = 4.0  # the most that the MLP may add to the logit or take from it
    reranker_layers: int = 3  # so many of the backbone's last, in which a pair is read together
    student_layers: int = 0  # of a smaller encoder, which then gives the vectors to search by
    student_inner_size: int = 1024  # of its feed-forward layers
    look_share: float = 0.0  # of the logit, for the reranker of a model of format 2
    dropout: float = 0.2
    text_format: Literal[2, 3] = 3

    @property
    def vector_size(self) -> int:
        return 2 * self.hidden_size

    @property
    def normaliser(self) -> Normaliser:
        return FORMAT_3 if self.text_format == 3 else FORMAT_2

    @property
    def long_pair_odds(self) -> float:
        """Two posts on one problem each tell more than it, so they agree less than questions do."""
        return 1.3 if self.reranker_layers else 0

    @property
    def identity(self) -> object:
        if self.text_format == 3:
            settings = asdict(self) | {"backbone": None}  # its digest counts, and not where it is
            unused = () if self.student_layers else STUDENT_SETTINGS
            return {name: value for name, value in settings.items() if name not in unused}
        added = [self.opening_weight, self.look_share]
        return [self.head_bound, *added] if any(added) else self.head_bound

    def load(self, saved: "SavedModel", device: str) -> Parts:
        return self._parts(saved, device)._replace(long_pair_odds=self.long_pair_odds)

    def _parts(self, saved: "SavedModel", device: str) -> Parts:
        from qindex.model import onnx_network

        if device == "cpu" and (parts := onnx_network.load(saved)):
            return parts
        with needs_extra("gpu" if device == "cuda" else "paper"):
            from qindex.model import torch_network

        return torch_network.load(saved, device, half=device == "cuda")
