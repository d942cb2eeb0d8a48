"""Groups of duplicates as files."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from qindex.io.writing import write_lines, write_table
from qindex.json_line import json_line
from qindex.search.dedup import Group

GROUP_FORMATS = (".csv", ".tsv", ".xlsx", ".jsonl", ".html")


def write_groups(groups: Sequence[Group], path: Path) -> None:
    if path.suffix.lower() == ".jsonl":
        write_lines(path, (json_line(asdict(group)) + "\n" for group in groups))
    elif path.suffix.lower() == ".html":
        from jinja2 import Environment, PackageLoader

        pages = Environment(loader=PackageLoader("qindex.search", "."), autoescape=True)
        write_lines(path, pages.get_template("report.html").generate(groups=groups))
    else:
        rows = (
            [str(number), group.keep, row.id, f"{row.score:.3f}", row.question, row.answer or ""]
            for number, group in enumerate(groups, start=1)
            for row in group.members
        )
        write_table(path, ["group", "keep", "id", "score", "question", "answer"], rows)
