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
        ["id", "question", "answer", *map(roles.export_name, columns)],
        (
            [row.id, row.question, row.answer or "", *(row.metadata.get(c, "") for c in columns)]
            for row in session.all_rows()
        ),
    )
    return session.counts().rows
