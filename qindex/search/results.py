"""What an index answers with. The field names are those of the JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import overload


@dataclass(frozen=True)
class Match:
    id: str
    question: str
    score: float
    duplicate: bool
    answer: str | None
    metadata: dict[str, str]
    doubtful: bool
    reviewed: bool  # by a moderator, whose verdict this is
    relevance: float  # matches are in its order


@dataclass(frozen=True)
class QueryResult(Sequence[Match]):
    """The best matches, best first, and whether the question was asked already."""

    query: str
    duplicate: bool
    matches: list[Match]

    def __iter__(self) -> Iterator[Match]:
        return iter(self.matches)

    def __len__(self) -> int:
        return len(self.matches)

    @overload
    def __getitem__(self, place: int) -> Match: ...
    @overload
    def __getitem__(self, place: slice) -> list[Match]: ...
    def __getitem__(self, place: int | slice) -> Match | list[Match]:
        return self.matches[place]


@dataclass(frozen=True)
class Entry:
    id: str
    question: str
    answer: str | None
    metadata: dict[str, str]


@dataclass(frozen=True)
class IndexInfo:
    path: str
    questions: int  # rows, repeats included
    distinct: int
    answers: int
    model: str
    fingerprint: str
    threshold: float
    format: int
    built: str
    verdicts: int
    columns: list[str]  # of the metadata


@dataclass(frozen=True)
class Member:
    id: str
    question: str
    score: float  # against the row to keep
    answer: str | None


@dataclass(frozen=True)
class Group:
    """Every row is a duplicate of the one to keep, which comes first."""

    keep: str
    ids: list[str]
    members: list[Member]
