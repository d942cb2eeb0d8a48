"""Pairs of questions, with labels or without, and groups of duplicates, which imply pairs."""

import logging
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from qindex.errors import QindexError
from qindex.io import roles
from qindex.io.reading import Source, items_of, read_tables
from qindex.io.schema import question_column
from qindex.io.table import Table
from qindex.text import fold, normalise
from qindex.types import Flags
from qindex.types import Pair as Pair

log = logging.getLogger(__name__)

_LABELS = dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "نعم"), True)
_LABELS |= dict.fromkeys(("0", "0.0", "0,0", "false", "no", "لا"), False)
_MISSING = "skipped for a missing question: {}"


class Member(NamedTuple):
    """Two of one family are duplicates if their group is the same, and otherwise are not."""

    question: str
    family: tuple[str, str]  # the file, and the value in its family column
    group: str


def questions_of(pairs: Iterable[Pair]) -> list[str]:
    return list(dict.fromkeys(question for pair in pairs for question in pair[:2]))


def labels_of(pairs: Iterable[Pair]) -> Flags:
    return np.array([pair.duplicate for pair in pairs], dtype=bool)


def read_pairs(source: Source, encoding: str | None = None) -> list[tuple[str, str]]:
    """Of files, a DataFrame, or rows: dicts, or two questions."""
    return [pair for table in _tables(source, 2, encoding) for pair in pairs_of(table)]


def read_labelled_pairs(source: Source, encoding: str | None = None) -> list[Pair]:
    """Of files, a DataFrame, or rows: dicts, or two questions and a label."""
    return [pair for table in _tables(source, 3, encoding) for pair in labelled_pairs(table)]


def _tables(source: Source, width: int, encoding: str | None) -> list[Table]:
    def named(row: Any) -> Any:
        if isinstance(row, Mapping | os.PathLike):
            return row
        if isinstance(row, str) or not isinstance(row, Collection) or len(row) != width:
            wanted = "two questions" + " and a label" * (width == 3)
            raise QindexError(f"{str(row)[:60]!r} is not a pair. Give rows of {wanted}.")
        return dict(zip(("question1", "question2", "label"), row, strict=False))

    return read_tables(map(named, items_of(source)), roles.FIRST_QUESTION, encoding)


def pairs_of(table: Table) -> list[tuple[str, str]]:
    first, second = table.require(roles.FIRST_QUESTION), table.require(roles.SECOND_QUESTION)
    return [(cells[first], cells[second]) for _, cells in table]


def labelled_pairs(table: Table) -> list[Pair]:
    unlabelled, column, pairs = pairs_of(table), table.require(roles.LABEL), []
    for (row, cells), texts in zip(table, unlabelled, strict=True):
        if not all(map(normalise, texts)):
            table.warnings[_MISSING].append(row)
        elif (label := label_in(cells[column])) in _LABELS:
            pairs.append(Pair(*texts, _LABELS[label]))
        else:
            raise QindexError(
                f"{table.source}, row {row}: {cells[column][:40]!r} is not a label. "
                "Use 1 and 0, true and false, or yes and no."
            )
    table.report()
    if not pairs:
        raise QindexError(f"There are no pairs in {table.source}. Add rows under its header.")
    return pairs


def read_pairs_or_groups(path: Path, encoding: str | None = None) -> Table:
    either = replace(roles.QUESTION, names=roles.QUESTION.names + roles.FIRST_QUESTION.names)
    table, *others = read_tables(path, either, encoding)
    for other in others:
        log.warning("%s was not read. Save it as a file of its own.", other.source)
    if not has_pairs(table) and not table.find(roles.GROUP):
        fix = "Give a file with the columns question1, question2 and label, or question and group"
        raise QindexError(f"{path} has no labels. {fix}.")
    return table


def has_pairs(table: Table) -> bool:
    return bool(table.find(roles.FIRST_QUESTION))


def label_in(cell: str) -> str:
    """A label, or the name of a group, a family or a split, however it was typed."""
    return " ".join(fold(cell).split())


def members_of(table: Table) -> list[Member]:
    """The rows to learn from: not those that a split column keeps for dev or test."""
    text, group = question_column(table), table.require(roles.GROUP)
    family, split = table.find(roles.FAMILY) or "", table.find(roles.SPLIT) or ""
    members: dict[tuple[str, str], Member] = {}
    for row, cells in table:
        normalised, kin = normalise(cells[text]), label_in(cells[family])
        name = label_in(cells[group]) or f"Row {row}"  # a row with no group has no mates
        member = Member(cells[text], (table.source, kin), name)
        if not normalised:
            table.warnings[_MISSING].append(row)
        elif label_in(cells[split]) not in ("", "train"):
            table.warnings["skipped for a split other than train: {}"].append(row)
        elif members.setdefault((normalised, kin), member).group != name:
            table.warnings["skipped for a question already in another group: {}"].append(row)
    table.report()
    if not members:
        raise QindexError(f"There are no questions to learn from in {table.source}. Add some.")
    return list(members.values())
