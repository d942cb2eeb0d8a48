"""Whether shared words give a training pair's label away: python -m benchmarks.overlap"""

from itertools import chain, combinations
from pathlib import Path

import numpy as np
import torch
import typer
from matplotlib.figure import Figure

from benchmarks.fine_tune import read_rows
from benchmarks.written import GROUPS
from qindex.nsurl.figures import save
from qindex.text import normalise, words_read
from qindex.training.examples import Examples, families_of
from qindex.training.overlap import no_counts, pair_weights, word_overlap
from qindex.types import Flags, Floats

_EDGES = np.arange(11) / 10


def overlaps_of(rows: Examples) -> tuple[Floats, Flags]:
    """Of every two questions of a family, and whether they are duplicates."""
    families = (
        [(words_read(normalise(row.question)), row.group) for row in chain(*groups)]
        for groups in families_of(rows.members)
    )
    pairs = [pair for family in families for pair in combinations(family, 2)]
    overlaps = [word_overlap(one, other) for (one, _), (other, _) in pairs]
    return np.array(overlaps), np.array([one == other for (_, one), (_, other) in pairs])


def draw(overlaps: Floats, duplicate: Flags) -> Figure:
    weighed = pair_weights(overlaps.tolist(), torch.from_numpy(duplicate), no_counts()).numpy()
    panels = {"As written": np.ones(len(overlaps)), "As training weighs them": weighed}
    figure = Figure((9, 3.6), dpi=110, layout="constrained")
    for axes, (title, weights) in zip(
        figure.subplots(1, 2, sharey=True), panels.items(), strict=True
    ):
        labels = {"Duplicates": duplicate, "Near misses": ~duplicate}
        axes.hist(
            # Training's bands hold their upper edge, and matplotlib's bins their lower one.
            [(overlaps[rows] - 1e-6).clip(min=0) for rows in labels.values()],
            _EDGES.tolist(),
            weights=[100 * weights[rows] / weights[rows].sum() for rows in labels.values()],
            label=list(labels),
        )
        axes.set(title=title, xlabel="Word overlap (Jaccard's index)", xticks=_EDGES)
    figure.axes[0].set(ylabel="Share of the label's pairs, %")
    figure.axes[1].legend()
    return figure


def main(picture: Path = Path("docs/figures/overlap.png")) -> None:
    overlaps, duplicate = overlaps_of(read_rows(GROUPS / "train"))
    save(draw(overlaps, duplicate), picture)
    print(f"{duplicate.sum():,} pairs of duplicates, and {(~duplicate).sum():,} of near misses.")


if __name__ == "__main__":
    typer.run(main)
