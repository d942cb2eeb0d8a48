"""Commands that clean a data set."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import qindex
from qindex.cli import display
from qindex.cli.options import DeviceOption, IndexOption, JsonOption, ReplaceOption, ThresholdOption

log = logging.getLogger(__name__)


def dedup(
    out: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A .csv, .tsv, .xlsx, .jsonl or .html file. May be repeated."),
    ] = None,
    replace: ReplaceOption = False,
    threshold: ThresholdOption = None,
    index: IndexOption = "default",
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Group the duplicates in an index, and name the one to keep of each. It removes nothing.

    Example: qindex dedup --out groups.xlsx --out report.html
    """
    from qindex.io.writing import check_destination
    from qindex.search.group_files import GROUP_FORMATS, write_groups

    for file in out or ():
        check_destination(file, GROUP_FORMATS, replace=replace)
    with qindex.Index.open(index, device=device) as opened:
        groups = opened.dedup(threshold=threshold, progress=True)
    for file in out or ():
        write_groups(groups, file)
    for group in groups if as_json or not out else ():
        (display.print_json if as_json else display.print_group)(group)
    spare = display.counted(sum(len(group.ids) - 1 for group in groups), "question")
    wrote = f" Wrote {', '.join(map(str, out))}." if out else ""
    summary = f"{display.counted(len(groups), 'group')} of duplicates; {spare} could go.{wrote}"
    (log.info if as_json else print)(display.escape_controls(summary))
