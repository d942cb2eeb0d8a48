"""Commands that use and measure a model."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

import qindex
from qindex.cli import display
from qindex.cli.options import (
    DeviceOption,
    EncodingOption,
    JsonOption,
    ModelsOption,
    ReplaceOption,
    ThresholdOption,
    files_and_models,
)
from qindex.model.device import Device

OneModelOption = Annotated[str | None, Option(metavar="NAME|DIR", help="If not the default.")]
ModelIndexOption = Annotated[
    str | None,
    Option(envvar="QINDEX_INDEX", metavar="NAME|PATH|URL", help="Without --model, use this one's."),
]


def compare(
    first: Annotated[str | None, Argument(help="A question, in quotes.")] = None,
    second: Annotated[str | None, Argument(help="Another.")] = None,
    file: Annotated[list[Path] | None, Option(help="Pairs, under question1 and question2.")] = None,
    model: OneModelOption = None,
    index: ModelIndexOption = None,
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

    from qindex.io.pairs import read_pairs

    scorer = _scorer(model, index, device)
    comparisons = (
        scorer.compare_many(read_pairs(file, encoding), threshold=threshold)
        if file
        else [scorer.compare(first or "", second or "", threshold=threshold)]
    )
    for comparison in comparisons:
        (display.print_json if as_json else display.print_comparison)(comparison)


def explain(
    first: Annotated[str, Argument(help="A question, in quotes.")],
    second: Annotated[str | None, Argument(help="Another, to explain their verdict.")] = None,
    model: OneModelOption = None,
    index: ModelIndexOption = None,
    threshold: ThresholdOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Show the attention on each word and, for a pair, which words moved the verdict.

    Example: qindex explain "متى ولد ابن خلدون؟" "أين ولد ابن خلدون؟"
    """
    found = _scorer(model, index, device).explain(first, second, threshold=threshold)
    (display.print_json if as_json else display.print_explanation)(found)


def _scorer(
    model: str | None, index: str | None, device: Device
) -> "qindex.Index | qindex.Matcher":
    if index and not model:
        return qindex.Index.open(index, device=device)
    return qindex.Matcher.load(model or "default", device=device)


def evaluate(
    files: Annotated[
        list[Path], Argument(help="Labelled pairs, or questions with a group column.")
    ],
    model: ModelsOption = None,
    threshold: ThresholdOption = None,
    split: Annotated[
        str | None, Option(help="With a split column, the rows to ask, if not test.")
    ] = None,
    encoding: EncodingOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Measure a model: F1 on pairs, or hit@1 and recall@20 on a corpus with groups.

    Several models on pairs also get the least, greatest and average F1, and that of their vote.

    Example: qindex evaluate pairs.csv --model default --model models/mine
    """
    from qindex.evaluation.run import evaluate as measure

    reports = measure(
        *files_and_models(files, model),
        device=device,
        threshold=threshold,
        split=split,
        encoding=encoding,
    )
    display.print_measures((({"model": name}, found) for name, found in reports), as_json)


def predict(
    files: Annotated[
        list[Path], Argument(help="Pairs, under question1, question2 and QuestionPairID.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to write.")],
    replace: ReplaceOption = False,
    model: ModelsOption = None,
    encoding: EncodingOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Write the task's submission file, by the majority vote of the models given.

    Example: qindex predict test.csv --model models/paper --out submission.csv
    """
    from qindex.nsurl import submission

    made = submission.predict(
        *files_and_models(files, model), out, device=device, encoding=encoding, replace=replace
    )
    text = f"Wrote {made.path}. Pairs: {made.pairs:,}; duplicates: {made.duplicates:,}; "
    display.print_outcome(asdict(made), f"{text}models: {made.models}.", as_json)
