"""How often a score comes true: python -m benchmarks.reliability DATASETS [--model DIR]"""

from pathlib import Path

import numpy as np
import typer

from benchmarks.helpdesk import HelpDesk
from benchmarks.report import print_table
from qindex import Matcher
from qindex.evaluation.measures import calibration_error
from qindex.io.pairs import labels_of, read_labelled_pairs
from qindex.nsurl import charts
from qindex.nsurl.figures import save


def main(
    datasets: Path, model: str = "default", picture: Path = Path("docs/figures/reliability.png")
) -> None:
    matcher, scored = Matcher.load(model, device="cpu"), {}
    for name, file in (("Q2Q unseen", "q2q/unseen_test.csv"), ("Trivia", "trivia/test.csv")):
        pairs = read_labelled_pairs(datasets / file)
        scores = [result.score for result in matcher.compare_many(pair[:2] for pair in pairs)]
        scored[name] = np.array(scores), labels_of(pairs)
    answers = HelpDesk.for_test(datasets).ask(model)
    scored["Help desk"] = answers.score.to_numpy(), answers.hit.to_numpy()

    save(charts.reliability(scored), picture)
    errors = (f"{calibration_error(*each):.3f}" for each in scored.values())
    print_table(["", *scored], [["Calibration error", *errors]])


if __name__ == "__main__":
    typer.run(main)
