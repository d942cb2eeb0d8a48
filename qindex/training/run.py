"""A training run, from files to a saved model with its card, or to a model for each seed."""

import hashlib
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from tqdm import tqdm

from qindex.errors import QindexError
from qindex.evaluation.measures import Gain, PairMeasures, measure_pairs
from qindex.evaluation.run import evaluate_pairs
from qindex.evaluation.vote import VoteMeasures, measure_vote, score_with_each
from qindex.io.pairs import labels_of
from qindex.model.device import Device, choose_device
from qindex.model.hub import digest_of
from qindex.model.matcher import Matcher
from qindex.model.saved import (
    CHECKPOINT_FILE,
    SETTINGS_FILE,
    WEIGHTS_FILE,
    SavedModel,
    seed_folder,
    seed_folders,
)
from qindex.training.calibration import choose_threshold, threshold_for
from qindex.training.dataset import DataFiles, Dataset, load_dataset
from qindex.training.recipe import BaseRecipe
from qindex.training.records import CARD_FILE, HISTORY_FILE, History, write_card
from qindex.training.trainer import Trainer

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 300


def train(
    files: DataFiles,
    out: Path,
    recipe: BaseRecipe,
    *,
    device: Device = "auto",
    overwrite: bool = False,
    command: str | None = None,
) -> dict[str, PairMeasures]:
    """Train a model into `out`, or resume the same run there. Gives each dev set's figures."""
    if (out / SETTINGS_FILE).exists() and not overwrite:
        raise QindexError(f"{out} already holds a model. Add --replace, or choose another --out.")
    if seed_folders(out):
        raise QindexError(f"{out} holds a model for each of several seeds. Choose another --out.")
    return Run.prepare(files, recipe, out, device).train(out.resolve().name, overwrite, command)


def train_seeds(
    files: DataFiles,
    out: Path,
    recipe: BaseRecipe,
    seeds: Sequence[int],
    *,
    device: Device = "auto",
    overwrite: bool = False,
    command: str | None = None,
) -> dict[str, VoteMeasures]:
    """Train the seeds that `out` lacks. Gives their spread and their vote on each dev set."""
    run = Run.prepare(files, recipe, out, device)
    strangers = [folder for folder in seed_folders(out) if not run.made(folder)]
    strangers += [out] * (out / SETTINGS_FILE).exists()
    if strangers and not overwrite:
        raise QindexError(
            f"{strangers[0]} holds a model of another run, which must not join this one's vote. "
            "Add --replace, or choose another --out."
        )

    for seed in dict.fromkeys(seeds):
        folder = seed_folder(out, seed)
        if run.made(folder):
            log.info("Seed %d is trained already.", seed)
            continue
        log.info("Seed %d.", seed)
        seeded = replace(run, recipe=replace(run.recipe, seed=seed), out=folder)
        seeded.train(f"{out.resolve().name}/{folder.name}", overwrite, command)
    for folder in strangers:  # only now, so that a run which fails costs no model
        if folder == out or not run.made(folder):
            for file in (SETTINGS_FILE, WEIGHTS_FILE, HISTORY_FILE, CARD_FILE):
                (folder / file).unlink(missing_ok=True)

    return {
        name: measure_vote(
            score_with_each([out], [pair[:2] for pair in pairs], device),
            labels_of(pairs),
        )
        for name, pairs in run.data.dev.items()
    }


@dataclass(frozen=True)
class Run:
    files: DataFiles
    data: Dataset
    recipe: BaseRecipe
    start: SavedModel | None
    out: Path
    device: Device
    digest: str  # of all that decides the model, bar the seed

    @classmethod
    def prepare(cls, files: DataFiles, recipe: BaseRecipe, out: Path, device: Device) -> Self:
        if out.is_file():
            raise QindexError(f"{out} is a file. Give --out a folder for the model.")
        device, recipe = choose_device(device), recipe.with_sources().with_start()
        data, start = load_dataset(files, recipe), recipe.starting_model()
        sources = [digest_of([p]) for p in map(Path, recipe.sources.values()) if p.is_file()]
        inputs = data.train, list(data.dev.values()), sources, start and start.fingerprint
        digest = hashlib.sha256(repr((inputs, replace(recipe, seed=0))).encode()).hexdigest()
        return cls(files, data, recipe, start, out, device, digest)

    def made(self, folder: Path) -> bool:
        """Whether the folder has a finished model of this run, of any seed."""
        whole = all((folder / file).exists() for file in (SETTINGS_FILE, HISTORY_FILE))
        return whole and History.load(folder).run == self.digest

    def train(self, name: str, overwrite: bool, command: str | None) -> dict[str, PairMeasures]:
        data, recipe, out = self.data, self.recipe, self.out
        if caveat := recipe.caveat():
            log.warning(caveat)
        before, trainer = self._measure_start(), recipe.trainer(data, self.device)
        out.mkdir(parents=True, exist_ok=True)
        self._run_epochs(trainer, overwrite)

        network, config = trainer.network, trainer.finish()
        threshold, measures = self._measure(trainer)
        measures |= {dev: _gain(dev, before[dev], measures[dev]) for dev in before}
        model = SavedModel(name, config, network.pin, threshold, network.serialize())
        parameters = sum(weight.numel() for weight in network.trained().values())
        History(self.digest, parameters, trainer.history).save(out)
        rows = len(data.train)
        write_card(out / CARD_FILE, model, self.files, recipe, rows, measures, command, caveat)
        model.save(out)
        (out / CHECKPOINT_FILE).unlink(missing_ok=True)
        return measures

    def _run_epochs(self, trainer: Trainer, overwrite: bool) -> None:
        checkpoint = self.out / CHECKPOINT_FILE
        stamp = f"{self.digest} {self.recipe.seed} {trainer.network.pin}"
        if checkpoint.exists() and trainer.resume(checkpoint, stamp):
            done = len(trainer.history), len(trainer.losses)
            log.info("Resuming after epoch %d and %d batches.", *done)
        elif checkpoint.exists() and not overwrite:
            raise QindexError(
                f"{self.out} holds an unfinished run with other data or settings. "
                "Repeat its command to resume it, choose another --out, or add --replace."
            )
        while len(trainer.history) < trainer.epochs:
            title = f"Epoch {len(trainer.history) + 1} of {trainer.epochs}"
            _train_epoch(trainer, title, lambda: trainer.save_checkpoint(checkpoint, stamp))
            f1 = {name: dev.f1 for name, dev in self._measure(trainer)[1].items()}
            epoch = trainer.end_epoch(f1)
            trainer.save_checkpoint(checkpoint, stamp)
            figures = "".join(f", dev F1 {100 * share:.1f}" for share in f1.values())
            log.info("%s: %.0f s, loss %.3f%s", title, epoch["seconds"], epoch["loss"], figures)

    def _measure_start(self) -> dict[str, PairMeasures]:
        """As it was saved: the network in training may lack a part of it."""
        if not self.start or self.recipe.imitates:
            return {}
        matcher = Matcher(self.start, self.device)
        return {name: evaluate_pairs(pairs, matcher) for name, pairs in self.data.dev.items()}

    @cached_property
    def _start_s_share(self) -> float:
        """Of the dev pairs, those that the starting model calls duplicates."""
        assert self.start
        pairs = [pair[:2] for each in self.data.dev.values() for pair in each]
        found = Matcher(self.start, self.device).compare_many(pairs)
        return float(np.mean([each.duplicate for each in found]))

    def _measure(self, trainer: Trainer) -> tuple[float, dict[str, PairMeasures]]:
        """One threshold for all the dev sets, and the figures of each at it."""
        dev = self.data.dev
        scored = {name: (trainer.score(pairs), labels_of(pairs)) for name, pairs in dev.items()}
        threshold = choose_threshold(scored.values()) if dev and self.recipe.tunes_on_dev else 0.5
        if self.start and self.recipe.imitates:
            own = scored.values()
            threshold = threshold_for(self._start_s_share, own) if dev else self.start.threshold
        return threshold, {name: measure_pairs(*scored[name], threshold) for name in dev}


def _gain(name: str, before: PairMeasures, after: PairMeasures) -> Gain:
    if after.f1 < before.f1:
        log.warning("On %s, the model did better before. Keep that one, or add rows.", name)
    return Gain.between(before, after)


def _train_epoch(trainer: Trainer, title: str, save: Callable[[], None]) -> None:
    layout, saved_at = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}", time.monotonic()
    with tqdm(desc=title, total=100, bar_format=layout, leave=False, disable=None) as bar:
        for done in trainer.epoch():
            bar.set_postfix_str(f"loss {np.mean(trainer.losses[-20:]):.3f}", refresh=False)
            bar.update(int(100 * done) - bar.n)
            if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                save()
                saved_at = time.monotonic()
