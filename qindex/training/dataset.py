"""The pairs that a run trains on, and those that choose its threshold."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qindex.errors import QindexError
from qindex.tables.pairs import Pair, read_labelled_pairs, read_pairs
from qindex.text import canonical
from qindex.training.augmentation import connected, questions_of
from qindex.training.recipe import Recipe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DataFiles:
    train: Sequence[Path]
    dev: Sequence[Path] = ()
    exclude: Sequence[Path] = ()  # pairs whose questions must stay unseen


@dataclass(frozen=True)
class Dataset:
    """In canonical form, with no question on both sides."""

    train: list[Pair]
    dev: list[Pair]


def load_dataset(files: DataFiles, recipe: Recipe) -> Dataset:
    excluded = {
        canonical(question)
        for path in files.exclude
        for pair in read_pairs(path)
        for question in pair
    }
    train = _without(_read(files.train), excluded, "an excluded")
    if files.dev:
        dev = _without(_read(files.dev), excluded, "an excluded")
        train = _without(train, set(questions_of(dev)), "a dev")
    else:
        train, dev = _hold_out(train, recipe)
    for name, pairs in (("training", train), ("dev", dev)):
        if len({pair.duplicate for pair in pairs}) < 2:
            raise QindexError(
                f"The {len(pairs)} {name} pairs need both duplicates and non-duplicates. "
                "Add pairs, or give --dev a file about other questions."
            )
    return Dataset(train, dev)


def _read(paths: Sequence[Path]) -> list[Pair]:
    return [
        Pair(canonical(first), canonical(second), label)
        for path in paths
        for first, second, label in read_labelled_pairs(path)
    ]


def _without(pairs: list[Pair], questions: set[str], kind: str) -> list[Pair]:
    kept = [pair for pair in pairs if questions.isdisjoint(pair[:2])]
    if len(kept) < len(pairs):
        log.info("Pairs left out for having %s question: %d.", kind, len(pairs) - len(kept))
    return kept


def _hold_out(pairs: list[Pair], recipe: Recipe) -> tuple[list[Pair], list[Pair]]:
    """Set aside whole connected components, so that dev questions are never trained on."""
    component = connected(questions_of(pairs), pairs)
    components: dict[str, list[Pair]] = {}
    for pair in pairs:
        components.setdefault(component[pair.first][0], []).append(pair)
    shuffled = list(components.values())
    random.Random(recipe.seed).shuffle(shuffled)

    train: list[Pair] = []
    dev: list[Pair] = []
    wanted = recipe.dev_share * len(pairs)
    for part in shuffled:
        short = len(dev) < wanted or len({pair.duplicate for pair in dev}) < 2
        (dev if short and len(part) <= len(pairs) / 3 else train).extend(part)
    return train, dev
