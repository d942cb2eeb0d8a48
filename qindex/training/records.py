"""What is saved beside a model to say how it was made: its history and its card."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self, TypedDict

from qindex.errors import QindexError
from qindex.evaluation.measures import PairMeasures
from qindex.model.saved import SavedModel
from qindex.training.dataset import DataFiles, files_in
from qindex.training.recipe import BaseRecipe
from qindex.training.recipe_file import as_toml

HISTORY_FILE = "history.json"
CARD_FILE = "CARD.md"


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


def write_card(
    path: Path,
    model: SavedModel,
    files: DataFiles,
    recipe: BaseRecipe,
    training_rows: int,
    dev: dict[str, PairMeasures],
    command: str | None,
    caveat: str | None,
) -> None:
    tuned = recipe.tunes_on_dev and bool(dev)
    dev_use = "threshold" if tuned else "measuring"
    uses = {
        "training": files.train,
        f"training and {dev_use}": files.divide,
        dev_use: files.dev,
        "kept unseen": files.exclude,
    }
    backbone, revision = recipe.sources.get("backbone"), model.backbone and model.backbone.revision
    at = f" at revision `{revision}`" if revision else ""
    lines = [
        f"# The qindex model `{model.name}`",
        "",
        f"Fingerprint `{model.fingerprint}`.",
        *([f"It needs the backbone `{backbone}`{at}."] if backbone else []),
        *recipe.origins(),
        *([caveat] if caveat else []),
        "",
        "## Data",
        "",
        f"{training_rows:,} rows, before augmentation. The licences of these files and",
        "of any pretrained part bear on how the model may be used.",
        "",
        "| File | Use | SHA-256 begins |",
        "|---|---|---|",
        *(f"| `{file}` | {use} | {_digest(file)} |" for use in uses for file in uses[use]),
        *(["| Verdicts stored in an index | training | |"] if files.index else []),
        "",
        "## Dev figures",
        "",
        f"The threshold, {model.threshold}, was chosen on these pairs, which were not trained on."
        if tuned
        else f"The threshold, {model.threshold}, is fixed.",
        "",
        *(["| Set | Pairs | F1 | Precision | Recall |", "|---|---|---|---|---|"] if dev else []),
        *(_figures(name, measures) for name, measures in dev.items()),
        *([""] if dev else []),
        "## Training",
        "",
        *(["```sh", command, "```", ""] if command else []),
        "```toml",
        *as_toml(recipe),
        "```",
    ]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _figures(name: str, measures: PairMeasures) -> str:
    shares = (f"{100 * share:.1f}" for share in (measures.f1, measures.precision, measures.recall))
    return f"| {name} | {measures.pairs:,} | {' | '.join(shares)} |"


def _digest(path: Path) -> str:
    """A folder's is that of its files, end to end."""
    if not (path.is_file() or path.is_dir()):
        return "unknown"
    return hashlib.sha256(b"".join(file.read_bytes() for file in files_in(path))).hexdigest()[:12]
