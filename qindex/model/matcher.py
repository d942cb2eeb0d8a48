"""A model ready to use: texts to vectors, and pairs to scores."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Self

import numpy as np

from qindex import limits
from qindex.errors import QindexError
from qindex.model.device import Device, check_device
from qindex.model.registry import Parts, Siamese
from qindex.model.runner import Runner
from qindex.model.saved import SavedModel
from qindex.model.sources import ModelSource, model_from
from qindex.model.spelling import letter_cosines
from qindex.odds import probability
from qindex.text import as_text, longness, normalise, storable
from qindex.types import Floats, TextPair

if TYPE_CHECKING:
    from qindex.model.explanation import Explanation

log = logging.getLogger(__name__)

_PAIRS_AT_ONCE = 4096
_SCORE_COST, _HEAD_COST = 5, 1 / 20  # of a pair, against the encoding of a text
_LETTERS_SHARE = 0.2  # of a pair's similarity; the rest is the vectors'


@dataclass(frozen=True)
class Comparison:
    question1: str
    question2: str
    score: float
    duplicate: bool
    doubtful: bool
    reviewed: bool = False  # by a moderator, whose verdict this is


class Matcher:
    """A `question` is as it was typed, and a `text` is one that `normalise` gave."""

    def __init__(self, model: SavedModel, device: Device = "auto") -> None:
        self.model = model
        self.device = check_device(device)
        self.runner = Runner(model, self.device)
        if not model.calibrated:
            log.warning(
                "The score of %s is uncalibrated, so its verdicts are a guess. "
                "Run `qindex calibrate` on the index, with some 50 labelled pairs.",
                model.name,
            )

    @classmethod
    def load(cls, model: ModelSource = "default", *, device: Device = "auto") -> Self:
        """A shipped model or one of the hub by name, any by its folder, or the caller's object."""
        return cls(model_from(model), device)

    def with_model(self, model: SavedModel) -> Self:
        """On the same device, and without loading it again if only the threshold differs."""
        other = type(self)(replace(model, given=self.model.given), self.device)
        if model.fingerprint == self.model.fingerprint:
            other.runner = self.runner
        return other

    @property
    def calibrated(self) -> bool:
        """False for a model from elsewhere, until `Index.calibrate` has chosen its threshold."""
        return self.model.calibrated

    @property
    def parts(self) -> Parts:
        return self.runner.parts

    def threshold(self, chosen: float | None = None) -> float:
        """The caller's threshold, checked, or else the model's own."""
        if chosen is not None and not 0 <= chosen <= 1:
            raise QindexError(f"The threshold {chosen} is not a probability. Give one from 0 to 1.")
        return self.model.threshold if chosen is None else chosen

    def compare(self, first: str, second: str, *, threshold: float | None = None) -> Comparison:
        require_words(as_text(first))
        require_words(as_text(second))
        return self.compare_many([(first, second)], threshold=threshold)[0]

    def compare_many(
        self, pairs: Iterable[tuple[str, str]], *, threshold: float | None = None
    ) -> list[Comparison]:
        """One result for each pair. A pair with an empty question scores 0."""
        cut, results, remaining = self.threshold(threshold), [], map(_two_questions, pairs)
        while batch := list(islice(remaining, _PAIRS_AT_ONCE)):
            texts = [(self.normalise(first), self.normalise(second)) for first, second in batch]
            readable = list(dict.fromkeys(filter(all, texts)))
            scores = dict(zip(readable, self.score(readable), strict=True))
            for pair, two in zip(batch, texts, strict=True):
                score = scores.get(two, 0.0)
                duplicate = two in scores and score >= cut
                results.append(Comparison(*pair, score, duplicate, in_doubt(score, duplicate)))
        return results

    def explain(
        self, first: str, second: str | None = None, *, threshold: float | None = None
    ) -> "Explanation":
        from qindex.model.explanation import explain

        return explain(self, first, second, threshold=threshold)

    def normalise(self, question: str) -> str:
        """What the model reads. Questions with the same text are the same question to it."""
        limits.check_question(question)
        return self.model.config.normaliser.normalise(storable(question))

    def embed(self, questions: Iterable[str]) -> Floats:
        """(questions, size): the unit vectors that an index searches by. Zeros for an empty one."""
        if isinstance(questions, str | Mapping) or hasattr(questions, "columns"):
            raise QindexError("embed takes a list of questions, or one column of a DataFrame.")
        texts = [self.normalise(as_text(question)) for question in questions]
        row_of = {text: row for row, text in enumerate(dict.fromkeys(["", *texts]))}
        vectors = np.zeros((len(row_of), self.model.vector_size), dtype=np.float32)
        vectors[1:] = self.encode(list(row_of)[1:])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
        return vectors[[row_of[text] for text in texts]]

    def encode(self, texts: Sequence[str]) -> Floats:
        """One vector each, at the half precision that an index stores, so that scores agree."""
        if not texts:
            return np.empty((0, self.model.vector_size), dtype=np.float32)
        return self._encoder(len(texts)).encode(texts).astype(np.float16).astype(np.float32)

    def attention(self, text: str) -> Floats | None:
        """Each word's share of the vector, for a model that has attention on them."""
        return self.parts.encoder.attention(text) if self.parts.encoder else None

    def similarity(self, text: str, others: list[str], vectors: dict[str, Floats]) -> list[float]:
        """To rank by: the cosine of two texts' vectors, together with that of their letters.

        It is over 0, and 1 only for the same text.
        """
        if not others:
            return []
        stacked = np.stack([vectors[each] for each in (text, *others)])
        stacked /= np.linalg.norm(stacked, axis=1, keepdims=True) + 1e-12
        letters = letter_cosines([(text, other) for other in others], self.parts.idf)
        mixed = (1 - _LETTERS_SHARE) * (1 + stacked[1:] @ stacked[0]) + _LETTERS_SHARE * letters
        scaled = (mixed / (2 - _LETTERS_SHARE)).clip(1e-5, 1 - 1e-5).tolist()
        return [1.0 if other == text else each for other, each in zip(others, scaled, strict=True)]

    def head(self, left: Floats, right: Floats) -> Floats:
        """The log-odds of a duplicate by the vectors alone, which cost little."""
        if not len(left):
            return np.empty(0, np.float32)
        return self._encoder(_HEAD_COST * len(left)).head(left, right)

    def radius(self, logit: float) -> float:
        """The squared distance past which the head cannot give these log-odds."""
        offset, slope = self.parts.ceiling or (0, 0)
        return (offset - logit) / slope if slope > 0 else np.inf

    def score(
        self, pairs: Sequence[TextPair], vectors: dict[str, Floats] | None = None
    ) -> list[float]:
        """The probability of a duplicate, as users see it: 1 for the same text, and for no other.

        `vectors` spares the encoding of the texts that it has.
        """
        differing = [pair for pair in pairs if pair[0] != pair[1]]
        scores = iter(
            probability(self._logits(differing, vectors or {})).tolist() if differing else []
        )
        return [1.0 if a == b else min(round(next(scores), 6), 0.999999) for a, b in pairs]

    def _logits(self, pairs: Sequence[TextPair], vectors: dict[str, Floats]) -> Floats:
        parts = self.runner.parts_for(_SCORE_COST * len(pairs))
        encoder, reranker, blend = parts.encoder, parts.reranker, parts.blend
        pairs = [self.model.config.normaliser.compared(*pair) for pair in pairs]
        if encoder:
            pairs = [(min(pair), max(pair)) for pair in pairs]  # rounding would depend on the order
        logits = np.full(len(pairs), blend.offset)
        if reranker:
            logits += blend.reranker * reranker.rerank(pairs)
        if encoder and blend.head:
            new = [text for text in dict.fromkeys(chain(*pairs)) if text not in vectors]
            vectors = vectors | dict(zip(new, self.encode(new), strict=True))
            left, right = (np.stack([vectors[pair[side]] for pair in pairs]) for side in (0, 1))
            logits += blend.head * encoder.head(left, right)
        if blend.letters:
            logits += blend.letters * letter_cosines(pairs, parts.idf)
        if parts.long_pair_odds:
            logits += [parts.long_pair_odds * min(map(longness, pair)) for pair in pairs]
        return logits

    def _encoder(self, cost: float) -> Siamese:
        assert self.model.vector_size
        encoder = self.runner.parts_for(cost).encoder
        assert encoder
        return encoder


def in_doubt(score: float, duplicate: bool) -> bool:
    """Whether, by its own score, the verdict is wrong more than one time in four."""
    return (score if duplicate else 1 - score) < 0.75


def require_words(question: str) -> None:
    limits.check_question(question)
    if not normalise(question):
        raise QindexError("The question is empty. Give one with at least one word.")


def _two_questions(pair: object) -> TextPair:
    """Unpacked, a dict would give its keys, and a DataFrame the letters of its names."""
    if isinstance(pair, str | Mapping) or not isinstance(pair, Collection) or len(pair) != 2:
        raise QindexError(
            f"{pair!r:.60} is not a pair. Give (first, second) tuples, such as "
            "zip(frame.question1, frame.question2)."
        )
    first, second = pair
    return as_text(first), as_text(second)
