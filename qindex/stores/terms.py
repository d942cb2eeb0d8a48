"""Search by words: the terms of a text, and the texts that best share a query's.

Each store has an inverted index of the terms. All else is here, so both give the same texts.
Indexes of format 3 depend on `terms_of`. An answer has no vector and no text id, so its terms
are filed under the negative of its row's position.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, TypeAlias

from qindex import markup
from qindex.stores.rows import Filter
from qindex.text import normalise

if TYPE_CHECKING:
    from qindex.stores.session import Session

Word: TypeAlias = tuple[str, ...]  # its terms: a text holds the word if it holds any of them
Query: TypeAlias = Sequence[Word]

# Only letters and digits, so that no term can be query syntax. بiPhone is two words.
_WORD = re.compile(r"[\u0620-\u06d5]{1,40}|[^\W_\u0620-\u06d5]{1,40}")
_PREFIXES = {joiner + particle for joiner in ("", *"وف") for particle in ("", *"بلك", "لل")}
_ARTICLE = re.compile("^(?:ال)+(?=..)")
_WORDS_INDEXED, _WORDS_ASKED = 2048, 256  # the first distinct ones
_TOKEN_CHARACTERS = 200
_ANSWER_CHARACTERS = 100_000

_POSTINGS = 2000  # read for a query, from its rarest term on
_KEYWORDS = 3
_ANSWERS = 3
_ENDINGS = 32
_TEXTS, _ANSWERED, _ALL = range(2**62), range(-(2**62), 0), range(-(2**62), 2**62)
_FINALISTS = 128
_K1, _B, _AVERAGE_LENGTH = 1.2, 0.75, 12  # of BM25 (Robertson and Zaragoza, 2009)


def terms_of(text: str) -> str:
    """With a space between each two.

    >>> terms_of("وَبالأرز إلى Wi-Fi")
    'وبالارز بالارز ارز الي wi fi'
    """
    words = _words(text, _WORDS_INDEXED)
    return " ".join(dict.fromkeys(term for word in words for term in word))


def searched(answer: str) -> str:
    return markup.plain_text(answer[:_ANSWER_CHARACTERS])


def words_of(text: str) -> list[Word]:
    return _words(text, _WORDS_ASKED)


class Coverage:
    """How much of a query another text holds, with a rare word counting for more."""

    def __init__(self, session: "Session", text: str) -> None:
        words = words_of(text)
        idf = _idf(session, session.term_counts({term for word in words for term in word}))
        unknown = math.log(1 + session.meta.next_text) / 2  # as likely a slip as a rare word
        self._weights = {w: min((idf[t] for t in w if t in idf), default=unknown) for w in words}

    def of(self, text: str) -> float:
        held = {term for word in _words(text, _WORDS_INDEXED) for term in word}
        weights = self._weights.items()
        missing = sum(weight for word, weight in weights if held.isdisjoint(word))
        return 1 - missing / sum(self._weights.values()) if weights else 0.0


def ending_of(session: "Session", text: str, where: Filter) -> str:
    """The rest of a last word that is more often the start of one, as it goes with the others."""
    *others, last = [*words_of(text)[:-1], *words_of(text.split()[-1])[-1:]] or [("",)]
    counts = session.term_counts(last)
    starts = [start for start in last if len(start) > 1]
    longer = {
        term: term[len(start) :]
        for start in starts
        for term, count in session.terms_starting(start, _ENDINGS)
        if count > 2 * max(counts.values(), default=0)
    }
    if not longer:
        return ""
    best = session.terms(keyword_search(session, [*others, tuple(longer)], 1, where)[:1])
    held = " ".join(best.values()).split()
    return next((ending for term, ending in longer.items() if term in held), "")


def keyword_search(session: "Session", asked: Query, count: int, where: Filter) -> list[int]:
    """The best by BM25 of those that have a rare term, or all of the rarest words.

    After so many texts come a few answers.
    """
    counts = session.term_counts({term for word in asked for term in word})
    idf = _idf(session, counts)
    words = sorted(
        {known for word in asked if (known := tuple(term for term in word if term in counts))},
        key=lambda word: (max(map(counts.__getitem__, word)), word),
    )
    if not words:
        return []
    terms = sorted(counts, key=lambda term: (counts[term], term))
    totals = list(accumulate(counts[term] for term in terms))
    rare = [term for term, total in zip(terms, totals, strict=True) if total <= _POSTINGS]
    postings = session.postings([[(term,)] for term in rare], _POSTINGS, where, _ALL)
    finalists = max(_FINALISTS, count)
    with_keywords = [
        each
        for numbers in (_TEXTS, _ANSWERED)
        for each in session.postings([words[:_KEYWORDS]], finalists, where, numbers)[0]
    ]

    idf_sums: dict[int, float] = defaultdict(float)
    unmissable: set[int] = set()
    for term, text_ids in zip(rare, postings, strict=True):
        for each in text_ids:
            idf_sums[each] += idf[term]
        if len(unmissable) + len(text_ids) <= (count + 1) // 2:
            unmissable.update(text_ids)
    best = sorted(sorted(idf_sums), key=idf_sums.__getitem__, reverse=True)
    texts, answers = ([each for each in best if (each < 0) == side] for side in (False, True))
    stored = session.terms({*texts[:finalists], *answers[:count], *with_keywords, *unmissable})
    ranks = {each: _rank(held.split(), words, idf) for each, held in sorted(stored.items())}
    ranked = sorted(ranks, key=ranks.__getitem__, reverse=True)
    texts, answers = ([each for each in ranked if (each < 0) == side] for side in (False, True))
    kept = set(sorted(texts, key=lambda each: each not in unmissable)[:count])
    return [each for each in texts if each in kept] + answers[:_ANSWERS]


def _idf(session: "Session", counts: dict[str, int]) -> dict[str, float]:
    return {term: math.log(1 + session.meta.next_text / held) for term, held in counts.items()}


def _rank(held: Sequence[str], words: list[Word], idf: dict[str, float]) -> tuple[bool, float]:
    """Whether a text has every word, and its BM25 with each counted once."""
    shared = idf.keys() & held
    weights = [
        max(idf[t] for t in word if t in shared) for word in words if not shared.isdisjoint(word)
    ]
    length = 1 - _B + _B * len(held) / _AVERAGE_LENGTH
    return len(weights) == len(words), sum(weights) / (1 + _K1 * length)


def _words(text: str, most: int) -> list[Word]:
    tokens = list(dict.fromkeys(text.split()))[:most]
    return [word for token in tokens for word in _words_of(token[:_TOKEN_CHARACTERS])][:most]


@lru_cache(2**15)
def _words_of(token: str) -> tuple[Word, ...]:
    """It is normalised here too, since some models keep their texts as written."""
    return tuple(map(_terms, _WORD.findall(normalise(token).replace("ى", "ي"))))


def _terms(word: str) -> Word:
    """With and without what may be attached: the و of وليد cannot be told from that of وكيف."""
    stems = (word[cut:] for cut in range(min(4, max(1, len(word) - 1))) if word[:cut] in _PREFIXES)
    return tuple(dict.fromkeys(_ARTICLE.sub("", stem) for stem in stems))
