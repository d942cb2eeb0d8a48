"""A sentence-transformers or model2vec model, from a folder or the Hugging Face hub.

Its files stay where they are, and are pinned by their digest. None is ever run or unpickled.
"""

import json
import math
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal, TypeAlias

from safetensors import safe_open

from qindex.errors import QindexError, needs_extra
from qindex.model.cosine import cosine_parts, unit_vectors
from qindex.model.hub import LOCAL_COPY_VARIABLE, BackbonePin, digest_of
from qindex.model.registry import Encoder, Parts
from qindex.model.saved import SavedModel
from qindex.text import AS_WRITTEN, Normaliser

Library: TypeAlias = Literal["sentence-transformers", "model2vec"]

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_SUFFIXES = (".json", ".safetensors", ".txt", ".model")
_OTHER_RUNTIMES = ("onnx", "openvino")
_WEIGHTLESS = ("Pooling", "Normalize")
_WEIGHTED = ("Transformer", "StaticEmbedding", "Dense", "LayerNorm")


@dataclass(frozen=True)
class LibraryConfig:
    system: ClassVar[str] = "library"

    library: Library
    source: str  # a hub name, or an absolute path
    vector_size: int

    @property
    def normaliser(self) -> Normaliser:
        return AS_WRITTEN

    @property
    def identity(self) -> object:
        return self.library

    def load(self, saved: SavedModel, device: str) -> Parts:
        assert saved.backbone
        copy = os.environ.get(LOCAL_COPY_VARIABLE)
        if copy and _digest(Path(copy)) == saved.backbone.digest:
            folder = Path(copy)
        else:
            revision = saved.backbone.revision
            folder = _download(self.source, revision) if revision else Path(self.source)
            if _digest(folder) != saved.backbone.digest:
                raise QindexError(
                    f"The files of the model {self.source} are gone, or have changed. Set "
                    f"{LOCAL_COPY_VARIABLE} to a folder with an unchanged copy, or encode the "
                    "index again with `qindex copy --model`."
                )
        gpu_worth = math.inf if self.library == "model2vec" else 0
        return cosine_parts(_encoder(self.library, folder, device), self.vector_size, gpu_worth)


def library_model(name: str | os.PathLike[str]) -> SavedModel | None:
    """None if that is neither a folder of these libraries, nor the form of a name on the hub."""
    folder, revision = Path(name), None
    if isinstance(name, str) and _HUB_NAME.fullmatch(name) and not folder.parent.exists():
        folder = _download(name, None)
        source, revision = name, folder.name
    elif any((folder / file).is_file() for file in ("modules.json", "config.json")):
        source = str(folder := folder.resolve())
    else:
        return None
    library = _library_of(folder)
    size = unit_vectors(_encoder(library, folder, "cpu"), ["why"]).shape[1]
    config, pin = LibraryConfig(library, source, size), BackbonePin(revision, _digest(folder))
    return SavedModel(source if revision else folder.name, config, pin, 0.5, b"", calibrated=False)


def _library_of(folder: Path) -> Library:
    with suppress(Exception), safe_open(folder / "model.safetensors", "numpy") as file:
        if "embeddings" in file.keys():  # noqa: SIM118
            return "model2vec"
    return "sentence-transformers"


def _encoder(library: Library, folder: Path, device: str) -> Encoder:
    with needs_extra(library):
        if library == "model2vec":
            from model2vec import StaticModel

            load = StaticModel.from_pretrained
        else:
            import transformers
            from sentence_transformers import SentenceTransformer

            transformers.logging.disable_progress_bar()
            safely = {"trust_remote_code": False, "model_kwargs": {"use_safetensors": True}}
            load = partial(SentenceTransformer, device=device, local_files_only=True, **safely)
    try:
        if library == "sentence-transformers":
            _check_modules(folder)
        encoder: Encoder = load(str(folder))
    except Exception as error:  # these libraries share no base class
        raise QindexError(
            f"Cannot load {folder} with {library} ({' '.join(str(error).split()):.150}). Give a "
            "model whose weights are whole safetensors files, and that needs no code of its own."
        ) from error
    return encoder


def _check_modules(folder: Path) -> None:
    """The library imports whatever these files name, and falls back on pickled weights."""
    listed = folder / "modules.json"
    for module in json.loads(listed.read_bytes()) if listed.exists() else ():
        kind, own = module["type"].rpartition(".")[2], folder / module["path"]
        known = module["type"].startswith("sentence_transformers.") and ".." not in module["path"]
        if not (known and own.is_relative_to(folder) and kind in _WEIGHTLESS + _WEIGHTED):
            raise ValueError(f"qindex does not run the module {module['type']}")
        if kind in _WEIGHTED and not any(own.glob("model.safetensors*")):
            raise ValueError(f"its {kind} has no model.safetensors")
        if kind == "Dense":
            activation = json.loads((own / "config.json").read_bytes())["activation_function"]
            if not activation.startswith("torch.nn."):
                raise ValueError(f"qindex does not run the function {activation}")


def _digest(folder: Path) -> str:
    names = sorted(file.relative_to(folder).as_posix() for file in folder.glob("**/*.*"))
    kept = (name for name in names if not name.startswith((".", *_OTHER_RUNTIMES)))
    return digest_of(folder / name for name in kept if name.endswith(_SUFFIXES))


def _download(name: str, revision: str | None) -> Path:
    """A model that was downloaded before is used as it is, with no connection."""
    import huggingface_hub as hub

    fetch = partial(
        hub.snapshot_download,
        name,
        revision=revision,
        allow_patterns=[f"*{suffix}" for suffix in _SUFFIXES],
        ignore_patterns=[f"{runtime}*" for runtime in _OTHER_RUNTIMES],
    )
    with suppress(Exception):
        # A backbone's files alone may be there, which lack the model's way of pooling.
        folder = Path(str(fetch(local_files_only=True)))
        if (folder / "modules.json").exists() and any(folder.glob("**/*.safetensors")):
            return folder
    try:
        return Path(str(fetch()))
    except Exception as error:  # the hub, its HTTP client and the disk share no base class
        raise QindexError(
            f"There is no folder {name}, and the Hugging Face hub gave no such model "
            f"({type(error).__name__}). Check the name and the connection."
        ) from error
