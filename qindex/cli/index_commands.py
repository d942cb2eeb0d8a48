"""Commands that make and change an index. Each imports late, so that start-up is quick."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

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
    UrlColumnOption,
)
from qindex.errors import QindexError

_FILES = "Tables, lists of questions or sites' exports; - is standard input."


def build(
    files: Annotated[list[Path], Argument(help=_FILES)],
    index: IndexOption = "default",
    column: ColumnOption = None,
    id_column: IdColumnOption = None,
    answer_column: AnswerColumnOption = None,
    body_column: BodyColumnOption = None,
    url_column: UrlColumnOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    no_header: NoHeaderOption = False,
    model: Annotated[
        str | None, Option(metavar="NAME|DIR", help="If not the default, or the replaced index's.")
    ] = None,
    replace: ReplaceOption = False,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Build an index from files of questions. The same command resumes an interrupted build.

    Example: qindex build corpus.csv
    """
    with qindex.Index.build(
        files,
        index,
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
        replace=replace,
        progress=True,
    ) as built:
        _print_made("Indexed", built.info(), "in", as_json)


def add(
    files: Annotated[list[Path] | None, Argument(help=_FILES)] = None,
    question: Annotated[str | None, Option(help="One question, in place of a file.")] = None,
    row_id: Annotated[str | None, Option("--id", help="Its id, if not a new one.")] = None,
    answer: Annotated[str | None, Option(help="Its answer.")] = None,
    body: Annotated[str | None, Option(help="Its body, if it is a post's title.")] = None,
    url: Annotated[str | None, Option(help="The link to its page.")] = None,
    wording: Annotated[
        list[str] | None, Option(help="Another way to ask it, or that of --id. May be repeated.")
    ] = None,
    index: IndexOption = "default",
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
    """Add questions to an index, or update those whose id is there already.

    Example: qindex add --question "كيف أغير كلمة المرور؟" --answer "من الإعدادات."
    """
    if bool(files) == (question is not None or bool(wording and row_id)):
        raise BadParameter("Give either files, or --question, or --id with --wording.")
    if files and (row_id, answer, wording) != (None, None, None):
        raise BadParameter("--id and --answer go with --question. See --id-column.")
    if question is None and (answer, body, url) != (None, None, None):
        raise BadParameter("--answer, --body and --url go with --question.")
    columns = column, id_column, answer_column, body_column, url_column
    if not files and any([*columns, sheet, encoding, no_header]):
        raise BadParameter("The options for columns, sheets and encodings go with files.")

    with qindex.Index.open(index, device=device) as opened:
        if files:
            made = opened.add(
                files,
                column=column,
                id_column=id_column,
                answer_column=answer_column,
                body_column=body_column,
                url_column=url_column,
                sheet=sheet,
                encoding=encoding,
                header=not no_header,
                progress=True,
            )
        elif question is None:
            made = opened.add_wording(row_id or "", *wording or ())
        else:
            made = opened.add_question(
                question, id=row_id, answer=answer, body=body, url=url, wordings=wording or None
            )
    (display.print_json if as_json else display.print_changes)(made)


def sync(
    files: Annotated[list[Path], Argument(help="The whole of a site's export.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Show the changes, and make none.")] = False,
    force: Annotated[bool, Option("--force", help="Even if many questions would go.")] = False,
    index: IndexOption = "default",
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
    """Make an index equal to an export. Verdicts and added wordings stay.

    Example: qindex sync tonight.json.gz --dry-run
    """
    with qindex.Index.open(index, device=device) as opened:
        made = opened.sync(
            files,
            column=column,
            id_column=id_column,
            answer_column=answer_column,
            body_column=body_column,
            url_column=url_column,
            sheet=sheet,
            encoding=encoding,
            header=not no_header,
            dry_run=dry_run,
            force=force,
            progress=True,
        )
    if as_json:
        display.print_json(made, dry_run=dry_run)
    else:
        (display.print_plan if dry_run else display.print_changes)(made)


def remove(
    ids: Annotated[list[str], Argument(help="If one is unknown, none is removed.")],
    wording: Annotated[str | None, Option(help="Remove only this wording of one entry.")] = None,
    index: IndexOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Remove questions from an index, by id.

    Example: qindex remove 17 18
    """
    if wording is not None and len(ids) > 1:
        raise BadParameter("--wording goes with one id.")
    with qindex.Index.open(index, device="cpu") as opened:
        if wording is not None:
            opened.remove_wording(ids[0], wording)
            return display.print_outcome({"updated": ids}, "Removed the wording.", as_json)
        removed = opened.remove(ids)
    text = f"Removed {display.counted(len(removed), 'question')}."
    return display.print_outcome({"removed": removed}, text, as_json)


def copy(
    context: Context,
    destination: Annotated[str, Argument(help="A name, a path or a PostgreSQL URL.")],
    model: Annotated[
        str | None, Option(metavar="NAME|DIR", help="Encode the questions again, with this model.")
    ] = None,
    index: IndexOption = "default",
    replace: ReplaceOption = False,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Copy an index to another place or store, or move it to another model.

    With --model and --replace and no --index, the destination itself is moved to that model.

    Example: qindex copy backup --index faq
    """
    from qindex.stores.store import store_at

    given_by = getattr(context.get_parameter_source("index"), "name", "DEFAULT")
    if replace and model and given_by != "COMMANDLINE":
        index = destination
    elif replace and given_by == "DEFAULT":
        with closing(store_at(destination)) as store:
            if store.exists():
                raise QindexError(
                    f"This would overwrite {store.location} with an index that was not named. "
                    "Name it with --index."
                )
    with qindex.Index.open(index, device=device) as opened:
        source = opened.info().path
        with opened.copy(destination, model=model, replace=replace, progress=True) as made:
            _print_made("Copied", made.info(), f"from {source} to", as_json)


def export(
    file: Annotated[
        Path, Argument(help="It ends in .csv, .tsv, .xlsx, .json, .jsonl or .parquet.")
    ],
    index: IndexOption = "default",
    replace: ReplaceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write an index's rows as a file that `build` reads back.

    Example: qindex export questions.xlsx
    """
    from qindex.search import exports
    from qindex.stores.store import store_at

    with closing(store_at(index)) as store:
        count = exports.export(store, file, replace)
    text = f"Wrote {display.counted(count, 'question')} to {file}."
    display.print_outcome({"path": str(file), "questions": count}, text, as_json)


def info(index: IndexOption = "default", as_json: JsonOption = False) -> None:
    """Describe an index.

    Example: qindex info --index faq
    """
    with qindex.Index.open(index, device="cpu") as opened:
        described = opened.info()
    if as_json:
        display.print_json(described)
    else:
        display.print_fields(asdict(described) | {"columns": ", ".join(described.columns)})


def _print_made(verb: str, made: "qindex.IndexInfo", place: str, as_json: bool) -> None:
    count = display.counted(made.questions, "question")
    text = f"{verb} {count} ({made.distinct:,} distinct) {place} {made.path}."
    display.print_outcome(asdict(made), text, as_json)
