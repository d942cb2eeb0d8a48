"""An exact FAISS index on the GPU, for batches of queries."""

import logging
import threading

import faiss

from qindex.stores import snapshots
from qindex.stores.session import Session
from qindex.types import Floats, Integers

log = logging.getLogger(__name__)

LEAST_QUERIES = 16  # for fewer, moving the vectors would cost more than it saves
_MOST_NEIGHBOURS = 2048  # faiss-gpu's own limit


class GpuSearch:
    """The file's compressed kind cannot run on a GPU, so this is made of the stored vectors."""

    def __init__(self) -> None:
        self._snapshot: str | None = None
        self._index: faiss.Index | None = None
        self._lock = threading.Lock()  # a GPU index takes one search at a time

    def search(
        self, session: Session, vectors: Floats, count: int
    ) -> tuple[Floats, Integers] | None:
        """Of the texts that the FAISS file has. None if the CPU must do it."""
        if len(vectors) < LEAST_QUERIES or count > _MOST_NEIGHBOURS:
            return None
        with self._lock:
            if self._snapshot != session.meta.snapshot:
                self._snapshot, self._index = session.meta.snapshot, None  # frees its memory
                self._index = _load(session, vectors.shape[1])
            return None if self._index is None else self._index.search(vectors, count)


def _load(session: Session, size: int) -> faiss.Index | None:
    if not faiss.get_num_gpus():
        log.warning("FAISS is searching on the CPU. For the GPU, swap faiss-cpu for faiss-gpu.")
        return None
    try:
        exact = snapshots.exact_index(session, size, session.meta.snapshot_end)
        options = faiss.GpuMultipleClonerOptions()
        options.useFloat16 = True  # as they are stored, so nothing is lost
        return faiss.index_cpu_to_all_gpus(exact, options, ngpu=1)
    except RuntimeError:
        log.warning("The index does not fit on the GPU, so FAISS is searching on the CPU.")
        return None
