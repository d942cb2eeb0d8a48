"""A system's figures on a set. Its answers are kept, so that none is worked out twice."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from benchmarks.quality.sets import CALIBRATION, Set
from benchmarks.quality.systems import Matches, System
from benchmarks.quality.tasks import Desk, Pairs, Task
from benchmarks.report import percent
from qindex.evaluation.measures import calibration_error
from qindex.files import replacing
from qindex.types import Flags, Floats

KEPT = Path("models/quality")
_COSINES = np.arange(1, 200) / 200


def answers_of(system: System, task: Task) -> Matches:
    digest = hashlib.sha256(json.dumps(task.inputs).encode()).hexdigest()
    file = KEPT / system.key / f"{digest[:16]}.npz"
    if not file.exists():
        answers = task.ask(system)
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as draft, draft.open("wb") as written:
            np.savez(written, scores=answers.scores, rows=answers.rows)
    with np.load(file) as stored:
        return Matches(**stored)


def best_threshold(system: System, task: Task) -> float:
    """The cosine that gives the best F1. Among equals, the middle one."""
    answers = answers_of(system, task)
    f1 = np.array([task.measure(answers, cut)["F1"] for cut in _COSINES])
    best = _COSINES[f1 == f1.max()]
    return float(best[len(best) // 2])


@dataclass(frozen=True)
class Result:
    system: System
    task: Task
    answers: Matches
    threshold: float

    @classmethod
    def of(cls, system: System, chosen: Set, datasets: Path) -> Self:
        task, threshold = chosen.load(datasets), system.threshold
        if threshold is None and {"F1", "right"} & set(chosen.measures):
            dev = chosen.tuned_on(datasets) if chosen.tuned_on else task
            threshold = best_threshold(system, dev)
        return cls(system, task, answers_of(system, task), threshold or 0)

    @property
    def outcomes(self) -> tuple[Floats, Flags]:
        assert isinstance(self.task, Pairs | Desk)
        return self.task.outcomes(self.answers)

    def cell(self, measure: str) -> str:
        if measure == CALIBRATION:
            is_probability = self.system.threshold is not None
            return f"{calibration_error(*self.outcomes):.3f}" if is_probability else ""
        figure = self.task.measure(self.answers, self.threshold)[measure]
        return f"{figure:,}" if measure == "right" else percent(figure)

    def by_kind(self) -> dict[str, float]:
        assert isinstance(self.task, Desk)
        return self.task.by_kind(self.answers, self.threshold)
