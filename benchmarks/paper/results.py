"""Making a run, and keeping its predictions, so that the tables need no model."""

import json
import logging
import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
from filelock import FileLock, Timeout

from benchmarks.paper.plan import RETIRED, Run, Study
from qindex.errors import QindexError
from qindex.evaluation.vote import Ballot, score_with_each
from qindex.files import replacing
from qindex.io.pairs import read_labelled_pairs
from qindex.model.saved import SETTINGS_FILE
from qindex.training.dataset import DataFiles
from qindex.training.recipe import BaseRecipe
from qindex.training.recipe_file import as_toml
from qindex.training.records import CARD_FILE, History
from qindex.training.run import train

log = logging.getLogger("qindex.benchmarks")

PARTS = {"seen": ("test",), "unseen": ("dev", "test")}


@dataclass(frozen=True)
class Result:
    recipe: list[str]
    losses: list[float]
    dev_f1: list[float]
    threshold: float
    scores: dict[str, list[float]]  # for each part of the split, in the order of its file

    @classmethod
    def find(cls, study: Study, run: Run) -> Self | None:
        file, recipe = _file(study, run), study.recipe(run)
        if not file.exists() or not (recipe or run.recipe in RETIRED):
            return None
        result = cls(**json.loads(file.read_bytes()))
        if recipe and result.recipe != _lines(recipe):
            raise QindexError(
                f"{file} was made with other settings. Delete it, or name another --results folder."
            )
        return result

    @property
    def words(self) -> str:
        """Where the word vectors came from, for a Siamese network as published."""
        config = tomllib.loads("\n".join(self.recipe))["architecture"]
        if "words" not in config:
            return ""
        if config["words"] == "contextual":
            return "ELMo" if config["elmo"] else "Frozen backbone"
        return Path(config["word_vectors"]).name or "Learnt from the training questions"

    def ballot(self, part: str = "test") -> Ballot:
        return Ballot(np.array(self.scores[part]), self.threshold)


def make(study: Study, run: Run) -> None:
    """Train and predict, unless the result is there or another process is at it."""
    recipe, model = study.recipe(run), study.models / str(run)
    if recipe is None:
        return
    model.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(model / "run.lock", timeout=0):
            if not Result.find(study, run):
                log.info("Running %s.", run)
                _save(_result(study, run, recipe), _file(study, run))
    except Timeout:
        log.info("Another process is running %s.", run)


def trained_model(study: Study, run: Run) -> Path:
    recipe, model = study.recipe(run), study.models / str(run)
    assert recipe
    card = model / CARD_FILE
    finished = (model / SETTINGS_FILE).exists()
    if not finished or "\n".join(as_toml(recipe)) not in card.read_text(encoding="utf-8"):
        # Only the paper's curves need a dev set. It would set the threshold of qindex's network.
        watched = run.split == "unseen" and run.recipe == "paper"
        dev = [study.file(run.split, "dev")] if watched else []
        train(DataFiles([study.file(run.split, "train")], dev), model, recipe, overwrite=True)
    return model


def _result(study: Study, run: Run, recipe: BaseRecipe) -> Result:
    model = trained_model(study, run)
    epochs, scores = History.load(model).epochs, {}
    for part in PARTS[run.split]:
        pairs = [pair[:2] for pair in read_labelled_pairs(study.file(run.split, part))]
        (ballot,) = score_with_each([model], pairs)
        # Rounded down, so that no score crosses a threshold.
        scores[part] = (np.floor(np.round(1000 * ballot.scores, 4)) / 1000).tolist()
    return Result(
        recipe=_lines(recipe),
        losses=[round(epoch["loss"], 4) for epoch in epochs],
        dev_f1=[round(f1, 4) for epoch in epochs for f1 in epoch["dev_f1"].values()],
        threshold=ballot.threshold,
        scores=scores,
    )


def _lines(recipe: BaseRecipe) -> list[str]:
    return [line for line in as_toml(recipe) if line]


def _file(study: Study, run: Run) -> Path:
    return study.results / f"{run}.json"


def _save(result: Result, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as draft:
        draft.write_text(json.dumps(asdict(result), separators=(",", ":")) + "\n")
