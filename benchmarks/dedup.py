"""`qindex dedup` beside its peers: python -m benchmarks.dedup DATASETS [--model NAME]"""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations
from pathlib import Path
from statistics import median
from typing import TypeAlias

import numpy as np
import pandas as pd
import typer
from scipy.cluster.hierarchy import DisjointSet
from semhash import SemHash
from sentence_transformers.util import paraphrase_mining

from benchmarks import peers
from benchmarks.report import percent, print_table
from benchmarks.speed import compile_model, cost

Groups: TypeAlias = Iterable[Iterable[int]]  # of places in the corpus
Scorer: TypeAlias = Callable[[Groups], tuple[float, float, float]]

_THRESHOLDS = np.arange(0.7, 1, 0.005)


def scorer(corpus: pd.DataFrame, split: str) -> Scorer:
    """F1, precision and recall over the pairs of a split's rows that share a group."""
    tested = set(corpus.index[corpus.split == split])

    def pairs(groups: Groups) -> set[tuple[int, int]]:
        return {two for rows in groups for two in combinations(sorted(tested & set(rows)), 2)}

    true = pairs(corpus.groupby("group").groups.values())

    def score(groups: Groups) -> tuple[float, float, float]:
        found = pairs(groups)
        right = len(found & true)
        return 2 * right / (len(found) + len(true)), right / max(1, len(found)), right / len(true)

    return score


def by_semhash(questions: list[str]) -> Iterator[Groups]:
    place = {question: at for at, question in enumerate(questions)}
    hashed = SemHash.from_records(questions, model=peers.static_model())
    result = hashed.self_deduplicate(float(_THRESHOLDS[0]))
    for threshold in _THRESHOLDS:
        result.rethreshold(float(threshold))
        yield [
            [place[each.record], *(place[other] for other, _ in each.duplicates)]
            for each in result.selected_with_duplicates
        ]


def by_paraphrase_mining(questions: list[str]) -> Iterator[Groups]:
    """It gives pairs. They are tried as they are, and joined into groups."""
    mined = paraphrase_mining(peers.backbone(), questions, top_k=20)
    for threshold in _THRESHOLDS:
        pairs = [(int(one), int(other)) for score, one, other in mined if score >= threshold]
        joined = DisjointSet(range(len(questions)))
        for pair in pairs:
            joined.merge(*pair)
        yield from (pairs, joined.subsets())


def main(datasets: Path, model: str = "default", rounds: int = 3, split: str = "test") -> None:
    """Tune with --split dev."""
    file = datasets / "q2q/corpus.csv"
    corpus = pd.read_csv(file, dtype=str)
    place, score = dict(zip(corpus.id, corpus.index, strict=True)), scorer(corpus, split)
    compile_model(model)
    with tempfile.TemporaryDirectory() as folder:
        out, shared = Path(folder, "groups.jsonl"), ["--index", folder, "--device", "cpu"]
        build = ["-m", "qindex", "build", str(file), "--model", model, "--replace", *shared]
        dedup = ["-m", "qindex", "dedup", "--out", str(out), "--replace", *shared]
        runs = [(cost(*build).seconds, cost(*dedup).seconds) for _ in range(rounds)]
        lines = out.read_bytes().splitlines()
    built, grouped = map(median, zip(*runs, strict=True))
    times = [f"{built:.1f} s", f"{grouped:.1f} s", f"{grouped / built:.2f}"]
    print_table(["Build", "Dedup", "Ratio"], [times])

    questions = corpus.question.tolist()
    found = {
        "qindex": score([place[row] for row in json.loads(line)["ids"]] for line in lines),
        "semhash": max(map(score, by_semhash(questions))),
        "sentence-transformers": max(map(score, by_paraphrase_mining(questions))),
    }
    print()
    rows = ([name, *map(percent, figures)] for name, figures in found.items())
    print_table(["", "Pairwise F1", "Precision", "Recall"], rows)


if __name__ == "__main__":
    typer.run(main)
