"""Training a system of the shared task, on batches of pairs."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch

from qindex.io.pairs import Pair, questions_of
from qindex.nsurl.config import TaskConfig
from qindex.nsurl.pair_network import PairNetwork
from qindex.nsurl.recipe import TaskRecipe
from qindex.training.augmentation import augment, connected
from qindex.training.trainer import Trainer, rise_and_fall
from qindex.types import Floats

log = logging.getLogger(__name__)

_BATCHES_SORTED_TOGETHER = 50
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, fused=True),
    "adamw": partial(torch.optim.AdamW, fused=True),
    "nadam": torch.optim.NAdam,
}


class TaskTrainer(Trainer):
    network: PairNetwork

    def __init__(self, pairs: Sequence[Pair], recipe: TaskRecipe, device: str) -> None:
        super().__init__(recipe.seed, recipe.epochs)
        self._recipe, config = recipe, recipe.architecture
        self._pairs = augment(pairs, recipe.augmentation)
        log.info("Training on %d pairs, %d once augmented.", len(pairs), len(self._pairs))
        torch.manual_seed(recipe.seed)
        self.network = config.network_class().create(config, self._pairs, recipe.seed, device)
        if weights := self.network.trained():
            self.optimizer = _OPTIMIZERS[recipe.optimizer](weights.values())
        else:  # scikit-learn has fitted it already
            self.epochs = 0

    def draw_batches(self, rng: np.random.Generator, resuming: bool) -> list[list[Pair]]:
        recipe = self._recipe
        batchings: dict[str, Callable[..., list[list[Pair]]]] = {
            "shuffled": shuffled,
            "components": by_component,
            "lengths": partial(by_length, length=self.network.length),
        }
        batches = batchings[recipe.batching](self._pairs, recipe.batch_pairs, rng)
        return batches[: recipe.epoch_batches or None]

    def training_step(self, batch: list[Pair], progress: float, rng: np.random.Generator) -> float:
        recipe = self._recipe
        with self.autocast():
            outputs = self.network([pair[:2] for pair in batch]).float()
        labels = torch.tensor([float(pair.duplicate) for pair in batch], device=outputs.device)
        rate_scale = rise_and_fall(progress, recipe.warm_up) if recipe.warm_up else 1
        loss = self.network.loss(outputs, labels)
        return self.optimizer_step(loss, rate_scale * recipe.learning_rate, recipe.clip_norm)

    def score(self, pairs: Sequence[Pair]) -> Floats:
        return self.network.score([pair[:2] for pair in pairs])

    def finish(self) -> TaskConfig:
        return self._recipe.architecture


def shuffled(pairs: Sequence[Pair], size: int, rng: np.random.Generator) -> list[list[Pair]]:
    return _cut(_mixed(pairs, rng), size)


def by_component(pairs: Sequence[Pair], size: int, rng: np.random.Generator) -> list[list[Pair]]:
    """Linked questions stay together, so an epoch encodes each about once, not once a pair."""
    questions = questions_of(pairs)
    component = connected(questions, pairs)
    rank = dict(zip(questions, rng.permutation(len(questions)).tolist(), strict=True))
    return _cut(sorted(_mixed(pairs, rng), key=lambda pair: rank[component[pair.first][0]]), size)


def by_length(
    pairs: Sequence[Pair], size: int, rng: np.random.Generator, length: Callable[[str, str], int]
) -> list[list[Pair]]:
    """Pairs of like length stay together, so that a transformer sees little padding."""
    batches = [
        batch
        for some in shuffled(pairs, size * _BATCHES_SORTED_TOGETHER, rng)
        for batch in _cut(sorted(some, key=lambda pair: length(*pair[:2])), size)
    ]
    return [batches[place] for place in rng.permutation(len(batches))]


def _mixed(pairs: Sequence[Pair], rng: np.random.Generator) -> list[Pair]:
    return [pairs[place] for place in rng.permutation(len(pairs))]


def _cut(pairs: list[Pair], size: int) -> list[list[Pair]]:
    return [pairs[start : start + size] for start in range(0, len(pairs), size)]
