"""python -m benchmarks.paper DATASETS: make the runs that are missing, then print every table."""

import logging
import sys
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from benchmarks.paper import figures
from benchmarks.paper.plan import Study
from benchmarks.paper.results import make
from benchmarks.paper.tables import Tables
from benchmarks.paper.timing import make_timings, stored_timings
from qindex.errors import QindexError


def main(
    datasets: Path,
    only: Annotated[
        list[str] | None,
        Option(help="Make only these: a pattern such as 'seen/paper/*', timing, figures or none."),
    ] = None,
    results: Path = Path(__file__).parent / "results",
    models: Path = Path("models/paper"),
    pictures: Path = Path("docs/figures"),
    epochs: Annotated[int, Option(min=1, help="Of the paper's recipes.")] = 15,
    seeds: Annotated[int, Option(min=1)] = 3,
    whole_bert: Annotated[bool, Option(help="Give BERT its recipes' full budget.")] = False,
    elmo: str | None = None,
    fasttext: str | None = None,
    word2vec: str | None = None,
    translator: str | None = None,
    backbone: str | None = None,
) -> None:
    sources = {"elmo": elmo, "fasttext": fasttext, "word2vec": word2vec, "translator": translator}
    sources["backbone"] = backbone
    study = Study(datasets, results, models, epochs, seeds, sources, whole_bert)

    def wanted(job: object) -> bool:
        return any(fnmatch(str(job), pattern) for pattern in only or ["*"])

    if wanted("timing") and not stored_timings(study):
        make_timings(study)
    for run in filter(wanted, study.runs()):
        make(study, run)
    if wanted("figures"):
        figures.draw(study, pictures)
    Tables(study).print()


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("qindex").setLevel(logging.INFO)
    try:
        typer.run(main)
    except QindexError as error:
        sys.exit(f"Error: {error}")
