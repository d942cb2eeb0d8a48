"""Variables that libraries read as they are imported. A value that the user set stands."""

import os
import sys
from importlib.util import find_spec


def prepare_libraries() -> None:
    defaults = {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}
    if sys.platform == "darwin" and find_spec("torch"):
        # FAISS and torch each bundle libomp. The second to start aborts unless it is told not to,
        # and then they crash in each other's worker threads, so they must start none.
        defaults |= {"KMP_DUPLICATE_LIB_OK": "TRUE", "OMP_NUM_THREADS": "1"}
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
