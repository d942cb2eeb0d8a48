"""Files of questions in groups of duplicates."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from qindex.errors import QindexError, some_rows
from qindex.io import roles
from qindex.io.columns import ColumnFinder
from qindex.io.reading import read_tables
from qindex.io.table import Table
from qindex.text import fold, normalise

log = logging.getLogger(__name__)


class Member(NamedTuple):
    """Two of one family are duplicates if their group is the same, and otherwise are not."""

    question: str
    family: tuple[str, str]  # the file, and the value in its family column
    group: str


def read_pairs_or_groups(path: Path, encoding: str | None = None) -> Table:
    either = replace(roles.QUESTION, names=roles.QUESTION.names + roles.FIRST_QUESTION.names)
    table, *others = read_tables(path, either, encoding)
    for other in others:
        log.warning("%s was not read. Save it as a file of its own.", other.source)
    if not has_pairs(table) and table.find(roles.GROUP) is None:
        raise QindexError(
            f"{path} has no labels. "
            "Give a file with the columns question1, question2 and label, or question and group."
        )
    return table


def has_pairs(table: Table) -> bool:
    return table.find(roles.FIRST_QUESTION) is not None


def label_in(cell: str) -> str:
    """The name of a group, a family or a split, however it was typed."""
    return " ".join(fold(cell).split())


def members_of(table: Table) -> list[Member]:
    """The rows to learn from: not those that a split column keeps for dev or test."""
    text, group = ColumnFinder(table).question(), table.require(roles.GROUP)
    family, split = table.find(roles.FAMILY), table.find(roles.SPLIT)
    members: dict[tuple[str, str], Member] = {}
    skipped: dict[str, list[int]] = {}
    for row, cells in table:
        form, kin = normalise(cells[text]), "" if family is None else label_in(cells[family])
        name = label_in(cells[group]) or f"Row {row}"  # a row with no group has no mates
        if not form:
            skipped.setdefault("a missing question", []).append(row)
        elif split is not None and label_in(cells[split]) not in ("", "train"):
            skipped.setdefault("a split other than train", []).append(row)
        else:
            first = members.setdefault((form, kin), Member(cells[text], (table.source, kin), name))
            if first.group != name:
                skipped.setdefault("a question already in another group", []).append(row)
    for cause, rows in skipped.items():
        log.warning("%s: skipped for %s: %s.", table.source, cause, some_rows(rows))
    if not members:
        raise QindexError(f"There are no questions to learn from in {table.source}. Add some.")
    return list(members.values())
