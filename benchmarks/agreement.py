"""The int8 path against torch, on a GPU if there is one: python -m benchmarks.agreement DATASETS"""

import tempfile
from pathlib import Path

import numpy as np
import typer

from benchmarks.report import print_table
from qindex import Index, Matcher
from qindex.runtime.torch_engine import TorchEngine
from qindex.search.builder import write_index
from qindex.search.store import Store
from qindex.tables.pairs import read_pairs
from qindex.tables.questions import Columns, read_questions


def verdicts(matcher: Matcher, datasets: Path) -> dict[str, list[bool]]:
    pairs = {
        name: read_pairs(datasets / name) for name in ("q2q/unseen_test.csv", "trivia/test.csv")
    }
    found = {
        f"Pairs of {name}": [result.duplicate for result in matcher.compare_many(pairs[name])]
        for name in pairs
    }
    # Only questions that are not in the index, since a question always finds itself.
    corpus = read_questions(datasets / "q2q/corpus.csv", Columns())
    asked = [question.text for question in corpus[::5]]
    stored = [question for row, question in enumerate(corpus) if row % 5]
    with tempfile.TemporaryDirectory() as folder:
        write_index(stored, Path(folder), matcher, replace=False, progress=False)
        with Index(Store(Path(folder)), matcher) as index:
            found["Queries"] = [result.duplicate for result in index.query_many(asked)]
    return found


def main(datasets: Path, model: str = "default") -> None:
    reference = Matcher.load(model)
    reference.engine = TorchEngine(reference.model, reference.device)
    int8 = verdicts(Matcher.load(model, device="cpu"), datasets)
    print_table(
        ["", "Verdicts", f"Same in int8 and in torch on {reference.device}"],
        (
            [name, f"{len(found):,}", f"{np.equal(found, int8[name]).mean():.2%}"]
            for name, found in verdicts(reference, datasets).items()
        ),
    )


if __name__ == "__main__":
    typer.run(main)
