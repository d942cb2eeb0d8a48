"""An index's folder, searched by measuring every vector: what the quicker kinds are held to."""

from pathlib import Path

import faiss
import numpy as np

from qindex.arrays import Floats, Integers
from qindex.stores.folder import FolderStore
from qindex.stores.session import Filter, Session


class ExactStore(FolderStore):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, on_gpu=False)
        with self.reading() as session:
            self.flat = faiss.index_factory(session.model().vector_size, "IDMap,Flat")
            for numbers, vectors in session.vectors_between(0, session.about.next_text):
                self.flat.add_with_ids(vectors, numbers)

    def nearest(self, session: Session, vectors: Floats, count: int, where: Filter) -> Integers:
        assert not where
        return np.asarray(self.flat.search(vectors, count)[1])
