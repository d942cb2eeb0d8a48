"""Tables of records: strings or dicts, from Python or from JSON."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from qindex import limits
from qindex.errors import QindexError, some_rows
from qindex.io import roles
from qindex.io.table import Role, SparseRow, Table
from qindex.text import as_text

PYTHON = "the data"  # in messages, in place of a file's name
_PRIVACY = {"public": False, "is_public": False}
_PRIVACY |= dict.fromkeys(("private", "is_private", "internal", "is_internal"), True)


def python_records(data: Any) -> Iterable[Any]:
    """Duck typing spares every caller without a DataFrame the import of pandas."""
    if not hasattr(data, "columns"):
        return data  # type: ignore[no-any-return]
    return (dict(zip(data.columns, row, strict=True)) for row in data.itertuples(False, None))


def records_table(source: str, items: Iterable[tuple[int, Any]], key: Role) -> Table:
    """Of numbered records. A string is the `key` column's, and {"a": {"b": 1}} goes in `a.b`."""
    text_column = key.chosen or key.names[0]
    columns: list[str] = []
    places: dict[str, int] = {}
    private: list[int] = []

    def rows() -> Iterator[SparseRow]:
        for number, item in items:
            if isinstance(item, str) or not (isinstance(item, Mapping) or as_text(item)):
                item = {text_column: item}
            where = f"{source}, row {number},"
            if not isinstance(item, Mapping):
                raise QindexError(
                    f"{where} is of type {type(item).__name__}. "
                    "Give strings, or objects with named fields."
                )
            item, notes = _without_private_notes(item, where)
            private.extend([number] * bool(notes))
            for record in _inner_records(item, key) or [item] * bool(item or not notes):
                cells = dict(_flatten(record, ""))
                for name in cells:
                    if places.setdefault(name, len(places)) == len(columns):
                        columns.append(name)
                yield number, list(map(cells.get, columns))

    table = Table.of(source, columns, rows())
    columns[:] = columns or [text_column]
    if private:
        table.warnings.append(f"private notes were left out: {some_rows(private)}")
    return table


def cell_text(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        return "" if value == [] else json.dumps(value, ensure_ascii=False, default=str)
    return as_text(value)


def has_question(record: Any, key: Role) -> bool:
    return isinstance(record, Mapping) and any(
        isinstance(text, str) and key.is_named(str(name)) for name, text in record.items()
    )


def too_deep(where: str) -> QindexError:
    return limits.past_limit(where, limits.JSON_DEPTH, "levels of nesting", "Flatten it")


def _without_private_notes(record: Mapping[Any, Any], where: str) -> tuple[Any, list[Any]]:
    """A help desk's export has its staff's notes among the replies. Gives the notes too."""
    if _is_private_note(record, listed=False):
        return {}, [record]
    notes: list[Any] = []

    def stays(value: Any, listed: bool) -> bool:
        notes.extend([value] * (private := _is_private_note(value, listed)))
        return not private

    def public(value: Any, depth: int) -> Any:
        if not isinstance(value, list | tuple | Mapping):
            return value
        if depth > limits.JSON_DEPTH:
            raise too_deep(where)
        if not isinstance(value, Mapping):
            return [public(item, depth + 1) for item in value if stays(item, True)]
        kept = (name for name, item in value.items() if name == "metadata" or stays(item, False))
        return {name: public(value[name], depth + 1) for name in kept}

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
    is_entry = has_question(value, roles.QUESTION) or "title" in value or "subject" in value
    return not is_entry and (listed or any(roles.is_details(str(name), True) for name in value))


def _inner_records(record: Any, key: Role) -> list[Any]:
    """Those that a record only holds, as a category does its questions. Each gets its fields."""
    fields = record.items() if isinstance(record, dict) else ()
    lists = {name: items for name, items in fields if isinstance(items, list)}
    if not lists or has_question(record, key):
        return []
    shared, found = dict(fields), []
    for name, items in lists.items():
        inner = [{name: item} if isinstance(item, str) else item for item in items]
        asked = any(has_question(item, key) for item in inner)
        for item in inner:  # one that lacks its question is a row too, and will be reported
            if rows := _inner_records(item, key) or [item] * (asked and isinstance(item, dict)):
                found += rows
                shared.pop(name, None)
    return [shared | item for item in found]


def _flatten(record: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        name = prefix + (str(key).strip() or "column")
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{name}.")
        else:
            yield name, cell_text(value)
