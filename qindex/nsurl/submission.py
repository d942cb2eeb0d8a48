"""The task's submission file: a verdict for each pair, by the vote of some models."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qindex.errors import QindexError, some_rows
from qindex.evaluation.vote import score_with_each, vote
from qindex.io import roles
from qindex.io.pairs import pairs_of
from qindex.io.reading import Files, each_file, read_tables
from qindex.io.table import Table
from qindex.io.writing import PLAIN_CSV, check_destination, write_plain_csv
from qindex.model.device import Device
from qindex.text import normalise
from qindex.types import TextPair

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Submission:
    path: str
    pairs: int
    duplicates: int
    models: int


def predict(
    file: Files,
    models: Sequence[str],
    out: Path,
    *,
    device: Device = "auto",
    encoding: str | None = None,
    replace: bool = False,
) -> Submission:
    check_destination(out, PLAIN_CSV, each_file(file), replace=replace)
    tables = read_tables(file, roles.FIRST_QUESTION, encoding)
    pairs, ids = [pair for table in tables for pair in _pairs(table)], _ids(tables)
    ballots = score_with_each(models, pairs, device)
    verdicts = vote(ballots).astype(int)
    rows = zip(ids, map(str, verdicts), strict=True)
    write_plain_csv(out, ["QuestionPairID", "Prediction"], rows)
    return Submission(str(out), len(pairs), int(verdicts.sum()), len(ballots))


def _pairs(table: Table) -> list[TextPair]:
    if not (pairs := pairs_of(table)):
        raise QindexError(f"There are no pairs in {table.source}. Add rows under its header.")
    numbered = zip(table, pairs, strict=True)
    if incomplete := [row for (row, _), pair in numbered if not all(map(normalise, pair))]:
        message = "%s: predicted 0 for a missing question: %s."
        log.warning(message, table.source, some_rows(incomplete))
    return pairs


def _ids(tables: list[Table]) -> list[str]:
    if without := [table.source for table in tables if table.find(roles.PAIR_ID) is None]:
        log.info("%s has no column QuestionPairID, so pairs are numbered from 1.", without[0])
        return [str(number + 1) for number in range(sum(map(len, tables)))]
    places = [(table, table.require(roles.PAIR_ID)) for table in tables]
    uses = Counter(cells[at].strip() for table, at in places for _, cells in table)
    for table, at in places:
        ids = {row: cells[at].strip() for row, cells in table}
        if faulty := [row for row, pair_id in ids.items() if not pair_id or uses[pair_id] > 1]:
            raise QindexError(
                f"{table.source}: {at} is missing or repeated in "
                f"{some_rows(faulty)}. Give each pair its own, or remove the column."
            )
    return list(uses)
