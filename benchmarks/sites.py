"""Forum posts and visitors' messages: python -m benchmarks.sites DATASETS [--model NAME]

qindex has its shipped threshold, and a peer its best on the very rows that are measured.
"""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import typer

from benchmarks import peers
from benchmarks.report import percent, print_table
from qindex import Index
from qindex.markup import plain_text
from qindex.text import normalise
from qindex.types import Flags, Floats

DATA = Path(__file__).parent.parent / "data"

Peer: TypeAlias = Callable[[list[str], list[str]], Floats]  # (asked, stored) scores


def bm25(asked: list[str], stored: list[str]) -> Floats:
    """As a share of the query's score against itself, so that one threshold suits all."""
    import bm25s

    def words(text: str) -> list[str]:
        return [word for word in normalise(text).split() if word.isalnum()] or ["?"]

    def scores(query: str) -> Any:
        return index.get_scores(words(query))

    index = bm25s.BM25()
    index.index(list(map(words, [*stored, *asked])), show_progress=False)
    return np.stack([(s := scores(each))[: len(stored)] / s.max() for each in asked])


def sentence_transformers(asked: list[str], stored: list[str]) -> Floats:
    return np.asarray(_vectors(*asked) @ _vectors(*stored).T)


@cache
def _vectors(*texts: str) -> Any:
    return _backbone().encode(list(texts), normalize_embeddings=True)


@cache
def _backbone() -> Any:
    return peers.backbone(dtype=peers.fastest_type())


PEERS: dict[str, Peer] = {"BM25": bm25, "sentence-transformers": sentence_transformers}


def read(file: Path, **options: Any) -> pd.DataFrame:
    return pd.DataFrame(pd.read_csv(file, dtype=str, keep_default_na=False, **options))


def f1_precision_recall(called: Flags, true: Flags, positives: int) -> tuple[float, float, float]:
    right = int((called & true).sum())
    return 2 * right / (called.sum() + positives), right / max(1, called.sum()), right / positives


def at_best_threshold(scores: Floats, true: Flags, positives: int) -> tuple[float, float, float]:
    return max(f1_precision_recall(scores >= cut, true, positives) for cut in scores[true])


def pairs_of(square: np.ndarray) -> np.ndarray:
    return np.asarray(square[np.triu_indices(len(square), 1)])


def grouped_together(posts: pd.DataFrame, model: str) -> Flags:
    with (
        tempfile.TemporaryDirectory() as folder,
        Index.build(posts[["id", "title", "body"]], folder, model=model, device="cpu") as index,
    ):
        kept = {id: group.keep for group in index.dedup() for id in group.ids}
    names = np.array([kept.get(id, id) for id in posts.id])
    return pairs_of(names[:, None] == names)


def forums(file: Path, model: str, with_peers: bool) -> None:
    each_forum = [posts for _, posts in read(file).groupby("forum")]
    groups = (posts.group.to_numpy() for posts in each_forum)
    true = np.concatenate([pairs_of(each[:, None] == each) for each in groups])
    called = np.concatenate([grouped_together(posts, model) for posts in each_forum])
    rows = {"qindex": f1_precision_recall(called, true, true.sum())}
    texts = [(posts.title + "\n" + posts.body.map(plain_text)).tolist() for posts in each_forum]
    for name, peer in PEERS.items() if with_peers else ():
        squares = (peer(each, each) for each in texts)
        scores = np.concatenate([pairs_of(each + each.T) for each in squares])
        rows[name] = at_best_threshold(scores, true, true.sum())
    header = [file.name, "Pairwise F1", "Precision", "Recall"]
    print_table(header, ([name, *map(percent, row)] for name, row in rows.items()))


def faqs(datasets: Path) -> dict[str, dict[str, str]]:
    lines = (datasets / "files/COVID_Question.txt").read_text(encoding="utf-8").splitlines()
    file = datasets / "files/WikiQAQuestionsCorpusAr-En.tsv"
    wiki = read(file, sep="\t", encoding="utf-16", quoting=3).head(400)
    return {
        "covid": {str(number): line for number, line in enumerate(lines, 1) if line.strip()},
        "wikiqa": dict(zip(wiki.QuestionID, wiki.QuestionAr, strict=True)),
    }


def first_matches(entries: dict[str, str], asked: list[str], model: str) -> list[tuple[str, float]]:
    """Each one's id, and 1 if it was asked already."""
    rows = ({"id": id, "question": question} for id, question in entries.items())
    with (
        tempfile.TemporaryDirectory() as folder,
        Index.build(rows, folder, model=model, device="cpu") as index,
    ):
        return [(result[0].id, result.duplicate) for result in index.query_many(asked, k=1)]


def peer_s_first(peer: Peer, entries: dict[str, str], asked: list[str]) -> list[tuple[str, float]]:
    ids = list(entries)
    return [(ids[row.argmax()], row.max()) for row in peer(asked, list(entries.values()))]


def visitors(datasets: Path, model: str, with_peers: bool) -> None:
    messages = read(DATA / "messages/dev.csv").sort_values("faq", kind="stable")
    covered, rows, by_kind = (messages.entries != "").to_numpy(), [], []
    for name in ["qindex", *PEERS] if with_peers else ["qindex"]:
        first = []
        for faq, entries in faqs(datasets).items():
            asked = messages.message[messages.faq == faq].tolist()
            first += (
                peer_s_first(PEERS[name], entries, asked)
                if name in PEERS
                else first_matches(entries, asked, model)
            )
        pairs = zip(first, messages.entries, strict=True)
        hit = np.array([id in right.split() for (id, _), right in pairs])
        scores = np.array([score for _, score in first], dtype=np.float32)
        _, precision, found = (
            at_best_threshold(scores, hit, covered.sum())
            if name in PEERS
            else f1_precision_recall(scores > 0, hit, covered.sum())
        )
        rows.append([name, *map(percent, (hit[covered].mean(), found, precision))])
        kinds = messages.assign(hit=hit)[covered].groupby("kind").hit.mean()
        by_kind.append([name, *map(percent, kinds)])
    print_table(["Visitors", "Right entry first", "Found", "Precision"], rows)
    print_table(["Right entry first", *kinds.index], by_kind)


def main(datasets: Path, model: str = "default", peers: bool = True) -> None:
    for name in ("dev", "hard"):
        forums(DATA / f"posts/{name}.csv", model, peers)
    visitors(datasets, model, peers)


if __name__ == "__main__":
    typer.run(main)
