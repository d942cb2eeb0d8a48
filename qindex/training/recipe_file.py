"""Recipes as TOML: the settings to change in a `base` recipe, or in a `system`'s defaults."""

import json
import tomllib
from dataclasses import asdict, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from qindex.errors import QindexError
from qindex.model.config import Config
from qindex.model.registry import KINDS, ModelConfig, config_class
from qindex.nsurl.config import SiameseConfig
from qindex.training.recipe import AnyRecipe, Recipe, TaskRecipe

_SHIPPED = Path(__file__).parent.parent / "recipes"
_SHARES = {"dropout", "dev_share", "warm_up", "retyped_share"}
_MAY_BE_ZERO = _SHARES | {
    "seed", "contrastive_weight", "mined_negatives", "mined_weight", "least_spelling_weight",
    "adapter_rank", "recurrent_layers", "head_bound", "clip_norm", "epoch_batches",
    "frozen_layers", "opening_weight", "embedding_rank", "reranker_layers", "anchor_weight",
    "look_share",
}  # fmt: skip

Settings = TypeVar("Settings", bound=AnyRecipe | ModelConfig)


def recipe_names() -> list[str]:
    return ["default", *sorted(file.stem for file in _SHIPPED.glob("*.toml"))]


def load_recipe(name: str) -> AnyRecipe:
    """A shipped recipe by its name, or any by its file."""
    if name == "default":
        return Recipe()
    file = _SHIPPED / f"{name}.toml" if name in recipe_names() else Path(name)
    try:
        settings = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise QindexError(
            f"Cannot read the recipe {name} ({error}). "
            f"Give --recipe a TOML file, or one of: {', '.join(recipe_names())}."
        ) from error
    recipe = _changed(_start(settings, name), settings, name)
    _check_sizes(recipe.architecture, name)
    return recipe


def as_toml(recipe: AnyRecipe) -> list[str]:
    """The lines of a file for this recipe. JSON spells these values as TOML does."""
    settings: dict[str, Any] = {"system": recipe.architecture.system} | asdict(recipe)
    shape = settings.pop("architecture")
    top, table = (
        [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in part.items()]
        for part in (settings, shape)
    )
    return [*top, "", "[architecture]", *table]


def _start(settings: dict[str, Any], file: str) -> AnyRecipe:
    """Take `base` or `system` out of the settings, and give the recipe that it names."""
    if "base" in settings and "system" in settings:
        raise QindexError(f"{file}: a base has its own system. Give only one of the two.")
    key, known = ("system", list(KINDS)) if "system" in settings else ("base", recipe_names())
    name = settings.pop(key, "default")
    if name not in known:
        raise QindexError(f"{file}: {key} cannot be {name!r}. Use one of: {', '.join(known)}.")
    if key == "base":
        return load_recipe(name)
    shape: Any = config_class(name)()
    return Recipe(shape) if isinstance(shape, Config) else TaskRecipe(shape)


def _changed(defaults: Settings, changes: dict[str, Any], file: str) -> Settings:
    kinds = {setting.name: setting.type for setting in fields(defaults)}
    checked: dict[str, Any] = {}
    for name, value in changes.items():
        if name not in kinds:
            raise QindexError(f"{file}: there is no setting {name}. Use: {', '.join(kinds)}.")
        default = getattr(defaults, name)
        if is_dataclass(default) and isinstance(value, dict):
            checked[name] = _changed(getattr(defaults, name), value, file)
        elif _fits(name, value, kinds[name]):
            checked[name] = type(getattr(defaults, name))(value)
        else:
            raise QindexError(f"{file}: {name} cannot be {value!r}. {_hint(kinds[name], default)}")
    return replace(defaults, **checked)


def _fits(name: str, value: Any, kind: Any) -> bool:
    if get_origin(kind) is tuple:
        return isinstance(value, list) and all(_fits(name, v, get_args(kind)[0]) for v in value)
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    if kind in (int, float) and type(value) in (int, kind):
        ceiling = 1 if name in _SHARES else float("inf")
        return bool(0 < value < ceiling or (value == 0 and name in _MAY_BE_ZERO))
    return type(value) is kind


def _hint(kind: Any, default: object) -> str:
    item = get_args(kind)[0] if get_origin(kind) is tuple else kind
    if get_origin(item) is Literal:
        return f"Choose from: {', '.join(get_args(item))}."
    return f"Give one like {list(default) if isinstance(default, tuple) else default!r}."


def _check_sizes(shape: ModelConfig, file: str) -> None:
    if isinstance(shape, Config):
        if shape.look_share or shape.text_format != 3:
            raise QindexError(f"{file}: leave out look_share and text_format. Set reranker_layers.")
        if shape.hidden_size % 8 or shape.hidden_size % shape.chunk_size:
            raise QindexError(f"{file}: make hidden_size a multiple of 8 and of chunk_size.")
    elif isinstance(shape, SiameseConfig):
        if not shape.hidden_sizes:
            raise QindexError(f"{file}: give hidden_sizes at least one layer.")
        if shape.cell == "onlstm" and any(size % shape.chunk_size for size in shape.hidden_sizes):
            raise QindexError(f"{file}: make each of hidden_sizes a multiple of chunk_size.")
