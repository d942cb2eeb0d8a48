"""Commands that use, measure and train a model."""

import shlex
import sys
from dataclasses import replace as changed
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from qindex.cli import display
from qindex.cli.options import DeviceOption, EncodingOption, JsonOption, ThresholdOption


def compare(
    first: Annotated[str | None, Argument(help="A question, in quotes.")] = None,
    second: Annotated[str | None, Argument(help="Another.")] = None,
    file: Annotated[Path | None, Option(help="Pairs, under question1 and question2.")] = None,
    model: Annotated[str | None, Option(metavar="NAME|DIR", help="If not the default.")] = None,
    index: Annotated[
        str | None,
        Option(envvar="QINDEX_INDEX", metavar="NAME|PATH", help="Without --model, use this one's."),
    ] = None,
    threshold: ThresholdOption = None,
    encoding: EncodingOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Judge whether two questions are duplicates.

    Example: qindex compare "كيف اطبخ الأرز؟" "ما طريقة طبخ الأرز؟"
    """
    if [first, second].count(None) != (2 if file else 0):
        raise BadParameter("Give either two questions or --file.")

    from qindex.runtime.matcher import Matcher
    from qindex.search.index import Index
    from qindex.tables.pairs import read_pairs

    if index and not model:
        matcher = Index.open(index, device=device).matcher
    else:
        matcher = Matcher.load(model or "default", device=device)
    comparisons = (
        matcher.compare_many(read_pairs(file, encoding), threshold=threshold)
        if file
        else [matcher.compare(first or "", second or "", threshold=threshold)]
    )
    for comparison in comparisons:
        (display.print_json if as_json else display.print_comparison)(comparison)


def evaluate(
    file: Annotated[Path, Argument(help="Labelled pairs, or questions with a group column.")],
    model: Annotated[
        list[str] | None, Option(metavar="NAME|DIR", help="If not the default. May be repeated.")
    ] = None,
    threshold: ThresholdOption = None,
    split: Annotated[
        str | None, Option(help="With a split column, the rows to ask, if not test.")
    ] = None,
    encoding: EncodingOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Measure a model: F1 on pairs, or hit@1 and recall@20 on a corpus with groups.

    Example: qindex evaluate pairs.csv --model default --model models/mine
    """
    from qindex.evaluation import run

    measure = partial(
        run.evaluate, file, device=device, threshold=threshold, split=split, encoding=encoding
    )
    names = model or ["default"]
    display.print_measures((({"model": name}, measure(name)) for name in names), as_json)


def train(
    files: Annotated[list[Path], Argument(help="Pairs, under question1, question2 and label.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the model.")],
    dev: Annotated[
        list[Path] | None, Option(help="Pairs to choose the threshold on; else some are held out.")
    ] = None,
    divide: Annotated[
        list[Path] | None, Option(help="Pairs to train on, but for a third that serves as --dev.")
    ] = None,
    exclude: Annotated[
        list[Path] | None, Option(help="Pairs whose questions must not be trained on.")
    ] = None,
    recipe: Annotated[str, Option(metavar="NAME|TOML", help="How to train.")] = "default",
    epochs: Annotated[int | None, Option(min=1, help="If not the recipe's.")] = None,
    seed: Annotated[int | None, Option(min=0, help="If not the recipe's.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace what the folder holds.")] = False,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Train a model on labelled pairs. The same command resumes an interrupted run.

    Example: qindex train pairs.csv --out models/mine
    """
    from qindex.training import run
    from qindex.training.dataset import DataFiles
    from qindex.training.recipe import load_recipe

    chosen = load_recipe(recipe)
    measures = run.train(
        DataFiles(files, dev or (), exclude or (), divide or ()),
        out,
        changed(chosen, epochs=epochs or chosen.epochs, seed=chosen.seed if seed is None else seed),
        device=device,
        overwrite=replace,
        command=shlex.join(["qindex", *sys.argv[1:]]),
    )
    display.print_measures(
        (({"model": str(out), "dev": name}, figures) for name, figures in measures.items()), as_json
    )
