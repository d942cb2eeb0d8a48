"""What dedup found, as files."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from qindex.io.writing import FORMATS, write_lines, write_table
from qindex.json_line import json_line
from qindex.search.dedup import Group
from qindex.search.overlap import Overlap
from qindex.search.report import write_report


def fields_of(found: Group | Overlap) -> dict[str, Any]:
    """As `asdict` gives them, which takes many times as long."""
    name = "members" if isinstance(found, Group) else "matches"
    return vars(found) | {name: list(map(vars, getattr(found, name)))}


def _write_json_lines(found: Sequence[Group | Overlap], path: Path) -> None:
    write_lines(path, (json_line(fields_of(each)) + "\n" for each in found))


def _write_members(groups: Sequence[Group], path: Path) -> None:
    members = [(at, group, row) for at, group in enumerate(groups, 1) for row in group.members]
    more = [name for name in ("body", "url") if any(getattr(row, name) for *_, row in members)]
    more += ["duplicate_of"] * any(row.reviewed for *_, row in members)
    rows = (
        [str(number), group.keep, row.id, f"{row.score:.3f}", row.question]
        + [getattr(row, name) or "" for name in ("answer", *more)]
        for number, group, row in members
    )
    write_table(path, ["group", "keep", "id", "score", "question", "answer", *more], rows)


def _write_matches(overlaps: Sequence[Overlap], path: Path) -> None:
    rows = (
        [row.id, row.question, f"{match.score:.3f}", match.id, match.question]
        for row in overlaps
        for match in row.matches
    )
    write_table(path, ["id", "question", "score", "match_id", "match_question"], rows)


GROUP_FORMATS: dict[str, Callable[[Sequence[Group], Path], None]] = {
    **dict.fromkeys(FORMATS, _write_members),
    ".jsonl": _write_json_lines,
    ".html": write_report,
}
OVERLAP_FORMATS: dict[str, Callable[[Sequence[Overlap], Path], None]] = {
    **dict.fromkeys(FORMATS, _write_matches),
    ".jsonl": _write_json_lines,
}
