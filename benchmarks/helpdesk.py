"""Questions unlike those trained on: python -m benchmarks.helpdesk DATASETS"""

import tempfile
from pathlib import Path
from statistics import fmean

import typer

from benchmarks.report import percent, print_table
from qindex import Index
from qindex.tables.questions import Columns, read_questions


def main(datasets: Path, model: str = "default") -> None:
    queries = read_questions(datasets / "helpdesk/queries.csv", Columns())
    with (
        tempfile.TemporaryDirectory() as folder,
        Index.build(datasets / "helpdesk/faq.csv", folder, model=model, device="cpu") as index,
    ):
        firsts = [result[0] for result in index.query_many(query.text for query in queries)]

    hits, found, false_alarms = [], [], []
    for query, first in zip(queries, firsts, strict=True):
        if entry := query.metadata["duplicate_of"]:
            hits.append(first.id == entry)
            found.append(first.id == entry and first.duplicate)
        else:
            false_alarms.append(first.duplicate)
    print_table(
        ["Hit@1", "Found", "False alarms"],
        [[percent(fmean(flags)) for flags in (hits, found, false_alarms)]],
    )


if __name__ == "__main__":
    typer.run(main)
