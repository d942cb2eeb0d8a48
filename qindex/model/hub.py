"""Finding a backbone's files: on the Hugging Face hub, or in a folder."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from qindex.errors import QindexError

BACKBONE_FILES = ("config.json", "tokenizer.json", "model.safetensors")
LOCAL_COPY_VARIABLE = "QINDEX_BACKBONE"
_HUB = "https://huggingface.co"


@dataclass(frozen=True)
class BackbonePin:
    """Exactly which backbone a model was trained on."""

    revision: str | None  # a hub commit; a folder has none
    digest: str


@dataclass(frozen=True)
class BackboneFiles:
    folder: Path
    pin: BackbonePin


def fetch_backbone(name: str, pin: BackbonePin | None = None) -> BackboneFiles:
    """Find or download a backbone. With a pin, only the very same files will do."""
    revision = pin.revision if pin else None
    setting = LOCAL_COPY_VARIABLE if pin else "--backbone"
    if pin and (local_copy := os.environ.get(LOCAL_COPY_VARIABLE)):
        folder = Path(local_copy)
    elif name.startswith(".") or Path(name).is_absolute() or Path(name).is_dir():
        folder = Path(name)
    else:
        folder = _download(name, revision, setting)
        revision = folder.name
    digest = _digest(folder, setting)
    if pin and digest != pin.digest:
        raise QindexError(
            f"The backbone in {folder} is not the one that this model was trained on. "
            f"Set {LOCAL_COPY_VARIABLE} to a folder with an unchanged copy of {name}."
        )
    return BackboneFiles(folder, BackbonePin(revision, digest))


@contextmanager
def loading(files: BackboneFiles) -> Iterator[None]:
    """Around the libraries that parse a backbone's files."""
    try:
        yield
    except Exception as error:  # safetensors, tokenizers and transformers share no base class
        raise QindexError(
            f"Cannot load the backbone in {files.folder} ({error!s:.150}). Check that it is a "
            "BERT-like encoder, and that its files are whole, not Git LFS pointers."
        ) from error


def _download(name: str, revision: str | None, setting: str) -> Path:
    """Files that were downloaded before are used as they are, with no connection."""
    import huggingface_hub as hub
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    def fetch(*, cached: bool) -> Path:
        # The first file settles the commit, so that all of them come from the same one.
        get = partial(hub.hf_hub_download, name, local_files_only=cached)
        folder = Path(get(BACKBONE_FILES[0], revision=revision)).parent
        for file in BACKBONE_FILES[1:]:
            get(file, revision=folder.name)
        return folder

    try:
        with suppress(LocalEntryNotFoundError):
            return fetch(cached=True)
        # A download retries for minutes, which is only worth it if the hub answers at all.
        with suppress(HfHubHTTPError):
            hub.get_hf_file_metadata(hub.hf_hub_url(name, BACKBONE_FILES[0], revision=revision))
        return fetch(cached=False)
    except Exception as error:  # the hub, its HTTP client and the disk share no base class
        raise QindexError(
            f"Cannot download the backbone {name} ({type(error).__name__}). Check the connection, "
            f"or copy {', '.join(BACKBONE_FILES)} from {_HUB}/{name}/tree/{revision or 'main'} "
            f"into a folder and set {setting} to it. `qindex build --model fast` needs no download."
        ) from error


def _digest(folder: Path, setting: str) -> str:
    for name in BACKBONE_FILES:
        if not (folder / name).is_file():
            raise QindexError(
                f"The backbone folder {folder} has no {name}. "
                f"Put it there, or set {setting} to a folder that has it."
            )
    return digest_of(folder / name for name in BACKBONE_FILES)


def digest_of(files: Iterable[Path]) -> str:
    combined = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            combined.update(hashlib.file_digest(file, "sha256").digest())
    return combined.hexdigest()
