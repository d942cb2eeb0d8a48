"""Searching a folder's vectors: those of its FAISS file, and the delta, added since."""

import math
import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import faiss
import numpy as np
from cachetools import LRUCache

from qindex.environment import Device
from qindex.stores import snapshots
from qindex.stores.gpu_search import GpuSearch
from qindex.stores.rows import Filter
from qindex.stores.session import FEW_TEXTS
from qindex.types import Floats, Integers

if TYPE_CHECKING:
    from qindex.stores.sqlite import SqliteSession

Found: TypeAlias = tuple[Floats, Integers]  # (queries, any): distances, and text ids or -1

_SHARE_OF_LISTS = 1 / 3  # a question with no close match has its nearest in far lists
LISTS_FOR_CLOSE = 32  # a fixed number, so that a dedup is not quadratic

if hasattr(os, "register_at_fork"):  # a child would wait for ever on OpenMP threads that it lacks
    os.register_at_fork(after_in_child=lambda: faiss.omp_set_num_threads(1))


@dataclass(frozen=True)
class LoadedVectors:
    version: tuple[str, str]  # the revision and the snapshot
    name: str
    index: faiss.Index | None
    delta_ids: Integers
    delta: Floats

    def search_delta(self, vectors: Floats, count: int, allowed: Integers | None) -> list[Found]:
        kept = slice(None) if allowed is None else np.isin(self.delta_ids, allowed)
        text_ids = self.delta_ids[kept]
        return [_exact(vectors, text_ids, self.delta[kept], count)] if len(text_ids) else []


class Neighbours:
    def __init__(self, folder: Path, device: Device) -> None:
        self._folder, self._gpu = folder, None if device == "cpu" else GpuSearch(device)
        self.latest: LoadedVectors | None = None
        self._lock = threading.Lock()
        self._loading: LRUCache[str, threading.Lock] = LRUCache(4)  # by snapshot

    def nearest(
        self,
        session: "SqliteSession",
        vectors: Floats,
        count: int,
        where: Filter,
        radius: float | None,
    ) -> Integers:
        allowed = session.text_ids_where(where) if where else None
        if allowed is not None and len(allowed) <= FEW_TEXTS:
            if not len(allowed):
                return np.full((len(vectors), count), -1)
            few = _exact(vectors, allowed, session.vectors(allowed), count)
            return _best([few], len(vectors), count)[1]

        loaded = self._current(session)
        indexed, lists = (getattr(loaded.index, size, 0) for size in ("ntotal", "nlist"))
        share = _SHARE_OF_LISTS * (1 if allowed is None else indexed / len(allowed))
        probes = math.ceil(lists * share) if radius is None else LISTS_FOR_CLOSE
        wanted, total = count, indexed + len(loaded.delta_ids)
        gpu = self._gpu if allowed is None else None  # a GPU index ignores a selector
        while True:
            found = loaded.search_delta(vectors, wanted, allowed)
            if loaded.index is not None:
                on_gpu = gpu and gpu.search(session, vectors, wanted)
                found.append(on_gpu or _search(loaded.index, vectors, wanted, probes, allowed))
            if session.meta.removed_texts:
                for _, text_ids in found:
                    live = list(session.texts(np.unique(text_ids).tolist()))
                    text_ids[~np.isin(text_ids, live)] = -1
            distances, best = _best(found, len(vectors), count)
            if best.min() >= 0 or (wanted >= total and probes >= lists):
                if radius is None:
                    return best
                return np.where(snapshots.within(radius, distances, loaded.index), best, -1)
            wanted, probes = max(count, min(4 * wanted, total)), 4 * probes

    def _current(self, session: "SqliteSession") -> LoadedVectors:
        """A read keeps those that it began with, so a writer's new file costs it nothing."""
        meta, held = session.meta, session.vectors_held
        version = meta.revision, meta.snapshot
        if held and held.version == version:
            return held
        with self._lock:
            loading = self._loading.setdefault(meta.snapshot, threading.Lock())
        with loading:
            latest = self.latest
            if not (latest and latest.version == version):
                files = [(each.name, each.index) for each in (latest, held) if each]
                usable = [file for file in files if file[0] in version]
                name, index = usable[0] if usable else snapshots.load(session, self._folder)
                # All are read again, since a restored backup gives the same ids to other texts.
                delta = list(session.vectors_between(meta.snapshot_end, meta.next_text))
                text_ids, vectors = zip(*delta, strict=True) if delta else ([[]], [[]])
                latest = LoadedVectors(
                    version, name, index, np.concatenate(text_ids), np.concatenate(vectors)
                )
                if self.latest is held or (self.latest and self.latest.name == name):
                    self.latest = latest
        session.vectors_held = latest
        return latest


def _search(
    index: faiss.Index, vectors: Floats, count: int, probes: int, allowed: Integers | None
) -> Found:
    parameters = faiss.SearchParametersIVF()  # an exact index reads only its selector
    parameters.nprobe = min(probes, getattr(index, "nlist", 0))
    if allowed is not None:
        parameters.sel = selector = faiss.IDSelectorBatch(allowed)  # noqa: F841 - kept alive
    return index.search(vectors, count, params=parameters)


def _exact(vectors: Floats, text_ids: Integers, stored: Floats, count: int) -> Found:
    distances, places = faiss.knn(vectors, stored, min(count, len(stored)))
    return distances, text_ids[places]


def _best(found: list[Found], queries: int, count: int) -> Found:
    padding = np.zeros((queries, count), np.float32), np.full((queries, count), -1)
    distances, text_ids = (np.hstack(side) for side in zip(*found, padding, strict=True))
    order = np.argsort(np.where(text_ids < 0, np.inf, distances), kind="stable")[:, :count]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(text_ids, order, 1)
