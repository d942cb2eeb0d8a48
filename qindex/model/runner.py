"""Where each piece of a model's work is done: on the CPU, until a GPU would repay its start."""

import logging
import threading
from functools import cached_property

from qindex.environment import Device
from qindex.errors import QindexError
from qindex.model.device import choose_device
from qindex.model.registry import Parts
from qindex.model.saved import SavedModel

log = logging.getLogger(__name__)

LEAST_GPU_BATCH = 256  # texts. One query, with all its pairs, is less


class Runner:
    def __init__(self, model: SavedModel, device: Device) -> None:
        self._model, self._device = model, device
        self._batched = 0.0  # the work that has come in large batches
        self._lock = threading.Lock()

    @cached_property
    def parts(self) -> Parts:
        return self._model.config.load(self._model, "cuda" if self._device == "cuda" else "cpu")

    def parts_for(self, texts: float) -> Parts:
        """For work that costs as much as to encode so many.

        How much more will follow is unknown. So `auto` starts the GPU once the batches so far have
        cost what its start does, and never spends much more than twice the least that it could.
        """
        if self._device != "auto" or texts < LEAST_GPU_BATCH:
            return self.parts
        with self._lock:
            self._batched += texts
            return self._gpu_parts if self._batched >= self.parts.gpu_worth else self.parts

    @cached_property
    def _gpu_parts(self) -> Parts:
        if choose_device("auto") == "cuda":
            try:
                return self._model.config.load(self._model, "cuda")
            except QindexError as error:
                log.warning("%s Going on with the CPU.", error)
        return self.parts
