"""The settings that fix the shape of each system of the shared task."""

from dataclasses import asdict, dataclass
from typing import ClassVar, Literal

from qindex.model.registry import Parts
from qindex.model.saved import SavedModel
from qindex.text import AS_WRITTEN, Normaliser


@dataclass(frozen=True)
class TaskConfig:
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

    def load(self, saved: SavedModel, device: str) -> Parts:
        from qindex.nsurl.baselines.systems import network_class

        return network_class(self).from_saved(saved, device).parts()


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


@dataclass(frozen=True)
class BertConfig(TaskConfig):
    """A transformer that reads both questions at once."""

    system: ClassVar[str] = "bert"

    backbone: str = "google-bert/bert-base-multilingual-cased"
    max_pieces: int = 128  # of the two questions together
    frozen_layers: int = 0  # counted from the bottom; with any, the embeddings are frozen too


@dataclass(frozen=True)
class NgramConfig(TaskConfig):
    """A classifier on the n-grams of both questions."""

    system: ClassVar[str] = "ngrams"

    classifier: Literal[
        "svm", "logistic", "bernoulli", "multinomial", "passive-aggressive", "perceptron", "sgd",
        "cnn",
    ] = "svm"  # fmt: skip
    longest_gram: int = 5
