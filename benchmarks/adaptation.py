"""`qindex train --from default` on a bank's questions: python -m benchmarks.adaptation DATASETS"""

import tempfile
from pathlib import Path

import pandas as pd
import typer

from benchmarks.quality.systems import Qindex
from benchmarks.report import percent, print_table
from benchmarks.speed import cost


def intent_accuracy(known: pd.DataFrame, asked: pd.DataFrame, model: str) -> float:
    found = Qindex(model).search(known.question.tolist(), asked.question.tolist(), k=1)
    return float((known.group.to_numpy()[found.rows[:, 0]] == asked.group).mean())


def main(datasets: Path, model: str = "default", rows: int = 1000) -> None:
    known, asked = (pd.read_csv(datasets / f"banking/{name}.csv") for name in ("train", "test"))
    with tempfile.TemporaryDirectory() as folder:
        file, adapted = f"{folder}/rows.csv", f"{folder}/adapted"
        known.sample(rows, random_state=1).to_csv(file, index=False)
        train = ["train", file, "--from", model, "--out", adapted, "--device", "cpu"]
        seconds = cost("-m", "qindex", *train).seconds
        accuracy = [percent(intent_accuracy(known, asked, each)) for each in (model, adapted)]
    print_table(
        ["Rows", "Training", "Intent accuracy before", "After"],
        [[f"{rows:,}", f"{seconds:.0f} s", *accuracy]],
    )


if __name__ == "__main__":
    typer.run(main)
