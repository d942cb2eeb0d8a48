"""Searching a folder's vectors with faiss-gpu, within its limits. The CPU does the rest."""

import logging
import threading
from collections.abc import Callable
from functools import partial

import faiss
import numpy as np

from qindex.environment import Device
from qindex.stores import snapshots
from qindex.stores.session import Session
from qindex.types import Floats, Integers

log = logging.getLogger(__name__)

LEAST_QUERIES = 16  # for fewer, moving the vectors would cost more than it saves
MOST_NEIGHBOURS = 2048  # faiss-gpu's own limit
# With `auto`, so many queries in batches, of so many texts, repay the copying of the index.
WORTH_QUERIES, WORTH_TEXTS = 5000, 20_000


class GpuSearch:
    """An exact index for batches of queries, since the file's compressed kind has no GPU code."""

    def __init__(self, device: Device) -> None:
        self._auto, self._queries = device == "auto", 0
        self._snapshot: str | None = None
        self._index: faiss.Index | None = None
        self._lock = threading.Lock()  # a GPU index takes one search at a time

    def search(
        self, session: Session, vectors: Floats, count: int
    ) -> tuple[Floats, Integers] | None:
        """Of the texts that the FAISS file has. None if the CPU must do it."""
        name, texts = session.meta.snapshot, session.meta.snapshot_end
        exact = partial(snapshots.exact_index, session, vectors.shape[1], texts)
        return self.search_in(name, texts, exact, vectors, count)

    def search_in(
        self, name: str, texts: int, exact: Callable[[], faiss.Index], vectors: Floats, count: int
    ) -> tuple[Floats, Integers] | None:
        """`exact` makes the index of so many texts. It is copied again when the name changes."""
        if len(vectors) < LEAST_QUERIES or count > MOST_NEIGHBOURS:
            return None
        with self._lock:
            if self._snapshot != name:
                self._queries += len(vectors)
                repaid = self._queries >= WORTH_QUERIES and texts >= WORTH_TEXTS
                if self._auto and not (repaid and faiss.get_num_gpus()):
                    return None
                self._snapshot, self._index, self._queries = name, None, 0
                self._index = _copied(exact)  # once the old one's memory is free
            return None if self._index is None else _search(self._index, vectors, count)


def _copied(exact: Callable[[], faiss.Index]) -> faiss.Index | None:
    if not faiss.get_num_gpus():
        log.warning("FAISS is searching on the CPU. For the GPU, swap faiss-cpu for faiss-gpu.")
        return None
    try:
        return to_gpu(exact())
    except RuntimeError:
        log.warning("The index does not fit on the GPU, so FAISS is searching on the CPU.")
        return None


def to_gpu(index: faiss.Index) -> faiss.Index:
    options = faiss.GpuMultipleClonerOptions()
    options.useFloat16 = True  # they are stored no finer, so nothing is lost
    return faiss.index_cpu_to_all_gpus(index, options, ngpu=1)


def _search(index: faiss.Index, vectors: Floats, count: int) -> tuple[Floats, Integers] | None:
    """Queries for which the GPU has no memory are halved, until they are too few for it."""
    size = len(vectors)
    while size >= LEAST_QUERIES:
        try:
            batches = np.split(vectors, range(size, len(vectors), size))
            distances, text_ids = zip(*(index.search(each, count) for each in batches), strict=True)
            return np.concatenate(distances), np.concatenate(text_ids)
        except RuntimeError:  # FAISS has no class of its own for it
            size //= 2
    return None
