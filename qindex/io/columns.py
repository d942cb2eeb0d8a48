"""Which columns hold the questions, ids and answers: as told, as at the build, or inferred."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from itertools import chain
from typing import Self

from qindex.errors import QindexError, some_names
from qindex.io import roles
from qindex.io.roles import ANSWER, ID, METADATA_PREFIX, QUESTION, asks, words_of
from qindex.io.table import Role, Table, header_key
from qindex.text import fold, storable

FIELDS = {"question": QUESTION, "id": ID, "answer": ANSWER}

_ASKING = 0.3  # a column of questions has at least this share that look like one
_ANSWER_WORDS = 4
_ARABIC = re.compile("[\u0621-\u064a]")
_CODE = re.compile(r"[A-Za-z#_-]{0,10}\d+|[\da-fA-F]{8}[\da-fA-F-]{16,28}")  # or a UUID
_NO_PROSE = re.compile(r'\S+://\S+$|\[\s*["{\[]')  # a link, or a list from JSON


@dataclass(frozen=True)
class Columns:
    """The user's choice of columns. qindex finds those left out, and "" stands for none."""

    question: str | None = None
    id: str | None = None
    answer: str | None = None


@dataclass(frozen=True)
class Schema:
    """How an index reads a file. The empty one, of a new index, has everything inferred."""

    headers: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of each settled field
    metadata: Sequence[str] = ()
    trusted_id: str = ""  # the column that --id-column named, whose ids are no mere row numbers
    upgraded: bool = False  # from format 2, which did not record the ids that it made up

    @classmethod
    def parse(cls, stored: str, metadata: Sequence[str]) -> Self:
        return cls(**json.loads(stored), metadata=metadata)

    def stored(self) -> str:
        """Without the metadata's columns, which a store keeps apart."""
        return json.dumps({name: part for name, part in asdict(self).items() if name != "metadata"})

    def key(self, column: str | None) -> Role:
        """What marks the header of a file."""
        names = (*QUESTION.names, *self.headers.get("question", ()))
        return replace(QUESTION, names=names, chosen=column)


@dataclass(frozen=True)
class _Profile:
    """What the cells of a column look like."""

    words: float  # in a cell that is filled
    asking: float  # a share of all the cells
    arabic: bool
    prose: bool  # unlike a column of categories
    codes: bool  # each cell has a number or a code of its own
    worded: bool

    @classmethod
    def of(cls, cells: list[str]) -> Self:
        filled, rows = list(filter(None, cells)), max(1, len(cells))
        texts = [cell for cell in filled if not _NO_PROSE.match(cell)]
        words = sum(len(words_of(cell)) for cell in texts if " " in cell) / max(1, len(filled))
        codes = len(set(filled)) == rows and all(map(_CODE.fullmatch, filled))
        return cls(
            words,
            asking=sum(map(asks, texts)) / rows,
            arabic=sum(bool(_ARABIC.search(cell)) for cell in texts) > rows / 2,
            prose=words >= 2 and len(set(filled)) > len(filled) / 2,
            codes=codes,
            worded=not filled or (any(map(words_of, filled)) and not codes),
        )


class ColumnFinder:
    def __init__(
        self, table: Table, chosen: Columns | None = None, schema: Schema | None = None
    ) -> None:
        self._table, self._names, self._schema = table, table.columns, schema or Schema()
        self._chosen = chosen or Columns()
        self._profile = cache(lambda place: _Profile.of(table.sample[place]))
        self._places = {
            name: table.require(replace(FIELDS[name], chosen=column)) if column else None
            for name, column in asdict(self._chosen).items()
            if column or (column == "" and name != "question")
        }
        # An export has both `id` and `metadata.id`, of which only the second is metadata.
        stored = {fold(name): name for name in self._schema.metadata}
        self._stored = {
            at: name if name in self._schema.metadata else stored[fold(name)]
            for at, name in enumerate(self._names)
            if fold(name) in stored and METADATA_PREFIX + stored[fold(name)] not in self._names
        }

    @classmethod
    def promise(cls, table: Table, key: Role) -> int:
        """2 if a table plainly has questions; 1 if perhaps, as a cover titled "Questions" may."""
        if any(map(roles.FIRST_QUESTION.is_named, filter(key.is_named, table.columns))):
            return 2
        with suppress(QindexError):
            finder = cls(table, Columns(key.chosen))
            places = finder._question_candidates() if not key.chosen else [finder.question()]
            for at in places if key.stems else ():  # a pair's columns must be named
                named = key.is_named(table.columns[at]) and len(table.columns) > 1
                profile = finder._profile(at)
                return 1 + (profile.asking >= _ASKING or (named and profile.worded))
        return 0

    def question(self) -> int:
        place = self._find("question", self._infer_question)
        if place is None:
            raise self._table.error("has no column of questions", QUESTION)
        return place

    def places(self) -> dict[str, int]:
        """Of each field that the table has. An update by id need not have the question."""
        self._find("question", self._infer_question)
        self._find("id", self._infer_id)
        self._find("answer", self._infer_answer)
        places = {name: at for name in FIELDS if (at := self._places[name]) is not None}
        built = self._schema.headers.get("question")
        updates = bool(built or self._schema.upgraded) and "id" in places and not self._free()
        fits = "question" in places or (updates and len(self._names) > 1)
        if built and not self._table.has_header and not self._chosen.question:
            known = {*chain(*self._schema.headers.values()), *self._schema.metadata}
            width = sum(bool(re.fullmatch(r"column \d+", name)) for name in known)
            fits = fits and len(self._names) in (1, width)  # or its columns would be shifted
        if built and not fits:
            fault = f"does not fit the index, whose questions came from '{built[0]}'"
            raise self._table.error(fault, QUESTION)
        if not fits:
            raise self._table.error("has no column of questions", QUESTION)
        return places

    def metadata(self) -> dict[str, int]:
        """The other columns, but for private notes, by the names that they are stored under."""
        places: dict[str, int] = {}
        for at, column in enumerate(self._names):
            if at not in self._places.values() and not roles.is_private(column):
                name = storable(column.removeprefix(METADATA_PREFIX))
                name = name if name != column else self._stored.get(at, name)
                places[f"{name} ({at + 1})" if name in places else name] = at
        return places

    def _find(self, name: str, infer: Callable[[], int | None]) -> int | None:
        if name not in self._places:
            built = self._schema.headers.get(name)
            if built is None:
                self._places[name] = infer()
            else:  # by the build's names, or the usual ones, and never by content
                as_built = Role(tuple(built))
                found = self._named(as_built) or self._named(FIELDS[name])
                found = found or self._named(as_built, self._stored)
                lone = name == "question" and not self._named(ID) + self._named(ANSWER)
                found = found or (self._free() if lone and len(self._names) == 1 else [])
                self._places[name] = found[0] if found else None
        return self._places[name]

    def _infer_question(self) -> int | None:
        places = self._question_candidates()
        if len(places) > 1:
            rivals = some_names([self._names[at] for at in places])
            raise self._table.error(f"could have its questions in any of {rivals}", QUESTION)
        return places[0] if places else None

    def _question_candidates(self) -> list[int]:
        names, profile = self._names, self._profile
        places = [
            at for at in self._free() if not (ID.is_named(names[at]) or ANSWER.is_hinted(names[at]))
        ]
        places = [at for at in places if not roles.is_aspect(names[at])] or places
        hinted = [at for at in places if QUESTION.is_hinted(names[at])]
        named = [at for at in hinted if QUESTION.is_named(names[at])]
        if len(hinted) == 1 and named and profile(named[0]).worded:
            return named
        places = [
            at
            for at in places
            if profile(at).prose or profile(at).asking or (at in hinted and profile(at).worded)
        ] or named
        asking = max([_ASKING, *(profile(at).asking / 2 for at in places)])
        tests: list[Callable[[int], bool]] = [
            lambda at: at in named and profile(at).prose,
            lambda at: profile(at).asking >= asking,
            lambda at: profile(at).prose,
            lambda at: at in named,
            lambda at: at in hinted,
            lambda at: roles.TITLE.is_named(names[at]),
            lambda at: profile(at).arabic,  # of a question and its translation
        ]
        for test in tests:
            places = list(filter(test, places)) or places
        return places

    def _infer_id(self) -> int | None:
        # Further along, a column of distinct numbers is as likely to count views or name users.
        codes = [
            at
            for at in self._free()
            if at == 0 or QUESTION.is_hinted(self._names[at])
            if self._profile(at).codes and not roles.is_aspect(self._names[at])
        ]
        return next(iter(self._named(ID) or codes), None)

    def _infer_answer(self) -> int | None:
        names, profile, question = self._names, self._profile, self._places["question"]
        if named := self._named(ANSWER):  # a bilingual file has one in each language
            arabic = question is not None and profile(question).arabic
            return min(named, key=lambda at: profile(at).arabic != arabic)
        prose = [at for at in self._free() if profile(at).prose and not roles.is_aspect(names[at])]
        hinted = [at for at in prose if ANSWER.is_hinted(names[at])]
        titled = question is None or not QUESTION.is_named(names[question])
        unnamed = [
            at
            for at in prose
            if profile(at).words >= _ANSWER_WORDS and profile(at).asking < _ASKING
            if not QUESTION.is_hinted(names[at]) and not roles.is_details(names[at], titled)
        ]
        return max(hinted or unnamed, key=lambda at: profile(at).words, default=None)

    def _free(self) -> list[int]:
        return [
            at
            for at, name in enumerate(self._names)
            if at not in self._places.values() and at not in self._stored
            if not name.startswith(METADATA_PREFIX) and not roles.is_private(name)
        ]

    def _named(self, role: Role, among: Iterable[int] | None = None) -> list[int]:
        keys = {
            at: header_key(self._names[at]) for at in (self._free() if among is None else among)
        }
        return [at for key in role.keys for at in keys if keys[at] == key]
