"""What the cells of a column look like: questions, other prose, or codes."""

import re
from dataclasses import dataclass
from typing import Self

from qindex.text import fold

_WORD = re.compile(r"[^\W\d_]+")
_ARABIC = re.compile("[\u0621-\u064a]")
_CODE = re.compile(r"[A-Za-z#_-]{0,10}\d+|[\da-fA-F]{8}[\da-fA-F-]{16,28}")  # or a UUID
_NUMBER = re.compile(r"[\d\s.,:/+-]*\d[\d\s.,:/+-]*")
_OPENERS = frozenset(
    fold(
        "ما ماذا ماهو ماهي كيف كيفية هل متى أين لماذا كم أي شو ايش إيه ليش وين شلون فين ازاي واش "
        "what how why when where who which can is are do does should"
    ).split()
)
_ASPECTS = frozenset(
    fold(
        "author by user name date time count views votes type category "
        "صاحب كاتب اسم مقدم المستخدم تاريخ وقت عدد نوع تصنيف"
    ).split()
)


def words_of(cell: str) -> list[str]:
    return _WORD.findall(fold(cell))


def asks(cell: str) -> bool:
    opening = words_of(cell[:100])[:1]
    return bool(opening) and (opening[0] in _OPENERS or any(mark in cell[-20:] for mark in "?؟"))


def is_aspect(name: str) -> bool:
    """Whether a column is only about a question or an answer, as `answered_by` is."""
    return not _ASPECTS.isdisjoint(words_of(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def is_value(cell: str) -> bool:
    """Rather than the name of a column."""
    return bool(_NUMBER.fullmatch(cell[:100])) or asks(cell) or len(words_of(cell[:200])) > 5


@dataclass(frozen=True)
class Profile:
    words: float  # in a cell that is filled
    asking: float  # this and the next are shares of all the cells
    arabic: float
    varied: bool  # unlike a column of categories
    codes: bool  # each cell has a number or a code of its own

    @classmethod
    def of(cls, cells: list[str]) -> Self:
        filled, rows = list(filter(None, cells)), max(1, len(cells))
        texts = [cell for cell in filled if "://" not in cell or " " in cell]  # a link is no prose
        return cls(
            words=sum(len(words_of(cell)) for cell in texts if " " in cell) / max(1, len(filled)),
            asking=sum(map(asks, texts)) / rows,
            arabic=sum(bool(_ARABIC.search(cell)) for cell in texts) / rows,
            varied=len(set(filled)) > len(filled) / 2,
            codes=len(set(filled)) == rows and all(map(_CODE.fullmatch, filled)),
        )

    @property
    def prose(self) -> bool:
        return self.words >= 2 and self.varied
