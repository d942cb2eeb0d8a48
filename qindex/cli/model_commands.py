"""Commands that use and measure a model."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from qindex.cli import display
from qindex.cli.options import (
    DeviceOption,
    EncodingOption,
    JsonOption,
    ModelsOption,
    MoreModels,
    ThresholdOption,
    models_given,
)
from qindex.runtime.device import Device

if TYPE_CHECKING:
    from qindex.runtime.matcher import Matcher

OneModelOption = Annotated[str | None, Option(metavar="NAME|DIR", help="If not the default.")]
ModelIndexOption = Annotated[
    str | None,
    Option(envvar="QINDEX_INDEX", metavar="NAME|PATH", help="Without --model, use this one's."),
]


def compare(
    first: Annotated[str | None, Argument(help="A question, in quotes.")] = None,
    second: Annotated[str | None, Argument(help="Another.")] = None,
    file: Annotated[Path | None, Option(help="Pairs, under question1 and question2.")] = None,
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

    from qindex.tables.pairs import read_pairs

    matcher = _matcher(model, index, device)
    comparisons = (
        matcher.compare_many(read_pairs(file, encoding), threshold=threshold)
        if file
        else [matcher.compare(first or "", second or "", threshold=threshold)]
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
    from qindex.runtime import explanation

    found = explanation.explain(_matcher(model, index, device), first, second, threshold=threshold)
    (display.print_json if as_json else display.print_explanation)(found)


def _matcher(model: str | None, index: str | None, device: Device) -> "Matcher":
    from qindex.runtime.matcher import Matcher
    from qindex.search.index import Index

    if index and not model:
        return Index.open(index, device=device).matcher
    return Matcher.load(model or "default", device=device)


def evaluate(
    file: Annotated[Path, Argument(help="Labelled pairs, or questions with a group column.")],
    model: ModelsOption = None,
    more: MoreModels = None,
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
    from qindex.evaluation.run import evaluate_models

    reports = evaluate_models(
        file,
        models_given(model, more),
        device=device,
        threshold=threshold,
        split=split,
        encoding=encoding,
    )
    display.print_measures((({"model": name}, found) for name, found in reports), as_json)


def predict(
    file: Annotated[Path, Argument(help="Pairs, under question1, question2 and QuestionPairID.")],
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to write.")],
    model: ModelsOption = None,
    more: MoreModels = None,
    encoding: EncodingOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Write the task's submission file, by the majority vote of the models given.

    Example: qindex predict test.csv --model models/paper --out submission.csv
    """
    from qindex.evaluation import submission

    models = models_given(model, more)
    made = submission.predict(file, models, out, device=device, encoding=encoding)
    text = f"Wrote {made.path}. Pairs: {made.pairs:,}; duplicates: {made.duplicates:,}; "
    display.print_outcome(asdict(made), f"{text}models: {made.models}.", as_json)
