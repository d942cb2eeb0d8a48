"""The FAISS index over a store's vectors. Its file is only a cache, rebuilt when missing."""

import logging
import threading
from contextlib import suppress

import faiss
import numpy as np

from qindex.arrays import Floats, Integers
from qindex.files import replacing
from qindex.search.store import Store

log = logging.getLogger(__name__)

_GPU_MAX_NEIGHBOURS = 2048  # faiss-gpu's own limit


class Neighbours:
    def __init__(self, store: Store, size: int, *, on_gpu: bool) -> None:
        self._on_cpu = _load(store, size)
        self._on_gpu = _move_to_gpu(self._on_cpu) if on_gpu else None
        self._gpu_lock = threading.Lock()  # a GPU index is not safe for two searches at once

    def nearest(self, vectors: Floats, count: int) -> Integers:
        """(vectors, count) text numbers, nearest first; fewer if the index has fewer."""
        count = min(count, self._on_cpu.ntotal)  # or FAISS would pad with -1
        if self._on_gpu is None or count > _GPU_MAX_NEIGHBOURS:
            return np.asarray(self._on_cpu.search(vectors, count)[1])
        with self._gpu_lock:
            return np.asarray(self._on_gpu.search(vectors, count)[1])


def _load(store: Store, size: int) -> faiss.Index:
    # Named for the store's revision, so that a stale file is never taken for the current one.
    file = store.folder / f"vectors-{store.revision}.faiss"
    with suppress(RuntimeError):  # missing or cut short
        return faiss.read_index(str(file), faiss.IO_FLAG_MMAP_IFC)

    index = faiss.IndexFlatL2(size)  # the head reads distances, and not every vector is a unit one
    for vectors in store.all_vectors():
        index.add(vectors)
    with suppress(OSError, RuntimeError):  # a read-only or full disk only costs time
        for stale in store.folder.glob("vectors-*.faiss*"):
            stale.unlink()
        with replacing(file) as draft:
            faiss.write_index(index, str(draft))
    return index


def _move_to_gpu(index: faiss.Index) -> faiss.Index | None:
    if not faiss.get_num_gpus():
        log.warning("FAISS is searching on the CPU. For the GPU, swap faiss-cpu for faiss-gpu.")
        return None
    try:
        return faiss.index_cpu_to_all_gpus(index, ngpu=1)
    except RuntimeError:
        log.warning("The index could not be moved to the GPU, so FAISS is searching on the CPU.")
        return None
