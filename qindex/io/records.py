"""Formats that are nested records: JSON, JSON Lines and Python's own data."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import IO, Any

from qindex import limits
from qindex.errors import QindexError
from qindex.io import roles
from qindex.io.header import add_rows
from qindex.io.roles import Role, asks
from qindex.io.table import Spool, Table, is_list
from qindex.text import as_text

_PRIVACY = {"public": False, "is_public": False}
_PRIVACY |= dict.fromkeys(("private", "is_private", "internal", "is_internal"), True)
_SCALARS = {str, int, float, bool, type(None)}


def add_records(table: Table, items: Iterable[tuple[int, Any]], key: Role) -> Table:
    """Of numbered items. A string is the `key` column's, and {"a": {"b": 1}} goes in `a.b`."""
    for row, item in items:
        if type(item) is dict and _is_flat(item):  # as most are, with nothing to look for inside
            table.add(row, {_name(name): cell_text(value) for name, value in item.items()})
            continue
        where = f"{table.source}, row {row},"
        if isinstance(item, str) or not (isinstance(item, Mapping) or as_text(item)):
            item = {key.chosen or key.names[0]: item}
        if not isinstance(item, Mapping):
            fix = "Give strings, or objects with named fields"
            raise QindexError(f"{where} is of type {type(item).__name__}. {fix}.")
        item, notes = _without_private_notes(item, where)
        if notes:
            table.warnings["private notes were left out: {}"].append(row)
        if item or not notes:
            for record in _inner_records(item, key) or [item]:
                table.add(row, dict(_flatten(record, "")))
    return table


def cell_text(value: Any) -> str:
    if type(value) is str:  # numpy's would be stored as its bytes
        return value
    if is_list(value):
        value = value.tolist() if hasattr(value, "tolist") else list(value)
    if isinstance(value, bool | list | dict):
        return "" if value == [] else json.dumps(value, ensure_ascii=False, default=str)
    return as_text(value)


def _is_flat(record: dict[Any, Any]) -> bool:
    return _SCALARS.issuperset(map(type, record.values())) and _PRIVACY.keys().isdisjoint(record)


def _name(key: Any) -> str:
    return str(key).strip() or "column"


def _flatten(record: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        name = prefix + _name(key)
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{name}.")
        else:
            yield name, cell_text(value)


def _has_question(record: Any, key: Role) -> bool:
    return isinstance(record, Mapping) and any(
        isinstance(text, str) and key.is_named(str(name)) for name, text in record.items()
    )


def _inner_records(record: Any, key: Role) -> list[Any]:
    """Those that a record only holds, as a category does its questions. Each gets its fields."""
    fields = record.items() if isinstance(record, dict) else ()
    lists = {name: items for name, items in fields if isinstance(items, list)}
    if not lists or _has_question(record, key):
        return []
    shared, found = dict(fields), []
    for name, items in lists.items():
        inner = [{name: item} if isinstance(item, str) else item for item in items]
        asked = any(_has_question(item, key) for item in inner)
        for item in inner:  # one that lacks its question is a row too, and will be reported
            if rows := _inner_records(item, key) or [item] * (asked and isinstance(item, dict)):
                found += rows
                shared.pop(name, None)
    return [shared | item for item in found]


def _without_private_notes(record: Mapping[Any, Any], where: str) -> tuple[Any, list[Any]]:
    """A help desk's export has its staff's notes among the replies. Gives the notes too."""
    if _is_private_note(record, listed=False):
        return {}, [record]
    notes: list[Any] = []

    def public(value: Any, depth: int) -> Any:
        listed = is_list(value)
        if not (listed or isinstance(value, Mapping)):
            return value
        if depth > limits.JSON_DEPTH:
            raise _too_deep(where)
        kept = {}
        for name, item in enumerate(value) if listed else value.items():
            if name != "metadata" and _is_private_note(item, listed):
                notes.append(item)
            else:
                kept[name] = public(item, depth + 1)
        return list(kept.values()) if listed else kept

    kept = public(record, 1)
    text = kept.get("description")  # a ticket's is a copy of its first comment
    copied = isinstance(text, str) and any(text in note.values() for note in notes)
    if copied or ("subject" in kept and "description" in kept and kept.get("is_public") is False):
        notes.append(kept.pop("description"))
    return kept, notes


def _is_private_note(value: Any, listed: bool) -> bool:
    """A question that is marked private is no note. It is kept, and can be filtered on."""
    if not (isinstance(value, Mapping) and any(value.get(k) is v for k, v in _PRIVACY.items())):
        return False
    is_entry = _has_question(value, roles.QUESTION) or "title" in value or "subject" in value
    return not is_entry and (listed or any(roles.is_details(str(name), True) for name in value))


def starts_json_lines(start: str) -> bool:
    try:
        first, _ = re.split("[\r\n]", start.strip(), maxsplit=1)
        json.loads(first)
    except (ValueError, RecursionError):
        return False
    return True


def line_values(source: str, lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    parser = json.JSONDecoder(
        parse_int=str, parse_float=str, strict=False, object_pairs_hook=lambda p: _object(where, p)
    )
    for number, line in enumerate(lines, start=1):
        where = f"{source}, line {number},"
        try:
            if line.strip():
                yield number, parser.decode(line)
        except RecursionError as error:
            raise _too_deep(where) from error
        except json.JSONDecodeError as error:
            raise QindexError(f"{where} is not JSON ({error.msg}). Correct it.") from error


def json_tables(source: str, document: Any, key: Role, header: bool) -> Iterator[Table]:
    """One for each list in a document."""
    for path, items in _lists(source, document, "", key):
        table = Table(f"{source} (list '{path}')" if path else source, path, spare=True)
        if isinstance(_first(items), list):
            rows = (list(map(cell_text, row if isinstance(row, list) else [row])) for row in items)
            yield add_rows(table, rows, key, header)
        else:
            yield add_records(table, enumerate(items, start=1), key)


def json_document(source: str, text: IO[str]) -> Any:
    """As `json.load` would give it, but with numbers as text and the outer arrays on disk."""
    import ijson

    def value(event: str, scalar: Any, depth: int, in_array: bool) -> Any:
        if not event.startswith("start_"):
            return str(scalar) if event == "number" else scalar
        if depth >= limits.JSON_DEPTH:
            raise _too_deep(source)
        if event == "start_map":
            keys = iter(events.__next__, ("end_map", None))
            pairs = ((name, value(*next(events), depth + 1, in_array)) for _, name in keys)
            return _object(source, pairs)
        starts = iter(events.__next__, ("end_array", None))
        items = (value(*start, depth + 1, True) for start in starts)
        return list(items) if in_array else Spool(items)

    chunks = map(str.encode, iter(partial(text.read, 1 << 20), ""))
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


def _object(where: str, pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A parser would keep only the last value of a key."""
    found: dict[str, Any] = {}
    for name, value in pairs:
        if found.setdefault(name, value) is not value and found[name] != value:
            raise QindexError(f"{where} has the key {name[:60]!r} twice in one object. Rename one.")
    return found


def _lists(source: str, value: Any, path: str, key: Role) -> Iterator[tuple[str, Any]]:
    """The path and the items of each. An object is either a list in disguise, or a wrapping."""
    if isinstance(value, Spool):
        yield path, value
    elif isinstance(value, dict) and value:
        if items := _as_list(source, value, key):
            yield path, items
        else:
            for name, inner in value.items():
                yield from _lists(source, inner, f"{path}.{name}".removeprefix("."), key)


def _as_list(source: str, value: dict[str, Any], key: Role) -> Spool | list[Any] | None:
    lists = {name: inner for name, inner in value.items() if isinstance(inner, Spool)}
    if "columns" in lists and "data" in lists:  # pandas' "split"
        return Spool(chain([list(lists["columns"])], lists["data"]))
    texts = [name for name, items in lists.items() if isinstance(_first(items), str)]
    flat = len(texts) == len(value) and len(set(map(len, lists.values()))) == 1
    if texts and (flat or any(map(key.is_hinted, texts))):
        return _parallel(source, lists, next(filter(key.is_hinted, texts), texts[0]))
    if _holds_records(value):
        return None
    if _has_question(value, key):
        return [value]
    if all(isinstance(text, str) for text in value.values()):
        names = ("question", "answer") if any(map(asks, value)) else ("id", "question")
        asked = any(map(asks, chain(value, value.values())))
        return [dict(zip(names, item, strict=True)) for item in value.items()] if asked else None
    if not all(isinstance(inner, dict) for inner in value.values()):
        return None
    first = _first(value.values())
    if len(value) > 1 and first and all(map(str.isdecimal, first)):  # pandas' "columns"
        rows = dict.fromkeys(chain(*value.values()))
        return [{name: cells.get(row) for name, cells in value.items()} for row in rows]
    if any(_has_question(record, key) for record in value.values()):  # records under their ids
        return [{"id": name} | record for name, record in value.items()]
    return None


def _parallel(source: str, lists: dict[str, Spool], leading: str) -> Spool:
    columns = {name: items for name, items in lists.items() if len(items) == len(lists[leading])}
    for name in lists.keys() - columns.keys():
        if any(role.is_hinted(name) for role in roles.ALL if role is not roles.TITLE):
            raise QindexError(
                f"In {source}, '{leading}' has {len(lists[leading]):,} items and '{name}' has "
                f"{len(lists[name]):,}. Give each row a value in both."
            )
    return Spool(
        dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
    )


def _holds_records(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_records, value.values()))
    return isinstance(value, Spool) and isinstance(_first(value), dict)


def _first(items: Iterable[Any]) -> Any:
    return next((item for item in items if item is not None), None)


def _too_deep(where: str) -> QindexError:
    return limits.past_limit(where, limits.JSON_DEPTH, "levels of nesting", "Flatten it")
