"""Commands that clean a data set, or give its vectors. Neither needs an index."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Context, Option

import qindex
from qindex.cli import display
from qindex.cli.options import (
    AnswerColumnOption,
    BodyColumnOption,
    ColumnOption,
    DeviceOption,
    EncodingOption,
    IdColumnOption,
    IndexOption,
    JsonOption,
    NoHeaderOption,
    ReplaceOption,
    SheetOption,
    ThresholdOption,
    UrlColumnOption,
)

if TYPE_CHECKING:
    from qindex.types import Floats

log = logging.getLogger(__name__)

_FOR_FILES = ["against", "kept", "model", "column", "sheet", "encoding", "no_header"]
_FOR_FILES += ["id_column", "answer_column", "body_column", "url_column"]
ModelOption = Annotated[str, Option(metavar="NAME|DIR", help="The model that reads the files.")]


def dedup(
    context: Context,
    files: Annotated[
        list[Path] | None, Argument(help="Any that `build` takes. With none, the index's rows.")
    ] = None,
    against: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Find the rows that this file has instead. May be repeated."),
    ] = None,
    keep: Annotated[
        str | None, Option(metavar="COLUMN:min|max", help="Which row of a group to keep.")
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Only such rows. Also != < <= > >=. May be repeated."),
    ] = None,
    out: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A table of the groups, or a .html report. May be repeated."),
    ] = None,
    kept: Annotated[
        Path | None, Option(metavar="FILE", help="Write the files' rows, less those that can go.")
    ] = None,
    replace: ReplaceOption = False,
    threshold: ThresholdOption = None,
    index: IndexOption = "default",
    model: ModelOption = "default",
    column: ColumnOption = None,
    id_column: IdColumnOption = None,
    answer_column: AnswerColumnOption = None,
    body_column: BodyColumnOption = None,
    url_column: UrlColumnOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    no_header: NoHeaderOption = False,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Group the duplicates in files or an index, and name the one to keep of each.

    Example: qindex dedup corpus.csv --out report.html --kept clean.csv
    """
    _check_options(context, bool(files))

    from qindex.io.writing import FORMATS, check_destination
    from qindex.search.group_files import GROUP_FORMATS, OVERLAP_FORMATS

    writers: dict[str, Any] = OVERLAP_FORMATS if against else GROUP_FORMATS
    inputs, written = [*(files or ()), *(against or ())], [*(out or ()), *filter(None, [kept])]
    if len({file.resolve() for file in written}) < len(written):
        raise BadParameter("Two outputs are the same file. Give each its own name.")
    for file in written:
        check_destination(file, FORMATS if file == kept else writers, inputs, replace=replace)
    found: list[Any]
    if files:
        found = qindex.dedup(
            files,
            against=against or None,
            threshold=threshold,
            keep=keep,
            where=where,
            column=column,
            id_column=id_column,
            answer_column=answer_column,
            body_column=body_column,
            url_column=url_column,
            sheet=sheet,
            encoding=encoding,
            header=not no_header,
            model=model,
            device=device,
            progress=True,
        )
        if kept:
            found.write_kept(kept, replace=replace)
    else:
        with qindex.Index.open(index, device=device) as opened:
            found = opened.dedup(threshold=threshold, keep=keep, where=where, progress=True)
    for file in out or ():
        writers[file.suffix.lower()](found, file)
    _print_found(found, against or (), written, as_json)


def _check_options(context: Context, has_files: bool) -> None:
    def typed(name: str) -> bool:
        return getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE"

    if has_files and typed("index"):
        raise BadParameter("Give either files or --index.")
    if not has_files and (name := next(filter(typed, _FOR_FILES), None)):
        flag = "--" + name.replace("_", "-")
        raise BadParameter(f"{flag} goes with files, as in: qindex dedup FILE {flag} …")


def _print_found(
    found: list[Any], against: Sequence[Path], written: list[Path], as_json: bool
) -> None:
    from qindex.search.group_files import fields_of

    for each in found if as_json or not written else ():
        if as_json:
            display.print_json(fields_of(each))
        else:
            (display.print_overlap if against else display.print_group)(each)
    if against:
        summary = f"{display.counted(len(found), 'question')} already in {_names(against)}."
    else:
        spare = display.counted(sum(len(group.ids) - 1 for group in found), "question")
        summary = f"{display.counted(len(found), 'group')} of duplicates; {spare} could go."
    wrote = f" Wrote {_names(written)}." if written else ""
    (log.info if as_json else print)(display.escape_controls(summary + wrote))


def _names(files: Sequence[Path]) -> str:
    return ", ".join(map(str, files))


def embed(
    files: Annotated[list[Path], Argument(help="Any that `build` takes; - is standard input.")],
    out: Annotated[Path, Option(metavar="FILE", help="It ends in .npy or .parquet.")],
    replace: ReplaceOption = False,
    model: ModelOption = "default",
    column: ColumnOption = None,
    id_column: IdColumnOption = None,
    body_column: BodyColumnOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    no_header: NoHeaderOption = False,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Write one unit vector for each row of the files, in their order.

    Example: qindex embed corpus.csv --out vectors.npy
    """
    from tqdm import tqdm

    from qindex.io.questions import read_queries
    from qindex.io.vectors import VECTOR_FORMATS, write_vectors
    from qindex.io.writing import check_destination
    from qindex.search.embedding import embedded

    check_destination(out, VECTOR_FORMATS, files, replace=replace)
    matcher = qindex.Matcher.load(model, device=device)
    size, count = matcher.model.vector_size, 0
    rows = read_queries(
        files, column, encoding, sheet, not no_header, id_column=id_column, body_column=body_column
    )

    def counted() -> Iterator[tuple[list[str], list[str], "Floats"]]:
        nonlocal count
        with tqdm(unit=" questions", leave=False, delay=1, disable=None) as bar:
            for batch in embedded(rows, matcher):
                count += len(batch[0])
                bar.update(len(batch[0]))
                yield batch

    write_vectors(out, counted())
    text = f"Wrote {display.counted(count, 'vector')} of {size} numbers to {out}."
    display.print_outcome({"path": str(out), "vectors": count, "size": size}, text, as_json)
