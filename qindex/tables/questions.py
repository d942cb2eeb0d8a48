"""A corpus: questions with their ids, answers and whatever else their rows hold."""

import io
import logging
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from qindex.errors import QindexError
from qindex.tables import roles
from qindex.tables.delimited import read_table
from qindex.tables.table import Table, some_rows
from qindex.text import MAX_WORDS, canonical

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)

_LOST_WORDS = re.compile(r"\?\?+ \?\?+")

Source: TypeAlias = (
    "str | os.PathLike[str] | DataFrame | Iterable[str | Mapping[str, Any]] | Iterable[Path]"
)


@dataclass(frozen=True)
class Columns:
    """The user's choice of columns. Those left out are found by their usual names."""

    question: str | None = None
    id: str | None = None
    answer: str | None = None


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answer: str | None
    metadata: dict[str, str]


def read_questions(source: Source, columns: Columns, encoding: str | None = None) -> list[Question]:
    tables = _tables(source, columns, encoding)
    rows = [_rows_with_questions(table, columns) for table in tables]
    if not any(rows):
        names = ", ".join(table.source for table in tables)
        raise QindexError(f"There are no questions in {names}. Check the rows and --column.")

    id_places = _id_places(tables, rows, columns.id)
    questions: list[Question] = []
    for table, kept, id_place in zip(tables, rows, id_places, strict=True):
        text_place = table.require(replace(roles.QUESTION, chosen=columns.question))
        answer_place = table.find(replace(roles.ANSWER, chosen=columns.answer))
        used = {"question": text_place, "id": id_place, "answer": answer_place}
        others = [
            (name, at)
            for at, name in enumerate(table.columns)
            if at not in used.values() and any(cells[at] for cells in table.rows.values())
        ]
        found = [f"{role} '{table.columns[at]}'" for role, at in used.items() if at is not None]
        found += [f"metadata {', '.join(repr(name) for name, _ in others)}"] * bool(others)
        if len(table.columns) > 1:
            log.info("Columns of %s: %s.", table.source, "; ".join(found))
        for row in kept:
            cells = table.rows[row]
            questions.append(
                Question(
                    id=str(len(questions) + 1) if id_place is None else cells[id_place].strip(),
                    text=cells[text_place],
                    answer=None if answer_place is None else cells[answer_place] or None,
                    metadata={name: cells[at] for name, at in others},
                )
            )
    return questions


def read_queries(path: Path, column: str | None = None, encoding: str | None = None) -> list[str]:
    """The question of every row, even an empty one, so that results row up with the file."""
    role = replace(roles.QUESTION, chosen=column)
    table = read_table(path, role, encoding)
    place = table.require(role)
    return [cells[place] for cells in table.rows.values()]


def _tables(source: Source, columns: Columns, encoding: str | None) -> list[Table]:
    role = replace(roles.QUESTION, chosen=columns.question)
    if isinstance(source, str | os.PathLike):
        return [read_table(Path(source), role, encoding)]
    if isinstance(source, Mapping):
        raise QindexError("One dict is not a corpus. Give a list of dicts, or a DataFrame.")
    if isinstance(source, io.IOBase):
        raise QindexError("An open file is not a corpus. Give its path.")
    # Duck typing spares every other caller the import of pandas.
    data: Any = source
    items = list(data.to_dict("records") if hasattr(data, "columns") else data)
    if items and all(isinstance(item, os.PathLike) for item in items):
        return [read_table(Path(item), role, encoding) for item in items]
    if items and all(isinstance(item, str) and os.path.isfile(item) for item in items):  # noqa: PTH113
        raise QindexError("These strings are the names of files. Give each as a Path.")
    return [Table.from_records(items, columns.question or "question")]


def _rows_with_questions(table: Table, columns: Columns) -> list[int]:
    """Says which rows are left out or cut short."""
    place = table.require(replace(roles.QUESTION, chosen=columns.question))
    garbled = [cells for cells in table.rows.values() if _LOST_WORDS.search(cells[place])]
    if len(garbled) > len(table.rows) / 2:
        raise QindexError(
            f"The letters of {table.source} became question marks when it was saved. "
            'Save the original again as "CSV UTF-8".'
        )
    forms = {row: canonical(cells[place]) for row, cells in table.rows.items()}
    if empty := [row for row, form in forms.items() if not form]:
        log.warning("%s: skipped for having no question: %s.", table.source, some_rows(empty))
    if long := [row for row, form in forms.items() if form.count(" ") >= MAX_WORDS]:
        message = "%s: stored whole, but matched by the first %d words only: %s."
        log.warning(message, table.source, MAX_WORDS, some_rows(long))
    return [row for row, form in forms.items() if form]


def _id_places(tables: list[Table], rows: list[list[int]], chosen: str | None) -> list[int | None]:
    """Each table's id column, if together they give every question an id of its own."""
    places = [table.find(replace(roles.ID, chosen=chosen)) for table in tables]
    if all(place is None for place in places):
        return places
    seen = set()
    for table, kept, place in zip(tables, rows, places, strict=True):
        for row in kept:
            value = "" if place is None else table.rows[row][place].strip()
            if not value or value in seen:
                fault = f"repeats the id {value!r}" if value else "has no id"
                fault = f"{table.source}, row {row}, {fault}"
                if chosen:
                    raise QindexError(f"{fault}. Correct it, or leave out --id-column.")
                log.warning("%s, so ids count from 1 and that column is kept as metadata.", fault)
                return [None] * len(tables)
            seen.add(value)
    return places
