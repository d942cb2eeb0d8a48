"""Why a model read a question as it did, and why it scored a pair as it did."""

from collections.abc import Sequence
from dataclasses import dataclass

from qindex.errors import QindexError
from qindex.model.matcher import Matcher, require_words
from qindex.odds import log_odds
from qindex.text import as_text
from qindex.types import Sentence


@dataclass(frozen=True)
class Word:
    word: str  # as the model reads it
    attention: float | None  # its share, if the model has attention
    effect: float | None  # in a pair: the log-odds of a duplicate, less those without this word


@dataclass(frozen=True)
class ExplainedQuestion:
    question: str
    words: list[Word]


@dataclass(frozen=True)
class Explanation:
    """A question alone has no verdict."""

    questions: list[ExplainedQuestion]
    score: float | None = None
    duplicate: bool | None = None
    doubtful: bool | None = None
    reviewed: bool = False  # by a moderator, whose verdict this is; the effects stay the model's


def explain(
    matcher: Matcher, first: str, second: str | None = None, *, threshold: float | None = None
) -> Explanation:
    """The attention on each word and, for a pair, each word's effect on the score."""
    if second is not None:
        return _explain_pair(matcher, as_text(first), as_text(second), threshold)
    require_words(first := as_text(first))
    described = _described(matcher, first, [None] * len(_words(matcher, first)))
    if described.words[0].attention is None:
        raise QindexError(
            f"The model {matcher.model.name} has no attention on a question's words. "
            "Give two questions, to see which words moved its verdict."
        )
    return Explanation([described])


def _explain_pair(
    matcher: Matcher, first: str, second: str, threshold: float | None
) -> Explanation:
    verdict = matcher.compare(first, second, threshold=threshold)
    one, two = _words(matcher, first), _words(matcher, second)
    pairs = [(shorter, " ".join(two)) for shorter in _without_each(one)]
    pairs += [(" ".join(one), shorter) for shorter in _without_each(two)]
    effects = [
        round(float(log_odds(verdict.score) - log_odds(result.score)), 3)
        if all(map(matcher.normalise, pair))
        else None  # it was the question's only word
        for pair, result in zip(pairs, matcher.compare_many(pairs), strict=True)
    ]
    questions = [
        _described(matcher, first, effects[: len(one)]),
        _described(matcher, second, effects[len(one) :]),
    ]
    return Explanation(questions, verdict.score, verdict.duplicate, verdict.doubtful)


def _words(matcher: Matcher, question: str) -> Sentence:
    return matcher.model.config.normaliser.words(matcher.normalise(question))


def _without_each(words: Sentence) -> list[str]:
    return [" ".join([*words[:place], *words[place + 1 :]]) for place in range(len(words))]


def _described(
    matcher: Matcher, question: str, effects: Sequence[float | None]
) -> ExplainedQuestion:
    words, attention = _words(matcher, question), matcher.attention(matcher.normalise(question))
    shares: Sequence[float | None] = [None] * len(words)
    if attention is not None:
        shares = [round(share, 4) for share in attention.tolist()]
    return ExplainedQuestion(
        question, [Word(*fields) for fields in zip(words, shares, effects, strict=True)]
    )
