"""The ways to read what a visitor typed: whole, question by question, finished, or respelt."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from qindex import markup, messages, sounds
from qindex.search.entries import Reader
from qindex.stores import terms
from qindex.stores.rows import Filter, asked_text
from qindex.stores.session import Session
from qindex.text import fold

_KEYWORDS = 3
_RESPELT_WORDS = 40
_SPELLINGS = 32  # the commonest of one sound
_LEAST_LIKENESS = 0.5, 0.66  # in Arabizi, where every word has an Arabic one; and elsewhere
_LEAST_CONSONANTS = 3  # outside Arabizi: with fewer, unrelated words sound alike


class Post(NamedTuple):
    """A question with a body, among those given to `Index.query_many`."""

    title: str
    body: str


class Reading(NamedTuple):
    text: str
    typed: bool = False  # it is all that was typed, and no guess
    long: bool = False  # a post, or a message with more to it than one question
    fragment: bool = False
    asks: bool = False  # a fragment that is a question in its own right


class Query(NamedTuple):
    question: str
    body: str
    readings: list[Reading]  # the whole comes first; none if there is nothing to read

    @property
    def asked(self) -> str:
        return asked_text(self.question, self.body)

    @property
    def is_keywords(self) -> bool:
        words = terms.words_of(self.readings[0].text)
        return 0 < len(words) <= _KEYWORDS and not messages.asks(self.asked.strip("?؟ "))


def read_query(question: str, body: str, reader: Reader, session: Session, where: Filter) -> Query:
    whole = reader.read(question, body)[0]
    if not whole:
        return Query(question, body, [])
    wholes = [whole, *([] if body else reader.texts_of(question)[1:])]
    if not body and whole.count(" ") < _RESPELT_WORDS:
        guesses = _finished(question, session, where), _respelt(whole, session)
        wholes += map(reader.normalise, guesses)
    fragments = list(_fragments(question, body, reader))
    long = bool(body and fragments) or messages.is_long(whole)
    readings = {text: Reading(text, text == whole, long) for text in wholes if text}
    for each in fragments:
        if text := reader.normalise(each):
            asks = each == question or messages.opens_question(each)
            readings.setdefault(text, Reading(text, fragment=True, asks=asks))
    return Query(question, body, list(readings.values()))


def _fragments(question: str, body: str, reader: Reader) -> Iterator[str]:
    if not body:
        yield from messages.clauses(
            "\n".join(reader.sentences(question)) if markup.is_html(question) else question
        )
        return
    if not messages.is_vague(question):
        yield question
        yield from messages.clauses(question)
    said = reader.sentences(body)
    yield from said if len(said) == 1 else ()
    yield from messages.clauses("\n".join(said))


def _finished(question: str, session: Session, where: Filter) -> str:
    """With the rest of its last word, if that seems to be only the start of one."""
    if not question[-1:].isalpha():
        return ""
    ending = terms.ending_of(session, question, where)
    return question + ending if ending else ""


def _respelt(text: str, session: Session) -> str:
    """With the index's own spelling of each word that it has in the other script."""
    words = fold(text).split()
    arabizi = sounds.is_arabizi(words)
    if not (arabizi or len(words) <= _KEYWORDS or sounds.is_arabic(text)):
        return ""  # English, whose words would match Arabic ones by chance
    stems = {word: _stems(word, arabizi) for word in words if word.isalnum() and not word.isdigit()}
    keys = {sounds.key_across(stem) for each in stems.values() for stem in each}
    alike = session.terms_sounding(k for k in keys if len(k) > (arabizi or _LEAST_CONSONANTS))
    known = session.term_counts(stems) if arabizi else {}
    respelt = [
        _spelling(word, stems[word], alike, arabizi and word not in known)
        if word in stems
        else word
        for word in words
    ]
    return re.sub(r"\bال ", "ال", " ".join(respelt)) if respelt != words else ""


def _stems(word: str, arabizi: bool) -> list[str]:
    """A word, and what is left without an article or a dialect's sign of the present."""
    if sounds.is_arabic(word):
        return [term for each in terms.words_of(word) for term in each]
    bare = re.sub("^(?:[eai]?l|b|ka)(?=...)", "", word)
    return [word, bare] if arabizi and bare != word else [word]


def _spelling(word: str, stems: list[str], alike: dict[str, list[str]], arabizi: bool) -> str:
    arabic = sounds.is_arabic(word)
    if arabizi and (common := sounds.common_word(word)):
        return common
    rated = [
        (sounds.likeness(*((term, stem) if arabic else (stem, term))), -place, term)
        for stem in stems
        for place, term in enumerate(alike.get(sounds.key_across(stem), [])[:_SPELLINGS])
    ]
    likeness, _, best = max(rated, default=(0.0, 0, word))
    if likeness >= _LEAST_LIKENESS[not arabizi]:
        return best
    return sounds.in_arabic(word) if arabizi and not arabic else word
