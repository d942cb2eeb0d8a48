"""An index's rows, and its groups of duplicates, as files."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from qindex.io import roles
from qindex.io.writing import FORMATS, check_destination, write_lines, write_table
from qindex.json_line import json_line
from qindex.search.dedup import Group
from qindex.stores.session import Session
from qindex.stores.store import Store, read_intact

GROUP_FORMATS = (".csv", ".tsv", ".xlsx", ".jsonl", ".html")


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


def write_groups(groups: Sequence[Group], path: Path) -> None:
    if path.suffix.lower() == ".jsonl":
        write_lines(path, (json_line(asdict(group)) + "\n" for group in groups))
    elif path.suffix.lower() == ".html":
        from jinja2 import Environment, PackageLoader

        pages = Environment(loader=PackageLoader("qindex.search", "."), autoescape=True)
        write_lines(path, pages.get_template("report.html").generate(groups=groups))
    else:
        rows = (
            [str(number), group.keep, row.id, f"{row.score:.3f}", row.question, row.answer or ""]
            for number, group in enumerate(groups, start=1)
            for row in group.members
        )
        write_table(path, ["group", "keep", "id", "score", "question", "answer"], rows)


def _header_of(column: str) -> str:
    """A name that `build` would take for one of the main columns is marked as metadata."""
    rival = roles.QUESTION.is_hinted(column) or roles.ID.is_named(column)
    rival = rival or roles.ANSWER.is_named(column) or roles.is_private(column)
    if rival or column.startswith(roles.METADATA_PREFIX):
        return roles.METADATA_PREFIX + column
    return column
