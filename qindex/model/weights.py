"""The trained numbers of qindex's own network, as numpy arrays."""

from typing import NamedTuple, Self, TypeVar

import numpy as np
import safetensors.numpy

from qindex.model.bert import own_name
from qindex.model.config import Config
from qindex.model.registry import Blend
from qindex.model.saved import SavedModel
from qindex.types import Floats

_FORMAT_2_BACKBONE = "words.transformer."

Array = TypeVar("Array")


class Weights(NamedTuple):
    network: dict[str, np.ndarray]  # under the names of `Network`'s parameters
    format_2_reranker: dict[str, Floats]
    idf: Floats
    blend: Blend
    ceiling: tuple[float, float]  # as in `Parts`

    @classmethod
    def of(cls, saved: SavedModel) -> Self:
        arrays = {
            name: array.astype(np.float32) if array.dtype == np.float16 else array
            for name, array in safetensors.numpy.load(saved.weights).items()
        }
        idf, config = arrays.pop("rarity"), saved.config_of(Config)
        share = config.look_share
        ceiling = arrays["head.offset"].item() + config.head_bound, arrays["head.slope"].item()
        blend = Blend(*arrays.pop("blend", np.array([1 - share, share])).tolist())
        network = {name: each for name, each in arrays.items() if not name.startswith("look.")}
        return cls(network, under("look.", arrays), idf, blend, ceiling)


def under(prefix: str, weights: dict[str, Array]) -> dict[str, Array]:
    return {
        name.removeprefix(prefix): each for name, each in weights.items() if name.startswith(prefix)
    }


def with_bert_names(weights: dict[str, Array]) -> dict[str, Array]:
    """Format 2 names the updates to a backbone as the transformers library names its layers."""
    updates = under(_FORMAT_2_BACKBONE, weights)
    rest = {name: each for name, each in weights.items() if not name.startswith(_FORMAT_2_BACKBONE)}
    return rest | {f"words.{own_name(name)}": each for name, each in updates.items()}
