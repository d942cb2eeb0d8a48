"""The int8 path against the one for a GPU: python -m benchmarks.agreement DATASETS"""

import tempfile
from pathlib import Path

import numpy as np
import typer

from benchmarks.report import print_table
from qindex import Index, Matcher
from qindex.io.pairs import read_pairs
from qindex.io.questions import read_questions
from qindex.io.schema import Columns
from qindex.model import torch_network
from qindex.model.device import choose_device
from qindex.search.builder import contents_of_corpus, fill, wordings_to_keep
from qindex.stores.store import store_at


def verdicts(matcher: Matcher, datasets: Path) -> dict[str, list[bool]]:
    pairs = {
        name: read_pairs(datasets / name) for name in ("q2q/unseen_test.csv", "trivia/test.csv")
    }
    found = {
        f"Pairs of {name}": [result.duplicate for result in matcher.compare_many(pairs[name])]
        for name in pairs
    }
    # Only questions that are not in the index, since a question always finds itself.
    corpus = [row.question or "" for row in read_questions(datasets / "q2q/corpus.csv", Columns())]
    asked = corpus[::5]
    stored = read_questions([text for row, text in enumerate(corpus) if row % 5], Columns())
    with tempfile.TemporaryDirectory() as folder:
        store = store_at(Path(folder), device=matcher.device)
        with store.rebuilding() as draft:
            fill(
                draft, contents_of_corpus(stored, matcher, wordings_to_keep(store)), progress=False
            )
        with Index(store, matcher) as index:
            found["Queries"] = [result.duplicate for result in index.query_many(asked)]
    return found


def main(datasets: Path, model: str = "default") -> None:
    reference = Matcher.load(model, device=choose_device("auto"))
    if reference.device == "cpu":  # in float32, since half precision cripples many a CPU
        reference.runner.parts = torch_network.load(reference.model, "cpu")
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
