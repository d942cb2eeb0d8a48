"""Speech Translation's system: TF-IDF of n-grams, and a linear classifier from scikit-learn."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Perceptron, SGDClassifier
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.svm import LinearSVC
from torch import Tensor

from qindex.io.pairs import Pair, questions_of
from qindex.model.saved import SavedModel
from qindex.model.stored_network import from_tensor, to_tensor
from qindex.nsurl.baselines.pair_network import PairNetwork
from qindex.nsurl.baselines.stems import stems, tags
from qindex.nsurl.config import NgramConfig
from qindex.types import TextPair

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
    """All the classifiers are linear, naive Bayes too, so each is saved as weights and a bias."""

    def __init__(self, shape: NgramConfig) -> None:
        super().__init__()
        self._binary = shape.classifier == "bernoulli"
        self._vectorizers = [
            TfidfVectorizer(
                analyzer=analyzer,
                preprocessor=partial(_joined, view),
                token_pattern=r"\S+" if analyzer == "word" else None,
                ngram_range=(1, shape.longest_gram),
            )
            for analyzer, view in _VIEWS
        ]
        self._weights, self._bias = np.zeros(0), np.zeros(1)

    @classmethod
    def create(cls, shape: NgramConfig, pairs: Sequence[Pair], seed: int, device: str) -> Self:
        network = cls(shape)
        for vectorizer in network._vectorizers:
            vectorizer.fit(questions_of(pairs))
        features = network.features([pair[:2] for pair in pairs])
        classifier = CLASSIFIERS[shape.classifier]()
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


def _joined(view: Callable[[str], list[str]], form: str) -> str:
    return " ".join(view(form)) or "_"  # a question may be all stop words


def _logits(classifier: Any, features: sparse.csr_matrix) -> np.ndarray:
    if hasattr(classifier, "decision_function"):
        return np.asarray(classifier.decision_function(features))
    return np.asarray(np.diff(classifier.predict_joint_log_proba(features))).ravel()
