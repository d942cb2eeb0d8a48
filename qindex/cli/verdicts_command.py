"""The command that lists, exports, imports and removes verdicts. It needs no model."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from qindex.cli import display
from qindex.cli.options import EncodingOption, IndexOption, JsonOption, ReplaceOption

if TYPE_CHECKING:
    from qindex.stores.store import Store
    from qindex.stores.verdicts import VerdictRecord


def verdicts(
    file: Annotated[Path | None, Argument(help="Labelled pairs, to store as verdicts.")] = None,
    remove: Annotated[
        bool, Option("--remove", help="Remove the verdicts on FILE's pairs instead.")
    ] = False,
    out: Annotated[
        Path | None, Option(help="Write the verdicts to a .csv, .tsv, .xlsx, .json or .jsonl file.")
    ] = None,
    replace: ReplaceOption = False,
    index: IndexOption = "default",
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """List an index's verdicts, write them to a file, or take them from one.

    Example: qindex verdicts --out verdicts.csv
    """
    if file and (out or replace):
        raise BadParameter("Give either a file to read, or --out.")
    if remove and not file:
        raise BadParameter("--remove needs a file of the pairs whose verdicts are to go.")

    from qindex.stores.store import store_at

    with closing(store_at(index)) as store:
        if file:
            (_remove if remove else _take)(store, file, encoding, as_json)
        elif out:
            _write(store, out, replace, as_json)
        else:
            _list(store, as_json)


def _list(store: "Store", as_json: bool) -> None:
    with store.reading() as session:
        stored = session.verdict_records()
    for verdict in stored:
        if as_json:
            display.print_json(verdict._asdict())
        else:
            print("duplicate" if verdict.duplicate else "different", *_signature(verdict), sep="  ")
            display.print_text(verdict.question1, indent=4)
            display.print_text(verdict.question2, indent=4)
    if not as_json:
        print(f"{display.counted(len(stored), 'verdict')}.")


def _signature(verdict: "VerdictRecord") -> Iterator[str]:
    if verdict.judged:
        yield f"{verdict.judged[:16].replace('T', ' ')} UTC"
    if verdict.moderator:
        yield f"by {display.escape_controls(verdict.moderator)}"


def _write(store: "Store", out: Path, replace: bool, as_json: bool) -> None:
    from qindex.io.writing import FORMATS, check_destination, write_table
    from qindex.stores.store import read_intact

    check_destination(out, FORMATS, replace=replace)
    stored = read_intact(store, lambda session: session.verdicts())
    rows = ([first, second, str(int(duplicate))] for first, second, duplicate in stored)
    write_table(out, ["question1", "question2", "label"], rows)
    text = f"Wrote {display.counted(len(stored), 'verdict')} to {out}."
    display.print_outcome({"path": str(out), "verdicts": len(stored)}, text, as_json)


def _take(store: "Store", file: Path, encoding: str | None, as_json: bool) -> None:
    from qindex.io.pairs import read_labelled_pairs
    from qindex.search.verdicts import put_verdicts

    pairs = read_labelled_pairs(file, encoding)
    with store.writing() as session:
        counts = put_verdicts(session, pairs)
    text = "Verdicts: {added:,} added, {updated:,} updated, {unchanged:,} unchanged."
    if counts["skipped"]:
        text += " Skipped {skipped:,} whose two texts are identical."
    display.print_outcome(dict(counts), text.format(**counts), as_json)


def _remove(store: "Store", file: Path, encoding: str | None, as_json: bool) -> None:
    from qindex.io.pairs import read_pairs
    from qindex.search.verdicts import clear_verdicts

    pairs = read_pairs(file, encoding)
    with store.writing() as session:
        removed = clear_verdicts(session, pairs)
    text = (
        f"Removed {display.counted(removed, 'verdict')}, of {display.counted(len(pairs), 'pair')}."
    )
    display.print_outcome({"removed": removed}, text, as_json)
