"""The settings of each system of the shared task. Its network is imported only when it is used."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

from qindex.errors import needs_extra
from qindex.model.registry import Parts
from qindex.model.saved import SavedModel
from qindex.text import AS_WRITTEN, Normaliser

if TYPE_CHECKING:
    from qindex.nsurl.pair_network import PairNetwork


@dataclass(frozen=True)
class TaskConfig(ABC):
    """A `ModelConfig`, which also answers what `TaskRecipe` is asked of its system."""

    system: ClassVar[str]

    @property
    def normaliser(self) -> Normaliser:
        return AS_WRITTEN

    @property
    def vector_size(self) -> int:
        return 0

    @property
    def identity(self) -> object:
        return asdict(self)

    @property
    def extra(self) -> str:
        return "paper"

    @property
    def sources(self) -> dict[str, str]:
        return {}

    def fault(self) -> str | None:
        return None

    def origins(self) -> list[str]:
        return []

    def load(self, saved: SavedModel, device: str) -> Parts:
        return self.network_class().from_saved(saved, device).parts()

    def network_class(self) -> type["PairNetwork"]:
        with needs_extra(self.extra):
            return self._import_network()

    @abstractmethod
    def _import_network(self) -> type["PairNetwork"]: ...


@dataclass(frozen=True)
class SiameseConfig(TaskConfig):
    """A Siamese network as published. The defaults are Tha3aroon's, section 2.3."""

    system: ClassVar[str] = "siamese"

    words: Literal["contextual", "fasttext", "word2vec"] = "contextual"
    elmo: str = ""  # the folder for contextual words; with none, the frozen backbone gives them
    backbone: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    word_vectors: str = ""  # the file for the other kinds; with none, they are learnt on the spot
    trainable_words: bool = False  # for those kinds too
    translate: bool = False  # contextual words are then those of the question in English
    translator: str = ""  # a Hugging Face name or a folder
    cell: Literal["onlstm", "lstm", "gru"] = "onlstm"
    hidden_sizes: tuple[int, ...] = (256, 256)  # of each layer, for each direction
    chunk_size: int = 8
    pooling: Literal["attention", "last"] = "attention"
    head: Literal["mlp", "cosine"] = "mlp"
    head_sizes: tuple[int, ...] = (1024, 512, 256, 128)
    dropout: float = 0.2

    @property
    def vector_size(self) -> int:
        return 2 * self.hidden_sizes[-1]

    @property
    def extra(self) -> str:
        return "elmo" if self.sources.get("elmo") else "paper"

    @property
    def sources(self) -> dict[str, str]:
        if self.words != "contextual":
            return {"word_vectors": self.word_vectors}
        used = {"elmo": self.elmo} | ({} if self.elmo else {"backbone": self.backbone})
        return used | ({"translator": self.translator} if self.translate else {})

    def fault(self) -> str | None:
        if not self.hidden_sizes:
            return "give hidden_sizes at least one layer."
        if self.cell == "onlstm" and any(size % self.chunk_size for size in self.hidden_sizes):
            return "make each of hidden_sizes a multiple of chunk_size."
        return None

    def origins(self) -> list[str]:
        if self.words != "contextual":
            learnt = f"{self.words}, learnt from the training questions, as no file was named"
            return [f"Word vectors: {self.word_vectors or learnt}."]
        stand_in = f"the frozen backbone {self.backbone}, as no ELMo folder was named"
        source = f"ELMo from {self.elmo}" if self.elmo else stand_in
        after = f", after translation by {self.translator}" if self.translate else ""
        return [f"Word vectors: {source}{after}."]

    def _import_network(self) -> type["PairNetwork"]:
        from qindex.nsurl.siamese import SiameseNetwork

        return SiameseNetwork


@dataclass(frozen=True)
class BertConfig(TaskConfig):
    """A transformer that reads both questions at once."""

    system: ClassVar[str] = "bert"

    backbone: str = "google-bert/bert-base-multilingual-cased"
    max_pieces: int = 128  # tokens, of the two questions together
    frozen_layers: int = 0  # counted from the bottom; with any, the embeddings are frozen too

    @property
    def sources(self) -> dict[str, str]:
        return {"backbone": self.backbone}

    def _import_network(self) -> type["PairNetwork"]:
        from qindex.nsurl.bert import BertNetwork

        return BertNetwork


@dataclass(frozen=True)
class NgramConfig(TaskConfig):
    """A classifier on the n-grams of both questions."""

    system: ClassVar[str] = "ngrams"

    classifier: Literal[
        "svm", "logistic", "bernoulli", "multinomial", "passive-aggressive", "perceptron", "sgd",
        "cnn",
    ] = "svm"  # fmt: skip
    longest_gram: int = 5

    def _import_network(self) -> type["PairNetwork"]:
        from qindex.nsurl.speech_translation import ConvolutionalNetwork, LinearNetwork

        return ConvolutionalNetwork if self.classifier == "cnn" else LinearNetwork
