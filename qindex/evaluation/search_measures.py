"""Search results against known groups of duplicates."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from qindex.errors import QindexError
from qindex.io import roles
from qindex.io.columns import ColumnFinder
from qindex.io.groups import label_in
from qindex.io.table import Table
from qindex.text import normalise

RECALL_DEPTH = 20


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
    text, group = ColumnFinder(table).question(), table.require(roles.GROUP)
    marks = table.require(roles.SPLIT) if split else table.find(roles.SPLIT)
    family = table.find(roles.FAMILY)
    for _, cells in table:
        name = label_in(cells[group])
        if name and family is not None:  # each family names its groups afresh
            name = f"{table.source}\n{label_in(cells[family])}\n{name}"
        if normalise(cells[text]):
            wanted = marks is None or label_in(cells[marks]) == label_in(split or "test")
            yield cells[text], name, wanted
