"""Searching a folder's vectors: those of its FAISS file, and those added since."""

import logging
import math
import threading
from dataclasses import dataclass, replace
from pathlib import Path

import faiss
import numpy as np
from cachetools import LRUCache

from qindex.arrays import Floats, Integers
from qindex.stores import snapshots
from qindex.stores.session import FEW_TEXTS, Filter, Session

log = logging.getLogger(__name__)

_GPU_LIMIT = 2048  # faiss-gpu's own, on both the neighbours and the lists searched
_LEAST_LISTS, _SHARE_OF_LISTS = 32, 1 / 32
_FILTERS_KEPT = 16


@dataclass(frozen=True)
class _Vectors:
    snapshot: str
    on_cpu: faiss.Index | None
    on_gpu: faiss.Index | None
    end: int
    late_numbers: Integers
    late: Floats


class Neighbours:
    def __init__(self, folder: Path, on_gpu: bool) -> None:
        self._folder, self._use_gpu = folder, on_gpu
        self._loaded: _Vectors | None = None
        self._allowed: LRUCache[str, Integers] = LRUCache(_FILTERS_KEPT)
        self._lock = threading.Lock()  # also because a GPU index takes one search at a time

    def nearest(self, session: Session, vectors: Floats, count: int, where: Filter) -> Integers:
        allowed = self._texts_where(session, where) if where else None
        if allowed is not None and len(allowed) <= FEW_TEXTS:
            found = (
                [_exact(vectors, allowed, session.vectors(allowed), count)] if len(allowed) else []
            )
            return _best(found, len(vectors), count)

        loaded, effort = self._current(session), 1
        late = []
        if len(loaded.late_numbers):
            kept = np.isin(loaded.late_numbers, allowed) if allowed is not None else slice(None)
            late = [(loaded.late_numbers[kept], loaded.late[kept])]
        total = len(loaded.late_numbers) + getattr(loaded.on_cpu, "ntotal", 0)
        while True:
            wanted = min(count * effort, total)
            found = [_exact(vectors, *each, wanted) for each in late if len(each[0])]
            if loaded.on_cpu is not None:
                found.append(self._search(loaded, vectors, wanted, effort, allowed))
            if session.about.removed_texts or loaded.end > session.about.next_text:
                for _, numbers in found:
                    living = list(session.forms(np.unique(numbers).tolist()))
                    numbers[~np.isin(numbers, living)] = -1
            best = _best(found, len(vectors), count)
            if best.min() >= 0 or (wanted == total and effort * _SHARE_OF_LISTS >= 1):
                return best
            effort = 4 * effort if wanted < total else max(effort, math.ceil(1 / _SHARE_OF_LISTS))

    def release(self) -> None:
        self._loaded = None

    def _search(
        self, loaded: _Vectors, vectors: Floats, count: int, effort: int, allowed: Integers | None
    ) -> tuple[Floats, Integers]:
        index = loaded.on_cpu
        assert index is not None
        lists = getattr(index, "nlist", 0)
        rarity = 1 if allowed is None else index.ntotal / len(allowed)
        probes = min(lists, math.ceil(max(_LEAST_LISTS, lists * _SHARE_OF_LISTS) * effort * rarity))
        parameters = faiss.SearchParametersIVF()  # an exact index reads only its selector
        parameters.nprobe = probes
        if allowed is not None:  # always on the CPU: a GPU index ignores a selector
            parameters.sel = selector = faiss.IDSelectorBatch(allowed)  # noqa: F841 - kept alive
        elif loaded.on_gpu is not None and max(count, probes) <= _GPU_LIMIT:
            with self._lock:
                distances, numbers = loaded.on_gpu.search(vectors, count, params=parameters)
                return distances, numbers
        distances, numbers = index.search(vectors, count, params=parameters)
        return distances, numbers

    def _texts_where(self, session: Session, where: Filter) -> Integers:
        key = repr((session.about.revision, where))
        with self._lock:
            allowed = self._allowed.get(key)
        if allowed is None:
            allowed = session.texts_where(where)
            with self._lock:
                self._allowed[key] = allowed
        return allowed

    def _current(self, session: Session) -> _Vectors:
        about = session.about
        with self._lock:
            loaded = self._loaded
            if loaded is None or loaded.snapshot != about.snapshot:
                index = snapshots.load(session, self._folder)
                on_gpu = _move_to_gpu(index) if self._use_gpu and index is not None else None
                none = np.empty(0, np.int64), np.empty(0, np.float32)
                loaded = _Vectors(about.snapshot, index, on_gpu, about.snapshot_end, *none)
            if added := list(session.vectors_between(loaded.end, about.next_text)):
                numbers, vectors = zip(*added, strict=True)
                loaded = replace(
                    loaded,
                    end=about.next_text,
                    late_numbers=np.concatenate([loaded.late_numbers, *numbers]),
                    late=np.concatenate([loaded.late.reshape(-1, vectors[0].shape[1]), *vectors]),
                )
            self._loaded = loaded
        return loaded


def _exact(
    vectors: Floats, numbers: Integers, stored: Floats, count: int
) -> tuple[Floats, Integers]:
    distances, places = faiss.knn(vectors, stored, min(count, len(stored)))
    return distances, numbers[places]


def _best(found: list[tuple[Floats, Integers]], queries: int, count: int) -> Integers:
    padding = np.zeros((queries, count), np.float32), np.full((queries, count), -1)
    distances, numbers = (np.hstack(side) for side in zip(*found, padding, strict=True))
    order = np.argsort(np.where(numbers < 0, np.inf, distances), kind="stable")
    return np.take_along_axis(numbers, order[:, :count], axis=1)


def _move_to_gpu(index: faiss.Index) -> faiss.Index | None:
    if not faiss.get_num_gpus():
        log.warning("FAISS is searching on the CPU. For the GPU, swap faiss-cpu for faiss-gpu.")
        return None
    try:
        return faiss.index_cpu_to_all_gpus(index, ngpu=1)
    except RuntimeError:
        log.warning("The index could not be moved to the GPU, so FAISS is searching on the CPU.")
        return None
