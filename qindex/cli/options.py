"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from qindex.model.device import Device

IndexOption = Annotated[
    str,
    Option(
        "--index",
        envvar="QINDEX_INDEX",
        metavar="NAME|PATH|URL",
        help="The index's folder, or its PostgreSQL URL. A bare NAME means indexes/NAME.",
    ),
]
DeviceOption = Annotated[Device, Option("--device", help="auto takes a CUDA GPU for large jobs.")]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
ReplaceOption = Annotated[bool, Option("--replace", help="Overwrite what is there already.")]
ThresholdOption = Annotated[
    float | None,
    Option("--threshold", min=0, max=1, help="The least score of a duplicate, if not the model's."),
]
ColumnOption = Annotated[
    str | None, Option("--column", help="The column of questions, if not a usual name.")
]
IdColumnOption = Annotated[str | None, Option(help='The column of ids, or "" for none.')]
AnswerColumnOption = Annotated[str | None, Option(help='The column of answers, or "" for none.')]
BodyColumnOption = Annotated[
    str | None, Option(help='The column of posts\' bodies, or "" for none.')
]
UrlColumnOption = Annotated[str | None, Option(help='The column of links, or "" for none.')]
SheetOption = Annotated[
    str | None, Option("--sheet", help="The sheet to read, if not all that have questions.")
]
NoHeaderOption = Annotated[bool, Option("--no-header", help="The first row is a question too.")]
EncodingOption = Annotated[
    str | None,
    Option("--encoding", help="The file's encoding, if not UTF-8, UTF-16 or Windows-1256."),
]
ModelsOption = Annotated[
    list[str] | None,
    Option("--model", metavar="NAME|DIR", help="If not the default. May be repeated."),
]


def files_and_models(given: list[Path], flagged: list[str] | None) -> tuple[list[Path], list[str]]:
    """Folders after the first file are the rest of --model A B C, which a shell's * gives."""
    from qindex.model.saved import shipped_models

    shipped = shipped_models()
    more = [path for path in given[1:] if flagged and (path.is_dir() or str(path) in shipped)]
    files = [path for path in given if path not in more]
    return files, [*(flagged or ["default"]), *map(str, more)]
