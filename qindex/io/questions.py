"""A corpus: questions with their ids, answers and whatever else their rows hold."""

import io
import logging
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from qindex import limits
from qindex.errors import QindexError, some_rows
from qindex.io import roles
from qindex.io.columns import FIELDS, ColumnFinder, Columns, Schema
from qindex.io.reading import Files, read_tables, reported
from qindex.io.records import PYTHON, python_records, records_table
from qindex.io.table import Role, Table, header_key
from qindex.text import MAX_WORDS, normalise, storable

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)

_LOST_WORDS = re.compile(r"\?\?+ \?\?+")
_NO_QUESTION = "skipped for having no question"

Source: TypeAlias = (
    "str | os.PathLike[str] | DataFrame | Iterable[str | Mapping[str, Any]] | Iterable[Path]"
)


class Question(NamedTuple):
    """A row as it was given. An update keeps what is None or missing, and clears what is empty."""

    id: str  # empty until an index gives it one
    question: str | None
    answer: str | None
    metadata: dict[str, str]


class _Layout:
    """A table, and the places of its columns."""

    def __init__(self, table: Table, finder: ColumnFinder, updating: bool) -> None:
        self.table, self.places, self.metadata = table, finder.places(), finder.metadata()
        self.skipped = self._check(updating)

    def header(self, field: str) -> str | None:
        return self.table.columns[self.places[field]] if field in self.places else None

    def __iter__(self) -> Iterator[tuple[int, Question]]:
        for place, (row, raw) in enumerate(self.table.sparse_rows()):
            if place not in self.skipped:
                cells = [cell and storable(cell) for cell in raw]
                fields = {name: cells[at] for name, at in self.places.items()}
                others = ((name, cells[at]) for name, at in self.metadata.items())
                metadata = {name: cell.strip() for name, cell in others if cell is not None}
                row_id = (fields.get("id") or "").strip()
                yield row, Question(row_id, fields.get("question"), fields.get("answer"), metadata)

    def describe(self) -> None:
        source, names = self.table.source, self.table.columns
        found = [f"{name} '{names[at]}'" for name, at in self.places.items()]
        found += [f"metadata {', '.join(map(repr, self.metadata))}"] * bool(self.metadata)
        if len(names) > 1 and source != PYTHON:
            log.info("Columns of %s: %s.", source, "; ".join(found))
        for at in set(range(len(names))).difference(self.places.values(), self.metadata.values()):
            message = "%s: '%s' is left out as private. To keep it, rename it '%s%s'."
            log.warning(message, source, names[at], roles.METADATA_PREFIX, names[at])

    def _check(self, updating: bool) -> set[int]:
        """Says which rows are left out or changed, and gives the places of those left out."""
        source, garbled, skipped = self.table.source, 0, set()
        notes: dict[str, list[int]] = defaultdict(list)
        for place, (row, cells) in enumerate(self.table.sparse_rows()):
            fields = {name: cells[at] for name, at in self.places.items()}
            text = fields.get("question")
            if text is None and updating and (fields.get("id") or "").strip():
                continue
            limits.check_question(text := text or "", f"The question of {source}, row {row},")
            garbled += bool(_LOST_WORDS.search(text))
            if not (normalised := normalise(text)):
                notes[_NO_QUESTION].append(row)
                skipped.add(place)
            elif normalised.count(" ") >= MAX_WORDS:
                notes[f"stored whole, but matched by the first {MAX_WORDS} words only"].append(row)
            if storable(whole := "".join(filter(None, cells))) != whole:
                notes["a NUL or half a character was replaced by \ufffd"].append(row)
        if garbled > len(self.table) / 2:
            raise QindexError(
                f"The letters of {source} became question marks when it was saved. "
                'Save the original again as "CSV UTF-8".'
            )
        for note, rows in notes.items():
            log.warning("%s: %s: %s.", source, note, some_rows(rows))
        return skipped


class Corpus:
    """All of it has been checked, so no fault turns up halfway. It can be read more than once.

    With the `schema` of an index, it is to be added to that index.
    """

    def __init__(self, tables: list[Table], chosen: Columns, schema: Schema | None = None) -> None:
        self._chosen, self._schema = chosen, schema
        finders: dict[tuple[str, ...], ColumnFinder] = {}  # like headers are read alike
        self._layouts = []
        for table in filter(len, tables):
            finder = finders.setdefault(tuple(table.columns), ColumnFinder(table, chosen, schema))
            self._layouts.append(_Layout(table, finder, updating=schema is not None))
        if not len(self):
            names = ", ".join(table.source for table in tables)
            raise QindexError(f"There are no questions in {names}. Check the rows and --column.")
        self.next_id = 1  # above every id that is a number
        self._check_ids()
        for layout in self._layouts:
            layout.describe()

    def __len__(self) -> int:
        return sum(len(each.table) - len(each.skipped) for each in self._layouts)

    def __iter__(self) -> Iterator[Question]:
        return (question for _, question in chain(*self._layouts))

    def headers(self, field: str) -> list[str]:
        return list(dict.fromkeys(filter(None, (each.header(field) for each in self._layouts))))

    def inferred(self, field: str) -> list[str]:
        """Its headers, unless the user or the schema gave them."""
        settled = self._schema and field in self._schema.headers
        return [] if settled or getattr(self._chosen, field) is not None else self.headers(field)

    @property
    def schema(self) -> Schema:
        """That of the index, once it holds this corpus."""
        old = self._schema or Schema()
        headers = {field: self.headers(field) for field in FIELDS}
        if self._schema:  # only an upgraded one has more to learn, and usual names teach nothing
            headers = {f: h for f, h in headers.items() if not all(map(FIELDS[f].is_named, h))}
        metadata = chain(old.metadata, *(layout.metadata for layout in self._layouts))
        return replace(
            old,
            headers={**headers, **old.headers},
            metadata=list(dict.fromkeys(metadata)),
            trusted_id=self._chosen.id or old.trusted_id,
        )

    @property
    def ids_are_guessed(self) -> bool:
        """Whether they may be only the numbers of the file's rows."""
        trusted = header_key(self.schema.trusted_id)
        return any(
            header_key(name) != trusted
            and (roles.SERIAL.is_named(name) or not roles.ID.is_named(name))
            for name in self.headers("id")
        )

    def _check_ids(self) -> None:
        blanks = 0
        with closing(sqlite3.connect("")) as seen:  # on disk, so that memory need not hold them
            seen.execute("create table ids (id text primary key) without rowid")
            for layout in (each for each in self._layouts if "id" in each.places):
                for row, (value, *_) in layout:
                    where = f"{layout.table.source}, row {row},"
                    if len(value) > limits.ID_CHARACTERS:
                        what, fix = f"The id of {where}", "Name another column with --id-column"
                        raise limits.past_limit(what, limits.ID_CHARACTERS, "characters", fix)
                    if not value and self._chosen.id:
                        raise QindexError(
                            f"{where} has no id. Give it one, or leave out --id-column."
                        )
                    blanks += not value
                    insert = "insert or ignore into ids values (?)"
                    if value and not seen.execute(insert, [value]).rowcount:
                        self._give_up_ids(f"{where} repeats the id {value!r}")
                        return
                    self.next_id = max(self.next_id, int(value) + 1 if value.isdecimal() else 0)
        if blanks:
            log.warning("Rows with no id: %d.", blanks)

    def _give_up_ids(self, fault: str) -> None:
        if self._chosen.id or self._schema:
            raise QindexError(f'{fault}. Correct it, or take the rows as new with --id-column "".')
        log.warning("%s, so rows get new ids and that column is kept as metadata.", fault)
        self.next_id = 1
        for layout in (each for each in self._layouts if "id" in each.places):
            at = layout.places.pop("id")
            name = storable(layout.table.columns[at])
            layout.metadata = {
                f"{name} ({at + 1})" if name in layout.metadata else name: at
            } | layout.metadata


def read_source(
    source: Source,
    key: Role,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool = True,
) -> list[Table]:
    if isinstance(source, Mapping):
        raise QindexError("One dict is not a corpus. Give a list of dicts, or a DataFrame.")
    if isinstance(source, io.IOBase):
        raise QindexError("An open file is not a corpus. Give its path.")
    items = iter(
        [Path(source)] if isinstance(source, str | os.PathLike) else python_records(source)
    )
    first = list(islice(items, 1))
    if first and isinstance(first[0], os.PathLike):
        return read_tables([*first, *items], key, encoding, sheet, header)
    table = records_table(PYTHON, enumerate(chain(first, items), start=1), key)
    if first and isinstance(first[0], str) and all(map(os.path.isfile, table.sample[0])):
        raise QindexError("These strings are the names of files. Give each as a Path.")
    return [reported(table)]


def read_questions(
    source: Source,
    chosen: Columns,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool = True,
) -> Corpus:
    """For a new index."""
    return Corpus(
        read_source(source, Schema().key(chosen.question), encoding, sheet, header), chosen
    )


def one_question(
    text: str, row_id: str | None, answer: str | None, metadata: Mapping[str, object]
) -> Table:
    """What is None has no column, so that an update keeps it."""
    fields = {"question": text, "id": row_id or None, "answer": answer, "metadata": metadata}
    record = {name: cell for name, cell in fields.items() if cell is not None}
    return reported(records_table(PYTHON, [(1, record)], roles.QUESTION))


def read_queries(
    files: Files,
    column: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool = True,
) -> Iterator[str]:
    """The question of every row, even an empty one, so that results line up with the files."""
    tables = read_tables(files, Schema().key(column), encoding, sheet, header)
    places = [(table, ColumnFinder(table, Columns(column)).question()) for table in tables]
    return (cells[place] for table, place in places for _, cells in table)
