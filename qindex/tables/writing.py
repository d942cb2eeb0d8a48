"""Tables written as CSV."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from qindex.errors import QindexError
from qindex.files import replacing

_FORMULA = re.compile(r"[=+\-@](?!\d+$)")


def check_destination(out: Path, source: Path) -> None:
    """Before the work, which may be long."""
    if out.is_dir() or out.name == "-" or out.suffix.lower() not in ("", ".csv", ".txt"):
        raise QindexError(f"{out} cannot be a CSV file. Give --out a name that ends in .csv.")
    if out.exists() and source.exists() and out.samefile(source):
        raise QindexError(f"{out} is the input file. Give --out another name.")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A cell that a spreadsheet would run as a formula gets a space first, which qindex ignores."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(header)
            writer.writerows([f" {c}" if _FORMULA.match(c) else c for c in row] for row in rows)
    except OSError as error:
        raise QindexError(f"Cannot write {path}: {error.strerror}. Check --out.") from error
