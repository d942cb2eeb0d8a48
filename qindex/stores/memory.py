"""Vectors that last only as long as a job, and so need no store."""

from functools import cached_property

import faiss
import numpy as np

from qindex.environment import Device
from qindex.stores import snapshots
from qindex.stores.gpu_search import GpuSearch
from qindex.stores.neighbours import LISTS_FOR_CLOSE
from qindex.types import Floats, Integers

EXACT_UP_TO = 15_000  # texts. Each is searched for, so lists repay their training early
_ITERATIONS = 4  # of k-means: more find no more neighbours
_AT_ONCE = 8192


class MemoryVectors:
    """In half precision, numbered as they are added. Only the first `searched` can be found."""

    def __init__(self, size: int, searched: int, device: Device) -> None:
        self._halves = faiss.IndexScalarQuantizer(size, faiss.ScalarQuantizer.QT_fp16)
        self._searched, self._gpu = searched, None if device == "cpu" else GpuSearch(device)

    def add(self, vectors: Floats) -> None:
        self._halves.add(vectors)

    def __getitem__(self, numbers: Integers) -> Floats:
        return np.asarray(self._halves.reconstruct_batch(numbers))

    def nearest(self, vectors: Floats, count: int, radius: float) -> Integers:
        """(vectors, count) numbers, or -1 for any past that squared distance."""
        found = self._gpu and self._gpu.search_in("", self._searched, self._exact, vectors, count)
        distances, numbers = found or self._index.search(vectors, count)
        close = snapshots.within(radius, distances, None if found else self._index)
        return np.where(close, numbers, -1)

    @cached_property
    def _index(self) -> faiss.Index:
        if self._searched <= EXACT_UP_TO:
            return self._exact()
        index, sample = snapshots.listed_index(self._halves.d, np.arange(self._searched))
        assert isinstance(index, faiss.IndexIVFPQFastScan)
        index.cp.niter = index.pq.cp.niter = _ITERATIONS
        index.nprobe = LISTS_FOR_CLOSE
        index.train(self[sample])
        return self._filled(index)

    def _exact(self) -> faiss.Index:
        return self._filled(faiss.IndexFlatL2(self._halves.d))

    def _filled(self, index: faiss.Index) -> faiss.Index:
        for start in range(0, self._searched, _AT_ONCE):
            index.add(self[np.arange(start, min(self._searched, start + _AT_ONCE))])
        return index
