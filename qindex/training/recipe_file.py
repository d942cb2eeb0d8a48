"""Recipes as TOML: the settings to change in a `base` recipe, or in a `system`'s defaults."""

import json
import tomllib
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from qindex.errors import QindexError
from qindex.model.registry import ModelConfig
from qindex.training.recipe import BaseRecipe, Recipe

Settings = TypeVar("Settings", bound=BaseRecipe | ModelConfig)


class RecipeBook:
    """The recipes for qindex's own network, and those of any other ways of training."""

    def __init__(self, *others: type[BaseRecipe]) -> None:
        kinds: list[Any] = [Recipe, *others]
        self._files = {file.stem: file for kind in kinds for file in kind.folder.glob("*.toml")}
        self._systems: dict[str, BaseRecipe] = {
            config.system: kind(config()) for kind in kinds for config in kind.systems
        }
        self.names = ["default", *sorted(self._files)]

    def load(self, name: str) -> BaseRecipe:
        """A shipped recipe by its name, or any by its file."""
        if name == "default":
            return Recipe()
        try:
            text = self._files.get(name, Path(name)).read_text(encoding="utf-8-sig")
            settings = tomllib.loads(text)
        except (OSError, ValueError) as error:
            raise QindexError(
                f"Cannot read the recipe {name} ({error}). "
                f"Give --recipe a TOML file, or one of: {', '.join(self.names)}."
            ) from error
        base, table = self._base(settings, name), settings.pop("architecture", {})
        if not isinstance(table, dict):
            raise QindexError(f"{name}: write [architecture] as a table, with its settings below.")
        config = _changed(base.architecture, table, base, name)
        recipe = replace(_changed(base, settings, base, name), architecture=config)
        if fault := recipe.fault():
            raise QindexError(f"{name}: {fault}")
        return recipe

    def _base(self, settings: dict[str, Any], file: str) -> BaseRecipe:
        """Take `base` or `system` out of the settings, and give the recipe that it names."""
        if "base" in settings and "system" in settings:
            raise QindexError(f"{file}: a base has its own system. Give only one of the two.")
        key, known = ("system", [*self._systems]) if "system" in settings else ("base", self.names)
        if (name := settings.pop(key, "default")) not in known:
            raise QindexError(f"{file}: {key} cannot be {name!r}. Use one of: {', '.join(known)}.")
        return self.load(name) if key == "base" else self._systems[name]


def as_toml(recipe: BaseRecipe) -> list[str]:
    """The lines of a file for this recipe. JSON spells these values as TOML does."""
    settings: dict[str, Any] = {"system": recipe.architecture.system} | asdict(recipe)
    config = settings.pop("architecture")
    top, table = (
        [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in part.items()]
        for part in (settings, config)
    )
    return [*top, "", "[architecture]", *table]


def _changed(defaults: Settings, changes: dict[str, Any], rules: BaseRecipe, file: str) -> Settings:
    kinds = {setting.name: setting.type for setting in fields(defaults)}
    checked: dict[str, Any] = {}
    for name, value in changes.items():
        if name not in kinds:
            raise QindexError(f"{file}: there is no setting {name}. Use: {', '.join(kinds)}.")
        kind, default = kinds[name], vars(defaults)[name]
        if not _fits(name, value, kind, rules):
            raise QindexError(f"{file}: {name} cannot be {value!r}. {_hint(kind, default)}")
        checked[name] = (float if kind is float else type(default))(value)
    return replace(defaults, **checked)


def _fits(name: str, value: Any, kind: Any, rules: BaseRecipe) -> bool:
    if get_origin(kind) is tuple:
        item = get_args(kind)[0]
        return isinstance(value, list) and all(_fits(name, each, item, rules) for each in value)
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    if kind in (int, float) and type(value) in (int, kind):
        if name in rules.shares:
            return bool(0 <= value < 1)
        return bool(0 < value < float("inf") or (value == 0 and name in rules.may_be_zero))
    return type(value) is kind


def _hint(kind: Any, default: object) -> str:
    item = get_args(kind)[0] if get_origin(kind) is tuple else kind
    if get_origin(item) is Literal:
        return f"Choose from: {', '.join(map(str, get_args(item)))}."
    return f"Give one like {json.dumps(default, ensure_ascii=False)}."
