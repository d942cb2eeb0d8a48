"""What the data and each part give: python -m benchmarks.variations DATASETS

Each variation is the default recipe, trained for one epoch. Finished models are used again.
"""

import logging
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import typer
from matplotlib.figure import Figure

from benchmarks.helpdesk import HelpDesk, measure
from benchmarks.report import percent, print_table
from benchmarks.twins import hit_at_1, twin_sets
from benchmarks.written import GROUPS
from qindex import Matcher
from qindex.evaluation.run import evaluate_pairs
from qindex.io.pairs import read_labelled_pairs
from qindex.model.config import Config
from qindex.model.saved import SETTINGS_FILE
from qindex.nsurl.figures import save
from qindex.training.dataset import DataFiles
from qindex.training.recipe import Recipe
from qindex.training.run import train

MEASURES = ["Q2Q pair F1", "Desk hit@1", "Desk F1", "Desk false alarms", "Palestinian hit@1"]
DOMAINS = [0, 5, 15, 50]
ABLATED_DOMAINS = 15
ABLATIONS: dict[str, dict[str, Any]] = {
    "the ON-LSTM": {"recurrent_layers": 0},
    "the head's MLP": {"head_bound": 0},
    "the second look": {"look_share": 0},
}


@dataclass(frozen=True)
class Study:
    datasets: Path
    models: Path

    def figures(self, domains: int, **changes: Any) -> list[float]:
        model = self.models / "-".join([f"domains-{domains}", *changes])
        q2q = self.datasets / "q2q"
        if not (model / SETTINGS_FILE).exists():
            files = DataFiles(
                [q2q / "unseen_train.csv", *written_files()[:domains]],
                [q2q / "unseen_dev.csv", self.datasets / "trivia/train.csv"],
            )
            train(files, model, Recipe(replace(Config(), **changes), epochs=1))
        pairs = read_labelled_pairs(q2q / "unseen_dev.csv")
        desk = measure(HelpDesk.for_dev().ask(str(model)))
        return [
            evaluate_pairs(pairs, Matcher.load(model, device="cpu")).f1,
            desk.hit_at_1,
            desk.f1,
            desk.false_alarms,
            hit_at_1(next(twin_sets(self.datasets)), str(model)),
        ]


@cache
def written_files() -> list[Path]:
    """One for each domain, in a seeded random order."""
    files = sorted(file for file in (GROUPS / "train").glob("*.csv") if file.stem != "mixed")
    return pd.Series(files).sample(frac=1, random_state=1).tolist()


def draw(rows: list[int], figures: list[list[float]]) -> Figure:
    figure = Figure((7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    for name, shares in zip(MEASURES, zip(*figures, strict=True), strict=True):
        axes.plot(rows, [100 * share for share in shares], marker="o", label=name)
    axes.set(xlabel="Model-written rows trained on", ylabel="Percent, on dev data", ylim=(0, 100))
    figure.legend(loc="outside right center")
    return figure


def main(
    datasets: Path,
    models: Path = Path("models/variations"),
    picture: Path = Path("docs/figures/amount.png"),
) -> None:
    study = Study(datasets, models)
    by_amount = {domains: study.figures(domains) for domains in DOMAINS}
    rows = [sum(len(pd.read_csv(file)) for file in written_files()[:count]) for count in DOMAINS]
    save(draw(rows, list(by_amount.values())), picture)
    print_table(
        ["Domains", "Rows", *MEASURES],
        (
            [str(domains), f"{count:,}", *map(percent, by_amount[domains])]
            for domains, count in zip(DOMAINS, rows, strict=True)
        ),
    )

    def change(without: dict[str, Any]) -> list[str]:
        both = zip(
            study.figures(ABLATED_DOMAINS, **without), by_amount[ABLATED_DOMAINS], strict=True
        )
        return [f"{100 * (ablated - whole):+.1f}" for ablated, whole in both]

    print()
    print_table(["Without", *MEASURES], ([name, *change(c)] for name, c in ABLATIONS.items()))


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("qindex").setLevel(logging.INFO)
    typer.run(main)
