"""A corpus: questions with their ids, answers and whatever else their rows hold."""

import io
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

from qindex import limits
from qindex.errors import QindexError, some_rows
from qindex.io import roles
from qindex.io.columns import ColumnFinder, Columns
from qindex.io.ids import first_repeat, next_free_number
from qindex.io.reading import Files, read_tables
from qindex.io.records import python_records, records_table
from qindex.io.table import Row, Table
from qindex.text import MAX_WORDS, normalise, storable

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)

_LOST_WORDS = re.compile(r"\?\?+ \?\?+")
_NO_QUESTION = "skipped for having no question"
_PYTHON = "the data"

Source: TypeAlias = (
    "str | os.PathLike[str] | DataFrame | Iterable[str | Mapping[str, Any]] | Iterable[Path]"
)


class Question(NamedTuple):
    id: str  # empty until an index gives it one
    text: str
    answer: str | None
    metadata: dict[str, str]


@dataclass(frozen=True)
class _Layout:
    """A table, and the places of its columns."""

    table: Table
    question: int
    id: int | None
    answer: int | None
    skipped: frozenset[int] = frozenset()

    @classmethod
    def find(cls, table: Table, columns: Columns) -> Self:
        finder = ColumnFinder(table, columns)
        id_place = finder.id(question := finder.question())
        layout = cls(table, question, id_place, finder.answer(question, id_place))
        return replace(layout, skipped=layout._check())

    def rows(self) -> Iterator[Row]:
        return (row for row in self.table if row[0] not in self.skipped)

    def ids(self) -> Iterator[tuple[str, str]]:
        """Each row's, and where it stands."""
        if self.id is not None:
            for row, cells in self.rows():
                yield storable(cells[self.id].strip()), f"{self.table.source}, row {row},"

    def metadata(self) -> dict[str, int]:
        """The other columns, by the names that they are stored under."""
        places: dict[str, int] = {}
        for at, column in enumerate(self.table.columns):
            if at not in (self.question, self.id, self.answer):
                name = storable(column.removeprefix(roles.METADATA_PREFIX))
                places[f"{name} ({at + 1})" if name in places else name] = at
        return places

    def describe(self) -> str:
        used = {"question": self.question, "id": self.id, "answer": self.answer}
        found = [
            f"{role} '{self.table.columns[at]}'" for role, at in used.items() if at is not None
        ]
        if others := self.metadata():
            found.append(f"metadata {', '.join(map(repr, others))}")
        return f"Columns of {self.table.source}: {'; '.join(found)}."

    def _check(self) -> frozenset[int]:
        """Says which rows are left out or changed, and gives those left out."""
        source, garbled = self.table.source, 0
        notes: dict[str, list[int]] = defaultdict(list)
        for row, cells in self.table:
            text = cells[self.question]
            limits.check_question(text, f"The question of {source}, row {row},")
            garbled += bool(_LOST_WORDS.search(text))
            if not (form := normalise(text)):
                notes[_NO_QUESTION].append(row)
            elif form.count(" ") >= MAX_WORDS:
                notes[f"stored whole, but matched by the first {MAX_WORDS} words only"].append(row)
            if storable(whole := "".join(cells)) != whole:
                notes["a NUL or half a character was replaced by \ufffd"].append(row)
        if garbled > len(self.table) / 2:
            raise QindexError(
                f"The letters of {source} became question marks when it was saved. "
                'Save the original again as "CSV UTF-8".'
            )
        for note, rows in notes.items():
            log.warning("%s: %s: %s.", source, note, some_rows(rows))
        return frozenset(notes[_NO_QUESTION])


class Corpus:
    """All of it has been checked, so no fault turns up halfway. It can be read more than once."""

    def __init__(self, tables: list[Table], columns: Columns) -> None:
        self._layouts = [_Layout.find(table, columns) for table in tables]
        if not len(self):
            names = ", ".join(table.source for table in tables)
            raise QindexError(f"There are no questions in {names}. Check the rows and --column.")
        self.repeated_id = ""  # the id column, if it became metadata for having a repeat
        self._settle_ids(named=bool(columns.id))
        self.next_id = next_free_number(value for value, _ in self._ids())
        self.ids_are_guessed = not columns.id and any(
            roles.SERIAL.is_named(name) or not roles.ID.is_named(name)
            for name in self._id_columns()
        )
        for layout in self._layouts:
            if len(layout.table.columns) > 1 and layout.table.source != _PYTHON:
                log.info(layout.describe())

    def __len__(self) -> int:
        return sum(len(each.table) - len(each.skipped) for each in self._layouts)

    def __iter__(self) -> Iterator[Question]:
        for layout in self._layouts:
            others = layout.metadata()
            for _, raw in layout.rows():
                cells = list(map(storable, raw))
                yield Question(
                    "" if layout.id is None else cells[layout.id].strip(),
                    cells[layout.question],
                    None if layout.answer is None else cells[layout.answer] or None,
                    {name: cell for name, at in others.items() if (cell := cells[at].strip())},
                )

    @cached_property
    def metadata_columns(self) -> list[str]:
        return list(dict.fromkeys(chain(*(layout.metadata() for layout in self._layouts))))

    @property
    def has_answers(self) -> bool:
        return any(layout.answer is not None for layout in self._layouts)

    def _id_columns(self) -> list[str]:
        return [each.table.columns[each.id] for each in self._layouts if each.id is not None]

    def _ids(self) -> Iterator[tuple[str, str]]:
        return chain.from_iterable(layout.ids() for layout in self._layouts)

    def _settle_ids(self, named: bool) -> None:
        blanks = 0
        for value, where in self._ids():
            if len(value) > limits.ID_CHARACTERS:
                fix = "Name another column with --id-column"
                raise limits.past_limit(
                    f"The id of {where}", limits.ID_CHARACTERS, "characters", fix
                )
            if named and not value:
                raise QindexError(f"{where} has no id. Give it one, or leave out --id-column.")
            blanks += not value
        if repeat := first_repeat(each for each in self._ids() if each[0]):
            fault = f"{repeat[1]} repeats the id {repeat[0]!r}"
            if named:
                raise QindexError(f"{fault}. Correct it, or leave out --id-column.")
            log.warning("%s, so rows get new ids and that column is kept as metadata.", fault)
            self.repeated_id = self._id_columns()[0]
            self._layouts = [replace(layout, id=None) for layout in self._layouts]
        elif blanks:
            log.warning("Rows with no id, which get new ones: %d.", blanks)


def read_questions(
    source: Source, columns: Columns, encoding: str | None = None, sheet: str | None = None
) -> Corpus:
    if isinstance(source, Mapping):
        raise QindexError("One dict is not a corpus. Give a list of dicts, or a DataFrame.")
    if isinstance(source, io.IOBase):
        raise QindexError("An open file is not a corpus. Give its path.")
    items = iter(
        [Path(source)] if isinstance(source, str | os.PathLike) else python_records(source)
    )
    opening = list(islice(items, 1))
    if opening and isinstance(opening[0], os.PathLike):
        tables = read_tables([*opening, *items], columns.question_role, encoding, sheet)
    else:
        records = enumerate(chain(opening, items), start=1)
        tables = [records_table(_PYTHON, records, columns.question or "question")]
        if (
            opening
            and isinstance(opening[0], str)
            and all(map(os.path.isfile, tables[0].sample[0]))
        ):
            raise QindexError("These strings are the names of files. Give each as a Path.")
    return Corpus(tables, columns)


def one_question(
    text: str, row_id: str | None, answer: str | None, metadata: Mapping[str, object]
) -> Corpus:
    """What is None has no column, so that an update keeps it."""
    record = {"question": text, "id": row_id or None, "answer": answer}
    record = {name: cell for name, cell in record.items() if cell is not None}
    fields = {**record, roles.METADATA_PREFIX.rstrip("."): metadata}
    return Corpus([records_table(_PYTHON, [(1, fields)], "question")], Columns("question"))


def read_queries(
    files: Files, column: str | None = None, encoding: str | None = None, sheet: str | None = None
) -> Iterator[str]:
    """The question of every row, even an empty one, so that results line up with the files."""
    columns = Columns(column)
    tables = read_tables(files, columns.question_role, encoding, sheet)
    places = [(table, ColumnFinder(table, columns).question()) for table in tables]
    return (cells[place] for table, place in places for _, cells in table)
