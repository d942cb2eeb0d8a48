"""Tables written as CSV, TSV, XLSX, JSON, JSON Lines or Parquet, by the file's ending."""

import csv
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

from qindex.errors import QindexError
from qindex.files import replacing
from qindex.json_line import json_line

Cell: TypeAlias = str | list[str]
Cells: TypeAlias = Iterable[Sequence[Cell]]

# What a spreadsheet would run as a formula. Apostrophes get one more, so that it can be undone.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?")  # no formula, and other programs must read it


def guard(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NEGATIVE.fullmatch(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _as_text(cell: Cell) -> str:
    """For a format that has no lists."""
    return cell if isinstance(cell, str) else json_line(cell) if cell else ""


def check_destination(
    out: Path, endings: Collection[str], inputs: Iterable[Path] = (), *, replace: bool = False
) -> None:
    """Before the work, which may be long."""
    unfit = out.name == "-" or (out.exists() and not out.is_file())
    if unfit or out.suffix.lower() not in endings:
        choices = ", ".join(filter(None, endings))
        raise QindexError(f"Cannot write {out}. Give a file name that ends in one of: {choices}.")
    if out.exists():
        read = (0 if str(file) == "-" else file for file in inputs)  # 0 is standard input
        if any(os.path.exists(file) and os.path.samefile(file, out) for file in read):  # noqa: PTH110, PTH121
            raise QindexError(f"{out} is the input file. Give the output another name.")
        if not replace:
            raise QindexError(f"{out} exists already. Add --replace, or name another file.")


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """A draft that becomes `path` once it is whole."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            yield draft
    except OSError as error:
        raise QindexError(
            f"Cannot write {path}: {error.strerror}. Check the path and the free space."
        ) from error


def write_table(path: Path, header: Sequence[str], rows: Cells) -> None:
    with writing(path) as draft:
        FORMATS[path.suffix.lower()](draft, header, rows)


def write_plain_csv(path: Path, header: Sequence[str], rows: Cells) -> None:
    """For programs, which a BOM would confuse."""
    with writing(path) as draft:
        _write_csv(draft, header, rows, encoding="utf-8", lineterminator="\n")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with writing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(lines)


def _write_csv(
    path: Path, header: Sequence[str], rows: Cells, encoding: str = "utf-8-sig", **dialect: Any
) -> None:
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, **dialect)
        writer.writerow(map(guard, header))
        writer.writerows(map(guard, map(_as_text, row)) for row in rows)


def _write_json(path: Path, header: Sequence[str], rows: Cells, array: bool) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("[\n" * array)
        for place, row in enumerate(rows):
            record = {name: None if c == "" else c for name, c in zip(header, row, strict=True)}
            file.write(f"{',' * (array and place > 0)}{json_line(record)}\n")
        file.write("]\n" * array)


def _write_workbook(path: Path, header: Sequence[str], rows: Cells) -> None:
    import xlsxwriter

    with path.open("wb") as file, xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet("questions")
        sheet.freeze_panes(1, 0)
        for place, name in enumerate(header):
            sheet.set_column(place, place, 60 if name in ("question", "answer", "body") else 12)
        for number, row in enumerate(chain([header], rows)):
            cells = enumerate(map(_as_text, row))
            if any(sheet.write_string(number, at, cell) for at, cell in cells if cell):
                raise QindexError(
                    f"Row {number + 1:,} does not fit in Excel, which holds 32,767 characters a "
                    "cell and 1,048,576 rows. Write CSV or JSON Lines instead."
                )


def _write_parquet(path: Path, header: Sequence[str], rows: Cells) -> None:
    from qindex.io.parquet import BATCH_ROWS, write_batches

    rest = iter(rows)
    first = list(islice(rest, BATCH_ROWS))  # even an empty one gives the file its columns
    batches = chain([first], iter(lambda: list(islice(rest, BATCH_ROWS)), []))
    columns = list(enumerate(header))
    write_batches(path, ({name: [row[at] for row in b] for at, name in columns} for b in batches))


FORMATS: dict[str, Callable[[Path, Sequence[str], Cells], None]] = {
    ".csv": _write_csv,
    ".tsv": partial(_write_csv, delimiter="\t"),
    ".xlsx": _write_workbook,
    ".json": partial(_write_json, array=True),
    ".jsonl": partial(_write_json, array=False),
    ".parquet": _write_parquet,
}
PLAIN_CSV = ("", ".csv", ".txt")
