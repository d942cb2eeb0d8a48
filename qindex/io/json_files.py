"""JSON and JSON Lines, in the shapes that programs export."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

import ijson

from qindex import limits
from qindex.errors import QindexError
from qindex.io import roles
from qindex.io.delimited import lines_of
from qindex.io.records import has_question, too_deep
from qindex.io.roles import asks
from qindex.io.table import Role, Spool


def has_a_value_on_each_line(text: IO[str]) -> bool:
    text.seek(0)
    lines = filter(str.strip, iter(partial(text.readline, limits.ROW_CHARACTERS), ""))
    try:
        json.loads(next(lines, ""))
    except (ValueError, RecursionError):
        return False
    return next(lines, None) is not None


def line_values(source: str, text: IO[str]) -> Iterator[tuple[int, Any]]:
    where = source
    parser = json.JSONDecoder(
        parse_int=str, parse_float=str, strict=False, object_pairs_hook=lambda p: _object(where, p)
    )
    for number, line in enumerate(lines_of(source, text), start=1):
        where = f"{source}, line {number},"
        try:
            if line.strip():
                yield number, parser.decode(line)
        except RecursionError as error:
            raise too_deep(where) from error
        except json.JSONDecodeError as error:
            raise QindexError(
                f"{where} is not JSON ({error.msg}). Correct or remove it."
            ) from error


def lists_of(source: str, text: IO[str], key: Role) -> Iterator[tuple[str, Iterable[Any]]]:
    """The path and the items of each table in a document: records, or rows under a header."""

    def within(value: Any, path: str) -> Iterator[tuple[str, Iterable[Any]]]:
        if isinstance(value, Spool):
            yield path, value
        elif isinstance(value, dict) and value:
            if (items := _as_one_table(source, value, key)) is not None:
                yield path, items
            for name, inner in value.items() if items is None else ():
                yield from within(inner, f"{path}.{name}".removeprefix("."))

    return within(_document(source, text), "")


def _object(where: str, pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A parser would keep only the last value of a key."""
    found: dict[str, Any] = {}
    for name, value in pairs:
        if found.setdefault(name, value) is not value and found[name] != value:
            raise QindexError(f"{where} has the key {name[:60]!r} twice in one object. Rename one.")
    return found


def _document(source: str, text: IO[str]) -> Any:
    """As `json.load` would give it, but with numbers as text and the outer arrays on disk."""

    def value(event: str, scalar: Any, depth: int, in_array: bool) -> Any:
        if not event.startswith("start_"):
            return str(scalar) if event == "number" else scalar
        if depth >= limits.JSON_DEPTH:
            raise too_deep(source)
        if event == "start_map":
            keys = iter(events.__next__, ("end_map", None))
            return _object(
                source, ((k, value(*next(events), depth + 1, in_array)) for _, k in keys)
            )
        starts = iter(events.__next__, ("end_array", None))
        items = (value(*start, depth + 1, True) for start in starts)
        return list(items) if in_array else Spool(items)

    text.seek(0)
    chunks = (chunk.encode() for chunk in iter(partial(text.read, 1 << 20), ""))
    events: Iterator[tuple[str, Any]] = iter(ijson.basic_parse(ijson.from_iter(chunks)))
    try:
        document = value(*next(events), 0, False)
        next(events, None)  # anything after it is an error
    except ijson.JSONError as error:
        cause = error.args[0]
        cause = cause.decode(errors="replace") if isinstance(cause, bytes) else str(cause)
        cause = " ".join(cause.partition("(right here)")[0].split())
        raise QindexError(f"{source} is not valid JSON ({cause}). Export it again.") from error
    return document


def _as_one_table(source: str, value: dict[str, Any], key: Role) -> Iterable[Any] | None:
    """For an object that is itself a table, and not only a wrapping."""
    lists = {name: inner for name, inner in value.items() if isinstance(inner, Spool)}
    if "columns" in lists and "data" in lists:  # pandas' "split"
        return chain([list(lists["columns"])], lists["data"])
    texts = [name for name, items in lists.items() if isinstance(_first(items), str)]
    flat = len(texts) == len(value) and len(set(map(len, lists.values()))) == 1
    if texts and (flat or any(map(key.is_hinted, texts))):
        return _parallel(source, lists, next(filter(key.is_hinted, texts), texts[0]))
    if _holds_records(value):
        return None
    if has_question(value, key):
        return [_unspooled(value)]
    if all(isinstance(text, str) for text in value.values()):
        names = ("question", "answer") if any(map(asks, value)) else ("id", "question")
        asked = any(map(asks, chain(value, value.values())))
        return (dict(zip(names, item, strict=True)) for item in value.items()) if asked else None
    if not all(isinstance(inner, dict) for inner in value.values()):
        return None
    first = _first(value.values())
    if len(value) > 1 and first and all(map(str.isdecimal, first)):  # pandas' "columns"
        rows = dict.fromkeys(chain(*value.values()))
        return (_unspooled({name: cells.get(row) for name, cells in value.items()}) for row in rows)
    if any(has_question(record, key) for record in value.values()):  # records under their ids
        return ({"id": name} | _unspooled(record) for name, record in value.items())
    return None


def _parallel(source: str, lists: dict[str, Spool[Any]], leading: str) -> Iterable[Any]:
    columns = {name: items for name, items in lists.items() if len(items) == len(lists[leading])}
    for name in lists.keys() - columns.keys():
        if any(role.is_hinted(name) for role in roles.ALL if role is not roles.TITLE):
            raise QindexError(
                f"In {source}, '{leading}' has {len(lists[leading]):,} items and '{name}' has "
                f"{len(lists[name]):,}. Give each row a value in both."
            )
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _holds_records(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_records, value.values()))
    return isinstance(value, Spool) and isinstance(_first(value), dict)


def _unspooled(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _unspooled(inner) for name, inner in value.items()}
    return list(value) if isinstance(value, Spool) else value


def _first(items: Iterable[Any]) -> Any:
    return next((item for item in items if item is not None), None)
