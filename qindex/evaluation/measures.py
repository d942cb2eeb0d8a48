"""The measures: of verdicts on pairs against their labels, and of search against known groups."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

import numpy as np

from qindex.errors import QindexError
from qindex.io import roles
from qindex.io.pairs import label_in
from qindex.io.schema import question_column
from qindex.io.table import Table
from qindex.text import normalise
from qindex.types import Flags, Floats

RECALL_DEPTH = 20


@dataclass(frozen=True)
class PairMeasures:
    """Of the duplicate label, each from 0 to 1."""

    pairs: int
    threshold: float
    f1: float
    precision: float
    recall: float
    calibration_error: float  # the mean gap between a score and how often it comes true


@dataclass(frozen=True)
class Gain(PairMeasures):
    """With the figures of the model that training started from, at that model's threshold."""

    f1_before: float
    precision_before: float
    recall_before: float

    @classmethod
    def between(cls, before: PairMeasures, after: PairMeasures) -> Self:
        return cls(
            **asdict(after),
            f1_before=before.f1,
            precision_before=before.precision,
            recall_before=before.recall,
        )


class ScoreBin(NamedTuple):
    pairs: int
    mean_score: float
    duplicate_share: float


def measure_pairs(scores: Floats, labels: Flags, threshold: float) -> PairMeasures:
    called = scores >= threshold
    right, claimed, actual = int((called & labels).sum()), int(called.sum()), int(labels.sum())
    return PairMeasures(
        pairs=len(labels),
        threshold=threshold,
        f1=2 * right / max(claimed + actual, 1),
        precision=right / max(claimed, 1),
        recall=right / max(actual, 1),
        calibration_error=calibration_error(scores, labels),
    )


def reliability(scores: Floats, labels: Flags) -> list[ScoreBin]:
    """The pairs in each tenth of the range of scores, bar the empty tenths."""
    tenths = np.minimum((10 * scores).astype(int), 9)
    bins = (tenths == tenth for tenth in np.unique(tenths))
    return [
        ScoreBin(int(rows.sum()), float(scores[rows].mean()), float(labels[rows].mean()))
        for rows in bins
    ]


def calibration_error(scores: Floats, labels: Flags) -> float:
    """The expected calibration error, over ten bins of equal width."""
    gaps = (count * abs(score - share) for count, score, share in reliability(scores, labels))
    return sum(gaps) / max(len(labels), 1)


@dataclass(frozen=True)
class SearchMeasures:
    """Both are from 0 to 1."""

    queries: int
    hit_at_1: float
    recall_at_20: float


@dataclass(frozen=True)
class GroupedCorpus:
    questions: list[str]
    groups: list[str]
    asked: list[int]  # the rows that serve as queries

    @classmethod
    def from_tables(cls, tables: Sequence[Table], split: str | None = None) -> Self:
        """Rows with group mates are asked: those of `split`, or by default of test, if marked."""
        rows = [row for table in tables for row in _grouped_rows(table, split)]
        sizes = Counter(group for _, group, _ in rows if group)  # a row with none has no mates
        asked = [at for at, (_, group, wanted) in enumerate(rows) if wanted and sizes[group] > 1]
        if not asked:
            which = (
                "row" if all(row[2] for row in rows) else f"row of the split '{split or 'test'}'"
            )
            raise QindexError(
                f"In {', '.join(table.source for table in tables)}, no {which} shares its group "
                "with another. Check the group column and --split."
            )
        return cls([row[0] for row in rows], [row[1] for row in rows], asked)

    def measure(self, rankings: Sequence[Sequence[int]]) -> SearchMeasures:
        """`rankings` has the rows found for each one asked, best first. Its own does not count."""
        sizes = Counter(self.groups)
        hits = recall = 0.0
        for asked, ranking in zip(self.asked, rankings, strict=True):
            group = self.groups[asked]
            right = [self.groups[row] == group for row in ranking if row != asked][:RECALL_DEPTH]
            hits += any(right[:1])
            recall += sum(right) / (sizes[group] - 1)
        return SearchMeasures(len(self.asked), hits / len(self.asked), recall / len(self.asked))


def _grouped_rows(table: Table, split: str | None) -> Iterator[tuple[str, str, bool]]:
    """Each question, its group, and whether it is of the split."""
    text, group = question_column(table), table.require(roles.GROUP)
    marks = table.require(roles.SPLIT) if split else table.find(roles.SPLIT)
    family = table.find(roles.FAMILY)
    for _, cells in table:
        name = label_in(cells[group])
        if name and family is not None:  # each family names its groups afresh
            name = f"{table.source}\n{label_in(cells[family])}\n{name}"
        if normalise(cells[text]):
            wanted = marks is None or label_in(cells[marks]) == label_in(split or "test")
            yield cells[text], name, wanted
