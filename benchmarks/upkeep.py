"""What a live site costs: python -m benchmarks.upkeep DATASETS

A nightly sync, a served search with a long message, and ten times the posts.
"""

import random
import shutil
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from time import perf_counter

import numpy as np
import typer

from benchmarks.generated import WORK, questions
from benchmarks.report import print_table
from benchmarks.servers import serving
from benchmarks.speed import Cost, compile_model, cost
from qindex.io.writing import write_table

_CHANGED = 100
_MESSAGE_WORDS, _MESSAGES = 200, 100
_INDEX = WORK / "upkeep"


def run(command: str, header: list[str], rows: Iterable[list[str]], model: str = "") -> Cost:
    write_table(file := WORK / "upkeep.csv", header, rows)
    if model:
        shutil.rmtree(_INDEX, ignore_errors=True)
    options = ["--index", str(_INDEX), "--device", "cpu", *["--model", model] * bool(model)]
    return cost("-m", "qindex", command, str(file), *options)


def sync(datasets: Path, model: str, count: int) -> None:
    """Of the changed rows, half are edited, a quarter added and a quarter removed."""
    texts = questions(datasets, 1)
    rows = [[f"q{number}", text] for number, text in enumerate(islice(texts, count))]
    build = run("build", ["id", "question"], rows, model)
    for row in random.Random(1).sample(rows[_CHANGED:], _CHANGED // 2):
        row[1] = next(texts)
    rows = rows[_CHANGED // 4 :] + [[f"n{number}", next(texts)] for number in range(_CHANGED // 4)]
    synced = run("sync", ["id", "question"], rows)
    times = f"{build.seconds:.1f} s", f"{synced.seconds:.1f} s"
    print_table(["Build", "Sync", "Share"], [[*times, f"1/{build.seconds / synced.seconds:.0f}"]])


def story(texts: Iterator[str], words: int) -> str:
    """Statements of the pool's words, with one question in the middle."""
    sentences: list[str] = []
    while sum(len(each.split()) for each in sentences) < words:
        sentences.append(
            " ".join(next(texts).rstrip("؟? ").split()[2:] + next(texts).split()[2:-1])
        )
    middle = len(sentences) // 2
    return " ".join([". ".join(sentences[:middle]), next(texts), ". ".join(sentences[middle:])])


def long_messages(datasets: Path) -> None:
    texts, milliseconds = questions(datasets, 3), []
    with serving(_INDEX) as server:
        for _ in range(_MESSAGES):
            message, start = story(texts, _MESSAGE_WORDS), perf_counter()
            server.client.post("/search", json={"q": message}).raise_for_status()
            milliseconds.append(1000 * (perf_counter() - start))
    figures = [f"{each:.0f} ms" for each in np.percentile(milliseconds, [50, 95])]
    print_table([f"A message of {_MESSAGE_WORDS} words: median", "p95"], [figures])


def posts(datasets: Path, model: str, count: int) -> list[str]:
    texts = questions(datasets, 4)
    rows = ([next(texts), f"<p>{story(texts, 40)}</p>"] for _ in range(count))
    build = run("build", ["title", "body"], rows, model)
    vectors = sum(file.stat().st_size for file in _INDEX.glob("*.faiss")) / 1e6
    return [
        f"{count:,}",
        f"{build.seconds:.1f} s",
        f"{build.megabytes:.0f} MB",
        f"{vectors:.0f} MB",
    ]


def main(
    datasets: Path, model: str = "default", rows: int = 100_000, few_posts: int = 2100
) -> None:
    compile_model(model)
    costs = [posts(datasets, model, count) for count in (few_posts, 10 * few_posts)]
    print_table(["Posts", "Build", "Peak memory", "The FAISS file"], costs)
    sync(datasets, model, rows)
    long_messages(datasets)


if __name__ == "__main__":
    typer.run(main)
