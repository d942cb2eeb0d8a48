"""Choosing between the CPU and a GPU, without importing torch where there is no GPU."""

import ctypes
import logging
import sys
from importlib.util import find_spec
from typing import Literal

from qindex.environment import Device as Device
from qindex.errors import QindexError, needs_extra

log = logging.getLogger(__name__)


def check_device(device: Device) -> Device:
    """Refuse one that is not there. `auto` stays, to be settled by the size of the work."""
    return device if device == "auto" else choose_device(device)


def choose_device(device: Device) -> Literal["cpu", "cuda"]:
    """For work that is known to be large, such as training."""
    if device not in ("auto", "cpu", "cuda"):
        raise QindexError(f"There is no device {device!r}. Use auto, cpu or cuda.")
    if device == "cpu" or (device == "auto" and not (find_spec("torch") and _driver_sees_a_gpu())):
        return "cpu"
    with needs_extra("gpu"):
        import torch

    if torch.cuda.is_available():
        return "cuda"
    if not _driver_sees_a_gpu():
        raise QindexError("No CUDA device was found. Use --device cpu.")
    fault = "This build of torch cannot use the GPU. Install a CUDA build, or use --device cpu."
    if device == "cuda":
        raise QindexError(fault)
    log.warning(fault)
    return "cpu"


def _driver_sees_a_gpu() -> bool:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    succeeded = driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0
    return succeeded and count.value > 0
