"""A corpus: questions with their ids, answers and whatever else their rows hold."""

import json
import logging
import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from qindex import limits
from qindex.errors import QindexError
from qindex.io import roles
from qindex.io.reading import PYTHON, Source, read_tables
from qindex.io.records import cell_text
from qindex.io.roles import FIELDS, header_key
from qindex.io.schema import Columns, Layout, Schema, layout_of
from qindex.io.table import Record, Spool, Table
from qindex.markup import own_lines
from qindex.text import normalise, storable

log = logging.getLogger(__name__)

_LOST_WORDS = re.compile(r"\?\?+ \?\?+")
_LETTER = re.compile("[A-Za-z0-9ء-غف-ي]")
_TITLE_WORDS = 20


class Question(NamedTuple):
    """A row as it was given. An update keeps what is None or missing, and clears what is empty."""

    id: str  # empty until an index gives it one
    question: str | None
    answer: str | None
    metadata: dict[str, str]
    body: str | None = None
    url: str | None = None
    wordings: list[str] | None = None


class Query(NamedTuple):
    """A row to search for. What its file has no column for is None."""

    id: str | None
    question: str
    body: str | None


_Read: TypeAlias = tuple[Table, int, int, Question]  # with its place, and its row's number


class _RepeatedIdError(Exception):
    pass


class Corpus:
    """All of it has been checked, so no fault turns up halfway. It can be read more than once.

    With the `schema` of an index, it is to be added to that index.
    """

    def __init__(self, tables: list[Table], chosen: Columns, schema: Schema | None = None) -> None:
        self._chosen, self._schema = chosen, schema
        try:
            self._read(tables, chosen)
        except _RepeatedIdError as fault:
            if chosen.id or schema:
                fix = 'Correct it, or take the rows as new with --id-column ""'
                raise QindexError(f"{fault}. {fix}.") from None
            log.warning("%s, so rows get new ids and that column is kept as metadata.", fault)
            self._read(tables, replace(chosen, id=""))
        for table in filter(len, tables):
            _report(table, self._layouts[tuple(table.columns)])
        if not len(self):
            names = ", ".join(table.source for table in tables) or PYTHON
            raise QindexError(f"There are no questions in {names}. Check the rows and --column.")

    def __len__(self) -> int:
        return len(self._questions)

    def __iter__(self) -> Iterator[Question]:
        return map(Question._make, self._questions)

    def headers(self, field: str) -> list[str]:
        columns = (layout.fields.get(field) for layout in self._layouts.values())
        return list(dict.fromkeys(filter(None, columns)))

    def inferred(self, field: str) -> list[str]:
        """Its headers, unless the user or the schema gave them."""
        settled = self._schema and field in self._schema.headers
        return (
            [] if settled or getattr(self._chosen, field, None) is not None else self.headers(field)
        )

    @property
    def schema(self) -> Schema:
        """That of the index, once it holds this corpus."""
        old = self._schema or Schema()
        headers = {field: self.headers(field) for field in FIELDS}
        if self._schema:  # only an upgraded one has more to learn, and usual names teach nothing
            headers = {f: h for f, h in headers.items() if not all(map(FIELDS[f].is_named, h))}
        metadata = chain(old.metadata, *(layout.metadata for layout in self._layouts.values()))
        trusted_id = self._chosen.id or old.trusted_id
        return Schema(
            {**headers, **old.headers}, [*dict.fromkeys(metadata)], trusted_id, old.upgraded
        )

    @property
    def ids_are_guessed(self) -> bool:
        """Whether they may be only the numbers of the file's rows."""
        trusted = header_key(self.schema.trusted_id)
        names = (name for name in self.headers("id") if header_key(name) != trusted)
        return any(roles.SERIAL.is_named(name) or not roles.ID.is_named(name) for name in names)

    def _read(self, tables: list[Table], chosen: Columns) -> None:
        self._layouts: dict[tuple[str, ...], Layout] = {}  # like headers are read alike
        self._questions, self.next_id = Spool(), 1  # above every id that is a number
        hashes = array("q")  # of the ids, which memory need not hold
        self.places = array("q")  # of each question among the tables' records, from 0
        for table, place, row, given in self._rows(tables, chosen):
            self.places.append(place)
            if given.id:
                hashes.append(hash(given.id))
                if len(given.id) > limits.ID_CHARACTERS:
                    raise _id_too_long(table, row)
                if given.id.isdecimal():
                    self.next_id = max(self.next_id, int(given.id) + 1)
            elif chosen.id:
                fix = "Give it one, or leave out --id-column"
                raise QindexError(f"{table.source}, row {row}, has no id. {fix}.")
            elif "id" in self._layouts[tuple(table.columns)].fields:
                table.warnings["given a number for having no id: {}"].append(row)
            self._questions.append(tuple(given))
        ordered = np.sort(hashes)
        if doubtful := set(ordered[1:][ordered[1:] == ordered[:-1]].tolist()):
            self._check_ids(tables, chosen, doubtful)

    def _rows(self, tables: list[Table], chosen: Columns) -> Iterator[_Read]:
        start = 0
        for table in filter(len, tables):
            if (header := tuple(table.columns)) not in self._layouts:
                self._layouts[header] = layout_of(table, chosen, self._schema or Schema())
            yield from _questions(table, self._layouts[header], start, updating=bool(self._schema))
            start += len(table)

    def _check_ids(self, tables: list[Table], chosen: Columns, hashes: set[int]) -> None:
        seen = set()
        for table, _, row, given in self._rows(tables, chosen):
            if given.id in seen:
                raise _RepeatedIdError(f"{table.source}, row {row}, repeats the id {given.id!r}")
            if given.id and hash(given.id) in hashes:
                seen.add(given.id)


def _id_too_long(table: Table, row: int) -> QindexError:
    what, fix = f"The id of {table.source}, row {row},", "Name another column with --id-column"
    return limits.past_limit(what, limits.ID_CHARACTERS, "characters", fix)


def _questions(table: Table, layout: Layout, start: int, updating: bool) -> Iterator[_Read]:
    """A row that is left out or changed is noted in the table's warnings."""
    table.warnings.clear()  # of an earlier try
    garbled, metadata_columns = 0, list(layout.metadata.items())
    columns = [layout.fields.get(name) for name in FIELDS]
    for place, (row, cells) in enumerate(table.plain_rows(), start):
        if not _is_storable("".join(cells.values())):
            cells = {column: storable(cell) for column, cell in cells.items()}
            table.warnings["a NUL or half a character was replaced by \ufffd: {}"].append(row)
        row_id, text, answer, body, url, listed = map(cells.get, columns)
        row_id = (row_id or "").strip()
        if text and len(text) > limits.QUESTION_CHARACTERS:
            limits.check_question(text, f"The question of {table.source}, row {row},")
        if text and "??" in text and _LOST_WORDS.search(text):
            garbled += 1
        keeps_question = updating and row_id and text is None
        if not keeps_question and not (text := _title(text or "", body)):
            table.warnings["skipped for having no question: {}"].append(row)
            continue
        metadata = {name: cells[at].strip() for name, at in metadata_columns if at in cells}
        wordings = None if listed is None else _wordings(listed)
        given = Question(row_id, text, answer, metadata, body, url and url.strip(), wordings)
        yield table, place, row, given
    if garbled > len(table) / 2:
        raise QindexError(
            f"The letters of {table.source} became question marks when it was saved. "
            'Save the original again as "CSV UTF-8".'
        )


def _is_storable(text: str) -> bool:
    """As `storable(text) == text`, in a fraction of the time."""
    try:
        return b"\0" not in text.encode()
    except UnicodeEncodeError:
        return False


def _has_words(text: str) -> bool:
    """A plain letter outside an entity outlasts `normalise`, which is slow."""
    return bool(("&" not in text and _LETTER.search(text)) or normalise(text))


def _title(text: str, body: str | None) -> str:
    """The question, or else the start of the body's text. Empty if neither has anything to read."""
    if _has_words(text):
        return text
    words = " ".join(line.text for line in own_lines(body or "")).split()
    start = " ".join(words[:_TITLE_WORDS])[:1000]
    return start if _has_words(start) else ""


def _wordings(cell: str) -> list[str]:
    """Of a JSON list, or of one a line."""
    if not cell:
        return []
    found = [line.strip() for line in cell.splitlines()]
    if cell.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):  # a wording may start with a bracket too
            found = [storable(cell_text(item)) for item in json.loads(cell, strict=False)]
    for wording in found:
        limits.check_question(wording, "A wording")
    return list(dict.fromkeys(filter(_has_words, found)))


def _report(table: Table, layout: Layout) -> None:
    table.report()
    found = [f"{name} '{column}'" for name, column in layout.fields.items()]
    found += [f"metadata {', '.join(map(repr, layout.metadata))}"] * bool(layout.metadata)
    if len(table.columns) > 1 and table.source != PYTHON:
        log.info("Columns of %s: %s.", table.source, "; ".join(found))
    for column in filter(roles.is_private, table.columns):
        if column not in layout.fields.values():
            message = "%s: '%s' is left out as private. To keep it, rename it '%s%s'."
            log.warning(message, table.source, column, roles.METADATA_PREFIX, column)


def read_questions(
    source: Source,
    chosen: Columns,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool = True,
) -> Corpus:
    """For a new index."""
    tables = read_tables(source, Schema().key(chosen.question), encoding, sheet, header)
    return Corpus(tables, chosen)


def read_queries(
    source: Source,
    column: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool = True,
    *,
    id_column: str | None = None,
    body_column: str | None = None,
) -> Iterator[Query]:
    """Every row, even an empty one, so that results line up with the files."""
    tables = read_tables(source, Schema().key(column), encoding, sheet, header)
    chosen = Columns(column, id_column, answer="", body=body_column)
    found = [(table, layout_of(table, chosen, Schema()).fields) for table in filter(len, tables)]
    return (_query(cells, fields) for table, fields in found for _, cells in table)


def _query(cells: Record, fields: dict[str, str]) -> Query:
    row_id = cells[fields["id"]].strip() if "id" in fields else None
    text, body = cells[fields["question"]], cells[fields["body"]] if "body" in fields else None
    return Query(row_id, _title(text, body) or text, body)
