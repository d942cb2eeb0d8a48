"""A trained model as it is stored: settings in JSON, weights in safetensors."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from qindex.errors import QindexError
from qindex.files import replacing
from qindex.model.architecture import SYSTEMS, AnyArchitecture, Architecture, SiameseArchitecture
from qindex.model.hub import BackbonePin

MODEL_FORMAT = 2
SETTINGS_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
CHECKPOINT_FILE = "checkpoint.pt"  # only while it is being trained
_SHIPPED = Path(__file__).parent.parent / "pretrained"
_LACKING_IN_FORMAT_1 = {"opening_weight": 0.0, "look_share": 0.0}  # of qindex's own network

Shape = TypeVar("Shape", bound=AnyArchitecture)


@dataclass(frozen=True, repr=False)
class SavedModel:
    name: str
    architecture: AnyArchitecture
    backbone: BackbonePin | None  # of the files that it needs beside its own, if any
    threshold: float
    weights: bytes

    @classmethod
    def load(cls, model: str | os.PathLike[str] = "default") -> Self:
        """Load a shipped model by name, or any model by its folder."""
        shipped = sorted(folder.name for folder in _SHIPPED.iterdir())
        folder = _SHIPPED / model if model in shipped else Path(model)
        if not all((folder / file).is_file() for file in (SETTINGS_FILE, WEIGHTS_FILE)):
            if seeds := seed_folders(folder):
                raise QindexError(f"{model} holds a model for each seed. Give one: {seeds[0]}.")
            raise QindexError(
                f"There is no model at {model}. "
                f"Give --model a folder made by `qindex train`, or one of: {', '.join(shipped)}."
            )
        return cls.parse(
            (folder / SETTINGS_FILE).read_bytes(), (folder / WEIGHTS_FILE).read_bytes()
        )

    @classmethod
    def parse(cls, settings: str | bytes, weights: bytes) -> Self:
        damaged = QindexError("The model's files are damaged. Copy or train the model again.")
        try:
            stored = json.loads(settings)
            if stored["format"] > MODEL_FORMAT:
                raise QindexError(
                    f"The model has format {stored['format']}, and this qindex reads up to "
                    f"{MODEL_FORMAT}. Upgrade qindex."
                )
            shape: dict[str, Any] = {
                name: tuple(value) if isinstance(value, list) else value
                for name, value in dict(stored["architecture"]).items()
            }
            system = SYSTEMS[stored.get("system", Architecture.system)]
            if system is Architecture and stored["format"] == 1:
                shape = _LACKING_IN_FORMAT_1 | shape
            model = cls(
                stored["name"],
                system(**shape),
                stored["backbone"] and BackbonePin(**stored["backbone"]),
                float(stored["threshold"]),
                weights,
            )
            if stored["weights_sha256"] != model._weights_digest:
                raise damaged
        except (ValueError, KeyError, TypeError) as error:
            raise damaged from error
        return model

    @property
    def settings(self) -> str:
        stored = {
            "format": MODEL_FORMAT,
            "name": self.name,
            "threshold": self.threshold,
            "system": self.architecture.system,
            "architecture": asdict(self.architecture),
            "backbone": self.backbone and asdict(self.backbone),
            "weights_sha256": self._weights_digest,
        }
        return json.dumps(stored, indent=2) + "\n"

    @cached_property
    def _weights_digest(self) -> str:
        return hashlib.sha256(self.weights).hexdigest()

    @property
    def fingerprint(self) -> str:
        """Two models with the same one give the same vectors and scores."""
        shape = self.architecture
        settings: object = asdict(shape)
        if isinstance(shape, Architecture):  # its other settings show in the weights
            newer = [shape.opening_weight, shape.look_share]
            settings = [shape.head_bound, *newer] if any(newer) else shape.head_bound
        parts = [self._weights_digest, self.backbone and self.backbone.digest, settings]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]

    @property
    def vector_size(self) -> int:
        if not isinstance(self.architecture, Architecture | SiameseArchitecture):
            raise QindexError(
                f"The model {self.name} reads two questions at once, so it has no vectors to "
                "search. Use it with compare, evaluate or predict, or choose a Siamese model."
            )
        return self.architecture.vector_size

    @property
    def has_attention(self) -> bool:
        """On the words of the question itself, not of a translation."""
        shape = self.architecture
        if isinstance(shape, SiameseArchitecture):
            return shape.pooling == "attention" and not shape.translate
        return isinstance(shape, Architecture)

    def shape(self, kind: type[Shape]) -> Shape:
        """The architecture, for code that serves one system."""
        assert isinstance(self.architecture, kind)
        return self.architecture

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with (
            replacing(folder / SETTINGS_FILE) as settings,
            replacing(folder / WEIGHTS_FILE) as file,
        ):
            settings.write_text(self.settings)
            file.write_bytes(self.weights)


def seed_folder(run: Path, seed: int) -> Path:
    return run / f"seed-{seed}"


def seed_folders(run: Path) -> list[Path]:
    """The finished models of a run with several seeds, in order of seed."""
    folders = (settings.parent for settings in run.glob(f"seed-*/{SETTINGS_FILE}"))
    return sorted(folders, key=lambda folder: (len(folder.name), folder.name))
