"""A user's conditions on the rows, worked out to the values that each column may hold.

So a store only tests for a value among others, and every store gives the same rows.
"""

import json
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias

from qindex.errors import QindexError, some_names
from qindex.io.records import cell_text
from qindex.io.roles import header_key, words_of
from qindex.search.numbers_and_dates import LONGEST, has_decimal_comma, parse_date, parse_number
from qindex.stores.rows import ID_FIELD, Cells, Filter
from qindex.stores.session import IndexMeta, cached_by_revision
from qindex.text import fold, storable

# "votes>=5", a list of such, or {"topic": "a", "shop": ["a", "b"], "votes": {">=": 5}}
Where: TypeAlias = Mapping[str, object] | Iterable[str]
_Compare: TypeAlias = Callable[[Any, Any], bool]

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPERATORS = ("=", "!=", *_ORDER)
_CONDITION = re.compile(r"([^=<>]*[^=<>!])(!?[=<>]+|!?=)(.*)", re.DOTALL)
_TAGS = set(words_of("tags tag labels keywords categories الوسوم وسوم وسم التصنيفات تصنيفات"))
_STRAY_MARKS = tuple("=<>!~^*$|&:+-")
_DIGITS = [str.maketrans("0123456789", own) for own in ("0123456789", "٠١٢٣٤٥٦٧٨٩", "۰۱۲۳۴۵۶۷۸۹")]


class Columned(Protocol):
    """Rows with metadata: those of an index's session, or of a data set."""

    @property
    def meta(self) -> IndexMeta: ...

    @property
    def columns(self) -> list[str]: ...

    def cells(self, column: str) -> list[str]: ...

    def any_cell_starts(self, column: str, start: str) -> bool: ...


class _Condition(NamedTuple):
    column: str
    operator: str
    values: tuple[str, ...]


def reusable(where: Any) -> Any:
    """With a list for each iterator, which only the first batch of a search could read."""
    if isinstance(where, Mapping):
        return {name: reusable(wanted) for name, wanted in where.items()}
    return list(where) if isinstance(where, Iterator) else where


def resolve(where: Where | None, table: Columned) -> Filter:
    """Several `=` on one column allow any of their values. All else must hold together."""
    if isinstance(where, Mapping):
        conditions = [each for name in where for each in _conditions(name, where[name], table)]
    else:
        texts = [where] if isinstance(where, str) else where or ()
        conditions = [_parse(storable(str(text)), table) for text in texts]
    return {
        column: _allowed(table, column, tuple(each for each in conditions if each.column == column))
        for column in dict.fromkeys(each.column for each in conditions)
    }


def _conditions(name: str, wanted: object, table: Columned) -> Iterator[_Condition]:
    column = column_named(name, table.columns)
    for sign, given in (wanted if isinstance(wanted, Mapping) else {"=": wanted}).items():
        if sign not in _OPERATORS:
            raise _no_operator(str(sign))
        values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        yield _Condition(column, sign, tuple(storable(cell_text(value)) for value in values))


def _parse(text: str, table: Columned) -> _Condition:
    name, equals, value = text.partition("=")
    if equals and name.strip() in table.columns:  # which may itself have a < or a >
        column = name.strip()
        if not value.startswith(("=", "<", ">", "!", "~")) or value in _read(table, column).cells:
            return _Condition(column, "=", (value.strip(),))
        raise _no_operator(f"={value[0]}")
    if not (found := _CONDITION.fullmatch(text)):
        raise _no_operator(text)
    name, sign, value = found.groups()
    if sign not in _OPERATORS:
        raise _no_operator(sign)
    return _Condition(column_named(name.strip(), table.columns), sign, (value.strip(),))


def _no_operator(text: str) -> QindexError:
    return QindexError(
        f"A filter cannot use {text[:60]!r}. "
        f"Write it as COLUMN=VALUE, or with one of: {' '.join(_OPERATORS[1:])}"
    )


def column_named(name: str, columns: list[str]) -> str:
    if name in columns:
        return name
    if name.rstrip().endswith(_STRAY_MARKS):  # or votes~=5 would be taken for votes=5
        raise _no_operator(name)
    alike = [column for column in columns if header_key(column) == header_key(name)]
    if len(alike) == 1:
        return alike[0]
    if header_key(name) == "id":
        return ID_FIELD
    choices = some_names(["id", *columns])
    raise QindexError(f"The rows have no column {name[:60]!r}. Use one of: {choices}.")


@cached_by_revision(16)
def _allowed(table: Columned, name: str, conditions: tuple[_Condition, ...]) -> Cells:
    def equal(sign: str) -> set[str]:
        values = (value for each in conditions if each.operator == sign for value in each.values)
        return {cell for value in values for cell in _equal_to(value, table, name)}

    wanted = equal("=") if any(each.operator == "=" for each in conditions) else None
    barred = equal("!=")
    if bounds := [(sign, v) for _, sign, values in conditions if sign in _ORDER for v in values]:
        column = _read(table, name)
        barred |= column.cells - set.intersection(*(column.in_order(*each) for each in bounds))
        if wanted is None and 2 * len(barred) > len(column.cells):
            wanted = column.cells  # the shorter list
    if wanted is None:
        return Cells(frozenset(barred), negated=True)
    return Cells(frozenset(wanted - barred))


def _equal_to(value: str, table: Columned, name: str) -> set[str]:
    """5 is 5.0 and ٥, but 007 is not 7, and 3.1 is not 3.10 where the column has both."""
    equal = {value}
    if name == ID_FIELD or len(value) > LONGEST:
        return equal
    if _holds_lists(table, name):
        equal |= _read(table, name).with_tag(value)
    number = parse_number(value)
    # Spelt out, so that a filter on a shop's number never reads the whole column.
    if whole := re.fullmatch(r"(-?(?:0|[1-9][0-9]*))(?:\.0+)?", fold(value)):
        spellings = whole[1], f"{whole[1]}.0", f"{whole[1]}.00", f"{int(whole[1]):,}"
        equal |= {each.translate(digits) for each in spellings for digits in _DIGITS}
    elif number is not None and not value.isdecimal() and value not in _read(table, name).cells:
        equal |= _read(table, name).as_numbers(operator.eq, value)
    if any(parse_date(value)) and (number is None or len(value) == 4):
        equal |= _read(table, name).as_dates(operator.eq, value)
    return equal


@cached_by_revision(16)
def _holds_lists(table: Columned, name: str) -> bool:
    return not _TAGS.isdisjoint(words_of(name)) or table.any_cell_starts(name, '["')


def _tags(cell: str) -> list[str]:
    """Of a JSON list, `a, b`, `<a><b>` or `|a|b|`."""
    with suppress(ValueError, RecursionError):
        if cell.startswith("["):
            return [fold(cell_text(item)) for item in json.loads(cell)]
    return [tag.strip() for tag in re.split("[,;|<>\n]", fold(cell))]


@cached_by_revision(4)
def _read(table: Columned, name: str) -> "_Column":
    return _Column(name, table.cells(name))


class _Column:
    def __init__(self, name: str, cells: Iterable[str]) -> None:
        self.cells, self._shown = set(cells), repr(name[:60] or "id")
        self._short = [cell for cell in self.cells if 0 < len(cell) <= LONGEST]

    def in_order(self, sign: str, value: str) -> set[str]:
        """A cell that is empty, or not of the value's kind, is neither before it nor after."""
        if not value:
            raise QindexError(f"The filter on {self._shown} needs a value after {sign}.")
        short = value[: LONGEST + 1]
        is_number, is_date = parse_number(short) is not None, any(parse_date(short))
        sampled, numbers, dates = self._kinds
        if is_number and numbers >= (dates if is_date else 1):
            return self.as_numbers(_ORDER[sign], short)
        if is_date and dates:
            return self.as_dates(_ORDER[sign], short)
        if 2 * max(numbers, dates) > sampled:
            kind = "a number" if numbers >= dates else "a date, such as 2024-03-31"
            raise QindexError(
                f"The column {self._shown} cannot be compared with {value[:60]!r}. Give {kind}."
            )
        folded = fold(value)
        return {cell for cell in self.cells if cell and _ORDER[sign](fold(cell), folded)}

    def with_tag(self, tag: str) -> set[str]:
        return set(self._cells_by_tag.get(fold(tag), ())) if tag else {"[]"}

    def as_numbers(self, compare: _Compare, value: str) -> set[str]:
        comma, numbers = self._numbers
        given = parse_number(value, comma and "," in value)
        return {cell for cell, number in numbers if number is not None and compare(number, given)}

    def as_dates(self, compare: _Compare, value: str) -> set[str]:
        """Whether the day or the month is first is taken from the dates that show it."""
        read, asked = {cell: parse_date(cell) for cell in self._short}, parse_date(value)
        shown = {bool(second) for first, second in read.values() if bool(first) != bool(second)}
        if not shown and all(first == second for first, second in [asked, *read.values()]):
            shown = {False}
        answers = []
        for order in shown or (False, True):
            given = asked[order] or asked[not order]
            assert given
            dates = ((cell, each[order] or each[not order]) for cell, each in read.items())
            answers.append(
                {
                    cell
                    for cell, date in dates
                    if date and compare(date.on_clock_of(given), given.parts)
                }
            )
        if answers[0] != answers[-1]:
            raise QindexError(
                f"It is not clear whether the day or the month is first, in {value!r} or the "
                f"column {self._shown}. Write such dates as 2024-03-31."
            )
        return answers[0]

    @cached_property
    def _cells_by_tag(self) -> dict[str, list[str]]:
        tagged = {cell: _tags(cell) for cell in self.cells}
        if all(len(tags) == 1 and cell[:1] != "[" for cell, tags in tagged.items()):
            tagged = {cell: [*tags, *tags[0].split()] for cell, tags in tagged.items()}  # a b
        found = defaultdict(list)
        for cell, tags in tagged.items():
            for tag in tags:
                found[tag].append(cell)
        return found

    @cached_property
    def _kinds(self) -> tuple[int, int, int]:
        """Of a sample of the cells: how many there are, are numbers, and are dates."""
        sample = sorted(self._short)[:: 1 + len(self._short) // 500]
        numbers = sum(parse_number(cell) is not None for cell in sample)
        return len(sample), numbers, sum(any(parse_date(cell)) for cell in sample)

    @cached_property
    def _numbers(self) -> tuple[bool, list[tuple[str, Decimal | None]]]:
        comma = any(map(has_decimal_comma, self._short))
        return comma, [(cell, parse_number(cell, comma)) for cell in self._short]
