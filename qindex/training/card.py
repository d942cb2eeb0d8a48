"""The card that says how a model was made."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

from qindex.evaluation.pair_measures import PairMeasures
from qindex.model.saved import SavedModel
from qindex.training.dataset import DataFiles
from qindex.training.recipe import Recipe

CARD_FILE = "CARD.md"


def write_card(
    path: Path,
    model: SavedModel,
    files: DataFiles,
    recipe: Recipe,
    training_pairs: int,
    dev: dict[str, PairMeasures],
    command: str | None,
) -> None:
    uses = {
        "training": files.train,
        "training and threshold": files.divide,
        "threshold": files.dev,
        "kept unseen": files.exclude,
    }
    revision = f" at revision `{model.backbone.revision}`" if model.backbone.revision else ""
    lines = [
        f"# The qindex model `{model.name}`",
        "",
        f"Fingerprint `{model.fingerprint}`. It needs the backbone",
        f"`{model.architecture.backbone}`{revision}.",
        "",
        "## Data",
        "",
        f"{training_pairs:,} labelled pairs, before augmentation. The licences of these files and",
        "of the backbone bear on how the model may be used.",
        "",
        "| File | Use | SHA-256 begins |",
        "|---|---|---|",
        *(f"| `{file}` | {use} | {_digest(file)} |" for use in uses for file in uses[use]),
        "",
        "## Dev figures",
        "",
        f"The threshold, {model.threshold}, was chosen on these pairs, which were not trained on.",
        "",
        "| Set | Pairs | F1 | Precision | Recall |",
        "|---|---|---|---|---|",
        *(_figures(name, measures) for name, measures in dev.items()),
        "",
        "## Training",
        "",
        *(["```sh", command, "```", ""] if command else []),
        "```toml",
        *_as_toml(recipe),
        "```",
    ]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _figures(name: str, measures: PairMeasures) -> str:
    shares = (f"{100 * share:.1f}" for share in (measures.f1, measures.precision, measures.recall))
    return f"| {name} | {measures.pairs:,} | {' | '.join(shares)} |"


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:12] if file.is_file() else "unknown"


def _as_toml(recipe: Recipe) -> list[str]:
    """A recipe file for the same run. JSON spells these values as TOML does."""
    settings = asdict(recipe)
    shape = settings.pop("architecture")
    top, table = (
        [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in part.items()]
        for part in (settings, shape)
    )
    return [*top, "", "[architecture]", *table]
