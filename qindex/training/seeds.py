"""A run with several seeds: a model for each, in one folder, all from the same data and recipe."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from qindex.errors import QindexError
from qindex.evaluation.vote import VoteMeasures, measure_vote, score_with_each
from qindex.io.pairs import labels_of
from qindex.model.device import Device, choose_device
from qindex.model.saved import SETTINGS_FILE, WEIGHTS_FILE, seed_folder, seed_folders
from qindex.training.card import CARD_FILE
from qindex.training.dataset import DataFiles
from qindex.training.history import HISTORY_FILE, History
from qindex.training.recipe import AnyRecipe
from qindex.training.run import Run

log = logging.getLogger(__name__)


def train_seeds(
    files: DataFiles,
    out: Path,
    recipe: AnyRecipe,
    seeds: Sequence[int],
    *,
    device: Device = "auto",
    overwrite: bool = False,
    command: str | None = None,
) -> dict[str, VoteMeasures]:
    """Train the seeds that `out` lacks. Gives their spread and their vote on each dev set."""
    torch_device, run = choose_device(device), Run.prepare(files, recipe, out)
    strangers = [folder for folder in seed_folders(out) if not _is_of(run, folder)]
    strangers += [out] * (out / SETTINGS_FILE).exists()
    if strangers and not overwrite:
        raise QindexError(
            f"{strangers[0]} holds a model of another run, which must not join this one's vote. "
            "Add --replace, or choose another --out."
        )

    for seed in dict.fromkeys(seeds):
        folder = seed_folder(out, seed)
        if _is_of(run, folder):
            log.info("Seed %d is trained already.", seed)
            continue
        log.info("Seed %d.", seed)
        seeded = replace(run, recipe=replace(run.recipe, seed=seed), out=folder)
        seeded.train(f"{out.resolve().name}/{folder.name}", torch_device, overwrite, command)
    for folder in strangers:  # only now, so that a run which fails costs no model
        if folder == out or not _is_of(run, folder):
            for file in (SETTINGS_FILE, WEIGHTS_FILE, HISTORY_FILE, CARD_FILE):
                (folder / file).unlink(missing_ok=True)

    return {
        name: measure_vote(
            score_with_each([out], [pair[:2] for pair in pairs], device),
            labels_of(pairs),
        )
        for name, pairs in run.data.dev.items()
    }


def _is_of(run: Run, folder: Path) -> bool:
    whole = all((folder / file).exists() for file in (SETTINGS_FILE, HISTORY_FILE))
    return whole and History.load(folder).run == run.digest
