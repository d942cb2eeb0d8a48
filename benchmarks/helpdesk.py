"""Domains that were not trained on: python -m benchmarks.helpdesk DATASETS [--model DIR]"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd
import typer

from benchmarks.report import percent, print_table
from benchmarks.searching import first_matches, row_of
from benchmarks.written import dev_groups


class DeskMeasures(NamedTuple):
    hit_at_1: float
    found: float
    false_alarms: float
    f1: float


@dataclass(frozen=True)
class HelpDesk:
    entries: list[str]
    queries: pd.DataFrame  # question, kind, and entry: a place in `entries`, or NaN for a near miss

    @classmethod
    def for_test(cls, datasets: Path) -> Self:
        faq, asked = (
            pd.read_csv(datasets / f"helpdesk/{name}.csv", dtype=str) for name in ("faq", "queries")
        )
        places = dict(zip(faq.id, faq.index, strict=True))
        return cls(faq.question.tolist(), asked.assign(entry=asked.duplicate_of.map(places)))

    @classmethod
    def for_dev(cls) -> Self:
        return cls.of_groups(dev_groups())

    @classmethod
    def of_groups(cls, rows: pd.DataFrame) -> Self:
        """A family's first question is its entry, and all its others are asked."""
        faq = rows[rows.group == "a"].drop_duplicates("family")
        asked = rows.drop(faq.index)
        places = {family: place for place, family in enumerate(faq.family)}
        entry = asked.family.map(places).where(asked.group == "a")
        kind = asked.variety.where(asked.group == "a", asked.difference)
        return cls(faq.question.tolist(), asked.assign(entry=entry, kind=kind))

    def ask(self, model: str) -> pd.DataFrame:
        """The queries, with the first match's score and verdict, and whether it is their entry."""
        firsts = first_matches(self.entries, self.queries.question.tolist(), model)
        return self.queries.assign(
            score=[match.score for match in firsts],
            called=[match.duplicate for match in firsts],
            hit=self.queries.entry == [row_of(match) for match in firsts],
        )


def measure(answers: pd.DataFrame) -> DeskMeasures:
    duplicates = answers.entry.notna()
    found = (answers.hit & answers.called).sum()
    return DeskMeasures(
        hit_at_1=answers.hit[duplicates].mean(),
        found=found / duplicates.sum(),
        false_alarms=answers.called[~duplicates].mean(),
        f1=2 * found / (answers.called.sum() + duplicates.sum()),
    )


def main(datasets: Path, model: str = "default") -> None:
    test, dev = HelpDesk.for_test(datasets).ask(model), HelpDesk.for_dev().ask(model)
    print_table(
        ["", "Hit@1", "Found", "False alarms", "F1"],
        [["Test", *map(percent, measure(test))], ["Dev", *map(percent, measure(dev))]],
    )
    duplicates = dev.entry.notna()
    right = (dev.hit & dev.called).where(duplicates, ~dev.called).astype(float)
    for title, rows in (("Dev duplicates", duplicates), ("Dev near misses", ~duplicates)):
        shares = right[rows].groupby(dev.kind[rows]).mean()
        print()
        print_table([title, *shares.index], [["Judged right", *map(percent, shares)]])


if __name__ == "__main__":
    typer.run(main)
