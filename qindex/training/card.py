"""The card that says how a model was made."""

import hashlib
from pathlib import Path

from qindex.evaluation.pair_measures import PairMeasures
from qindex.model.saved import SavedModel
from qindex.nsurl.config import SiameseConfig
from qindex.nsurl.embedders.choice import describe_words
from qindex.training.dataset import DataFiles, files_in
from qindex.training.recipe import AnyRecipe, Recipe
from qindex.training.recipe_file import as_toml
from qindex.training.sources import sources_of

CARD_FILE = "CARD.md"


def write_card(
    path: Path,
    model: SavedModel,
    files: DataFiles,
    recipe: AnyRecipe,
    training_rows: int,
    dev: dict[str, PairMeasures],
    command: str | None,
) -> None:
    tuned = isinstance(recipe, Recipe) and bool(dev)
    dev_use = "threshold" if tuned else "measuring"
    uses = {
        "training": files.train,
        f"training and {dev_use}": files.divide,
        dev_use: files.dev,
        "kept unseen": files.exclude,
    }
    lines = [
        f"# The qindex model `{model.name}`",
        "",
        f"Fingerprint `{model.fingerprint}`.",
        *_sources(model),
        *_start(recipe),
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


def _sources(model: SavedModel) -> list[str]:
    shape, revision = model.config, model.backbone and model.backbone.revision
    lines = []
    if isinstance(shape, SiameseConfig):
        lines.append(f"Word vectors: {describe_words(shape)}.")
    if "backbone" in sources_of(shape) and vars(shape)["backbone"]:
        at = f" at revision `{revision}`" if revision else ""
        lines.append(f"It needs the backbone `{vars(shape)['backbone']}`{at}.")
    return lines


def _start(recipe: AnyRecipe) -> list[str]:
    origins = {"adapted from": "start", "taught by": "teacher"}
    named = {how: getattr(recipe, setting, "") for how, setting in origins.items()}
    return [
        f"It was {how} `{named[how]}`, whose licence holds for it too."
        for how in named
        if named[how]
    ]


def _figures(name: str, measures: PairMeasures) -> str:
    shares = (f"{100 * share:.1f}" for share in (measures.f1, measures.precision, measures.recall))
    return f"| {name} | {measures.pairs:,} | {' | '.join(shares)} |"


def _digest(path: Path) -> str:
    """A folder's is that of its files, end to end."""
    if not (path.is_file() or path.is_dir()):
        return "unknown"
    return hashlib.sha256(b"".join(file.read_bytes() for file in files_in(path))).hexdigest()[:12]
