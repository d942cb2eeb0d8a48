"""JSON and JSON Lines, in the shapes that programs export."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import IO, Any, TypeAlias

import ijson

from qindex import limits
from qindex.errors import QindexError
from qindex.io import roles
from qindex.io.content import asks
from qindex.io.delimited import lines_of
from qindex.io.grid import filled_rows, grid_table
from qindex.io.parts import choose_part
from qindex.io.records import cell_text, records_table, too_deep
from qindex.io.spool import Spool
from qindex.io.table import Role, Table

Events: TypeAlias = Iterator[tuple[str, Any]]
Items: TypeAlias = Callable[[], Iterable[Any]]  # of one table: records, or rows under a header

JSON_LINES = (".jsonl", ".ndjson")
_READ_CHARACTERS = 1 << 20


def json_table(source: str, text: IO[str], suffix: str, key: Role, sheet: str | None) -> Table:
    if suffix in JSON_LINES or _has_a_value_on_each_line(text):
        return records_table(source, _line_values(source, text), key.chosen or key.names[0])
    parts = dict(_tables_in(source, _document(source, text), "", key))
    return choose_part(
        source, "list", list(parts), lambda name, at: _table(at, parts[name](), key), key, sheet
    )


def _has_a_value_on_each_line(text: IO[str]) -> bool:
    text.seek(0)
    lines = filter(str.strip, iter(partial(text.readline, limits.ROW_CHARACTERS), ""))
    try:
        json.loads(next(lines, ""))
    except (ValueError, RecursionError):
        return False
    return next(lines, None) is not None


def _line_values(source: str, text: IO[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines_of(source, text), start=1):
        try:
            if line.strip():
                yield number, json.loads(line, parse_int=str, parse_float=str, strict=False)
        except RecursionError as error:
            raise too_deep(f"{source}, line {number},") from error
        except json.JSONDecodeError as error:
            raise QindexError(
                f"{source}, line {number}, is not JSON ({error.msg}). Correct or remove it."
            ) from error


def _document(source: str, text: IO[str]) -> Any:
    """As `json.load` would give it, but with numbers as text and the outer arrays on disk."""

    def value(event: str, scalar: Any, depth: int, in_array: bool) -> Any:
        if not event.startswith("start_"):
            return str(scalar) if event == "number" else scalar
        if depth >= limits.JSON_DEPTH:
            raise too_deep(source)
        if event == "start_map":
            keys = iter(events.__next__, ("end_map", None))
            return {key: value(*next(events), depth + 1, in_array) for _, key in keys}
        starts = iter(events.__next__, ("end_array", None))
        items = (value(*start, depth + 1, True) for start in starts)
        return list(items) if in_array else Spool(items)

    text.seek(0)
    chunks = (chunk.encode() for chunk in iter(partial(text.read, _READ_CHARACTERS), ""))
    events: Events = iter(ijson.basic_parse(ijson.from_iter(chunks)))
    try:
        document = value(*next(events), 0, False)
        next(events, None)  # anything after it is an error
    except ijson.JSONError as error:
        cause = error.args[0]
        cause = cause.decode(errors="replace") if isinstance(cause, bytes) else str(cause)
        cause = " ".join(cause.partition("(right here)")[0].split())
        raise QindexError(f"{source} is not valid JSON ({cause}). Export it again.") from error
    return document


def _tables_in(source: str, value: Any, path: str, key: Role) -> Iterator[tuple[str, Items]]:
    if isinstance(value, Spool):
        yield path, lambda: value
    if not isinstance(value, dict) or not value:
        return
    if items := _as_one_table(source, value, key):
        yield path, items
        return
    for name, inner in value.items():
        yield from _tables_in(source, inner, f"{path}.{name}".removeprefix("."), key)


def _as_one_table(source: str, value: dict[str, Any], key: Role) -> Items | None:
    """For an object that is itself a table, and not only a wrapping."""
    lists = {name: inner for name, inner in value.items() if isinstance(inner, Spool)}
    if "columns" in lists and "data" in lists:  # pandas' "split"
        return lambda: chain([list(lists["columns"])], lists["data"])
    texts = [name for name, items in lists.items() if isinstance(_first(items), str)]
    flat = len(texts) == len(value) and len(set(map(len, lists.values()))) == 1
    if texts and (flat or any(map(key.is_hinted, texts))):
        return _parallel(source, lists, next(filter(key.is_hinted, texts), texts[0]))
    if _holds_records(value):
        return None
    if _has_question(value, key):
        return lambda: [_unspooled(value)]
    if all(isinstance(text, str) for text in value.values()):
        names = ("question", "answer") if any(map(asks, value)) else ("id", "question")
        if any(map(asks, chain(value, value.values()))):
            return lambda: (dict(zip(names, item, strict=True)) for item in value.items())
    if not all(map(_is_record, value.values())):
        return None
    if len(value) > 1 and all(row.isdecimal() for row in _first(value.values())):  # pandas' own
        rows = dict.fromkeys(chain(*value.values()))
        return lambda: ({name: cells.get(row) for name, cells in value.items()} for row in rows)
    if any(map(key.is_named, _first(value.values()))):  # records under their ids
        return lambda: ({"id": name} | _unspooled(record) for name, record in value.items())
    return None


def _parallel(source: str, lists: dict[str, Spool[Any]], leading: str) -> Items:
    columns = {name: items for name, items in lists.items() if len(items) == len(lists[leading])}
    for name in lists.keys() - columns.keys():
        if any(role.is_hinted(name) for role in roles.ALL):
            raise QindexError(
                f"In {source}, '{leading}' has {len(lists[leading]):,} items and '{name}' has "
                f"{len(lists[name]):,}. Give each row a value in both."
            )
    rows = partial(zip, *columns.values(), strict=True)
    return lambda: (dict(zip(columns, cells, strict=True)) for cells in rows())


def _holds_records(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_records, value.values()))
    return isinstance(value, Spool) and isinstance(_first(value), dict)


def _has_question(record: dict[str, Any], key: Role) -> bool:
    return any(isinstance(text, str) and key.is_named(name) for name, text in record.items())


def _nested_records(record: Any, key: Role) -> list[Any]:
    """Those that a record only holds, as a category does its questions. Each gets its fields."""
    if not isinstance(record, dict):
        return []
    lists = {name: items for name, items in record.items() if isinstance(items, list)}
    if not lists or _has_question(record, key):
        return []
    found: list[Any] = []
    for name, items in lists.items():
        for item in items:
            inner = {name: item} if isinstance(item, str) else item
            asked = isinstance(inner, dict) and _has_question(inner, key)
            found += [inner] if asked else _nested_records(inner, key)
    shared = {name: cell for name, cell in record.items() if name not in lists}
    return [shared | inner for inner in found]


def _is_record(value: Any) -> bool:
    return isinstance(value, dict) and any(isinstance(cell, str) for cell in value.values())


def _unspooled(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _unspooled(inner) for name, inner in value.items()}
    return list(value) if isinstance(value, Spool) else value


def _first(items: Iterable[Any]) -> Any:
    return next((item for item in items if item is not None), None)


def _table(source: str, items: Iterable[Any], key: Role) -> Table:
    remaining = iter(items)
    opening = list(islice(remaining, 1))
    items = chain(opening, remaining)
    if opening and isinstance(opening[0], list):
        rows = (list(map(cell_text, row if isinstance(row, list) else [row])) for row in items)
        return grid_table(source, filled_rows(rows), key)
    records = (each for item in items for each in _nested_records(item, key) or [item])
    return records_table(source, enumerate(records, start=1), key.chosen or key.names[0])
