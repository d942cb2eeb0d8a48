"""`qindex serve` under load from wrk: python -m benchmarks.serving DATASETS

It uses the index that `benchmarks.scale` leaves.
"""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.parse import quote

import typer

from benchmarks.generated import corpus_file, index_folder, questions
from benchmarks.report import print_table
from benchmarks.servers import Server, running, serving


class Load(NamedTuple):
    searches: int
    seconds: float
    p50: float
    p95: float
    failed: int


def load(server: Server, clients: int, seconds: int, texts: Iterator[str]) -> Load:
    """No question is asked twice."""
    with tempfile.NamedTemporaryFile("w") as paths:
        paths.writelines(f"/search?q={quote(next(texts))}\n" for _ in range(500 * seconds))
        paths.flush()
        script = Path(__file__).with_name("searches.lua")
        options = f"-t1 -c{clients} -d{seconds}s --timeout 30s -s".split()
        report = subprocess.check_output(["wrk", *options, script, server.url, "--", paths.name])
    return Load(**json.loads(report.splitlines()[-1]))


def row(name: str, turns: Sequence[tuple[Load, Load]]) -> list[str]:
    """Each turn is of one client, and then of 16."""
    assert not any(one.failed + many.failed for one, many in turns)
    figures = [(one.p50, one.p95, many.searches / many.seconds, many.p95) for one, many in turns]
    p50, p95, rate, loaded = map(median, zip(*figures, strict=True))
    return [name, f"{p50:.0f} ms", f"{p95:.0f} ms", f"{rate:.0f}", f"{loaded:.0f} ms"]


def main(
    datasets: Path, model: str = "default", rows: int = 100_000, seconds: int = 10, rounds: int = 5
) -> None:
    """The servers take turns, so that all meet any drift of the machine."""
    if not (index_folder(model, rows).exists() and shutil.which("wrk")):
        raise SystemExit("Install wrk, and run benchmarks.scale first.")
    peer = "-m", "benchmarks.plain_server", str(corpus_file(datasets, rows))
    with (
        serving(index_folder(model, rows)) as ours,
        running(*peer) as plain,
        running(*peer, "--rerank") as reranking,
    ):
        servers = [(server, questions(datasets, 3)) for server in (ours, plain, reranking)]
        for server, texts in servers:
            load(server, 4, 5, texts)  # to warm it
        turns = [
            [(load(s, 1, seconds, texts), load(s, 16, seconds, texts)) for s, texts in servers]
            for _ in range(rounds)
        ]
    names = "qindex", "Plain server", "With a cross-encoder"
    header = ["", "One client, p50", "p95", "16 clients, searches a second", "p95"]
    print_table(header, map(row, names, zip(*turns, strict=True)))


if __name__ == "__main__":
    typer.run(main)
