"""Files of question pairs, with labels or without."""

import logging
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from qindex.errors import QindexError, some_rows
from qindex.io import roles
from qindex.io.reading import Files, read_tables
from qindex.io.records import PYTHON, python_records, records_table
from qindex.io.table import Table
from qindex.text import fold, normalise
from qindex.types import Flags
from qindex.types import Pair as Pair

log = logging.getLogger(__name__)

PairSource: TypeAlias = str | os.PathLike[str] | Iterable[Any]

_LABELS = dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "نعم"), True)
_LABELS |= dict.fromkeys(("0", "0.0", "0,0", "false", "no", "لا"), False)


def questions_of(pairs: Iterable[Pair]) -> list[str]:
    return list(dict.fromkeys(question for pair in pairs for question in pair[:2]))


def labels_of(pairs: Iterable[Pair]) -> Flags:
    return np.array([pair.duplicate for pair in pairs], dtype=bool)


def read_pairs(files: Files, encoding: str | None = None) -> list[tuple[str, str]]:
    tables = read_tables(files, roles.FIRST_QUESTION, encoding)
    return [pair for table in tables for pair in pairs_of(table)]


def pairs_of(table: Table) -> list[tuple[str, str]]:
    first, second = table.require(roles.FIRST_QUESTION), table.require(roles.SECOND_QUESTION)
    return [(cells[first], cells[second]) for _, cells in table]


def read_labelled_pairs(files: Files, encoding: str | None = None) -> list[Pair]:
    tables = read_tables(files, roles.FIRST_QUESTION, encoding)
    return [pair for table in tables for pair in labelled_pairs(table)]


def pairs_from(source: PairSource) -> list[tuple[str, str]]:
    """Of a file, a DataFrame, or rows: dicts, or two questions."""
    return [pair for table in _tables(source, 2) for pair in pairs_of(table)]


def labelled_pairs_from(source: PairSource, encoding: str | None = None) -> list[Pair]:
    """Of files, a DataFrame, or rows: dicts, or two questions and a label."""
    return [pair for table in _tables(source, 3, encoding) for pair in labelled_pairs(table)]


def _tables(source: PairSource, width: int, encoding: str | None = None) -> list[Table]:
    def named(row: Any) -> Any:
        if isinstance(row, Mapping):
            return row
        if isinstance(row, str) or not isinstance(row, Collection) or len(row) != width:
            wanted = "two questions" + " and a label" * (width == 3)
            raise QindexError(f"{str(row)[:60]!r} is not a pair. Give rows of {wanted}.")
        return dict(zip(("question1", "question2", "label"), row, strict=False))

    single = isinstance(source, str | os.PathLike)
    rows = [Path(source)] if single else list(python_records(source))  # type: ignore[arg-type]
    if all(isinstance(row, os.PathLike) for row in rows):
        return read_tables(rows, roles.FIRST_QUESTION, encoding)
    return [records_table(PYTHON, enumerate(map(named, rows), 1), roles.FIRST_QUESTION)]


def labelled_pairs(table: Table) -> list[Pair]:
    places = [table.require(role) for role in (roles.FIRST_QUESTION, roles.SECOND_QUESTION)]
    label_place = table.require(roles.LABEL)
    pairs, incomplete = [], []
    for row, cells in table:
        first, second = (cells[place] for place in places)
        label = fold(cells[label_place]).strip()
        if not normalise(first) or not normalise(second):
            incomplete.append(row)
        elif label in _LABELS:
            pairs.append(Pair(first, second, _LABELS[label]))
        else:
            raise QindexError(
                f"{table.source}, row {row}: {cells[label_place][:40]!r} is not a label. "
                "Use 1 and 0, true and false, or yes and no."
            )
    if incomplete:
        log.warning("%s: skipped for a missing question: %s.", table.source, some_rows(incomplete))
    if not pairs:
        raise QindexError(f"There are no pairs in {table.source}. Add rows under its header.")
    return pairs
