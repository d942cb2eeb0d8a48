"""An index of questions, to ask whether one has been asked already."""

import dataclasses
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from qindex.arrays import Floats
from qindex.errors import QindexError
from qindex.runtime.device import Device
from qindex.runtime.matcher import Matcher, in_doubt, require_words, settle
from qindex.search.neighbours import Neighbours
from qindex.search.results import IndexInfo, Match, QueryResult
from qindex.search.store import Store
from qindex.tables.pairs import labelled_pairs_from
from qindex.tables.questions import Columns, Source, read_questions
from qindex.tables.table import as_text

if TYPE_CHECKING:
    from qindex.search.calibration import Calibration

_MIN_CANDIDATES = 50  # neighbours that the head re-scores, however few matches are wanted
_MIN_FINALISTS = 8  # the best of them, which get a second look
_CANDIDATES_AT_ONCE = 25_000


def locate(index: str | os.PathLike[str]) -> Path:
    """A bare name means indexes/NAME. Anything else is a path."""
    if isinstance(index, str) and index == Path(index).name and index != "..":
        return Path("indexes", index or "default")
    return Path(index).expanduser()


class Index:
    """Make one with `Index.build` or `Index.open`. Threads may share it."""

    def __init__(self, store: Store, matcher: Matcher) -> None:
        self._store = store
        self.matcher = matcher

    @classmethod
    def build(
        cls,
        source: Source,
        path: str | os.PathLike[str] = "default",
        *,
        column: str | None = None,
        id_column: str | None = None,
        answer_column: str | None = None,
        encoding: str | None = None,
        model: str | os.PathLike[str] = "default",
        device: Device = "auto",
        replace: bool = False,
        progress: bool = False,
    ) -> Self:
        """Index a file, a list of `Path`s, a DataFrame, or an iterable of strings or dicts."""
        from qindex.search.builder import check_vacant, write_index

        folder = locate(path)
        if not replace:
            check_vacant(folder)
        matcher = Matcher.load(model, device=device)
        _ = matcher.model.vector_size  # a model that has no vectors says so before any work
        questions = read_questions(source, Columns(column, id_column, answer_column), encoding)
        write_index(questions, folder, matcher, replace=replace, progress=progress)
        index = cls(Store(folder), matcher)
        _ = index._neighbours  # derived now, so that the first query is as quick as any
        return index

    @classmethod
    def open(cls, path: str | os.PathLike[str] = "default", *, device: Device = "auto") -> Self:
        """Open an index with the model that built it, which is stored inside."""
        store = Store(locate(path))
        return cls(store, Matcher(store.model(), device))

    def query(self, text: str, k: int = 5, *, threshold: float | None = None) -> QueryResult:
        """The `k` best matches for a question, duplicates or not."""
        require_words(as_text(text))
        return next(self.query_many([text], k, threshold=threshold))

    def query_many(
        self, texts: Iterable[str], k: int = 5, *, threshold: float | None = None
    ) -> Iterator[QueryResult]:
        """One result for each text, in order, worked in batches. An empty text has no matches."""
        if k < 1:
            raise QindexError(f"Cannot give {k} matches. Ask for 1 or more.")
        if isinstance(texts, str):
            raise QindexError("query_many takes a list of questions. For one, use query.")
        if hasattr(texts, "columns"):
            raise QindexError("query_many takes one column, not a DataFrame. Give frame[name].")
        return self._search(map(as_text, texts), min(k, 2**31), self.matcher.threshold(threshold))

    def calibrate(
        self,
        pairs: str | os.PathLike[str] | Iterable[tuple[str, str, object]],
        precision: float = 0.9,
        *,
        encoding: str | None = None,
    ) -> "Calibration":
        """Store the threshold that gives this precision on labelled pairs, or on a file of them."""
        from qindex.search.builder import write_threshold
        from qindex.search.calibration import calibrate

        found = calibrate(self.matcher, labelled_pairs_from(pairs, encoding), precision)
        model = dataclasses.replace(self.matcher.model, threshold=found.threshold)
        write_threshold(self._store.folder, model)
        self.matcher.model = model
        return found

    def info(self) -> IndexInfo:
        store, model = self._store, self.matcher.model
        return IndexInfo(
            str(store.folder),
            *store.counts(),
            model=model.name,
            fingerprint=model.fingerprint,
            threshold=model.threshold,
            format=store.format,
            built=store.built,
        )

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @cached_property
    def _neighbours(self) -> Neighbours:
        size = self.matcher.model.vector_size
        return Neighbours(self._store, size, on_gpu=self.matcher.device == "cuda")

    def _search(self, texts: Iterator[str], k: int, threshold: float) -> Iterator[QueryResult]:
        size = max(1, _CANDIDATES_AT_ONCE // max(k, _MIN_CANDIDATES))
        while batch := list(islice(texts, size)):
            forms = [self.matcher.form(text) for text in batch]
            ranked = self._rank(list(dict.fromkeys(filter(None, forms))), k)
            for text, form in zip(batch, forms, strict=True):
                matches = list(islice(self._matches(ranked.get(form, {}), k, threshold), k))
                yield QueryResult(text, any(match.duplicate for match in matches), matches)

    def _rank(self, forms: list[str], k: int) -> dict[str, dict[int, float]]:
        """For each form, the score of each of its best texts."""
        if not forms:
            return {}
        vectors = self.matcher.encode(forms)
        nearest = self._neighbours.nearest(vectors, max(k, _MIN_CANDIDATES))
        scores: Floats = self.matcher.engine.judge(
            np.repeat(vectors, nearest.shape[1], axis=0),
            self._store.vectors(nearest.ravel().tolist()),
        ).reshape(nearest.shape)
        best = np.argsort(-scores, kind="stable")[:, : max(k, _MIN_FINALISTS)]
        finalists = np.take_along_axis(nearest, best, axis=1)
        scores = np.take_along_axis(scores, best, axis=1)
        asked = (form for form in forms for _ in range(best.shape[1]))
        pairs = list(zip(asked, self._store.forms(finalists.ravel().tolist()), strict=True))
        reviewed: Floats = self.matcher.review(pairs, scores.ravel()).reshape(best.shape)
        ranked = {}
        for form, texts, row in zip(forms, finalists.tolist(), reviewed.tolist(), strict=True):
            ranked[form] = {t: settle(s, False) for t, s in zip(texts, row, strict=True)}
            # Looked up by its text, so that it is found even among many with the same vector.
            if (itself := self._store.find_text(form)) is not None:
                ranked[form][itself] = settle(1, True)
        return ranked

    def _matches(self, scores: dict[int, float], k: int, threshold: float) -> Iterator[Match]:
        for text, score in sorted(scores.items(), key=lambda item: -item[1]):
            duplicate = score >= threshold
            doubtful = in_doubt(score, duplicate)
            for row in self._store.rows(text, k):
                yield Match(
                    row.id, row.question, score, duplicate, row.answer, row.metadata, doubtful
                )
