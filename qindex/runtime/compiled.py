"""The cache of models compiled for the CPU."""

import logging
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import onnxruntime

from qindex.errors import QindexError
from qindex.files import cached_folder
from qindex.model.architecture import Architecture
from qindex.model.saved import SavedModel

log = logging.getLogger(__name__)

_LAYOUT = 3  # raise it when `export` writes anything new


def compiled_folder(model: SavedModel) -> Path:
    name = f"onnx-{_LAYOUT}-{onnxruntime.__version__}-{model.fingerprint}"
    return cached_folder(name, partial(_compile, model))


def _compile(model: SavedModel, folder: Path) -> None:
    """Export in a process of its own, so that this one is spared torch and its memory."""
    backbone = model.shape(Architecture).backbone
    fetching = f"fetching {backbone} and " if backbone else ""
    log.info("First use of the model '%s': %scompiling it for the CPU.", model.name, fetching)
    with tempfile.TemporaryDirectory() as saved:
        model.save(Path(saved))
        export = subprocess.run(
            [sys.executable, "-P", "-m", "qindex.runtime.export", saved, folder],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUTF8": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    if export.returncode:
        cause = export.stderr.strip().rpartition("\n")[2] or f"exit status {export.returncode}"
        raise QindexError(
            export.stdout.strip()
            or f"Compiling the model failed ({cause}). It needs 2 GB of memory and 1 GB of disk."
        )
