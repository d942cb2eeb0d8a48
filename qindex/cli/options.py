"""Options that several commands share."""

from typing import Annotated

from typer import Argument, BadParameter, Option

from qindex.runtime.device import Device

IndexOption = Annotated[
    str,
    Option(
        "--index",
        envvar="QINDEX_INDEX",
        metavar="NAME|PATH",
        help="The index's folder. A bare NAME means indexes/NAME.",
    ),
]
DeviceOption = Annotated[Device, Option("--device", help="auto takes a CUDA GPU if there is one.")]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
ThresholdOption = Annotated[
    float | None,
    Option("--threshold", min=0, max=1, help="The least score of a duplicate, if not the model's."),
]
ColumnOption = Annotated[
    str | None, Option("--column", help="The column of questions, if not a usual name.")
]
EncodingOption = Annotated[
    str | None,
    Option("--encoding", help="The file's encoding, if not UTF-8, UTF-16 or Windows-1256."),
]
ModelsOption = Annotated[
    list[str] | None,
    Option("--model", metavar="NAME|DIR", help="If not the default. May be repeated."),
]
MoreModels = Annotated[list[str] | None, Argument(hidden=True)]


def models_given(flagged: list[str] | None, more: list[str] | None) -> list[str]:
    """`more` is the rest of --model A B C, which a shell's * gives."""
    if more and not flagged:
        raise BadParameter("Give one file, and the models after --model.")
    return [*(flagged or ["default"]), *(more or [])]
