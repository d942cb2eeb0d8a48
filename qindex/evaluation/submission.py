"""The task's submission file: a verdict for each pair, by the vote of some models."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qindex.errors import QindexError
from qindex.evaluation.vote import score_with_each, vote
from qindex.runtime.device import Device
from qindex.tables import roles
from qindex.tables.delimited import read_table
from qindex.tables.pairs import pairs_of
from qindex.tables.table import Table, some_rows
from qindex.tables.writing import check_destination, write_csv
from qindex.text import canonical

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Submission:
    path: str
    pairs: int
    duplicates: int
    models: int


def predict(
    file: Path,
    models: Sequence[str],
    out: Path,
    *,
    device: Device = "auto",
    encoding: str | None = None,
) -> Submission:
    check_destination(out, file)
    table = read_table(file, roles.FIRST_QUESTION, encoding)
    pairs, ids = pairs_of(table), _ids(table)
    if not pairs:
        raise QindexError(f"There are no pairs in {file}. Add rows under its header.")
    numbered = zip(table.rows, pairs, strict=True)
    if incomplete := [row for row, pair in numbered if not all(map(canonical, pair))]:
        log.warning("%s: predicted 0 for a missing question: %s.", file, some_rows(incomplete))

    ballots = score_with_each(models, pairs, device)
    verdicts = vote(ballots).astype(int)
    write_csv(out, ["QuestionPairID", "Prediction"], zip(ids, map(str, verdicts), strict=True))
    return Submission(str(out), len(pairs), int(verdicts.sum()), len(ballots))


def _ids(table: Table) -> list[str]:
    place = table.find(roles.PAIR_ID)
    if place is None:
        log.info("%s has no column QuestionPairID, so pairs are numbered from 1.", table.source)
        return [str(number) for number in range(1, len(table.rows) + 1)]
    ids = {row: cells[place].strip() for row, cells in table.rows.items()}
    uses = Counter(ids.values())
    if faulty := [row for row, pair_id in ids.items() if not pair_id or uses[pair_id] > 1]:
        raise QindexError(
            f"{table.source}: {table.columns[place]} is missing or repeated in "
            f"{some_rows(faulty)}. Give each pair its own, or remove the column."
        )
    return list(ids.values())
