"""The vectors of a file's rows, for other programs."""

from collections.abc import Iterator
from itertools import islice

from qindex.io.questions import Query
from qindex.model.matcher import Matcher
from qindex.search.entries import Reader, Template
from qindex.types import Floats

_BATCH_ROWS = 4096


def embedded(
    rows: Iterator[Query], matcher: Matcher
) -> Iterator[tuple[list[str], list[str], Floats]]:
    """Batches of ids, questions and vectors. A row with no id has its number, from 1."""
    # With no template, which would make a post's vector depend on the rest of its file.
    reader, numbered = Reader(str, Template()), enumerate(rows, start=1)
    while batch := list(islice(numbered, _BATCH_ROWS)):
        texts = [
            reader.read(row.question, row.body)[0] if row.body else row.question for _, row in batch
        ]
        ids = [row.id or str(number) for number, row in batch]
        yield ids, [row.question for _, row in batch], matcher.embed(texts)
