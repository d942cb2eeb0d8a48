"""Commands that make and use an index. Each imports its own needs, so that start-up is quick."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from qindex.cli import display
from qindex.cli.options import (
    ColumnOption,
    DeviceOption,
    EncodingOption,
    IndexOption,
    JsonOption,
    ThresholdOption,
)


def build(
    files: Annotated[list[Path], Argument(help="CSV, TSV or text files; - is standard input.")],
    index: IndexOption = "default",
    column: ColumnOption = None,
    id_column: Annotated[str | None, Option(help="The column of ids.")] = None,
    answer_column: Annotated[str | None, Option(help="The column of answers.")] = None,
    encoding: EncodingOption = None,
    model: Annotated[str, Option(metavar="NAME|DIR", help="The model to encode with.")] = "default",
    replace: Annotated[bool, Option("--replace", help="Replace an existing index.")] = False,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Build an index from files of questions.

    Example: qindex build corpus.csv
    """
    from qindex.search.index import Index

    info = Index.build(
        files,
        index,
        column=column,
        id_column=id_column,
        answer_column=answer_column,
        encoding=encoding,
        model=model,
        device=device,
        replace=replace,
        progress=True,
    ).info()
    if as_json:
        display.print_json(info)
    else:
        noun = "question" if info.questions == 1 else "questions"
        print(f"Indexed {info.questions:,} {noun} ({info.distinct:,} distinct) in {info.path}.")


def query(
    text: Annotated[str | None, Argument(help="The question, in quotes.")] = None,
    file: Annotated[Path | None, Option(help="Ask each question of this file instead.")] = None,
    k: Annotated[int, Option("-k", min=1, help="How many matches to give.")] = 5,
    threshold: ThresholdOption = None,
    index: IndexOption = "default",
    column: ColumnOption = None,
    encoding: EncodingOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Find out whether a question was asked already.

    Example: qindex query "كيف اطبخ الأرز؟"
    """
    if (text is None) == (file is None):
        raise BadParameter("Give either a question or --file.")
    if text and (text == "-" or (text.endswith((".csv", ".tsv", ".txt")) and " " not in text)):
        raise BadParameter(f"To ask the questions of a file, give --file {text}")

    from qindex.search.index import Index
    from qindex.tables.questions import read_queries

    opened = Index.open(index, device=device)
    results = (
        opened.query_many(read_queries(file, column, encoding), k, threshold=threshold)
        if file
        else [opened.query(text or "", k, threshold=threshold)]
    )
    for place, result in enumerate(results):
        if as_json:
            display.print_json(result)
            continue
        if place:
            print("\n" + "-" * 40)
        display.print_result(result)


def info(index: IndexOption = "default", as_json: JsonOption = False) -> None:
    """Describe an index.

    Example: qindex info --index faq
    """
    from qindex.search.index import Index

    described = Index.open(index, device="cpu").info()
    if as_json:
        display.print_json(described)
    else:
        display.print_fields(asdict(described))


def calibrate(
    file: Annotated[Path, Argument(help="Some 50 pairs, under question1, question2 and label.")],
    precision: Annotated[
        float, Option(help="The share of duplicate verdicts that should be right.")
    ] = 0.9,
    index: IndexOption = "default",
    encoding: EncodingOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Store in an index the threshold that gives a precision on your own labelled pairs.

    Example: qindex calibrate pairs.csv --precision 0.95
    """
    from qindex.search.index import Index

    found = Index.open(index, device=device).calibrate(file, precision, encoding=encoding)
    (display.print_json if as_json else display.print_calibration)(found)
