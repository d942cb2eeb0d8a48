"""One training run, from files to a saved model with its card."""

import hashlib
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from tqdm import tqdm

from qindex.errors import QindexError
from qindex.evaluation.pair_measures import Gain, PairMeasures, choose_threshold, measure_pairs
from qindex.io.pairs import Pair, labels_of
from qindex.model.device import Device, choose_device
from qindex.model.hub import digest_of
from qindex.model.saved import CHECKPOINT_FILE, SETTINGS_FILE, SavedModel, seed_folders
from qindex.training.card import CARD_FILE, write_card
from qindex.training.dataset import DataFiles, Dataset, load_dataset
from qindex.training.history import History
from qindex.training.recipe import AnyRecipe, Recipe
from qindex.training.search_trainer import SearchTrainer
from qindex.training.sources import with_sources, with_start
from qindex.training.task_trainer import TaskTrainer
from qindex.training.trainer import Trainer

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 300


def train(
    files: DataFiles,
    out: Path,
    recipe: AnyRecipe,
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
    torch_device = choose_device(device)
    return Run.prepare(files, recipe, out).train(
        out.resolve().name, torch_device, overwrite, command
    )


@dataclass(frozen=True)
class Run:
    files: DataFiles
    data: Dataset
    recipe: AnyRecipe
    start: SavedModel | None
    out: Path
    digest: str  # of all that decides the model, bar the seed

    @classmethod
    def prepare(cls, files: DataFiles, recipe: AnyRecipe, out: Path) -> Self:
        if out.is_file():
            raise QindexError(f"{out} is a file. Give --out a folder for the model.")
        recipe = with_start(with_sources(recipe))
        data, name = load_dataset(files, recipe), getattr(recipe, "start", "")
        start = SavedModel.load(name) if name else None
        vectors = Path(getattr(recipe.architecture, "word_vectors", ""))
        sources = vectors.is_file() and digest_of([vectors]), start and start.fingerprint
        inputs = data.train, list(data.dev.values()), sources
        digest = hashlib.sha256(repr((inputs, replace(recipe, seed=0))).encode()).hexdigest()
        return cls(files, data, recipe, start, out, digest)

    def train(
        self, name: str, device: str, overwrite: bool, command: str | None
    ) -> dict[str, PairMeasures]:
        data, recipe, out = self.data, self.recipe, self.out
        trainer: Trainer = (
            SearchTrainer(data, recipe, device)
            if isinstance(recipe, Recipe)
            else TaskTrainer(data.train.as_pairs(), recipe, device)
        )
        out.mkdir(parents=True, exist_ok=True)
        before = self._measure_start(trainer)
        self._run_epochs(trainer, overwrite)

        network, shape = trainer.network, trainer.finish()
        threshold, measures = self._measure(trainer, data.dev)
        measures |= {dev: _gain(dev, before[dev], measures[dev]) for dev in before}
        model = SavedModel(name, shape, network.pin, threshold, network.serialize())
        parameters = sum(weight.numel() for weight in network.trained().values())
        History(self.digest, parameters, trainer.history).save(out)
        write_card(out / CARD_FILE, model, self.files, recipe, len(data.train), measures, command)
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
            f1 = {name: dev.f1 for name, dev in self._measure(trainer, self.data.dev)[1].items()}
            epoch = trainer.end_epoch(f1)
            trainer.save_checkpoint(checkpoint, stamp)
            figures = "".join(f", dev F1 {100 * share:.1f}" for share in f1.values())
            log.info("%s: %.0f s, loss %.3f%s", title, epoch["seconds"], epoch["loss"], figures)

    def _measure_start(self, trainer: Trainer) -> dict[str, PairMeasures]:
        if not self.start:
            return {}
        return {
            name: measure_pairs(trainer.score(pairs), labels_of(pairs), self.start.threshold)
            for name, pairs in self.data.dev.items()
        }

    def _measure(
        self, trainer: Trainer, dev: dict[str, list[Pair]]
    ) -> tuple[float, dict[str, PairMeasures]]:
        """One threshold for all the dev sets, and the figures of each at it."""
        scored = {name: (trainer.score(pairs), labels_of(pairs)) for name, pairs in dev.items()}
        tuned = dev and isinstance(self.recipe, Recipe)
        threshold = choose_threshold(scored.values()) if tuned else 0.5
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
