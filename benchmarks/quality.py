"""Quality on the test sets: python -m benchmarks.quality DATASETS [--model DIR]... [--no-peers]"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy.sparse import csr_array

from benchmarks import peers as peer_systems
from benchmarks.report import percent, print_table
from qindex import Matcher
from qindex.evaluation.measures import RECALL_DEPTH, GroupedCorpus, measure_pairs
from qindex.evaluation.run import evaluate_pairs, evaluate_search
from qindex.io import roles
from qindex.io.pairs import Pair, read_labelled_pairs
from qindex.io.reading import read_tables
from qindex.training.calibration import choose_threshold
from qindex.types import Flags, Floats


class Sets:
    def __init__(self, folder: Path) -> None:
        self.corpus = GroupedCorpus.from_tables(
            read_tables(folder / "q2q/corpus.csv", roles.QUESTION)
        )
        self.unseen, self.trivia, *self.dev = (
            read_labelled_pairs(folder / f"{name}.csv")
            for name in ("q2q/unseen_test", "trivia/test", "q2q/unseen_dev", "trivia/train")
        )


def measure_model(model: str, sets: Sets) -> list[float]:
    matcher = Matcher.load(model, device="cpu")
    unseen, trivia = (evaluate_pairs(pairs, matcher).f1 for pairs in (sets.unseen, sets.trivia))
    search = evaluate_search(sets.corpus, model, "cpu")
    return [unseen, search.hit_at_1, search.recall_at_20, trivia]


def measure_peer(embed: peer_systems.Embed, sets: Sets) -> list[float]:
    """By cosine. A peer gets a threshold for each kind of pair, where qindex has only one."""
    unseen, trivia = (
        measure_pairs(*_cosines(embed, test), choose_threshold([_cosines(embed, dev)])).f1
        for test, dev in zip((sets.unseen, sets.trivia), sets.dev, strict=True)
    )
    vectors = embed(sets.corpus.questions)
    closeness = csr_array(vectors[sets.corpus.asked] @ vectors.T).toarray()
    search = sets.corpus.measure(np.argsort(-closeness)[:, : RECALL_DEPTH + 1].tolist())
    return [unseen, search.hit_at_1, search.recall_at_20, trivia]


def _cosines(embed: peer_systems.Embed, pairs: Sequence[Pair]) -> tuple[Floats, Flags]:
    firsts, seconds, labels = zip(*pairs, strict=True)
    left, right = (csr_array(embed(list(side))) for side in (firsts, seconds))
    return (left * right).sum(axis=1), np.array(labels)


def main(
    datasets: Path, model: Annotated[list[str] | None, typer.Option()] = None, peers: bool = True
) -> None:
    sets = Sets(datasets)

    def rows() -> Iterator[tuple[str, list[float]]]:
        for name in model or ["default"]:
            yield f"qindex, {name}", measure_model(name, sets)
        if peers:
            tfidf = peer_systems.character_tfidf(sets.corpus.questions)
            yield "Character TF-IDF", measure_peer(tfidf, sets)
            yield "sentence-transformers", measure_peer(peer_systems.sentence_transformer(), sets)

    print_table(
        ["", "Unseen pair F1", "Hit@1", "Recall@20", "Trivia pair F1"],
        ([name, *map(percent, figures)] for name, figures in rows()),
    )


if __name__ == "__main__":
    typer.run(main)
