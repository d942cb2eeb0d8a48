"""`qindex dedup FILE --model fast` beside semhash: python -m benchmarks.fast DATASETS"""

import tempfile
from pathlib import Path

import typer

from benchmarks.generated import corpus_file
from benchmarks.report import print_table
from benchmarks.speed import compile_model, cost, race

PEER = """
import csv, sys
from model2vec import StaticModel
from semhash import SemHash
questions = [row["question"] for row in csv.DictReader(open(sys.argv[1], encoding="utf-8"))]
model = StaticModel.from_pretrained("models/semhash")
SemHash.from_records(questions, model=model).self_deduplicate()
"""


def main(datasets: Path, model: str = "fast", rows: int = 100_000, rounds: int = 3) -> None:
    corpus = str(corpus_file(datasets, rows))
    compile_model(model)
    cost("-c", "from benchmarks import peers; peers.static_model()")
    with tempfile.TemporaryDirectory() as folder:
        options = ["--model", model, "--device", "cpu", "--out", f"{folder}/a.jsonl", "--replace"]
        runners = {
            "qindex": lambda: cost("-m", "qindex", "dedup", corpus, *options),
            "semhash": lambda: cost("-c", PEER, corpus),
        }
        times = list(race(f"Dedup of {rows:,}", runners, rounds))
    print_table(["", "", "Time", "Times qindex's", "Peak memory"], times)


if __name__ == "__main__":
    typer.run(main)
