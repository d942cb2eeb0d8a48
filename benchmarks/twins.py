"""A question in a dialect or in English: python -m benchmarks.twins DATASETS [--model DIR]"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import typer

from benchmarks import peers
from benchmarks.report import percent, print_table
from benchmarks.searching import first_matches, row_of
from benchmarks.written import dev_groups
from qindex.text import normalise

DIALECTS = ("levantine", "egyptian", "gulf", "maghrebi")


class Twins(NamedTuple):
    name: str
    standard: list[str]
    asked: list[str]
    rows: list[int]  # for each one asked, its twin's place in `standard`


def twin_sets(datasets: Path) -> Iterator[Twins]:
    for name in ("palestinian", "english"):
        rows = pd.read_csv(datasets / f"twins/{name}_dev.csv")
        yield Twins(name, rows.standard.tolist(), rows.twin.tolist(), rows.index.tolist())

    rows, group = dev_groups(), ["family", "group"]
    standard = rows[rows.variety == "standard"].drop_duplicates(group)
    places = standard[group].assign(place=range(len(standard)))
    for name in DIALECTS:
        asked = rows[rows.variety == name].merge(places, on=group)
        yield Twins(name, standard.question.tolist(), asked.question.tolist(), asked.place.tolist())


def hit_at_1(twins: Twins, model: str) -> float:
    found = [row_of(match) for match in first_matches(twins.standard, twins.asked, model)]
    return float(np.equal(found, twins.rows).mean())


def untrained(twins: Twins, meaning: peers.Embed) -> list[int]:
    """The nearest by the backbone's cosine plus that of character TF-IDF."""
    standard, asked = (list(map(normalise, side)) for side in (twins.standard, twins.asked))
    spelling = peers.character_tfidf(standard)
    closeness = meaning(twins.asked) @ meaning(twins.standard).T
    closeness += (spelling(asked) @ spelling(standard).T).toarray()
    return list(closeness.argmax(axis=1))


def main(datasets: Path, model: str = "default") -> None:
    meaning = peers.sentence_transformer()

    def row(twins: Twins) -> list[str]:
        hits = hit_at_1(twins, model), np.equal(untrained(twins, meaning), twins.rows).mean()
        return [twins.name.title(), f"{len(twins.asked):,}", *map(percent, hits)]

    print_table(["Twin", "Asked", "qindex", "Untrained"], map(row, twin_sets(datasets)))


if __name__ == "__main__":
    typer.run(main)
