"""Commands that find duplicates in an index, at the terminal or over HTTP."""

from itertools import tee
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

import qindex
from qindex import limits
from qindex.cli import display
from qindex.cli.options import (
    ColumnOption,
    DeviceOption,
    EncodingOption,
    IndexOption,
    JsonOption,
    NoHeaderOption,
    SheetOption,
    ThresholdOption,
)

_FILE_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl", ".parquet", ".gz")


def query(
    text: Annotated[str | None, Argument(help="The question, in quotes.")] = None,
    body: Annotated[str | None, Option(help="The post's body, if that is its title.")] = None,
    file: Annotated[
        list[Path] | None, Option(help="Ask each question of this file instead. May be repeated.")
    ] = None,
    k: Annotated[int, Option("-k", min=1, max=limits.MATCHES, help="How many matches.")] = 5,
    threshold: ThresholdOption = None,
    where: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=VALUE",
            help="Search only such rows. Also != < <= > >=. May be repeated.",
        ),
    ] = None,
    index: IndexOption = "default",
    column: ColumnOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    no_header: NoHeaderOption = False,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Find out whether a question was asked already.

    Example: qindex query "كيف اطبخ الأرز؟"
    """
    if (text is None and body is None) != bool(file):
        raise BadParameter("Give either a question or --file.")
    if text and (text == "-" or (text.endswith(_FILE_ENDINGS) and " " not in text)):
        raise BadParameter(f"To ask the questions of a file, give --file {text}")
    if not file and any([column, sheet, encoding, no_header]):
        raise BadParameter("The options for columns, sheets and encodings go with --file.")

    from qindex.io.questions import read_queries

    with qindex.Index.open(index, device=device) as opened:
        if not file:
            result = opened.query(text or "", k, body=body, threshold=threshold, where=where)
            return (display.print_json if as_json else display.print_result)(result)
        rows, asked = tee(read_queries(file, column, encoding, sheet, not no_header))
        posts = (qindex.Post(row.question, row.body or "") for row in asked)
        results = opened.query_many(posts, k, threshold=threshold, where=where)
        for place, (row, result) in enumerate(zip(rows, results, strict=True), start=1):
            if as_json:
                display.print_json(result, id=row.id or str(place))
                continue
            if place > 1:
                print("\n" + "-" * 40)
            display.print_result(result)
    return None


def calibrate(
    files: Annotated[
        list[Path] | None, Argument(help="Some 50 pairs, under question1, question2 and label.")
    ] = None,
    precision: Annotated[
        float, Option(help="The share of duplicate verdicts that should be right.")
    ] = 0.9,
    index: IndexOption = "default",
    encoding: EncodingOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Store in an index the threshold that gives a precision on its verdicts and your own pairs.

    Example: qindex calibrate pairs.csv --precision 0.95
    """
    with qindex.Index.open(index, device=device) as opened:
        found = opened.calibrate(files or None, precision, encoding=encoding)
    (display.print_json if as_json else display.print_calibration)(found)


def serve(
    index: IndexOption = "default",
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="With 0, any free one.")] = 8000,
    expose: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Metadata to show and filter on. May be repeated."),
    ] = None,
    private: Annotated[
        bool, Option("--private", help="Reads need a token too: QINDEX_READ_TOKEN.")
    ] = False,
    origin: Annotated[
        list[str] | None,
        Option(metavar="URL", help="A site whose pages may search. May be repeated."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A host name to answer to. May be repeated.")
    ] = None,
    root_path: Annotated[
        str, Option(metavar="PATH", help="The sub-path under which a proxy serves it.")
    ] = "",
    queue: Annotated[int, Option(min=1, help="Requests that may wait; more get 503.")] = 128,
    keep_unanswered: Annotated[
        float | None,
        Option(metavar="DAYS", help="Keep questions that found no answer, for /unanswered."),
    ] = None,
    replica: Annotated[
        str | None, Option(envvar="QINDEX_REPLICA", metavar="URL", help="PostgreSQL, for reads.")
    ] = None,
    device: DeviceOption = "auto",
) -> None:
    """Serve an index over HTTP, with pages to ask and to review. Writes need QINDEX_TOKEN.

    Example: qindex serve --expose category --origin https://example.com
    """
    from qindex.server import running

    with qindex.Index.open(index, device=device, replica=replica) as opened:
        running.serve(
            opened,
            host,
            port,
            private=private,
            exposed=expose or (),
            origins=origin or (),
            names=allow_host or (),
            root_path=root_path,
            queue=queue,
            unanswered_days=keep_unanswered,
        )
