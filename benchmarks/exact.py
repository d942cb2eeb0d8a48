"""An index's folder, searched by measuring every vector: what the quicker kinds are held to."""

from pathlib import Path

import numpy as np

from qindex.stores.folder import FolderStore
from qindex.stores.neighbours import Neighbours
from qindex.stores.rows import Filter
from qindex.stores.session import Session
from qindex.stores.snapshots import exact_index
from qindex.types import Floats, Integers


class ExactStore(FolderStore):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, device="cpu")
        with self.reading() as session:
            self._file.neighbours = exact = _Exact(folder, session)
        self.flat = exact.flat


class _Exact(Neighbours):
    def __init__(self, folder: Path, session: Session) -> None:
        super().__init__(folder, device="cpu")
        self.flat = exact_index(session, session.meta.vector_size, session.meta.next_text)

    def nearest(
        self, session: Session, vectors: Floats, count: int, where: Filter, radius: float | None
    ) -> Integers:
        assert not where
        return np.asarray(self.flat.search(vectors, count)[1])
