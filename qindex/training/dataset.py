"""What a run trains on, and the pairs that choose its threshold."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from qindex.errors import QindexError
from qindex.io.pairs import (
    Pair,
    has_pairs,
    labelled_pairs,
    members_of,
    read_pairs,
    read_pairs_or_groups,
)
from qindex.stores.store import Location, store_at
from qindex.text import normalise
from qindex.training.examples import Examples
from qindex.training.recipe import BaseRecipe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DataFiles:
    train: Sequence[Path]
    dev: Sequence[Path] = ()
    exclude: Sequence[Path] = ()  # pairs whose questions must stay unseen
    divide: Sequence[Path] = ()  # a third of each is a dev set, and the rest is trained on
    encoding: str | None = None
    index: Location | None = None  # whose stored verdicts are trained on


@dataclass(frozen=True)
class Dataset:
    """Normalised as the recipe's model reads them."""

    train: Examples
    dev: dict[str, list[Pair]]  # each set under the name that reports give it


def load_dataset(files: DataFiles, recipe: BaseRecipe) -> Dataset:
    """No question of a dev set that chooses a threshold is trained on.

    Dev sets that are only measured may share questions with training.
    """
    excluded = {
        normalise(question)
        for path in files.exclude
        for pair in read_pairs(path, files.encoding)
        for question in pair
    }

    def read(path: Path) -> Examples:
        parts = [_read(file, files.encoding, recipe) for file in files_in(path)]
        return _without(Examples.joined(parts), excluded, "an excluded")

    parts = [read(path) for path in files.train]
    if files.index:
        parts.append(_without(_verdicts(files.index, recipe), excluded, "an excluded"))
    dev = {str(path): read(path) for path in files.dev}
    for path in files.divide:
        kept, dev[f"a third of {path}"] = read(path).divide(1 / 3)
        parts.append(kept)
    train = Examples.joined(parts)
    if not dev and recipe.held_out_share:
        train, dev["the part held out"] = train.divide(recipe.held_out_share)
    if recipe.tunes_on_dev:
        train = _without(train, set(chain(*(part.questions for part in dev.values()))), "a dev")

    labelled = {} if recipe.imitates else {"the training set": train}
    for name, part in (labelled | dev).items():
        if len(part.labels) < 2:
            raise QindexError(
                f"The {len(part)} rows of {name} need both duplicates and non-duplicates. "
                "Add rows, or give --dev a file about other questions."
            )
    return Dataset(train, {name: part.as_pairs() for name, part in dev.items()})


def files_in(path: Path) -> list[Path]:
    """A folder stands for its CSV files, as one set."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.suffix.lower() == ".csv")
    if not files:
        raise QindexError(f"The folder {path} has no CSV files. Name the files themselves.")
    return files


def _read(path: Path, encoding: str | None, recipe: BaseRecipe) -> Examples:
    table, text = read_pairs_or_groups(path, encoding), recipe.architecture.normaliser.normalise
    if has_pairs(table):
        return Examples([Pair(text(a), text(b), label) for a, b, label in labelled_pairs(table)])
    return Examples([], [row._replace(question=text(row.question)) for row in members_of(table)])


def _verdicts(index: Location, recipe: BaseRecipe) -> Examples:
    with closing(store_at(index)) as store, store.reading() as session:
        verdicts = session.verdicts()
    if not verdicts:
        raise QindexError(
            f"The index at {store.location} has no verdicts. "
            "Judge some pairs on the review page of `qindex serve`, or leave out --index."
        )
    text = recipe.architecture.normaliser.normalise
    return Examples([Pair(text(first), text(second), same) for first, second, same in verdicts])


def _without(examples: Examples, questions: set[str], kind: str) -> Examples:
    kept = examples.without(questions)
    if len(kept) < len(examples):
        log.info("Rows left out for having %s question: %d.", kind, len(examples) - len(kept))
    return kept
