"""`qindex serve` under load from wrk: python -m benchmarks.serving DATASETS [--minutes 10]

It uses a copy of the index that `benchmarks.scale` leaves.
"""

import json
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import typer

from benchmarks.generated import corpus_file, index_folder, questions
from benchmarks.report import print_table
from benchmarks.servers import MODERATOR, Server, running, serving
from qindex import Index

_WRITES_A_SECOND = 5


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


def resident_megabytes(server: Server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) * 1024 / 1e6


def soak(folder: Path, minutes: int, datasets: Path) -> None:
    """It ends with a kill, and then looks for every write that was acknowledged."""
    rng, texts = random.Random(0), questions(datasets, 4)
    expected: dict[str, str | None] = {}
    writes = failed = 0
    with serving(folder) as server, ThreadPoolExecutor() as pool:
        searching = pool.submit(load, server, 8, 60 * minutes, questions(datasets, 5))
        start, memory = time.monotonic(), {}
        while not searching.done():
            key, text = f"new-{rng.randrange(5000)}", next(texts)
            if removing := expected.get(key) and rng.random() < 0.5:
                reply = server.client.delete(f"/questions/{key}", headers=MODERATOR)
            else:
                body = {"id": key, "question": text}
                reply = server.client.post("/questions", json=body, headers=MODERATOR)
            expected[key] = None if removing else text
            writes, failed = writes + 1, failed + (not reply.is_success)
            memory[min(int((time.monotonic() - start) // 60) + 1, minutes)] = resident_megabytes(
                server
            )
            time.sleep(max(0, start + writes / _WRITES_A_SECOND - time.monotonic()))
    with Index.open(folder, device="cpu") as index:
        index.export(file := folder / "rows.jsonl", replace=True)
    stored = {row["id"]: row["question"] for row in map(json.loads, file.read_bytes().splitlines())}
    lost, searched = (
        sum(stored.get(key) != text for key, text in expected.items()),
        searching.result(),
    )
    counts = [searched.searches, writes, failed + searched.failed, lost]
    print_table(["Searches", "Writes", "Failed", "Lost"], [[f"{count:,}" for count in counts]])
    print()
    print_table(
        ["Minute", *map(str, memory)], [["Resident MB", *(f"{m:.0f}" for m in memory.values())]]
    )


def main(
    datasets: Path,
    model: str = "default",
    rows: int = 100_000,
    seconds: int = 20,
    minutes: int = 10,
) -> None:
    if not (index_folder(model, rows).exists() and shutil.which("wrk")):
        raise SystemExit("Install wrk, and run benchmarks.scale first.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(shutil.copytree(index_folder(model, rows), Path(temporary, "index")))
        if seconds:
            with serving(folder) as server:
                ours = race("qindex", server, seconds, questions(datasets, 3))
            with running(
                "-m", "benchmarks.plain_server", str(corpus_file(datasets, rows))
            ) as server:
                plain = race("Plain server", server, seconds, questions(datasets, 3))
            header = ["", "One client, p50", "p95", "16 clients, searches a second", "p95"]
            print_table(header, [ours, plain])
        if minutes:
            print()
            soak(folder, minutes, datasets)


if __name__ == "__main__":
    typer.run(main)
