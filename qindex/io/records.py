"""Tables of records: strings or dicts, from Python or from JSON."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from qindex import limits
from qindex.errors import QindexError
from qindex.io.table import Row, Table
from qindex.text import as_text


def python_records(data: Any) -> Iterable[Any]:
    """Duck typing spares every caller without a DataFrame the import of pandas."""
    if not hasattr(data, "columns"):
        return data  # type: ignore[no-any-return]
    return (dict(zip(data.columns, row, strict=True)) for row in data.itertuples(False, None))


def records_table(source: str, records: Iterable[tuple[int, Any]], text_column: str) -> Table:
    """Of numbered records. A string goes in `text_column`, and {"a": {"b": 1}} in `a.b`."""
    columns: list[str] = []
    places: dict[str, int] = {}

    def rows() -> Iterator[Row]:
        for number, record in records:
            if isinstance(record, str) or not (isinstance(record, Mapping) or as_text(record)):
                record = {text_column: record}
            if not isinstance(record, Mapping):
                raise QindexError(
                    f"{source}, row {number}, is of type {type(record).__name__}. "
                    "Give strings, or objects with named fields."
                )
            cells = dict(_flatten(record, "", 1, f"{source}, row {number},"))
            for name in cells:
                if places.setdefault(name, len(places)) == len(columns):
                    columns.append(name)
            yield number, [cells.get(name, "") for name in columns]

    table = Table.of(source, columns, rows())
    return table if columns else Table.of(source, [text_column], [])


def too_deep(where: str) -> QindexError:
    return limits.past_limit(where, limits.JSON_DEPTH, "levels of nesting", "Flatten it")


def _flatten(
    record: Mapping[Any, Any], prefix: str, depth: int, where: str
) -> Iterator[tuple[str, str]]:
    if depth > limits.JSON_DEPTH:
        raise too_deep(where)
    for key, value in record.items():
        name = prefix + (str(key).strip() or "column")
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{name}.", depth + 1, where)
        else:
            yield name, cell_text(value)


def cell_text(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        return "" if value == [] else json.dumps(value, ensure_ascii=False, default=str)
    return as_text(value)
