"""Real kills in the middle of real writes: python -m benchmarks.kills [--kills 200]

Half are at a random moment of the write. The others are aimed at SQLite's commit, which is too
short to be hit by chance.
"""

import json
import random
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, product
from pathlib import Path

import typer

from benchmarks.report import print_table
from qindex import Index

# The kernel's timer does the killing, since another process could not aim within microseconds.
# With no handler, SIGALRM ends a process just as SIGKILL does.
_WRITER = """
import json, signal, sqlite3, sys, time
from qindex import Index
from qindex.stores import snapshots
snapshots.DELTA_TEXTS, snapshots.EXACT_UP_TO = 8, 20
place, model, kind, rows, aim, delay = sys.argv[1:]
index, rows = Index.open(place, device="cpu"), json.loads(rows)
index.add([{"id": "0", "question": "0"}])
reached = {}

def reach(moment):
    if moment not in reached:
        reached[moment] = time.perf_counter()
        if moment == aim:
            signal.setitimer(signal.ITIMER_REAL, float(delay))

def watched(file, *arguments, connect=sqlite3.connect, **options):
    connection = connect(file, *arguments, **options)
    if ".draft" not in str(file):
        connection.set_trace_callback(lambda sql: sql == "commit" and reach("commit"))
    return connection

sqlite3.connect = watched
reach("start")
if kind == "build":
    Index.build([{"id": "0", "question": "0"}, *rows], place, model=model, replace=True)
else:
    index.add(rows) if kind == "add" else index.remove(row["id"] for row in rows)
signal.setitimer(signal.ITIMER_REAL, 0)
print(json.dumps({moment: time.perf_counter() - at for moment, at in reached.items()}))
"""
_KINDS = ("build", "add", "remove")
_AIMS = {"start": "At any moment", "commit": "At the commit"}
_SOONEST = 1e-5  # seconds
_ROWS = 24


def contents(place: str) -> dict[str, str]:
    """What a search finds, so that the rows, their vectors and FAISS must all agree."""
    with Index.open(place, device="cpu") as index:
        found = index.query("أين", k=1000)
        if len(found) != index.info().questions:
            return {}
        return {match.id: match.question for match in found}


def trials(
    place: str, model: str, kills: int, seed: int = 0
) -> Iterator[tuple[tuple[str, str], str]]:
    """The kind and aim of each kill, and what the index was like afterwards."""
    rng, before = random.Random(seed), {"0": "0"}
    left: dict[str, dict[str, float]] = {}  # of a kind of write, its seconds after each moment
    Index.build([{"id": "0", "question": "0"}], place, model=model, device="cpu").close()
    turns = cycle(product(_AIMS, _KINDS))
    while kills:
        aim, kind = next(turns)
        keys = map(str, rng.sample(range(1, 3 * _ROWS), _ROWS))
        rows = {key: f"ما هو السؤال {rng.random():.6f}؟" for key in keys}
        after = ({"0": "0"} if kind == "build" else before) | rows
        if kind == "remove":
            if not (rows := {key: before[key] for key in list(before)[::2] if key != "0"}):
                continue
            after = {key: text for key, text in before.items() if key not in rows}
        if kind in left and aim not in left[kind]:  # PostgreSQL's commit is not this process's
            continue
        delay = _delay(aim, left[kind][aim], rng) if kind in left else 0  # 0 lets it finish
        given = json.dumps([{"id": key, "question": text} for key, text in rows.items()])
        command = [sys.executable, "-c", _WRITER, place, model, kind, given, aim, str(delay)]
        writer = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        now, killed = contents(place), writer.returncode == -signal.SIGALRM
        if now not in ([before, after] if killed else [after]) or (
            writer.returncode and not killed
        ):
            yield (kind, aim), "broken"
            return
        if killed:
            yield (kind, aim), "after" if now == after else "before"
            kills -= 1
        else:
            left[kind] = json.loads(writer.stdout)
        before = now


def _delay(aim: str, seconds_left: float, rng: random.Random) -> float:
    """A commit takes effect early in the time that is left, so those delays are log-uniform."""
    if aim == "commit":
        return float(_SOONEST * (seconds_left / _SOONEST) ** rng.random())
    return rng.uniform(_SOONEST, seconds_left)


def main(kills: int = 200, model: str = "default") -> None:
    with tempfile.TemporaryDirectory() as folder:
        ends = Counter(trials(str(Path(folder, "index")), model, kills))
    outcomes = "before", "after", "broken"
    print_table(
        ["Killed", "When", "As before", "As after", "Lost or half written"],
        (
            [f"`{kind}`", when, *(str(ends[(kind, aim), end]) for end in outcomes)]
            for kind, (aim, when) in product(_KINDS, _AIMS.items())
        ),
    )
    if any(end == "broken" for _, end in ends):
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
