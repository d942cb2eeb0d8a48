"""Time and memory of whole processes, on Linux: python -m benchmarks.speed DATASETS

The peer's ONNX back end needs an older transformers than qindex does, so it has an environment of
its own. Name that one's interpreter with --onnx-python.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import typer

from benchmarks.report import print_table
from qindex.model.config import DEFAULT_BACKBONE

QUESTION = "كيف اطبخ الأرز؟"

# The peer reads only a local copy of its model, so that no time on the network counts against it.
_PEER = """
import csv, json, sys
import faiss
from sentence_transformers import SentenceTransformer
model, options, job, given, folder = sys.argv[1:]
model = SentenceTransformer(model, device="cpu", local_files_only=True, **json.loads(options))
if job == "build":
    rows = csv.DictReader(open(given, encoding="utf-8"))
    vectors = model.encode([row["question"] for row in rows], normalize_embeddings=True)
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    faiss.write_index(index, f"{folder}/peer.faiss")
else:
    vectors = model.encode([given], normalize_embeddings=True)
    print(faiss.read_index(f"{folder}/peer.faiss").search(vectors, 5))
"""
_EXPORT = """
import sys
from sentence_transformers import SentenceTransformer
SentenceTransformer(sys.argv[1], backend="onnx").save_pretrained(sys.argv[2])
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(*arguments: str, python: str = sys.executable) -> Cost:
    """Of one Python process. A child's peak starts at its parent's, so this one stays small."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen([python, *arguments], stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            output.seek(0)
            sys.exit(output.read())
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def compile_model(model: str) -> None:
    """So that no timed process is the model's first use, nor lacks the bytecode that pip makes."""
    cost("-m", "compileall", "-q", str(Path(__file__).parent.parent / "qindex"))
    cost("-m", "qindex", "compare", "a", "b", "--model", model)


def race(job: str, runners: dict[str, Callable[[], Cost]], rounds: int) -> Iterator[list[str]]:
    """qindex is the first runner. They take turns, so that all meet any drift of the machine."""
    turns = [[run() for run in runners.values()] for _ in range(rounds)]
    ours = median(turn[0].seconds for turn in turns)
    for name, runs in zip(runners, zip(*turns, strict=True), strict=True):
        seconds, peak = median(run.seconds for run in runs), max(run.megabytes for run in runs)
        yield [job, name, f"{seconds:.2f} s", f"{seconds / ours:.2f}", f"{peak:,.0f} MB"]


def main(
    datasets: Path, model: str = "default", rounds: int = 3, onnx_python: str | None = None
) -> None:
    compile_model(model)
    fetch = "from benchmarks import peers; peers.backbone(); print(peers.fastest_type())"
    dtype = subprocess.check_output([sys.executable, "-c", fetch], text=True).strip()
    with tempfile.TemporaryDirectory() as folder:
        in_torch = DEFAULT_BACKBONE, json.dumps({"model_kwargs": {"dtype": dtype}})
        peers = {f"sentence-transformers, {dtype}": partial(cost, "-c", _PEER, *in_torch)}
        if onnx_python:
            cost("-c", _EXPORT, DEFAULT_BACKBONE, f"{folder}/onnx", python=onnx_python)
            exported = f"{folder}/onnx", '{"backend": "onnx"}'
            peers["With its ONNX back end"] = partial(
                cost, "-c", _PEER, *exported, python=onnx_python
            )

        def runners(job: str, given: str, *options: str) -> dict[str, Callable[[], Cost]]:
            options += "--index", f"{folder}/index", "--device", "cpu"
            return {"qindex": partial(cost, "-m", "qindex", job, given, *options)} | {
                name: partial(peer, job, given, folder) for name, peer in peers.items()
            }

        build = runners("build", str(datasets / "q2q/corpus.csv"), "--model", model, "--replace")
        helps: dict[str, Callable[[], Cost]] = {
            "qindex": partial(cost, "-m", "qindex", "--help"),
            "Python importing typer": partial(cost, "-c", "import typer"),
        }
        print_table(
            ["", "", "Time", "Times qindex's", "Peak memory"],
            [
                *race("Build", build, rounds),
                *race("One query", runners("query", QUESTION), rounds),
                *race("`--help`", helps, 5 * rounds),
            ],
        )


if __name__ == "__main__":
    typer.run(main)
