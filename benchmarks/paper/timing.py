"""The size of each network of Tables 1 and 3, and the time of an epoch on the task's whole file."""

import json
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import TypedDict

from benchmarks.paper.plan import CELLS, STAGES, Run, Study
from qindex.model.device import choose_device
from qindex.nsurl.recipe import TaskRecipe
from qindex.nsurl.trainer import TaskTrainer
from qindex.training.dataset import DataFiles, load_dataset

_FILE = "timing.json"


class Timing(TypedDict):
    parameters: int
    seconds: float
    peak_megabytes: int  # of the process so far


def stored_timings(study: Study) -> dict[str, Timing]:
    file = study.results / _FILE
    return json.loads(file.read_bytes()) if file.exists() else {}


def make_timings(study: Study) -> None:
    """In a process of its own, so that the peak of memory is not that of an earlier run."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        timings = process.submit(_time_each, study).result()
    study.results.mkdir(parents=True, exist_ok=True)
    (study.results / _FILE).write_text(json.dumps(timings, indent=1) + "\n")


def _time_each(study: Study) -> dict[str, Timing]:
    return {name: _time(study, name) for name in dict.fromkeys(["paper", *CELLS, *STAGES])}


def _time(study: Study, name: str) -> Timing:
    recipe = study.recipe(Run("seen", name, 1))
    assert isinstance(recipe, TaskRecipe)
    pairs = load_dataset(DataFiles([study.whole_file]), recipe).train.pairs
    trainer = TaskTrainer(pairs, recipe, choose_device("auto"))
    start = time.perf_counter()
    list(trainer.epoch())
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Timing(
        parameters=sum(weight.numel() for weight in trainer.network.trained().values()),
        seconds=round(seconds, 1),
        peak_megabytes=peak // (2**20 if sys.platform == "darwin" else 2**10),
    )
