"""An index's rows as a file."""

from pathlib import Path

from qindex.io import roles
from qindex.io.writing import FORMATS, check_destination, write_table
from qindex.stores.session import Session
from qindex.stores.store import Store, read_intact


def export(store: Store, path: Path, replace: bool) -> int:
    """It needs no model, so that the intact rows of a damaged index can be saved."""
    check_destination(path, FORMATS, replace=replace)
    return read_intact(store, lambda session: _write_rows(session, path))


def _write_rows(session: Session, path: Path) -> int:
    columns = session.columns
    write_table(
        path,
        ["id", "question", "answer", *map(_header_of, columns)],
        (
            [row.id, row.question, row.answer or "", *(row.metadata.get(c, "") for c in columns)]
            for row in session.all_rows()
        ),
    )
    return session.counts().rows


def _header_of(column: str) -> str:
    """A name that `build` would take for one of the main columns is marked as metadata."""
    rival = roles.QUESTION.is_hinted(column) or roles.ID.is_named(column)
    rival = rival or roles.ANSWER.is_named(column) or roles.is_private(column)
    if rival or column.startswith(roles.METADATA_PREFIX):
        return roles.METADATA_PREFIX + column
    return column
