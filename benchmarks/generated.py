"""As many distinct questions as a benchmark needs: each starts as one of the pool's and ends as
another. They have the words and lengths of real questions, but seldom the sense."""

import csv
import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from qindex.files import replacing
from qindex.text import normalise

WORK = Path("indexes/benchmarks")


def questions(datasets: Path, seed: int) -> Iterator[str]:
    with (datasets / "pool/questions.csv").open(encoding="utf-8", newline="") as file:
        pool = [words for row in csv.DictReader(file) if len(words := row["question"].split()) > 3]
    rng, seen = random.Random(seed), set()
    while True:
        start, end = rng.choices(pool, k=2)
        question = " ".join(start[: (len(start) + 1) // 2] + end[(len(end) + 1) // 2 :])
        if (key := hash(normalise(question))) not in seen:
            seen.add(key)
            yield question


def corpus_file(datasets: Path, rows: int) -> Path:
    file = WORK / f"corpus-{rows}.csv"
    if not file.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        with replacing(file) as draft, draft.open("w", encoding="utf-8", newline="") as written:
            csv.writer(written).writerows(zip(["question", *islice(questions(datasets, 1), rows)]))
    return file


def new_questions(datasets: Path, count: int) -> list[str]:
    """Made with another seed, so hardly any is in a corpus."""
    return list(islice(questions(datasets, 2), count))


def index_folder(model: str, rows: int) -> Path:
    return WORK / f"{Path(model).name}-{rows}"
