"""Vectors written for other programs, as a NumPy matrix or a Parquet table."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import numpy as np

from qindex.errors import QindexError
from qindex.io.writing import writing
from qindex.types import Floats

Batches: TypeAlias = Iterable[
    tuple[Sequence[str], Sequence[str], Floats]
]  # ids, questions, vectors


def write_vectors(path: Path, batches: Batches) -> None:
    filled = (batch for batch in batches if len(batch[2]))
    if (first := next(filled, None)) is None:
        raise QindexError(f"There are no vectors to write to {path}. Give some questions.")
    with writing(path) as draft:
        VECTOR_FORMATS[path.suffix.lower()](draft, chain([first], filled))


def _write_matrix(path: Path, batches: Batches) -> None:
    with path.open("wb") as file:
        rows = 0
        for _, _, vectors in batches:
            rows += len(vectors)
            header = {"descr": "<f4", "fortran_order": False, "shape": (rows, vectors.shape[1])}
            file.seek(0)
            np.lib.format.write_array_header_1_0(file, header)  # padded, so that rows can be added
            file.seek(0, 2)
            file.write(vectors.astype("<f4", copy=False).tobytes())


def _write_parquet(path: Path, batches: Batches) -> None:
    from qindex.io.parquet import write_batches

    names = ("id", "question", "embedding")
    write_batches(path, (dict(zip(names, batch, strict=True)) for batch in batches))


VECTOR_FORMATS: dict[str, Callable[[Path, Batches], None]] = {
    ".npy": _write_matrix,
    ".parquet": _write_parquet,
}
