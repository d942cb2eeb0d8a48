"""What a search gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self, overload

MOST_COPIES = 20  # that a match lists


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
    url: str | None
    matched: str  # the question, wording, sentence or passage that was found
    body: str | None
    wordings: list[str]
    copies: list[str]  # the ids of the first other rows with the same text
    offered: bool  # whether it is worth a visitor's reading


@dataclass(frozen=True)
class QueryResult(Sequence[Match]):
    """The best matches, best first, and whether the question was asked already."""

    query: str
    duplicate: bool
    matches: list[Match]

    @classmethod
    def of(cls, query: str, matches: list[Match]) -> Self:
        return cls(query, bool(matches) and matches[0].relevance > 0.5, matches)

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
