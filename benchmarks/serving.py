"""`qindex serve` under load from wrk: python -m benchmarks.serving DATASETS

It uses the index that `benchmarks.scale` leaves.
"""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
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


def race(name: str, server: Server, seconds: int, texts: Iterator[str]) -> list[str]:
    load(server, 4, 5, texts)  # to warm it
    one, many = load(server, 1, seconds, texts), load(server, 16, seconds, texts)
    assert not one.failed + many.failed
    rate = f"{many.searches / many.seconds:.0f}"
    return [name, f"{one.p50:.0f} ms", f"{one.p95:.0f} ms", rate, f"{many.p95:.0f} ms"]


def main(datasets: Path, model: str = "default", rows: int = 100_000, seconds: int = 20) -> None:
    if not (index_folder(model, rows).exists() and shutil.which("wrk")):
        raise SystemExit("Install wrk, and run benchmarks.scale first.")
    with serving(index_folder(model, rows)) as server:
        races = [race("qindex", server, seconds, questions(datasets, 3))]
    plain = "-m", "benchmarks.plain_server", str(corpus_file(datasets, rows))
    for name, options in {"Plain server": [], "With a cross-encoder": ["--rerank"]}.items():
        with running(*plain, *options) as server:
            races.append(race(name, server, seconds, questions(datasets, 3)))
    header = ["", "One client, p50", "p95", "16 clients, searches a second", "p95"]
    print_table(header, races)


if __name__ == "__main__":
    typer.run(main)
