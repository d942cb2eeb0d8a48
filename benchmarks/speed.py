"""Time and memory of whole processes, on Linux: python -m benchmarks.speed DATASETS"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import typer

from benchmarks.report import print_table
from qindex.model.architecture import DEFAULT_BACKBONE

QUESTION = "كيف اطبخ الأرز؟"

# The peer reads only its local copy, so that no time on the network counts against it.
PEER = f"""
import csv, sys
from sentence_transformers import SentenceTransformer
model = SentenceTransformer(
    {DEFAULT_BACKBONE!r}, device="cpu", local_files_only=True, model_kwargs={{"dtype": "float32"}}
)
"""
PEER_BUILD = (
    PEER
    + "model.encode([r['question'] for r in csv.DictReader(open(sys.argv[1], encoding='utf-8'))])"
)
PEER_QUERY = PEER + "model.encode(sys.argv[1:])"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(*arguments: str) -> Cost:
    """Of one Python process. A child's peak starts at its parent's, so this one stays small."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen([sys.executable, *arguments], stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            output.seek(0)
            sys.exit(output.read())
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def race(name: str, ours: list[str], theirs: list[str], rounds: int) -> list[str]:
    runs = [(cost(*ours), cost(*theirs)) for _ in range(rounds)]  # in turns, so both meet any drift
    seconds = [median(run[side].seconds for run in runs) for side in (0, 1)]
    peaks = [max(run[side].megabytes for run in runs) for side in (0, 1)]
    return [
        name,
        *(f"{time:.2f} s" for time in seconds),
        f"{seconds[1] / seconds[0]:.1f}",
        *(f"{peak:,.0f} MB" for peak in peaks),
    ]


def main(datasets: Path, model: str = "default", rounds: int = 3) -> None:
    corpus = str(datasets / "q2q/corpus.csv")
    with tempfile.TemporaryDirectory() as index:
        shared = ["--index", index, "--device", "cpu"]
        build = ["-m", "qindex", "build", corpus, "--model", model, "--replace", *shared]
        query = ["-m", "qindex", "query", QUESTION, *shared]
        cost(*build)  # downloads and compiles, if this is the first use
        cost("-c", "from benchmarks import peers; peers.sentence_transformer()")
        print_table(
            ["", "qindex", "Peer", "Times as fast", "qindex's peak memory", "Peer's"],
            [
                race("Build", build, ["-c", PEER_BUILD, corpus], rounds),
                race("One query", query, ["-c", PEER_QUERY, QUESTION], rounds),
                race("`--help`", ["-m", "qindex", "--help"], ["-c", "import typer"], 5 * rounds),
            ],
        )


if __name__ == "__main__":
    typer.run(main)
