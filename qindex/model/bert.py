"""The weights of a BERT-like backbone, under the names that torch and ONNX both use here."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import ml_dtypes  # noqa: F401 - it teaches numpy bfloat16, in which many backbones are stored
import numpy as np
from safetensors import safe_open

from qindex.types import Floats

_FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert")
_NAMES = {
    r"^(bert|roberta)\.": "",
    r"^encoder\.layer\.": "layers.",
    r"attention\.self\.": "",
    r"attention\.output\.dense": "mix",
    r"attention\.output\.LayerNorm": "attention_norm",
    r"intermediate\.dense": "expand",
    r"output\.dense": "contract",
    r"output\.LayerNorm": "output_norm",
    r"embeddings\.LayerNorm": "input_norm",
    r"gamma$": "weight",
    r"beta$": "bias",
}


def own_name(hugging_face_name: str) -> str:
    name = hugging_face_name
    for pattern, replacement in _NAMES.items():
        name = re.sub(pattern, replacement, name)
    return name


@dataclass(frozen=True)
class Bert:
    """BERT, RoBERTa and XLM-R differ only in where their positions start."""

    file: Path
    size: int
    inner_size: int
    layers: int
    heads: int
    epsilon: float
    first_position: int

    @classmethod
    def in_folder(cls, folder: Path) -> Self | None:
        """None for an encoder of another family."""
        config = json.loads((folder / "config.json").read_bytes())
        usual = {"hidden_act": "gelu", "position_embedding_type": "absolute"}
        if config.get("model_type") not in _FAMILIES or any(
            config.get(setting, value) != value for setting, value in usual.items()
        ):
            return None
        return cls(
            folder / "model.safetensors",
            size=config["hidden_size"],
            inner_size=config["intermediate_size"],
            layers=config["num_hidden_layers"],
            heads=config["num_attention_heads"],
            epsilon=config.get("layer_norm_eps", 1e-12),
            first_position=0 if config["model_type"] == "bert" else config["pad_token_id"] + 1,
        )

    def embeddings(self) -> np.ndarray:
        """(tokens, size), in the type that they are stored in: as float32 they may take 400 MB."""
        with safe_open(self.file, "numpy") as file:
            (name,) = (each for each in file.keys() if each.endswith("word_embeddings.weight"))  # noqa: SIM118
            return np.asarray(file.get_tensor(name))

    def weights(self) -> dict[str, Floats]:
        """All the rest. `positions` has the first segment's embedding added."""
        wanted = ("layers.", "input_norm.", "embeddings.position_emb", "embeddings.token_type")
        with safe_open(self.file, "numpy") as file:
            names = {own_name(name): name for name in file.keys()}  # noqa: SIM118
            weights = {
                own: file.get_tensor(name).astype(np.float32)
                for own, name in names.items()
                if own.startswith(wanted)
            }
        positions = weights.pop("embeddings.position_embeddings.weight")[self.first_position :]
        segment = weights.pop("embeddings.token_type_embeddings.weight")[0]
        return weights | {"positions": positions + segment}
