"""gzip, Parquet and files of vectors."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from arro3.core import Array, DataType, RecordBatch
from arro3.io import read_parquet, write_parquet

from qindex import QindexError
from qindex.io.questions import Question, read_questions
from qindex.io.schema import Columns
from qindex.io.vectors import VECTOR_FORMATS, write_vectors
from qindex.io.writing import FORMATS, write_table

HEADER = ["id", "question", "wordings"]
ROWS = [[str(n), f"كم سعر {n}؟", ["بكم؟"] * (n > 300)] for n in range(600)]
ENTRIES = [Question(key, text, None, {}, wordings=more) for key, text, more in ROWS]


def read(source):
    return list(read_questions(source, Columns()))


def packed(ending):
    write_table(path := Path(f"a{ending}"), HEADER, iter(ROWS))
    return gzip.compress(path.read_bytes())


@pytest.mark.parametrize("ending", FORMATS)
def test_every_format_may_be_gzipped(ending):
    Path(f"a{ending}.gz").write_bytes(packed(ending))
    assert read(f"a{ending}") == read(f"a{ending}.gz") == ENTRIES


def test_standard_input_may_be_gzipped(monkeypatch):
    source, sink = os.pipe()
    os.write(sink, packed(".csv"))
    os.close(sink)
    with os.fdopen(source) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        assert read("-") == ENTRIES


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-20], "damaged gzip file"),
        (lambda data: data[:50] + bytes(50) + data[100:], "damaged gzip file"),
        (lambda data: gzip.decompress(data)[:-20], "damaged Parquet file"),
        (lambda data: b"PAR1" + bytes(99) + gzip.decompress(data)[103:], "damaged Parquet file"),
        (lambda data: b"PAR1" + bytes(99) + b"PAR1", "damaged Parquet file"),
        (lambda data: b"7z\xbc\xaf" + data, "Unpack it"),
    ],
)
def test_a_damaged_file_is_refused(damage, message):
    Path("bad").write_bytes(damage(packed(".parquet")))
    with pytest.raises(QindexError, match=message):
        read("bad")


def test_a_bomb_is_refused_but_not_a_file_that_is_only_large(monkeypatch):
    monkeypatch.setattr("qindex.limits.UNPACKED_BYTES", 1000)
    Path("large.gz").write_bytes(packed(".csv"))
    assert read("large.gz") == ENTRIES
    Path("bomb.gz").write_bytes(gzip.compress(b"why\n" * 100_000))
    write_table(Path("bomb.parquet"), ["question"], [["why" * 100]] * 3000)
    for name in ("bomb.gz", "bomb.parquet"):
        with pytest.raises(QindexError, match="bytes when unpacked"):
            read(name)


@pytest.mark.parametrize("compression", ["snappy", "zstd(1)", "gzip(1)"])
def test_parquet_s_types_read_as_text(compression):
    words = Array(["أ", None], DataType.string())
    columns = {
        "id": Array([7, 8], DataType.int64()),
        "question": Array(["أين؟".encode(), "متى؟".encode()], DataType.binary()),
        "topic": words.cast(DataType.dictionary(DataType.int8(), DataType.string())),
        "asked": Array([86_400_000, None], DataType.int64()).cast(DataType.timestamp("ms")),
        "__index_level_0__": words,
    }
    write_parquet(RecordBatch.from_pydict(columns), "a.parquet", compression=compression)
    assert read("a.parquet") == [
        Question("7", "أين؟", None, {"topic": "أ", "asked": "1970-01-02 00:00:00"}),
        Question("8", "متى؟", None, {"topic": "", "asked": ""}),
    ]


def test_a_parquet_file_with_no_rows_has_its_columns():
    write_table(Path("a.parquet"), HEADER, [])
    assert read_parquet("a.parquet").schema.names == HEADER


VECTORS = np.random.default_rng(0).random((1001, 4), np.float32)


def batches():
    for start, end in [(0, 0), (0, 1), (1, 1001)]:
        yield list(map(str, range(start, end))), ["أين"] * (end - start), VECTORS[start:end]


def test_vectors_are_written_a_batch_at_a_time():
    write_vectors(Path("a.npy"), batches())
    np.testing.assert_array_equal(np.load("a.npy"), VECTORS, strict=True)
    write_vectors(Path("a.parquet"), batches())
    table = read_parquet("a.parquet").read_all()
    assert table["id"].to_pylist() == list(map(str, range(1001)))
    assert table["question"].to_pylist() == ["أين"] * 1001
    assert table["embedding"].to_pylist() == VECTORS.tolist()


@pytest.mark.parametrize("ending", VECTOR_FORMATS)
@pytest.mark.parametrize("fault", [QindexError, KeyboardInterrupt])
def test_a_fault_halfway_leaves_the_old_file(ending, fault):
    def failing():
        yield from batches()
        raise fault

    (path := Path("out", f"a{ending}")).parent.mkdir()
    path.write_text("old")
    with pytest.raises(fault):
        write_vectors(path, failing())
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]
