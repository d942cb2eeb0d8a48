"""Several models on the same pairs: the spread of their F1, and their majority vote."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from qindex.evaluation.measures import measure_pairs
from qindex.model.device import Device
from qindex.model.matcher import Matcher
from qindex.model.saved import CHECKPOINT_FILE, seed_folders, shipped_models
from qindex.types import Flags, Floats, TextPair

log = logging.getLogger(__name__)


class Ballot(NamedTuple):
    """One model's score for each pair."""

    scores: Floats
    threshold: float


@dataclass(frozen=True)
class VoteMeasures:
    """The columns of the paper's Tables 2 and 4: F1 of the duplicate label, from 0 to 1."""

    models: int
    pairs: int
    min: float
    max: float
    average: float
    vote: float


def each_model(names: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Each once. The folder of a run with several seeds stands for all of its models."""
    models: dict[Path | str, str] = {}
    for name in names:
        if name in shipped_models():  # even beside a folder of that name
            models[str(name)] = str(name)
            continue
        for folder in [*map(str, seed_folders(Path(name)))] or [os.fspath(name)]:
            models.setdefault(Path(folder).resolve(), folder)
        for checkpoint in Path(name).glob(f"seed-*/{CHECKPOINT_FILE}"):
            log.warning("%s is not finished. Repeat its `qindex train`.", checkpoint.parent)
    return list(models.values())


def score_with_each(
    models: Iterable[str | os.PathLike[str]],
    pairs: Sequence[TextPair],
    device: Device = "auto",
    threshold: float | None = None,
) -> list[Ballot]:
    ballots = []
    for model in each_model(models):  # one in memory at a time
        matcher = Matcher.load(model, device=device)
        scores = np.array([result.score for result in matcher.compare_many(pairs)])
        ballots.append(Ballot(scores, matcher.threshold(threshold)))
    return ballots


def vote(ballots: Sequence[Ballot]) -> Flags:
    """The majority's verdicts. A tie goes to the side whose scores are further from a threshold."""
    margins = np.array([scores - threshold for scores, threshold in ballots])
    lead = np.where(margins >= 0, 1, -1).sum(axis=0)
    return np.asarray(np.where(lead == 0, margins.sum(axis=0) >= 0, lead > 0))


def measure_vote(ballots: Sequence[Ballot], labels: Flags) -> VoteMeasures:
    f1 = [measure_pairs(scores, labels, threshold).f1 for scores, threshold in ballots]
    together = measure_pairs(vote(ballots).astype(np.float32), labels, 0.5).f1
    return VoteMeasures(len(f1), len(labels), min(f1), max(f1), sum(f1) / len(f1), together)
