"""What every layout reads from, and what it gives."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple, Protocol, TypeAlias

from qindex.io.table import is_list
from qindex.text import as_text

_FLAGS = dict.fromkeys(("true", "t", "1"), True) | dict.fromkeys(("false", "f", "0"), False)


class Entry(NamedTuple):
    """A question of an export. None is what the export does not have, so an update keeps it."""

    id: str | None
    question: str | None = None  # or else the first of the wordings
    body: str | None = None
    answer: str | None = None
    url: str | None = None
    wordings: list[str] | None = None
    metadata: Mapping[str, str | list[str] | None] = {}
    excerpt: str | None = None  # stands for a body that no file has
    accepted: str | None = None  # the id of a reply
    parent: str | None = None  # a forum, with which it may be withheld


class Reply(NamedTuple):
    """A record of its own, of which a question's best becomes its answer."""

    id: str | None
    parent: str | None
    text: str | None
    score: float = 0
    accepted: bool = False


class Withheld(NamedTuple):
    """A post that is not public. With an id, that entry goes wherever else it is listed."""

    id: str | None = None
    reason: str = "as private, hidden, deleted or unpublished"


Parts: TypeAlias = Iterator[Entry | Reply | Withheld]


class Fields:
    """An object or a row, by lower-case names. A value of the wrong shape reads as empty."""

    def __init__(self, value: Any) -> None:
        given = value if isinstance(value, Mapping) else {}
        self.names = list(map(str, given))  # as they were written
        self.values = dict(zip(map(str.lower, self.names), given.values(), strict=True))

    def has(self, *names: str) -> bool:
        return all(map(self.values.__contains__, names))

    def fills(self, *names: str) -> bool:
        return all(map(self.text, names))

    def has_any(self, *names: str) -> bool:
        return any(map(self.values.__contains__, names))

    def nests(self, *names: str) -> bool:
        """Whether one is an object or a list, which no cell of a mere table is."""
        return any(is_nested(self.values.get(name)) for name in names)

    def get(self, *names: str) -> str | None:
        """The first that is not empty. None if there is no such field."""
        found = None
        for name in names:
            if name in self.values and (found := _text(self.values[name])):
                break
        return found

    def text(self, *names: str) -> str:
        return self.get(*names) or ""

    def flag(self, name: str) -> bool | None:
        return _FLAGS.get(self.text(name).lower())

    def number(self, name: str) -> float:
        return float(text) if re.fullmatch(r"-?\d+(\.\d+)?", text := self.text(name)) else 0

    def date(self, *names: str, utc: bool = False) -> str | None:
        """In ISO 8601, from that or from Unix time. With `utc`, one with no zone is in UTC."""
        text = self.get(*names)
        with suppress(ValueError, OverflowError, OSError):
            if text and text.isdecimal():
                moment = datetime.fromtimestamp(int(text), UTC)
            else:
                moment = datetime.fromisoformat(text or "")
            moment = moment.replace(tzinfo=moment.tzinfo or (UTC if utc else None))
            text = moment.isoformat(timespec="seconds").replace("+00:00", "Z")
        return text

    def child(self, *names: str) -> "Fields":
        """An object, or the first of a list of them."""
        return next((each for name in names for each in self.children(name)), Fields(None))

    def children(self, name: str) -> Iterator["Fields"]:
        values = items(self.values.get(name))
        return (Fields(value) for value in values if isinstance(value, Mapping))

    def texts(self, name: str, inner: str = "name") -> list[str] | None:
        """A list of strings, or of objects that hold theirs under `inner`."""
        if name not in self.values:
            return None
        found = (Fields(each).text(inner) or _text(each) for each in items(self.values[name]))
        return list(filter(None, found))


class Layout(Protocol):
    """A module that maps one product's records."""

    NAME: str

    def fits(self, record: Fields) -> bool: ...

    def read(self, record: Fields) -> Parts: ...


def is_nested(value: Any) -> bool:
    return isinstance(value, Mapping) or is_list(value)


def items(value: Any) -> Iterable[Any]:
    """Many a format writes a list of one as the item itself."""
    return value if is_list(value) else [value]


def _text(value: Any) -> str:
    return value if type(value) is str else "" if is_nested(value) else as_text(value)
