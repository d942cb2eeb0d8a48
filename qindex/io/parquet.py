"""Parquet, a batch of rows at a time."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, chain
from pathlib import Path
from typing import IO, Any

import numpy as np
from arro3.core import (
    Array,
    DataType,
    Field,
    RecordBatch,
    RecordBatchReader,
    fixed_size_list_array,
    list_array,
)
from arro3.io import read_parquet, write_parquet

from qindex import limits
from qindex.errors import QindexError

BATCH_ROWS = 256
_GROUP_ROWS = 16_384  # the writer holds one row group in memory


def parquet_records(source: str, file: IO[bytes]) -> Iterator[dict[str, Any]]:
    packed, unpacked = file.seek(-4, os.SEEK_END), 0
    if file.read() != b"PAR1":
        raise _damaged(source, "its end is missing")
    for size, columns in _batches(source, file):
        limits.check_unpacked(source, packed, unpacked := unpacked + size)
        for row in zip(*columns.values(), strict=True):
            yield dict(zip(columns, map(_decoded, row), strict=True))


def _batches(source: str, file: IO[bytes]) -> Iterator[tuple[int, dict[str, Any]]]:
    try:
        for batch in read_parquet(file, batch_size=BATCH_ROWS):
            names = (name for name in batch.column_names if not name.startswith("__index_level_"))
            yield batch.nbytes, {name: batch[name].to_pylist() for name in names}
    except BaseException as error:  # a panic in Rust is not an Exception
        if isinstance(error, Exception) or type(error).__name__ == "PanicException":
            raise _damaged(source, " ".join(str(error).split())[-100:]) from error
        raise


def _decoded(value: Any) -> Any:
    """Some programs store text as bytes."""
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _damaged(source: str, cause: str) -> QindexError:
    return QindexError(f"{source} is a damaged Parquet file ({cause}). Export it again.")


def write_batches(path: Path, batches: Iterable[Mapping[str, Any]]) -> None:
    """One at least. A column is a matrix of floats, or a sequence of strings or of their lists."""
    faults: list[BaseException] = []

    def made() -> Iterator[RecordBatch]:
        try:
            for batch in batches:
                yield RecordBatch.from_pydict({name: _array(batch[name]) for name in batch})
        except (Exception, KeyboardInterrupt) as fault:  # the library would keep only its text
            faults.append(fault)

    rest = made()
    for first in rest:
        stream = RecordBatchReader.from_batches(first.schema, chain([first], rest))
        try:
            write_parquet(stream, path, compression="zstd(3)", max_row_group_size=_GROUP_ROWS)
        except Exception as error:
            raise OSError(0, str(error)) from error
    if faults:
        raise faults[0]


def _array(column: Any) -> Array:
    if isinstance(column, np.ndarray):
        values = Array.from_numpy(np.ascontiguousarray(column, np.float32).ravel())
        kind = DataType.list(Field("element", values.type), column.shape[1])
        return fixed_size_list_array(values, column.shape[1], type=kind)
    if len(column) and isinstance(column[0], list):
        offsets = Array(list(accumulate(map(len, column), initial=0)), DataType.int32())
        values = Array(list(chain(*column)), DataType.string())
        return list_array(offsets, values, type=DataType.list(Field("element", values.type)))
    return Array([cell or None for cell in column], DataType.string())
