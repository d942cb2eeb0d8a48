"""Which table to read, of a file that has several: a workbook's sheets, or the lists in JSON."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from qindex.errors import QindexError, some_names
from qindex.io import roles
from qindex.io.columns import ColumnFinder, Columns
from qindex.io.table import Role, Table, header_key

_NOT, _PERHAPS, _PLAINLY = range(3)  # whether a table has the questions


def choose_part(
    source: str,
    noun: str,
    names: Sequence[str],
    read: Callable[[str, str], Table],
    key: Role,
    chosen: str | None,
) -> Table:
    """The one chosen, or the first with questions. `read` takes a name, and one for messages."""
    if chosen:
        wanted = [name for name in names if name == chosen]
        wanted = wanted or [name for name in names if header_key(name) == header_key(chosen)]
        if not wanted:
            raise QindexError(
                f"{source} has no {noun} '{chosen}'; it has: {some_names(names)}. Check --sheet."
            )
        names = wanted[:1]
    if len(names) == 1:
        return read(names[0], source)

    best: tuple[tuple[int, int], str, Table] | None = None
    for name in names:
        table = read(name, f"{source} ({noun} '{name}')")
        promise = _promise(table, key), len(table)
        if best is None or promise > best[0]:
            best = promise, name, table
        if promise[0] == _PLAINLY:
            break
    if best is None:
        return Table.of(source, [key.names[0]], [])
    _, name, table = best
    others = some_names([other for other in names if other != name])
    table.notes.append(f"other {noun}s were not read: {others}. Choose one with --sheet")
    return table


def _promise(table: Table, key: Role) -> int:
    if not len(table):
        return _NOT
    if any(map(roles.FIRST_QUESTION.is_named, filter(key.is_named, table.columns))):
        return _PLAINLY
    if key.stems:  # it is a question, whose column need not be named
        with suppress(QindexError):
            finder = ColumnFinder(table, Columns(key.chosen))
            if finder.plainly_has_questions():
                return _PLAINLY
            finder.question()
            return _PERHAPS
    return _NOT
