"""The record of a run, epoch by epoch. It is saved beside the model."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self, TypedDict

from qindex.errors import QindexError

HISTORY_FILE = "history.json"


class Epoch(TypedDict):
    loss: float
    seconds: float
    dev_f1: dict[str, float]


@dataclass(frozen=True)
class History:
    run: str  # a digest of the data and the recipe, bar its seed
    parameters: int  # trained by gradient
    epochs: list[Epoch]

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls(**json.loads((folder / HISTORY_FILE).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise QindexError(
                f"{folder} has no readable {HISTORY_FILE}. Give a folder made by `qindex train`."
            ) from error

    def save(self, folder: Path) -> None:
        (folder / HISTORY_FILE).write_text(json.dumps(asdict(self), indent=1) + "\n")
