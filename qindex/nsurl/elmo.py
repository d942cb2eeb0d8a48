"""ELMo, through elmoformanylangs: the mean of its three layers."""

import logging
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor

from qindex.errors import QindexError, needs_extra
from qindex.model.hub import BackbonePin, digest_of
from qindex.types import Sentence

MOVED_VARIABLE = "QINDEX_ELMO"
_WEIGHTS = ("token_embedder.pkl", "encoder.pkl")
_DICTIONARIES = ("char.dic", "word.dic")  # a model may do without either


def import_elmo() -> Any:
    """Without its one @overrides: a new overrides rejects it, and an old one fails on 3.12."""
    with needs_extra("elmo"), patch("overrides.overrides", lambda method: method):
        import elmoformanylangs
    return elmoformanylangs


class Elmo:
    def __init__(self, folder_name: str, pin: BackbonePin | None, device: str) -> None:
        folder = Path((pin and os.environ.get(MOVED_VARIABLE)) or folder_name)
        self.pin = _check(folder, pin)
        library = import_elmo()
        # It warns each time that it looks elsewhere for the settings of a moved folder.
        logging.getLogger("elmoformanylangs").setLevel(logging.ERROR)
        try:
            self._embedder = library.Embedder(str(folder))
        except Exception as error:  # whatever JSON, torch or its own parsing raises
            raise QindexError(
                f"Cannot load the ELMo model in {folder} ({error!r:.200}). Unpack it again, whole."
            ) from error
        model = self._embedder.model.to(device)
        model.encoder.stateful = False  # or each batch would start from the last one's state
        for part in (self._embedder, *model.modules()):
            part.use_cuda = device == "cuda"  # it takes a GPU whenever there is one
        self.size = 2 * model.output_dim
        self._lock = threading.Lock()

    def embed(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        with self._lock:
            arrays = self._embedder.sents2elmo([list(words) for words in sentences])
        return [torch.from_numpy(array) for array in arrays]


def _check(folder: Path, pin: BackbonePin | None) -> BackbonePin:
    fix = (
        f"Set {MOVED_VARIABLE} to where the model's ELMo folder is now."
        if pin
        else "Give --elmo an unpacked ELMoForManyLangs model."
    )
    for name in ("config.json", *_WEIGHTS):
        if not (folder / name).is_file():
            raise QindexError(f"The ELMo folder {folder} has no {name}. {fix}")
    files = [folder / name for name in (*_WEIGHTS, *_DICTIONARIES) if (folder / name).is_file()]
    found = BackbonePin(None, digest_of(files))
    if pin and found != pin:
        raise QindexError(f"The ELMo in {folder} is not the one this model was trained on. {fix}")
    return found
