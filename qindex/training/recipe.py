"""How a model is trained. A TOML file changes any of these settings."""

import tomllib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from qindex.errors import QindexError
from qindex.model.architecture import Architecture


@dataclass(frozen=True)
class Recipe:
    architecture: Architecture = field(default_factory=Architecture)
    seed: int = 1
    epochs: int = 6
    batch_questions: int = 96
    neighbourhood_questions: int = 24  # a batch is made of neighbourhoods of this size
    learning_rate: float = 1e-3
    temperature: float = 0.05  # of the contrastive loss
    contrastive_weight: float = 1.0
    mined_negatives: int = 2  # for each question, its nearest batch mates that have no label
    mined_weight: float = 0.5
    least_spelling_weight: float = 0.7  # the weight is raised to this after the last epoch
    head_trust: float = 0.5  # the share of the MLP's correction that is kept after it
    dev_share: float = 0.1  # held out when no dev file is given


def load_recipe(name: str) -> Recipe:
    if name == "default":
        return Recipe()
    try:
        settings = tomllib.loads(Path(name).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise QindexError(
            f"Cannot read the recipe {name} ({error}). Give --recipe a TOML file, or default."
        ) from error
    recipe = _changed(Recipe(), settings, name)
    shape = recipe.architecture
    if shape.hidden_size % 8 or shape.hidden_size % shape.chunk_size:
        raise QindexError(f"{name}: make hidden_size a multiple of 8 and of chunk_size.")
    return recipe


Settings = TypeVar("Settings", Recipe, Architecture)
_MAY_BE_ZERO = {
    "seed", "contrastive_weight", "mined_negatives", "mined_weight", "least_spelling_weight",
    "adapter_rank", "recurrent_layers", "head_bound", "dropout",
}  # fmt: skip


def _changed(defaults: Settings, changes: dict[str, Any], file: str) -> Settings:
    known = [setting.name for setting in fields(defaults)]
    checked: dict[str, Any] = {}
    for name, value in changes.items():
        if name not in known:
            raise QindexError(f"{file}: there is no setting {name}. Use: {', '.join(known)}.")
        default = getattr(defaults, name)
        if isinstance(default, Architecture) and isinstance(value, dict):
            checked[name] = _changed(default, value, file)
        elif _fits(name, value, default):
            checked[name] = type(default)(value)
        else:
            raise QindexError(f"{file}: {name} cannot be {value!r}. Give one like {default!r}.")
    return replace(defaults, **checked)


def _fits(name: str, value: Any, default: object) -> bool:
    if isinstance(default, tuple):
        return isinstance(value, list) and all(_fits(name, size, 1) for size in value)
    if isinstance(default, int | float):
        ceiling = 1 if name in ("dropout", "dev_share") else float("inf")
        if type(value) not in (int, type(default)):
            return False
        return bool(0 < value < ceiling or (value == 0 and name in _MAY_BE_ZERO))
    return type(value) is type(default)
