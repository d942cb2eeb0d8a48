"""A search of an index that lasts only for the measurement."""

import tempfile
from collections.abc import Sequence

from qindex import Index, Match


def first_matches(stored: Sequence[str], asked: Sequence[str], model: str) -> list[Match]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Index.build(stored, folder, model=model, device="cpu") as index,
    ):
        return [result[0] for result in index.query_many(asked)]


def row_of(match: Match) -> int:
    """Its place in `stored`."""
    return int(match.id) - 1
