"""What search needs of a model, and where the code for each kind of model is."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, runtime_checkable

from qindex.text import Normaliser
from qindex.types import Floats, Sentence, TextPair

if TYPE_CHECKING:
    from qindex.model.saved import SavedModel

_STUDENT_WORDS = 18  # with punctuation

# A model's `system`, and its `ModelConfig`. Only the one in use is imported.
KINDS = {
    "qindex": "qindex.model.config:Config",
    "library": "qindex.model.library_model:LibraryConfig",
    "object": "qindex.model.object_model:ObjectConfig",
    "siamese": "qindex.nsurl.config:SiameseConfig",
    "bert": "qindex.nsurl.config:BertConfig",
    "ngrams": "qindex.nsurl.config:NgramConfig",
}


@runtime_checkable
class Encoder(Protocol):
    """It reads one question at a time. Texts are normalised."""

    def encode(self, texts: Sequence[str]) -> Floats:
        """(texts, size). A vector must not depend on the other texts."""


class Siamese(Encoder, Protocol):
    """An encoder that also judges two of its vectors."""

    def head(self, left: Floats, right: Floats) -> Floats:
        """For each row, the log-odds that the two vectors are of duplicates."""

    def attention(self, text: str) -> Floats | None:
        """Each word's share of the vector, if there is such a thing."""


@runtime_checkable
class Reranker(Protocol):
    """It reads two questions together."""

    def rerank(self, pairs: Sequence[TextPair]) -> Floats:
        """For each pair, the log-odds of a duplicate."""


class Blend(NamedTuple):
    """The weight of each kind of evidence in a pair's log-odds."""

    head: float = 0.0
    reranker: float = 0.0
    letters: float = 0.0
    offset: float = 0.0


def suits_student(sentence: Sentence) -> bool:
    """A student learns from questions, and blurs longer texts. Its teacher encodes those."""
    return len(sentence) <= _STUDENT_WORDS


class Parts(NamedTuple):
    """A model, ready to run. Without an encoder it can compare, but not search."""

    encoder: Siamese | None
    reranker: Reranker | None
    blend: Blend
    idf: Floats | None = None  # of character n-grams; with none, they all count alike
    # The most that the head can give at a squared distance d is ceiling[0] - ceiling[1] * d.
    ceiling: tuple[float, float] | None = None
    gpu_worth: float = 0  # so many texts in large batches repay the start of a GPU
    long_pair_odds: float = 0  # what two long texts get on top of the blend


class ModelConfig(Protocol):
    """A frozen dataclass of the settings that are saved beside a model's weights."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    system: ClassVar[str]

    @property
    def normaliser(self) -> Normaliser: ...

    @property
    def vector_size(self) -> int:
        """0 if it has no encoder."""

    @property
    def identity(self) -> object:
        """As JSON values, the settings that change its scores."""

    def load(self, saved: "SavedModel", device: str) -> Parts: ...


def config_class(system: str) -> type[ModelConfig]:
    found: type[ModelConfig] = resolve_name(KINDS[system])
    return found
