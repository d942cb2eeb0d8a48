"""Search results against known groups of duplicates."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from qindex.errors import QindexError
from qindex.tables import roles
from qindex.tables.groups import label_in
from qindex.tables.table import Table
from qindex.text import canonical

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
    def from_table(cls, table: Table, split: str | None = None) -> Self:
        """Rows with group mates are asked: those of `split`, or by default of test, if marked."""
        text, group = table.require(roles.QUESTION), table.require(roles.GROUP)
        split_place = table.require(roles.SPLIT) if split else table.find(roles.SPLIT)
        split = label_in(split or "test")
        rows = [cells for cells in table.rows.values() if canonical(cells[text])]
        family = table.find(roles.FAMILY)
        groups = [label_in(cells[group]) for cells in rows]
        if family is not None:  # each family names its groups afresh
            families = (label_in(cells[family]) for cells in rows)
            groups = [name and f"{kin}\n{name}" for kin, name in zip(families, groups, strict=True)]
        sizes = Counter(filter(None, groups))  # a row with no group has no mates
        asked = [
            row
            for row, cells in enumerate(rows)
            if sizes[groups[row]] > 1
            and (split_place is None or label_in(cells[split_place]) == split)
        ]
        if not asked:
            which = "row" if split_place is None else f"row of the split '{split}'"
            raise QindexError(
                f"In {table.source}, no {which} shares its group with another. "
                "Check the group column and --split."
            )
        return cls([cells[text] for cells in rows], groups, asked)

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
