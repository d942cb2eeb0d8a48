"""The pairs that a run trains on, and those that choose its threshold."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from qindex.errors import QindexError
from qindex.tables.pairs import Pair, questions_of, read_labelled_pairs, read_pairs
from qindex.text import canonical
from qindex.training.augmentation import connected
from qindex.training.recipe import AnyRecipe, Recipe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DataFiles:
    train: Sequence[Path]
    dev: Sequence[Path] = ()
    exclude: Sequence[Path] = ()  # pairs whose questions must stay unseen
    divide: Sequence[Path] = ()  # a third of each is a dev set, and the rest is trained on
    encoding: str | None = None


@dataclass(frozen=True)
class Dataset:
    """In the form that the recipe's model reads."""

    train: list[Pair]
    dev: dict[str, list[Pair]]  # each set under the name that reports give it


def load_dataset(files: DataFiles, recipe: AnyRecipe) -> Dataset:
    """No question of a dev set that chooses a threshold is trained on.

    A system of the task chooses nothing, so its dev sets are only measured, and may share
    questions with training as the task's test set did.
    """
    excluded = {
        canonical(question)
        for path in files.exclude
        for pair in read_pairs(path, files.encoding)
        for question in pair
    }
    form = recipe.architecture.reading.form

    def read(path: Path) -> list[Pair]:
        raw = read_labelled_pairs(path, files.encoding)
        pairs = [Pair(form(a), form(b), label) for a, b, label in raw]
        return _without(pairs, excluded, "an excluded")

    train = [pair for path in files.train for pair in read(path)]
    dev = {str(path): read(path) for path in files.dev}
    for path in files.divide:
        kept, dev[f"a third of {path}"] = _hold_out(read(path), 1 / 3)
        train += kept
    if isinstance(recipe, Recipe):
        if not dev and recipe.dev_share:
            train, dev["the part held out"] = _hold_out(train, recipe.dev_share)
        train = _without(train, set(questions_of(chain(*dev.values()))), "a dev")

    for name, pairs in [("the training set", train), *dev.items()]:
        if len({pair.duplicate for pair in pairs}) < 2:
            raise QindexError(
                f"The {len(pairs)} pairs of {name} need both duplicates and non-duplicates. "
                "Add pairs, or give --dev a file about other questions."
            )
    return Dataset(train, dev)


def _without(pairs: list[Pair], questions: set[str], kind: str) -> list[Pair]:
    kept = [pair for pair in pairs if questions.isdisjoint(map(canonical, pair[:2]))]
    if len(kept) < len(pairs):
        log.info("Pairs left out for having %s question: %d.", kind, len(pairs) - len(kept))
    return kept


def _hold_out(pairs: list[Pair], share: float) -> tuple[list[Pair], list[Pair]]:
    """Set aside whole connected components, so that dev questions are never trained on."""
    component = connected(questions_of(pairs), pairs)
    components: dict[str, list[Pair]] = {}
    for pair in pairs:
        components.setdefault(component[pair.first][0], []).append(pair)
    shuffled = list(components.values())
    random.Random(1).shuffle(shuffled)  # not the run's seed: all seeds are measured on one part

    train: list[Pair] = []
    dev: list[Pair] = []
    wanted = share * len(pairs)
    for part in shuffled:
        short = len(dev) < wanted or len({pair.duplicate for pair in dev}) < 2
        (dev if short and len(part) <= len(pairs) / 3 else train).extend(part)
    return train, dev
