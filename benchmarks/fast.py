"""The model `fast` beside semhash, as whole processes: python -m benchmarks.fast DATASETS"""

import tempfile
from pathlib import Path

import typer

from benchmarks.generated import corpus_file
from benchmarks.report import print_table
from benchmarks.speed import compile_model, cost

PEER = """
import csv, sys
from model2vec import StaticModel
from semhash import SemHash
questions = [row["question"] for row in csv.DictReader(open(sys.argv[1], encoding="utf-8"))]
model = StaticModel.from_pretrained("models/semhash")
SemHash.from_records(questions, model=model).self_deduplicate()
"""


def main(datasets: Path, model: str = "fast", rows: int = 100_000) -> None:
    corpus = str(corpus_file(datasets, rows))
    compile_model(model)
    cost("-c", "from benchmarks import peers; peers.static_model()")
    with tempfile.TemporaryDirectory() as folder:
        shared = ["--index", folder, "--device", "cpu"]
        build = cost("-m", "qindex", "build", corpus, "--model", model, *shared).seconds
        dedup = cost("-m", "qindex", "dedup", "--out", f"{folder}/groups.jsonl", *shared).seconds
    times = build, dedup, build + dedup, cost("-c", PEER, corpus).seconds
    print_table(["Build", "Dedup", "Both", "semhash"], [[f"{each:.1f} s" for each in times]])


if __name__ == "__main__":
    typer.run(main)
