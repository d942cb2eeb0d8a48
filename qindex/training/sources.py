"""The pretrained parts that a recipe names: a backbone, ELMo, word vectors, a whole model."""

from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from qindex.errors import QindexError
from qindex.model.config import Config
from qindex.model.registry import ModelConfig
from qindex.model.saved import SavedModel
from qindex.nsurl.config import SiameseConfig
from qindex.training.recipe import AnyRecipe, Recipe

SomeRecipe = TypeVar("SomeRecipe", bound=AnyRecipe)


def sources_of(shape: ModelConfig) -> list[str]:
    """The settings that name something which this architecture would use."""
    if isinstance(shape, SiameseConfig):
        if shape.words != "contextual":
            return ["word_vectors"]
        return ["elmo", *["backbone"] * (not shape.elmo), *["translator"] * shape.translate]
    return ["backbone"] if hasattr(shape, "backbone") else []


def with_sources(recipe: SomeRecipe, **named: str | None) -> SomeRecipe:
    """Name sources. Paths become absolute, so that the model finds them from anywhere."""
    shape: Any = recipe.architecture
    given = {setting: value for setting, value in named.items() if value}
    shape = replace(shape, **{s: value for s, value in given.items() if hasattr(shape, s)})
    for setting in given:
        if setting not in sources_of(shape):
            flag = f"--{setting.replace('_', '-')}"
            raise QindexError(f"This run has no use for {flag}. Leave it out, or change --recipe.")
    if isinstance(shape, SiameseConfig) and shape.translate and not shape.translator:
        raise QindexError(
            "This recipe translates to English. "
            "Name a model with --translator, such as Helsinki-NLP/opus-mt-ar-en."
        )
    names = {setting: getattr(shape, setting) for setting in sources_of(shape)}
    paths = {setting: Path(name).expanduser() for setting, name in names.items() if name}
    found = {setting: str(path.resolve()) for setting, path in paths.items() if path.exists()}
    return replace(recipe, architecture=replace(shape, **found))


def with_start(recipe: AnyRecipe, name: str | None = None) -> AnyRecipe:
    """Name the model to go on from, or take the recipe's, and take up its architecture."""
    if not (name := name or getattr(recipe, "start", "")):
        return recipe
    shape = SavedModel.load(name).config
    if not isinstance(recipe, Recipe) or not isinstance(shape, Config):
        raise QindexError(
            "Only qindex's own network can go on from a model. "
            "Leave --from out, or give it and --recipe ones of that network."
        )
    shape = replace(shape, text_format=3, look_share=0.0)  # a second look is not trained further
    if recipe.architecture not in (Config(), shape):
        raise QindexError(
            f"The model {name} brings its own architecture and backbone. "
            "Leave out --backbone and the recipe's [architecture]."
        )
    return replace(recipe, start=name, architecture=shape)
