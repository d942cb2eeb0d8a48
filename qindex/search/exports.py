"""An index's rows as a file."""

from pathlib import Path

from qindex.io import roles
from qindex.io.writing import FORMATS, check_destination, write_table
from qindex.stores.rows import StoredRow
from qindex.stores.session import Session
from qindex.stores.store import Store, read_intact


def export(store: Store, path: Path, replace: bool) -> int:
    """It needs no model, so that the intact rows of a damaged index can be saved."""
    check_destination(path, FORMATS, replace=replace)
    return read_intact(store, lambda session: _write_rows(session, path))


def _write_rows(session: Session, path: Path) -> int:
    columns = session.columns
    header = [*roles.EXPORT_HEADER, *map(roles.export_name, columns)]
    write_table(path, header, (_cells(row, columns) for row in session.all_rows()))
    return session.counts().rows


def _cells(row: StoredRow, columns: list[str]) -> list[str | list[str]]:
    fields = (cell or "" for cell in (row.id, row.question, row.answer, row.body, row.url))
    return [*fields, row.wordings, *(row.metadata.get(column, "") for column in columns)]
