"""Real kills at random moments of real writes: python -m benchmarks.kills [--kills 200]"""

import json
import random
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter, sleep

import typer

from benchmarks.report import print_table
from qindex import Index

# It starts up, and only then is it timed, or most kills would land among the imports.
_WRITER = """
import json, sys
from qindex import Index
from qindex.stores import snapshots
snapshots.LATE_TEXTS = 8
place, model, kind, rows = sys.argv[1:]
index, rows = Index.open(place, device="cpu"), json.loads(rows)
index.add([{"id": "0", "question": "0"}])
print(flush=True)
if kind == "build":
    Index.build([{"id": "0", "question": "0"}, *rows], place, model=model, replace=True)
else:
    index.add(rows) if kind == "add" else index.remove(row["id"] for row in rows)
print(flush=True)
"""
_KINDS = ("build", "add", "remove")
_ROWS = 24


def contents(place: str) -> dict[str, str]:
    """What a search finds, so that the rows, their vectors and FAISS must all agree."""
    with Index.open(place, device="cpu") as index:
        found = index.query("أين", k=1000)
        if len(found) != index.info().questions:
            return {}
        return {match.id: match.question for match in found}


def trials(place: str, model: str, kills: int, seed: int = 0) -> Iterator[tuple[str, str]]:
    """The kind of each write that was killed, and what the index was like afterwards."""
    rng, before, took = random.Random(seed), {"0": "0"}, dict[str, float]()
    Index.build([{"id": "0", "question": "0"}], place, model=model, device="cpu").close()
    turn = 0
    while kills:
        kind, turn = _KINDS[turn % 3], turn + 1
        keys = map(str, rng.sample(range(1, 3 * _ROWS), _ROWS))
        rows = {key: f"ما هو السؤال {rng.random():.6f}؟" for key in keys}
        after = ({"0": "0"} if kind == "build" else before) | rows
        if kind == "remove":
            rows = {key: before[key] for key in list(before.keys() - {"0"})[::2]}
            after = {key: text for key, text in before.items() if key not in rows}
        given = json.dumps([{"id": key, "question": text} for key, text in rows.items()])
        command = [sys.executable, "-c", _WRITER, place, model, kind, given]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            assert writer.stdout
            writer.stdout.readline()
            if kind in took:
                sleep(rng.uniform(0, took[kind]))
                writer.kill()
            start, finished = perf_counter(), bool(writer.stdout.readline())
            took.setdefault(kind, perf_counter() - start)  # the first of each runs to its end
        now = contents(place)
        sound = now == after or (now == before and not finished)
        if not sound or not (finished or writer.returncode == -signal.SIGKILL):
            yield kind, "broken"
            return
        if not finished:
            yield kind, "after" if now == after else "before"
            kills -= 1
        before = now


def main(kills: int = 200, model: str = "default") -> None:
    with tempfile.TemporaryDirectory() as folder:
        ends = Counter(trials(str(Path(folder, "index")), model, kills))
    print_table(
        ["Killed", "As before", "As after", "Lost or half written"],
        ([k, *(str(ends[k, end]) for end in ("before", "after", "broken"))] for k in _KINDS),
    )


if __name__ == "__main__":
    typer.run(main)
