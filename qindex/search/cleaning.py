"""Dedup of a data set, with no index."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from qindex.errors import QindexError
from qindex.io.reading import Source
from qindex.io.schema import Columns
from qindex.io.writing import FORMATS, check_destination
from qindex.model.device import Device
from qindex.model.matcher import Matcher, in_doubt
from qindex.model.sources import ModelSource
from qindex.search import filters
from qindex.search.data_set import DataSet, MemoryPool, reader_of
from qindex.search.dedup import Group, Member, all_groups
from qindex.search.group_files import GROUP_FORMATS, OVERLAP_FORMATS
from qindex.search.keeping import keep_order
from qindex.search.overlap import Overlap, overlaps
from qindex.search.pair_scores import Scores
from qindex.search.results import Match

Found = TypeVar("Found", bound=Group | Overlap)


@dataclass(frozen=True)
class Dropped:
    position: int  # in the source, from 0
    id: str
    question: str
    duplicate_of: str  # the id of the row to keep, or of one in the other data set
    original: str  # that row's question
    score: float
    doubtful: bool


@dataclass(frozen=True)
class _Job(Generic[Found]):
    data: DataSet
    inputs: list[Path]
    find: Callable[[Scores], list[Found]]
    writers: Mapping[str, Callable[[Sequence[Found], Path], None]]  # by the file's ending


class Duplicates(list[Found]):
    """A list of groups, or of overlaps, that also says what to do with each row of the source."""

    def __init__(self, job: _Job[Found], scores: Scores) -> None:
        super().__init__(job.find(scores))
        self._job: _Job[Found] = job
        self._data, self._scores = job.data, scores
        self._whole: tuple[Found, ...] = tuple(self)  # whatever the caller then does to the list
        self.threshold = scores.threshold

    @cached_property
    def dropped(self) -> list[Dropped]:
        """The rows that can go, and why, in the source's order."""
        places, positions = self._data.places_in_source(), self._positions
        dropped = (
            Dropped(
                places[positions[row.id]],
                row.id,
                row.question,
                of.id,
                of.question,
                score,
                in_doubt(score, True),
            )
            for row, of, score in self._drops()
        )
        return sorted(dropped, key=lambda row: positions[row.id])

    @cached_property
    def kept(self) -> list[int]:
        """The positions of all the others, for `frame.iloc`."""
        places, gone = enumerate(self._data.places_in_source()), set(self._positions.values())
        return sorted({place for position, place in places if position not in gone})

    def recut(self, threshold: float) -> Self:
        """What another threshold gives. Nothing is encoded or scored a second time."""
        return type(self)(self._job, self._scores.at(threshold))

    def write(self, file: str | os.PathLike[str], *, replace: bool = False) -> None:
        """As `qindex dedup --out` does."""
        check_destination(path := Path(file), self._job.writers, self._job.inputs, replace=replace)
        self._job.writers[path.suffix.lower()](self, path)

    def write_kept(self, file: str | os.PathLike[str], *, replace: bool = False) -> None:
        """The source without the rows that can go."""
        check_destination(Path(file), FORMATS, self._job.inputs, replace=replace)
        self._data.write_without(set(self._positions.values()), Path(file))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is a plain list, since a running model cannot be copied."""
        return list, (list(self),)

    @cached_property
    def _positions(self) -> dict[str, int]:
        """Of the rows that can go, by id."""
        ids = {row.id for row, *_ in self._drops()}
        return {row.id: row.position for row in self._data.rows if row.id in ids}

    def _drops(self) -> Iterator[tuple[Member | Overlap, Member | Match, float]]:
        for found in self._whole:
            if isinstance(found, Group):
                kept, *others = found.members
                yield from ((row, kept, row.score) for row in others)
            elif isinstance(found, Overlap):
                yield found, found.matches[0], found.matches[0].score


def dedup(
    source: Source,
    *,
    against: Source | None = None,
    threshold: float | None = None,
    keep: str | None = None,
    where: filters.Where | None = None,
    column: str | None = None,
    id_column: str | None = None,
    answer_column: str | None = None,
    body_column: str | None = None,
    url_column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    model: ModelSource = "default",
    device: Device = "auto",
    progress: bool = False,
) -> Duplicates[Any]:
    """The `Group`s of duplicates in anything that `Index.build` takes, the largest first.

    With `against`, an `Overlap` for each row that has a duplicate there.
    """
    if against is not None and keep is not None:
        raise QindexError("Against another file there is no row to choose. Leave out --keep.")
    matcher = Matcher.load(model, device=device)
    cut, _ = matcher.threshold(threshold), matcher.model.vector_size  # both may refuse
    chosen = Columns(column, id_column, answer_column, body_column, url_column)
    data = DataSet(source, chosen, encoding, sheet, header)
    allowed = filters.resolve(where, data)
    rows = [row for row in data.rows if row.meets(allowed)] if allowed else data.rows
    if against is None:
        order = keep_order(keep, data)
        pool = MemoryPool(rows, (), reader_of([data], matcher), matcher, progress)
        grouping = partial(all_groups, order=order, progress=progress)
        return Duplicates(
            _Job(data, data.files, grouping, GROUP_FORMATS), Scores(pool, matcher, cut)
        )
    other = DataSet(against, chosen, encoding, sheet, header)
    pool = MemoryPool(other.rows, rows, reader_of([data, other], matcher), matcher, progress)
    matching = partial(overlaps, rows=pool.asking, progress=progress)
    job = _Job(data, data.files + other.files, matching, OVERLAP_FORMATS)
    return Duplicates(job, Scores(pool, matcher, cut))
