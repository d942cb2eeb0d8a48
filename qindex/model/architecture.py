"""The settings that fix a network's shape, for each system. They are saved beside its weights."""

from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from qindex.text import AS_WRITTEN, FORMAT_2, Normaliser

DEFAULT_BACKBONE = "ibm-granite/granite-embedding-107m-multilingual"


@dataclass(frozen=True)
class Architecture:
    """qindex's own network: the paper's, with what search needs added."""

    system: ClassVar[str] = "qindex"
    normaliser: ClassVar[Normaliser] = FORMAT_2

    backbone: str = DEFAULT_BACKBONE  # a Hugging Face name or a folder; with none, n-grams
    adapter_rank: int = 32  # of the updates to the backbone; 0 leaves it frozen
    opening_weight: float = 1.0  # of the opening piece's vector, which is added to each word's
    recurrent_layers: int = 1
    hidden_size: int = 256  # for each direction, so a question's vector is twice as long
    chunk_size: int = 8
    head_sizes: tuple[int, ...] = (1024, 512, 256, 128)
    head_bound: float = 4.0  # the most that the MLP may add to the logit or take from it
    look_share: float = 0.4  # the second look's part of the logit; with 0 there is none
    dropout: float = 0.2

    @property
    def vector_size(self) -> int:
        return 2 * self.hidden_size


@dataclass(frozen=True)
class SiameseArchitecture:
    """A Siamese network as published. The defaults are Tha3aroon's, section 2.3."""

    system: ClassVar[str] = "siamese"
    normaliser: ClassVar[Normaliser] = AS_WRITTEN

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
class BertArchitecture:
    """A transformer that reads both questions at once."""

    system: ClassVar[str] = "bert"
    normaliser: ClassVar[Normaliser] = AS_WRITTEN

    backbone: str = "google-bert/bert-base-multilingual-cased"
    max_pieces: int = 128  # of the two questions together
    frozen_layers: int = 0  # counted from the bottom; with any, the embeddings are frozen too


@dataclass(frozen=True)
class NgramArchitecture:
    """A classifier on the n-grams of both questions."""

    system: ClassVar[str] = "ngrams"
    normaliser: ClassVar[Normaliser] = AS_WRITTEN

    classifier: Literal[
        "svm", "logistic", "bernoulli", "multinomial", "passive-aggressive", "perceptron", "sgd",
        "cnn",
    ] = "svm"  # fmt: skip
    longest_gram: int = 5


TaskArchitecture: TypeAlias = SiameseArchitecture | BertArchitecture | NgramArchitecture
AnyArchitecture: TypeAlias = Architecture | TaskArchitecture

SYSTEMS: dict[str, type[AnyArchitecture]] = {
    kind.system: kind
    for kind in (Architecture, SiameseArchitecture, BertArchitecture, NgramArchitecture)
}
