"""The machine, and variables that libraries read as they are imported. A user's own stand."""

import math
import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, TypeAlias

Device: TypeAlias = Literal["auto", "cpu", "cuda"]

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")  # a container's; without one it reads "max"


def usable_cores() -> int:
    return min(_cores(), _quota())


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _quota() -> int:
    with suppress(OSError, ValueError):
        quota, period = map(int, _CPU_QUOTA.read_text().split())
        return math.ceil(quota / period)
    return _cores()


def prepare_libraries() -> None:
    defaults = {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}
    if _quota() < _cores():  # FAISS, torch and BLAS would each start a thread for every core
        defaults["OMP_NUM_THREADS"] = str(_quota())
    if sys.platform == "darwin" and find_spec("torch"):
        # FAISS and torch each bundle libomp. The second to start aborts unless it is told not to,
        # and then they crash in each other's worker threads, so they must start none.
        defaults |= {"KMP_DUPLICATE_LIB_OK": "TRUE", "OMP_NUM_THREADS": "1"}
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
