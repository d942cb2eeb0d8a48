"""A trained model as it is stored: settings in JSON, weights in safetensors."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from qindex.errors import DamagedModelError, QindexError
from qindex.files import replacing
from qindex.model.hub import BackbonePin
from qindex.model.registry import KINDS, ModelConfig, config_class

MODEL_FORMAT = 3
DEFAULT_MODEL = "open"
SETTINGS_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
CHECKPOINT_FILE = "checkpoint.pt"  # only while it is being trained
_SHIPPED = Path(__file__).parent.parent / "pretrained"

SomeConfig = TypeVar("SomeConfig", bound=ModelConfig)


@dataclass(frozen=True, repr=False)
class SavedModel:
    name: str
    config: ModelConfig
    backbone: BackbonePin | None  # of the files that it needs beside its own, if any
    threshold: float
    weights: bytes
    calibrated: bool = True  # or else its threshold is a guess
    given: object = field(default=None, compare=False)  # the caller's, which cannot be stored

    @classmethod
    def load(cls, model: str | os.PathLike[str] = "default") -> Self:
        """Load a shipped model by name, or any model by its folder."""
        if not (folder := folder_of(model)):
            shipped = shipped_models()
            if seeds := seed_folders(Path(model)):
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
        damaged = DamagedModelError("The model's files are damaged. Copy or train the model again.")
        try:
            stored = json.loads(settings)
            if stored["format"] > MODEL_FORMAT:
                raise QindexError(
                    f"The model has format {stored['format']}, and this qindex reads up to "
                    f"{MODEL_FORMAT}. Upgrade qindex."
                )
            model = cls(
                stored["name"],
                _config_in(stored),
                stored["backbone"] and BackbonePin(**stored["backbone"]),
                float(stored["threshold"]),
                weights,
                bool(stored.get("calibrated", True)),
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
            "system": self.config.system,
            "architecture": asdict(self.config),
            "backbone": self.backbone and asdict(self.backbone),
            "weights_sha256": self._weights_digest,
        }
        stored |= {} if self.calibrated else {"calibrated": False}
        return json.dumps(stored, indent=2) + "\n"

    @cached_property
    def _weights_digest(self) -> str:
        return hashlib.sha256(self.weights).hexdigest()

    @property
    def fingerprint(self) -> str:
        """Two models with the same one give the same vectors and scores."""
        parts = [self._weights_digest, self.backbone and self.backbone.digest, self.config.identity]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]

    @property
    def vector_size(self) -> int:
        if not self.config.vector_size:
            raise QindexError(
                f"The model {self.name} reads two questions at once, so it has no vectors to "
                "search. Use it with compare, evaluate or predict, or choose a Siamese model."
            )
        return self.config.vector_size

    def config_of(self, kind: type[SomeConfig]) -> SomeConfig:
        """For code that serves one kind of model."""
        assert isinstance(self.config, kind)
        return self.config

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with (
            replacing(folder / SETTINGS_FILE) as settings,
            replacing(folder / WEIGHTS_FILE) as file,
        ):
            settings.write_text(self.settings)
            file.write_bytes(self.weights)


def shipped_models() -> list[str]:
    return ["default", *sorted(folder.name for folder in _SHIPPED.iterdir())]


def folder_of(model: str | os.PathLike[str]) -> Path | None:
    """None unless it has a model of qindex's."""
    name = DEFAULT_MODEL if model == "default" else model
    folder = _SHIPPED / name if name in shipped_models() else Path(model)
    whole = all((folder / file).is_file() for file in (SETTINGS_FILE, WEIGHTS_FILE))
    return folder if whole else None


def _config_in(stored: dict[str, Any]) -> ModelConfig:
    if (system := stored["system"]) not in KINDS:
        raise QindexError(f"This qindex knows no model of the kind {system!r}. Upgrade qindex.")
    settings: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in dict(stored["architecture"]).items()
    }
    if (system, stored["format"]) == ("qindex", 2):
        settings |= {"text_format": 2, "embedding_rank": 0, "reranker_layers": 0}
        settings["meaning_size"] = settings["hidden_size"]
    return config_class(system)(**settings)


def seed_folder(run: Path, seed: int) -> Path:
    return run / f"seed-{seed}"


def seed_folders(run: Path) -> list[Path]:
    """The finished models of a run with several seeds, in order of seed."""
    folders = (settings.parent for settings in run.glob(f"seed-*/{SETTINGS_FILE}"))
    return sorted(folders, key=lambda folder: (len(folder.name), folder.name))
