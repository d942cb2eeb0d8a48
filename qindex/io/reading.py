"""The tables of a user's files or data, whatever their format and encoding."""

import io
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypeAlias

from qindex import limits
from qindex.errors import QindexError, some_names
from qindex.io import decoding, documents, records
from qindex.io.layouts import rasa
from qindex.io.layouts.entry import Fields, items
from qindex.io.layouts.exports import SAMPLE, Exports, layout_in
from qindex.io.roles import Role, header_key
from qindex.io.schema import promise
from qindex.io.table import Table, row_too_long

log = logging.getLogger(__name__)

Files: TypeAlias = Path | Sequence[Path]
Source: TypeAlias = str | os.PathLike[str] | Iterable[Any]  # files, a DataFrame, strings or dicts

PYTHON = "the data"  # in messages, in place of a file's name
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UNREAD_FORMATS = (b"%PDF-", b"SQLite format")
_ARCHIVES = (b"\x1f\x8b", b"7z\xbc\xaf", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh91AY", b"Rar!\x1a")
_MARKED_UP = (".xml", ".html", ".htm")
# A question may start as these do, but its line would not end so.
_JSON = re.compile(r'\s*(?=\[\s*[][{"]|\{\s*["}])(.{500}|.*[][{},"\d][ \t]*\r?$)', re.MULTILINE)
_MARKUP = re.compile(
    r"\s*<(\?xml|!doctype|html|table|posts|rss|script type)\b(.{500}|.*[>{][ \t]*\r?$|[^>]*$)",
    re.I | re.M,
)
_HTML = re.compile(
    r"\s*(<\?.*?>\s*|<!--(?s:.*?)-->\s*)*+<(!doctype html|html|head|body|table|script|div)\b", re.I
)
_RASA = re.compile(r"((#.*|---|version:.*)?\r?\n)*+(nlu|responses|rules|intents):[ \t]*\r?\n[\s#-]")


def each_file(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))


def items_of(source: Any) -> Iterator[Any]:
    """The paths or the rows of a `Source`."""
    if isinstance(source, Mapping):
        raise QindexError("One dict is not a table. Give a list of dicts, or a DataFrame.")
    if isinstance(source, io.IOBase):
        raise QindexError("An open file is not a table. Give its path.")
    if hasattr(source, "columns"):  # a DataFrame, told without importing pandas
        rows = source.itertuples(index=False, name=None)
        return (dict(zip(source.columns, row, strict=True)) for row in rows)
    return iter([Path(source)] if isinstance(source, str | os.PathLike) else source)


def read_tables(
    source: Source,
    key: Role,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool = True,
) -> list[Table]:
    """The path `-` is standard input. A header is the row that names the `key` column."""
    first, given = _peek(items_of(source))
    with closing(Exports()) as exports:
        reader = _Reader(key, encoding, sheet, header, exports)
        if first and isinstance(first[0], os.PathLike):
            tables = [table for path in given for table in reader.file(Path(path))]
        else:
            tables = reader.records(PYTHON, enumerate(given, start=1)) if first else []
            texts = (text for table in tables for _, cells in table for text in cells.values())
            if tables and isinstance(first[0], str) and all(map(os.path.isfile, texts)):
                raise QindexError("These strings are the names of files. Give each as a Path.")
        tables += exports.tables()
    for table in tables:
        table.report()
    return tables


@dataclass(frozen=True)
class _Reader:
    """Gives a source's tables. A product's export gives none, and goes to `exports` instead."""

    key: Role
    encoding: str | None
    sheet: str | None
    header: bool
    exports: Exports

    def file(self, path: Path) -> Iterator[Table]:
        name = "standard input" if str(path) == "-" else str(path)
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        with decoding.opened(name, path) as file:
            parts = self._parts(name, file, suffix)
        for table in parts and _choose(name, parts, self.key, self.sheet):
            if self._is_export(table.source, (cells for _, cells in table)):
                table.report()
                continue
            if self.header and len(table) and not table.has_header and suffix != ".txt":
                log.info("%s has no header, so its first row is read as data.", table.source)
            yield table

    def records(self, name: str, numbered: Iterator[tuple[int, Any]]) -> list[Table]:
        first, numbered = _peek(numbered)
        if layout := layout_in([record for _, record in first]):
            self.exports.add(name, layout, (record for _, record in numbered))
            return []
        return [records.add_records(Table(name), numbered, self.key)]

    def _parts(self, name: str, file: IO[bytes], suffix: str) -> list[Table]:
        from qindex.io import sheets

        signature = decoding.signature(file)
        if signature.startswith(_UNREAD_FORMATS):
            raise QindexError(f"qindex does not read the format of {name}. Save it as XLSX or CSV.")
        if signature.startswith(_ARCHIVES):
            raise QindexError(f"{name} is packed in a way that qindex does not read. Unpack it.")
        if signature.startswith(_WORKBOOKS):
            return list(sheets.workbook_tables(name, file, self.key, self.header)) or [Table(name)]
        if signature.startswith(b"PAR1"):
            from qindex.io.parquet import parquet_records

            return self.records(name, enumerate(parquet_records(name, file), start=1))
        text = decoding.decoded(name, file, self.encoding)
        start, lines = text.read(decoding.SAMPLE), _lines(name, text)
        text.seek(0)
        if _MARKUP.match(start[:1000]) or (suffix in _MARKED_UP and start.lstrip()[:1] == "<"):
            return self._markup(name, text, start)
        if suffix in (".yml", ".yaml") or _RASA.match(start[:5000]):
            return self._yaml(name, text)
        if suffix not in (".json", ".jsonld", ".jsonl", ".ndjson") and not _JSON.match(
            start[:1000]
        ):
            return [sheets.text_table(name, start, lines, suffix, self.key, self.header)]
        lined = suffix in (".jsonl", ".ndjson") and not start.lstrip().startswith("[")
        if lined or records.starts_json_lines(start):
            return self.records(name, records.line_values(name, lines))
        return self._json(name, text)

    def _json(self, name: str, text: IO[str]) -> list[Table]:
        document = records.json_document(name, text)
        if self._is_export(name, [document]):
            return []
        tables = list(records.json_tables(name, document, self.key, self.header))
        if not tables and isinstance(document, dict) and document:
            raise documents.unknown_layout(name, "JSON", list(document))
        return tables or [Table(name)]

    def _markup(self, name: str, text: IO[str], start: str) -> list[Table]:
        if _HTML.match(start[:5000]):
            found = self._is_export(name, [documents.linked_data(name, text)])
        else:
            found = self._is_export(name, documents.xml_records(name, text))
        if not found:
            raise documents.unknown_layout(name, "HTML or XML", documents.tags_in(start))
        return []

    def _yaml(self, name: str, text: IO[str]) -> list[Table]:
        """Only as Rasa's, which is read to a fixed depth. Aliases can make any other endless."""
        document = documents.yaml_document(name, text)
        if not rasa.fits(Fields(document)):
            raise documents.unknown_layout(
                name, "YAML", Fields(next(iter(items(document)), None)).names
            )
        self.exports.add(name, rasa, [document])
        return []

    def _is_export(self, name: str, values: Iterable[Any]) -> bool:
        first, values = _peek(values)
        if layout := layout_in(first):
            self.exports.add(name, layout, values)
        return bool(layout)


def _peek(values: Iterable[Any]) -> tuple[list[Any], Iterator[Any]]:
    first = list(islice(rest := iter(values), SAMPLE))
    return first, chain(first, rest)


def _lines(name: str, text: IO[str]) -> Iterator[str]:
    """One that is too long is refused before it fills the memory."""
    for number, line in enumerate(iter(partial(text.readline, limits.ROW_CHARACTERS + 1), ""), 1):
        if len(line) > limits.ROW_CHARACTERS:
            raise row_too_long(f"{name}, line {number},")
        yield line


def _choose(name: str, parts: list[Table], key: Role, sheet: str | None) -> list[Table]:
    """The one that is named; or every visible sheet with questions; or else the likeliest part."""
    if sheet and any(names := [table.part for table in parts]):
        if alike := [table for table in parts if header_key(table.part) == header_key(sheet)]:
            return [max(alike, key=lambda table: table.part == sheet)]
        fault = f"has no sheet '{sheet}'; it has: {some_names(names)}"
        raise QindexError(f"{name} {fault}. Check --sheet.")
    if len(parts := list(filter(len, parts))) < 2:
        return parts or [Table(name)]

    odds = {table: promise(table, key) for table in parts}
    plain = [table for table in parts if odds[table] == 2]
    best = [table for table in plain if not table.spare] or plain[:1]
    best = best or [max(parts, key=lambda table: (odds[table], not table.spare, len(table)))]
    headers = [table.columns for table in best if table.has_header]
    alike = [table for table in parts if table.has_header and table.columns in headers]
    chosen = [table for table in parts if table in best or (table in alike and not table.spare)]
    if unread := [f"{table.part} ({len(table):,})" for table in parts if table not in chosen]:
        message = "%s: the rows of these were not read: %s. To read one, name it with --sheet."
        log.warning(message, name, some_names(unread))
    return chosen
