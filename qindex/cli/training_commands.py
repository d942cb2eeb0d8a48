"""Commands that make a model, and that show what went into it."""

import os
import re
import shlex
import sys
from dataclasses import replace as changed
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from qindex.cli import display
from qindex.cli.options import DeviceOption, EncodingOption, JsonOption, ReplaceOption
from qindex.errors import needs_extra

_URL = re.compile(r"\w+://.*", re.DOTALL)  # it may hold a password
_PAIRS = "Pairs, under question1, question2 and label."
LabelledPairs = Annotated[list[Path], Argument(help=_PAIRS)]


def augment(
    files: LabelledPairs,
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to write.")],
    steps: Annotated[
        str, Option(help="Any of these, or none. They are taken in this order.")
    ] = "transitive,symmetric,reflexive",
    replace: ReplaceOption = False,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make more pairs from labelled ones by the paper's rules, and count the contradictions.

    Example: qindex augment pairs.csv --steps transitive,symmetric --out more.csv
    """
    from qindex.nsurl.augment import augment_file

    named = [step for step in steps.lower().replace(",", " ").split() if step != "none"]
    display.print_rows(augment_file(files, out, named, encoding, replace), as_json)


def train(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the model.")],
    files: Annotated[
        list[Path] | None, Argument(help=f"{_PAIRS} Or groups, under question and group.")
    ] = None,
    index: Annotated[
        str | None, Option(metavar="NAME|PATH|URL", help="Train on this index's verdicts too.")
    ] = None,
    dev: Annotated[
        list[Path] | None, Option(help="Pairs to measure on. The default recipe tunes on them.")
    ] = None,
    divide: Annotated[
        list[Path] | None, Option(help="Pairs to train on, but for a third that serves as --dev.")
    ] = None,
    exclude: Annotated[
        list[Path] | None, Option(help="Pairs whose questions must not be trained on.")
    ] = None,
    recipe: Annotated[
        str | None, Option(metavar="NAME|TOML", help="Such as paper, inception or onekaggler.")
    ] = None,
    start: Annotated[
        str | None, Option("--from", metavar="NAME|DIR", help="Adapt this model, such as default.")
    ] = None,
    epochs: Annotated[int | None, Option(min=1, help="If not the recipe's.")] = None,
    seed: Annotated[
        list[int] | None, Option(min=0, max=2**32 - 1, help="Repeat it for a model of each seed.")
    ] = None,
    backbone: Annotated[str | None, Option(metavar="NAME|DIR", help="If not the recipe's.")] = None,
    elmo: Annotated[str | None, Option(metavar="DIR", help="An ELMoForManyLangs model.")] = None,
    word_vectors: Annotated[str | None, Option(metavar="FILE", help="AraVec or FastText.")] = None,
    translator: Annotated[str | None, Option(metavar="NAME|DIR", help="Arabic to English.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace what the folder holds.")] = False,
    encoding: EncodingOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Train a model on labelled pairs or groups. The same command resumes an interrupted run.

    Example: qindex train pairs.csv --from default --out models/mine
    """
    if not files:
        index = index or os.environ.get("QINDEX_INDEX")
    if not (files or index):
        raise BadParameter("Give files, or --index for the verdicts stored there.")

    from qindex.model.saved import seed_folders, shipped_models
    from qindex.nsurl.recipe import TaskRecipe
    from qindex.training.dataset import DataFiles
    from qindex.training.recipe_file import RecipeBook

    chosen = (
        RecipeBook(TaskRecipe)
        .load(recipe or ("adapt" if start else "default"))
        .with_sources(
            backbone=backbone, elmo=elmo, word_vectors=word_vectors, translator=translator
        )
        .with_start(start)
    )
    with needs_extra(chosen.extra):
        from qindex.training import run

    seeds = list(dict.fromkeys(seed or [chosen.seed]))
    several = len(seeds) > 1 or seed_folders(out)
    figures = (partial(run.train_seeds, seeds=seeds) if several else run.train)(
        DataFiles(files or (), dev or (), exclude or (), divide or (), encoding, index),
        out,
        changed(chosen, epochs=epochs or chosen.epochs, seed=seeds[0]),
        device=device,
        overwrite=replace,
        command=shlex.join(["qindex", *(_URL.sub("URL", word) for word in sys.argv[1:])]),
    )
    display.print_measures(
        (({"model": str(out), "dev": name}, found) for name, found in figures.items()), as_json
    )
    if not figures:
        folder = f"./{out}" if str(out) in shipped_models() else str(out)  # not the shipped one
        hint = shlex.join(["qindex", "evaluate", "FILE", "--model", folder])
        display.print_outcome({"model": str(out)}, f"Trained. To measure it: {hint}", as_json)


def plot(
    files: LabelledPairs,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the PNG files.")],
    model: Annotated[
        list[str] | None, Option(metavar="NAME|DIR", help="Adds the model's own figures.")
    ] = None,
    mark: Annotated[
        list[str] | None, Option(help="On the map, colour the questions with these words.")
    ] = None,
    question: Annotated[list[str] | None, Option(help="Draw the attention on this one.")] = None,
    replace: ReplaceOption = False,
    encoding: EncodingOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Draw the paper's figures for a file of pairs and a model.

    Example: qindex plot pairs.csv --model models/paper --out figures
    """
    if (mark or question) and not model:
        raise BadParameter("--mark and --question need --model.")

    from qindex.nsurl import figures

    for path in figures.plot(
        files,
        out,
        model or (),
        marks=mark or (),
        questions=question or (),
        device=device,
        encoding=encoding,
        replace=replace,
    ):
        display.print_outcome({"path": str(path)}, str(path), as_json)
