"""Speech Translation's system: n-grams of stems, and a linear classifier or a CNN on them."""

import re
import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np
import safetensors.torch
import snowballstemmer
import stopwordsiso
import torch
from naftawayh.wordtag import WordTagger
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Perceptron, SGDClassifier
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.svm import LinearSVC
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from qindex.io.pairs import Pair, questions_of
from qindex.model.network import mlp
from qindex.model.saved import SavedModel
from qindex.model.stored_network import from_tensor, to_tensor
from qindex.nsurl.config import NgramConfig
from qindex.nsurl.pair_network import PairNetwork
from qindex.text import AS_WRITTEN, fold
from qindex.types import TextPair

_STOP_WORDS = frozenset(map(fold, stopwordsiso.stopwords("ar")))
_TAGGER = WordTagger()
_BUCKETS = 2**15  # stems are hashed, so one that training never met still differs from the rest
_STEM_SIZE = 64
_FILTERS = 64


def _words(text: str) -> list[str]:
    return [word for word in AS_WRITTEN.words(text) if re.search(r"\w", fold(word))]


def stems(text: str) -> list[str]:
    """With no punctuation, no stop words, and one spelling."""
    return [_stem(word) for word in _words(text) if fold(word) not in _STOP_WORDS]


def tags(text: str) -> list[str]:
    """For each word, noun (n), verb (v), particle (t), or both n and v where it could be either."""
    return [tag.rstrip("123") for tag in _TAGGER.word_tagging(_words(text))]


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    return fold(snowballstemmer.stemmer("arabic").stemWord(word))


CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "svm": LinearSVC,
    "logistic": partial(LogisticRegression, max_iter=1000),
    "bernoulli": BernoulliNB,
    "multinomial": MultinomialNB,
    "passive-aggressive": partial(SGDClassifier, penalty=None, learning_rate="pa1", eta0=1.0),
    "perceptron": Perceptron,
    "sgd": SGDClassifier,
}
_VIEWS = (("word", stems), ("char", stems), ("char_wb", stems), ("word", tags))


class LinearNetwork(PairNetwork):
    """On TF-IDF. Every classifier is linear, naive Bayes too, and saved as weights and a bias."""

    def __init__(self, config: NgramConfig) -> None:
        super().__init__()
        self._binary = config.classifier == "bernoulli"
        self._vectorizers = [
            TfidfVectorizer(
                analyzer=analyzer,
                preprocessor=partial(_joined, view),
                token_pattern=r"\S+" if analyzer == "word" else None,
                ngram_range=(1, config.longest_gram),
            )
            for analyzer, view in _VIEWS
        ]
        self._weights, self._bias = np.zeros(0), np.zeros(1)

    @classmethod
    def create(cls, config: NgramConfig, pairs: Sequence[Pair], seed: int, device: str) -> Self:
        network = cls(config)
        for vectorizer in network._vectorizers:
            vectorizer.fit(questions_of(pairs))
        features = network.features([pair[:2] for pair in pairs])
        classifier = CLASSIFIERS[config.classifier]()
        if "random_state" in classifier.get_params():
            classifier.set_params(random_state=seed)
        classifier.fit(features, [pair.duplicate for pair in pairs])

        size = features.shape[1]
        network._bias = _logits(classifier, sparse.csr_matrix((1, size)))
        network._weights = _logits(classifier, sparse.identity(size, format="csr")) - network._bias
        return network

    @classmethod
    def from_saved(cls, saved: SavedModel, device: str) -> Self:
        network, stored = cls(saved.config_of(NgramConfig)), safetensors.torch.load(saved.weights)
        for place, vectorizer in enumerate(network._vectorizers):
            vectorizer.set_params(vocabulary=from_tensor(stored[f"grams.{place}"]))
            vectorizer.idf_ = stored[f"rarity.{place}"].numpy()
        network._weights, network._bias = stored["weights"].numpy(), stored["bias"].numpy()
        return network

    def fitted(self) -> dict[str, Tensor]:
        tensors = {"weights": torch.tensor(self._weights), "bias": torch.tensor(self._bias)}
        for place, vectorizer in enumerate(self._vectorizers):
            tensors[f"grams.{place}"] = to_tensor(vectorizer.get_feature_names_out().tolist())
            tensors[f"rarity.{place}"] = torch.tensor(vectorizer.idf_)
        return tensors

    def features(self, pairs: Sequence[TextPair]) -> sparse.csr_matrix:
        """What the two questions share, and what they do not. The paper leaves this step open."""
        left, right = (
            sparse.hstack([each.transform(side) for each in self._vectorizers], format="csr")
            for side in zip(*pairs, strict=True)
        )
        features = sparse.hstack([left.minimum(right), abs(left - right)], format="csr")
        return features.sign() if self._binary else features

    def forward(self, pairs: Sequence[TextPair]) -> Tensor:
        return torch.from_numpy(self.features(pairs) @ self._weights + self._bias)


def _joined(view: Callable[[str], list[str]], text: str) -> str:
    return " ".join(view(text)) or "_"  # a question may be all stop words


def _logits(classifier: Any, features: sparse.csr_matrix) -> np.ndarray:
    if hasattr(classifier, "decision_function"):
        return np.asarray(classifier.decision_function(features))
    return np.asarray(np.diff(classifier.predict_joint_log_proba(features))).ravel()


class ConvolutionalNetwork(PairNetwork):
    """A filter for each length of n-gram of stems, and the most that it finds."""

    def __init__(self, config: NgramConfig) -> None:
        super().__init__()
        self.stems = nn.Embedding(1 + _BUCKETS, _STEM_SIZE, padding_idx=0)
        self.filters = nn.ModuleList(
            nn.Conv1d(_STEM_SIZE, _FILTERS, width) for width in range(1, config.longest_gram + 1)
        )
        self.mlp = mlp(2 * _FILTERS * config.longest_gram, [128], dropout=0.5)

    @classmethod
    def create(cls, config: NgramConfig, pairs: Sequence[Pair], seed: int, device: str) -> Self:
        return cls(config).to(device)

    @classmethod
    def from_saved(cls, saved: SavedModel, device: str) -> Self:
        network = cls(saved.config_of(NgramConfig))
        network.load_trained(safetensors.torch.load(saved.weights))
        return network.to(device).eval()

    def forward(self, pairs: Sequence[TextPair]) -> Tensor:
        left, right = (self._encode(side) for side in zip(*pairs, strict=True))
        logits: Tensor = self.mlp(torch.cat([(left - right).abs(), left * right], dim=-1))
        return logits.squeeze(-1)

    def _encode(self, texts: Sequence[str]) -> Tensor:
        rows = [[1 + zlib.crc32(stem.encode()) % _BUCKETS for stem in stems(t)] for t in texts]
        ids = pad_sequence([torch.tensor(row or [0]) for row in rows], batch_first=True)
        ids = ids.to(self.device)
        vectors = self.stems(ids).transpose(1, 2)  # (batch, stem size, stems)
        found = [layer(pad(vectors, (0, extra))) for extra, layer in enumerate(self.filters)]
        return (torch.cat(found, dim=1).relu() * (ids > 0).unsqueeze(1)).amax(dim=-1)
