"""What is measured: a qindex model, or a peer that ranks by cosine."""

import tempfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from scipy.sparse import issparse

from benchmarks import peers
from qindex import Index, Matcher
from qindex.errors import QindexError
from qindex.model.config import DEFAULT_BACKBONE
from qindex.model.hub import digest_of
from qindex.types import Floats, Integers, TextPair

PEERS = ("tfidf", "untrained", "fine-tuned")


class Matches(NamedTuple):
    """Both are (asked, k), best first. Where the matches run out, both have -1."""

    scores: Floats
    rows: Integers

    @classmethod
    def none(cls, asked: int, k: int) -> Self:
        return cls(np.full((asked, k), -1.0), np.full((asked, k), -1))


class System(Protocol):
    key: str  # two systems with the same one give the same answers

    @property
    def threshold(self) -> float | None:
        """None if its scores are cosines, and not probabilities."""

    def compare(self, pairs: Sequence[TextPair]) -> Floats: ...

    def search(self, stored: Sequence[str], asked: Sequence[str], k: int) -> Matches: ...


class Qindex:
    def __init__(self, model: str, threshold: float | None = None) -> None:
        self._model, self._matcher = model, Matcher.load(model, device="cpu")
        self.threshold = self._matcher.threshold(threshold)
        # The threshold counts as well, since a duplicate is ranked before the other matches.
        self.key = f"{self._matcher.model.fingerprint}-{self.threshold}"

    def compare(self, pairs: Sequence[TextPair]) -> Floats:
        return np.array([result.score for result in self._matcher.compare_many(pairs)])

    def search(self, stored: Sequence[str], asked: Sequence[str], k: int) -> Matches:
        found = Matches.none(len(asked), k)
        rows = ({"id": str(row), "question": text} for row, text in enumerate(stored))
        with (
            tempfile.TemporaryDirectory() as folder,
            Index.build(rows, folder, model=self._model, device="cpu") as index,
        ):
            for at, result in enumerate(index.query_many(asked, k, threshold=self.threshold)):
                best = [(each.score, int(id)) for each in result for id in (each.id, *each.copies)]
                for place, (score, row) in enumerate(best[:k]):
                    found.scores[at, place], found.rows[at, place] = score, row
        return found


class Peer:
    """`fit` takes a corpus, and gives what turns texts into unit vectors, dense or sparse."""

    threshold = None

    def __init__(self, key: str, fit: Callable[[list[str]], Callable[[list[str]], Any]]) -> None:
        self.key, self._fit = key, fit

    def compare(self, pairs: Sequence[TextPair]) -> Floats:
        place = {text: at for at, text in enumerate(dict.fromkeys(chain(*pairs)))}
        vectors = self._fit(list(place))(list(place))
        left, right = (vectors[[place[pair[side]] for pair in pairs]] for side in (0, 1))
        products = left.multiply(right) if issparse(left) else left * right
        return np.asarray(products.sum(axis=1)).ravel()

    def search(self, stored: Sequence[str], asked: Sequence[str], k: int) -> Matches:
        place = {text: at for at, text in enumerate(dict.fromkeys([*stored, *asked]))}
        vectors = self._fit(list(stored))(list(place))
        queries, entries = (vectors[[place[text] for text in side]] for side in (asked, stored))
        cosines = (queries @ entries.T).toarray() if issparse(vectors) else queries @ entries.T
        best, found = np.argsort(-cosines, kind="stable")[:, :k], Matches.none(len(asked), k)
        found.scores[:, : len(stored)] = np.take_along_axis(cosines, best, axis=1)
        found.rows[:, : len(stored)] = best
        return found


def system_named(name: str) -> System:
    if name == "tfidf":
        return Peer(name, _character_tfidf)
    if name == "untrained":
        return Peer(f"{name}-{DEFAULT_BACKBONE.replace('/', '-')}", lambda _: _encoder())
    if name == "fine-tuned":
        if not (weights := peers.FINE_TUNED / "model.safetensors").exists():
            raise QindexError(f"There is no {weights}. Run: python -m benchmarks.fine_tune")
        return Peer(f"{name}-{digest_of([weights])[:16]}", lambda _: _encoder(str(weights.parent)))
    return Qindex(name)


def _character_tfidf(corpus: list[str]) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True)
    return vectorizer.fit(corpus).transform


@cache
def _encoder(name: str = DEFAULT_BACKBONE) -> Any:
    return partial(peers.backbone(name).encode, normalize_embeddings=True)
