"""What is matched of an entry: its main text, and the parts that may be found alone."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from typing import NamedTuple, Self

from qindex import limits, markup, messages
from qindex.text import fold

SAMPLE_POSTS = 1000  # from which a template is learnt

_STORY_WORDS = 40  # a question of more is read for its sentences too, as a body is
_WORDS_IN_VIEW = 80  # a model reads only the start, so past this the asking goes first
_SENTENCES = 3
_LEAST_WORDS = 3
_LABEL = re.compile(r"(?<=:)\s")


class Part(NamedTuple):
    text: str
    shown: str  # as it was written
    fragment: bool  # a title or a sentence, which says less than a wording does


@dataclass(frozen=True)
class Template:
    """What many of a site's posts say, and so tells none from another."""

    pieces: Sequence[str] = ()  # sentences and labels, folded
    posts: int = 0  # that it was learnt from

    @classmethod
    def parse(cls, stored: str) -> Self:
        return cls(**json.loads(stored or "{}"))

    def stored(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    @classmethod
    def learn(cls, bodies: Iterable[str]) -> Self:
        sample = list(islice(bodies, SAMPLE_POSTS))
        posts = {tuple(markup.own_lines(body)) for body in sample}  # copies count once
        counts, framing = Counter[str](), set[str]()
        for lines in posts:
            spoken = [list(map(fold, _pieces(line.text))) for line in lines if not line.literal]
            counts.update({piece for pieces in spoken for piece in pieces})
            framing.update(piece for pieces in spoken for piece in pieces if piece.endswith(":"))
            framing.update(spoken[-1] if len(spoken) > 1 else ())

        def is_template(piece: str, count: int) -> bool:
            """A few posts may well ask the same thing. They seldom end in the same statement."""
            if piece in framing and not (messages.asks(piece) and not piece.endswith(":")):
                return count >= len(posts) / 100
            return count >= min(len(posts) / 4, max(10, len(posts) / 30))

        pieces = (each for each, count in counts.items() if count > 2 and is_template(each, count))
        return cls(sorted(pieces), len(sample))


class Reader:
    """For one model and one site."""

    def __init__(self, normalise: Callable[[str], str], template: Template) -> None:
        self.normalise, self._template = normalise, frozenset(template.pieces)

    def read(
        self, question: str, body: str | None = None, wordings: Iterable[str] = ()
    ) -> tuple[str, list[Part]]:
        """The main text, which for a post is its title and its body together, and the parts."""
        parts = [Part(self.texts_of(wording)[-1], wording, False) for wording in wordings]
        said = self.sentences(body) if body else []
        title = [question] if said and not messages.is_vague(question) else []
        if text := self._joined(title, said) if said else "":
            alone = [*title, *_asking(said)]
        else:
            text = self.normalise(question)
            long = text.count(" ") > _STORY_WORDS
            alone = _asking(self.sentences(question)) if long else []
        parts += [Part(self.normalise(each), each, True) for each in alone]
        distinct = {part.text: part for part in reversed(parts) if part.text not in ("", text)}
        return text, list(distinct.values())[::-1]

    def texts_of(self, asked: str) -> list[str]:
        """Those that a question may be stored under. A post has a blank line after its title."""
        title, gap, body = asked.partition("\n\n")
        return [self.normalise(asked), *([self.read(title, body)[0]] if gap else [])]

    def sentences(self, body: str) -> list[str]:
        """Those that say something, as they were written."""
        lines = markup.own_lines(body[: limits.QUESTION_CHARACTERS // 2])
        own = _said(line.text if line.literal else self._without_template(line) for line in lines)
        return own or _said(line.text for line in lines)

    def _without_template(self, line: markup.Line) -> str:
        if not self._template:
            return line.text
        return " ".join(each for each in _pieces(line.text) if fold(each) not in self._template)

    def _joined(self, title: list[str], sentences: list[str]) -> str:
        said = list(map(messages.without_courtesies, sentences))
        if sum(len(each.split()) for each in said) > _WORDS_IN_VIEW:
            asking = {at for at, each in enumerate(said) if messages.asks(each)}
            order = sorted(range(len(said)), key=lambda at: not asking & {at, at + 1})
            said = [said[at] for at in order]
        ended = (each if each[-1:] in ".?؟!:" else f"{each}." for each in [*title, *said])
        return self.normalise(" ".join(ended))


def _pieces(line: str) -> Iterator[str]:
    return (piece for each in messages.sentences(line) for piece in _LABEL.split(each))


def _said(lines: Iterable[str]) -> list[str]:
    sentences = (sentence for line in lines for sentence in messages.sentences(line))
    return list(filter(messages.without_courtesies, sentences))


def _asking(sentences: list[str]) -> list[str]:
    """The few likeliest to be asked by themselves."""
    full = (
        each
        for each in sentences
        if _LEAST_WORDS <= len(each.split()) <= _STORY_WORDS and not messages.is_vague(each)
    )
    return sorted(full, key=lambda each: not messages.asks(each))[:_SENTENCES]
