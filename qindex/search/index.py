"""An index of questions, to ask whether one has been asked already."""

import copy
import dataclasses
import logging
import os
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

from qindex import limits
from qindex.errors import NotFoundError, QindexError
from qindex.io.pairs import read_labelled_pairs, read_pairs
from qindex.io.questions import Corpus, read_questions
from qindex.io.reading import Source, read_tables
from qindex.io.roles import QUESTION
from qindex.io.schema import Columns
from qindex.io.table import Table
from qindex.model.device import Device, check_device
from qindex.model.explanation import Explanation, explain
from qindex.model.matcher import Comparison, Matcher, require_words
from qindex.model.registry import Encoder, Reranker
from qindex.model.saved import SavedModel
from qindex.model.sources import ModelSource, model_from
from qindex.search import builder, changes, exports, filters
from qindex.search.dedup import Group, all_groups
from qindex.search.keeping import keep_order
from qindex.search.moderation import Moderation
from qindex.search.pair_scores import PairScores, Scores
from qindex.search.pools import IndexPool
from qindex.search.queries import Post
from qindex.search.ranking import Search
from qindex.search.results import QueryResult
from qindex.search.retrieval import CANDIDATES
from qindex.search.review import Kind, ReviewPage, review_page
from qindex.search.sync import Sync
from qindex.search.unanswered import Unanswered
from qindex.search.verdicts import Verdicts, checked_verdict
from qindex.stores.session import Session
from qindex.stores.store import ExposingStore, Location, Store, store_at
from qindex.stores.verdicts import Verdict
from qindex.text import as_text, storable

if TYPE_CHECKING:
    from qindex.search.calibration import Calibration

log = logging.getLogger(__name__)

_CANDIDATES_AT_ONCE = 25_000


@dataclasses.dataclass(frozen=True)
class Entry:
    id: str
    question: str
    answer: str | None
    metadata: dict[str, str]
    body: str | None
    url: str | None
    wordings: list[str]


@dataclasses.dataclass(frozen=True)
class IndexInfo:
    path: str
    questions: int  # rows, repeats included
    distinct: int
    answers: int
    model: str
    fingerprint: str
    threshold: float
    calibrated: bool
    format: int
    built: str
    verdicts: int
    columns: list[str]  # of the metadata


class Index:
    """Make one with `Index.build` or `Index.open`. Threads may share it.

    Every call sees the latest changes, whichever process made them.
    """

    def __init__(self, store: Store, matcher: Matcher) -> None:
        self._store, self._matcher = store, matcher
        self._settings = ""  # the stored ones, which `_matcher` was last checked against
        self._lock = threading.Lock()

    @classmethod
    def build(
        cls,
        source: Source,
        path: Location = "default",
        *,
        column: str | None = None,
        id_column: str | None = None,
        answer_column: str | None = None,
        body_column: str | None = None,
        url_column: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        header: bool = True,
        model: ModelSource | None = None,
        device: Device = "auto",
        replace: bool = False,
        progress: bool = False,
    ) -> Self:
        """Index a file, a list of `Path`s, a DataFrame, or an iterable of strings or dicts.

        An index that is replaced keeps its verdicts, its added wordings and, unless another is
        given, its model.
        """
        device, asked = check_device(device), _searching_model(model)
        store = store_at(path, device=device)
        if not replace:
            builder.check_vacant(store)
        chosen = Columns(column, id_column, answer_column, body_column, url_column)
        corpus = read_questions(source, chosen, encoding, sheet, header)
        with store.rebuilding() as draft:
            if not replace:
                builder.check_vacant(store)  # another build may have finished meanwhile
            old = builder.model_to_keep(store)
            new = builder.carried_over(old, asked or old or SavedModel.load("default"))
            matcher = Matcher(new, device)
            contents = builder.contents_of_corpus(corpus, matcher, builder.wordings_to_keep(store))
            builder.fill(draft, contents, progress)
            builder.report_changes(store, draft)
        return cls(store, matcher)

    @classmethod
    def open(
        cls,
        path: Location = "default",
        *,
        device: Device = "auto",
        replica: str | None = None,
        model: Encoder | Reranker | None = None,
    ) -> Self:
        """Open an index with the model that built it: stored inside, or else the object `model`."""
        device = check_device(device)
        store = store_at(path, replica=replica, device=device)
        with store.reading() as session:
            return cls(store, Matcher(builder.model_of(session, model), device))

    @property
    def matcher(self) -> Matcher:
        with self._store.reading() as session:
            return self._matcher_of(session)

    @property
    def moderation(self) -> Moderation:
        return Moderation(self._store, self._matcher_of)

    @property
    def unanswered(self) -> Unanswered:
        return Unanswered(self._store, self._matcher_of)

    def exposing(self, columns: Collection[str]) -> Self:
        """The same index for a server, whose reads know of no metadata but these columns."""
        view = copy.copy(self)
        view._store = cast(Store, ExposingStore(self._store, columns))
        return view

    def get(self, id: str | int) -> Entry:
        """The row with this id."""
        with self._store.reading() as session:
            row = changes.row_with(session, _id(id))
        return Entry(
            row.id, row.question, row.answer, row.metadata, row.body, row.url, row.wordings
        )

    def query(
        self,
        text: str,
        k: int = 5,
        *,
        body: str | None = None,
        threshold: float | None = None,
        where: filters.Where | None = None,
    ) -> QueryResult:
        """The `k` best matches for a question, or a post's title and body, duplicates or not."""
        post = Post(_question(text), _question(body))
        require_words(post.title + post.body)
        return next(self.query_many([post], k, threshold=threshold, where=where))

    def query_many(
        self,
        texts: Iterable[str | Post],
        k: int = 5,
        *,
        threshold: float | None = None,
        where: filters.Where | None = None,
    ) -> Iterator[QueryResult]:
        """One result for each text, in order, worked in batches. An empty text has no matches."""
        if not 1 <= k <= limits.MATCHES:
            raise QindexError(f"Cannot give {k} matches. Ask for 1 to {limits.MATCHES:,}.")
        if isinstance(texts, str):
            raise QindexError("query_many takes a list of questions. For one, use query.")
        if hasattr(texts, "columns") or isinstance(texts, Mapping):
            raise QindexError("query_many takes one column, not a DataFrame. Give frame[name].")
        self._matcher.threshold(threshold)
        return self._search(map(_post, texts), k, threshold, filters.reusable(where))

    def compare_many(self, pairs: Source, *, threshold: float | None = None) -> list[Comparison]:
        """As `Matcher.compare_many`, but a stored verdict overrules the model.

        Pairs may also be dicts, a DataFrame or a file, under `question1` and `question2`.
        """
        found = self.matcher.compare_many(read_pairs(pairs), threshold=threshold)
        with self._store.reading() as session:
            verdicts = Verdicts(session.verdicts_on(each.question1 for each in found))
        return list(map(verdicts.overrule, found))

    def compare(self, first: str, second: str, *, threshold: float | None = None) -> Comparison:
        require_words(as_text(first))
        require_words(as_text(second))
        return self.compare_many([(first, second)], threshold=threshold)[0]

    def explain(
        self, first: str, second: str | None = None, *, threshold: float | None = None
    ) -> Explanation:
        """As `qindex.explain`, but with the verdict that `compare` gives."""
        found = explain(self.matcher, first, second, threshold=threshold)
        said = None if second is None else self.compare(first, second, threshold=threshold)
        if not (said and said.reviewed):
            return found
        return Explanation(found.questions, said.score, said.duplicate, said.doubtful, True)

    def add(
        self,
        source: Source,
        *,
        column: str | None = None,
        id_column: str | None = None,
        answer_column: str | None = None,
        body_column: str | None = None,
        url_column: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        header: bool = True,
        progress: bool = False,
    ) -> changes.Changes:
        """Insert rows, or update those whose id is there. Columns are read as at the build."""
        chosen = Columns(column, id_column, answer_column, body_column, url_column)
        tables = self._tables(source, column, encoding, sheet, header)
        return self._add(tables, chosen, progress=progress)

    def add_question(
        self,
        question: str,
        *,
        id: str | None = None,
        answer: str | None = None,
        body: str | None = None,
        url: str | None = None,
        wordings: Sequence[str] | None = None,
        metadata: Mapping[str, object] | None = None,
    ) -> changes.Changes:
        """Or update the one with this id, which keeps whatever is left as None."""
        require_words(question)
        fields = {"question": question, "id": as_text(id) or None, "answer": answer}
        fields |= {"body": body, "url": url}
        given = fields | {"wordings": wordings, "metadata": metadata}
        record = {name: cell for name, cell in given.items() if cell is not None}
        chosen = Columns(*(name * (name in record) for name in fields))
        return self._add(read_tables([record], QUESTION), chosen, by_hand=True)

    def add_wording(self, id: str | int, *wordings: str) -> changes.Changes:
        """Another way to ask the entry with this id. It outlasts a sync and a rebuild."""
        for wording in wordings:
            require_words(wording)
        with self._store.writing() as session:
            new = [storable(each.strip()) for each in wordings]
            return changes.add_wordings(session, self._matcher_of(session), _id(id), new)

    def remove_wording(self, id: str | int, wording: str) -> None:
        with self._store.writing() as session:
            changes.remove_wording(session, self._matcher_of(session), _id(id), wording)

    def sync(
        self,
        source: Source,
        *,
        column: str | None = None,
        id_column: str | None = None,
        answer_column: str | None = None,
        body_column: str | None = None,
        url_column: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        header: bool = True,
        dry_run: bool = False,
        force: bool = False,
        progress: bool = False,
    ) -> changes.Changes:
        """Make the rows equal to the source's, in one transaction. Only what changed is encoded.

        Verdicts and added wordings stay. To lose many rows or answers takes `force`.
        """
        chosen = Columns(column, id_column, answer_column, body_column, url_column)
        tables = self._tables(source, column, encoding, sheet, header)
        with self._store.reading() if dry_run else self._store.writing() as session:
            sync = Sync(session, Corpus(tables, chosen, changes.schema_of(session)))
            if not force and (refusal := sync.refusal()):
                if not dry_run:
                    raise QindexError(refusal)
                log.warning("%s", refusal)
            if dry_run:
                return sync.plan()
            with builder.progress_bar(len(sync), progress) as advance:
                return sync.run(self._matcher_of(session), advance)

    def remove(self, ids: str | int | Iterable[str | int]) -> list[str]:
        """Delete rows, and give their ids. If one is unknown, none is deleted."""
        given = [ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids
        distinct = list(dict.fromkeys(map(_id, given)))
        with self._store.writing() as session:
            changes.remove(session, distinct)
        return distinct

    def dedup(
        self,
        *,
        threshold: float | None = None,
        keep: str | None = None,
        where: filters.Where | None = None,
        progress: bool = False,
    ) -> list[Group]:
        """Every group of two or more duplicates, the largest first."""
        with self._store.reading() as session:
            matcher, order = self._matcher_of(session), keep_order(keep, session)
            pool = IndexPool(
                session, changes.reader_of(session, matcher), filters.resolve(where, session)
            )
            scores = Scores(pool, matcher, matcher.threshold(threshold))
            return all_groups(scores, order, progress)

    def export(self, file: str | os.PathLike[str], *, replace: bool = False) -> int:
        """Write the rows as a file that `build` reads back, and give their count."""
        return exports.export(self._store, Path(file), replace)

    def copy(
        self,
        destination: Location,
        *,
        model: ModelSource | None = None,
        replace: bool = False,
        progress: bool = False,
    ) -> Self:
        """Write the whole index elsewhere. Only another model has to encode it again."""
        device, asked = self._matcher.device, _searching_model(model)
        store = store_at(destination, device=device)
        # The source is read under the destination's lock, so a move in place loses no write.
        with store.rebuilding(keep_verdicts=False) as draft, self._store.reading() as source:
            if not replace:
                builder.check_vacant(store)
            old = self._matcher_of(source).model
            matcher = Matcher(builder.carried_over(old, asked or old), device)
            builder.fill(draft, builder.contents_of_index(source, matcher), progress)
            builder.report_changes(store, draft)
        return type(self)(store, matcher)

    def review(self, kind: Kind = "doubtful", start: int = 0) -> ReviewPage:
        """A page of pairs for a moderator to judge."""
        with self._store.reading() as session:
            return review_page(self._pair_scores(session, None), kind, start)

    def set_verdict(self, first: str, second: str, duplicate: bool) -> None:
        """Say whether two questions are duplicates, whatever the model says."""
        verdict = checked_verdict(first, second, duplicate)
        with self._store.writing() as session:
            session.put_verdicts([verdict])

    def clear_verdict(self, first: str, second: str) -> None:
        with self._store.writing() as session:
            if not session.delete_verdict(first, second):
                raise NotFoundError("That pair has no verdict. Check the two questions.")

    def verdicts(self) -> list[Verdict]:
        with self._store.reading() as session:
            return session.verdicts()

    def calibrate(
        self,
        pairs: Source | None = None,
        precision: float = 0.9,
        *,
        encoding: str | None = None,
    ) -> "Calibration":
        """Store the threshold that gives this precision on labelled pairs and the verdicts."""
        from qindex.search.calibration import calibrate

        given = [] if pairs is None else read_labelled_pairs(pairs, encoding)
        with self._store.writing() as session:
            matcher = self._matcher_of(session)
            found = calibrate(matcher, [*given, *session.verdicts()], precision)
            model = dataclasses.replace(matcher.model, threshold=found.threshold, calibrated=True)
            session.set_model_settings(model.settings)
        return found

    def info(self) -> IndexInfo:
        with self._store.reading() as session:
            model = self._matcher_of(session).model
            questions, distinct, answers, verdicts = session.counts()
            return IndexInfo(
                self._store.location,
                questions,
                distinct,
                answers,
                model=model.name,
                fingerprint=model.fingerprint,
                threshold=model.threshold,
                calibrated=model.calibrated,
                format=session.format,
                built=session.meta.built,
                verdicts=verdicts,
                columns=session.columns,
            )

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _matcher_of(self, session: Session) -> Matcher:
        """Since the last call, the index may have been calibrated, or built with another model."""
        settings = session.model_settings()
        with self._lock:
            if settings != self._settings:
                if settings != self._matcher.model.settings:
                    self._matcher = self._matcher.with_model(builder.model_of(session))
                self._settings = settings
            return self._matcher

    def _tables(
        self,
        source: Source,
        column: str | None,
        encoding: str | None,
        sheet: str | None,
        header: bool,
    ) -> list[Table]:
        with self._store.reading() as session:
            key = changes.schema_of(session).key(column)
        return read_tables(source, key, encoding, sheet, header)

    def _add(
        self, tables: list[Table], chosen: Columns, *, by_hand: bool = False, progress: bool = False
    ) -> changes.Changes:
        with self._store.writing() as session:
            corpus = Corpus(tables, chosen, changes.schema_of(session))
            matcher = self._matcher_of(session)
            with builder.progress_bar(len(corpus), progress) as advance:
                return changes.Addition(session, corpus, matcher, by_hand).run(advance)

    def _pair_scores(self, session: Session, threshold: float | None) -> PairScores:
        matcher = self._matcher_of(session)
        return PairScores(session, matcher, matcher.threshold(threshold))

    def _search(
        self, texts: Iterator[Post], k: int, threshold: float | None, where: filters.Where | None
    ) -> Iterator[QueryResult]:
        while batch := list(islice(texts, max(1, _CANDIDATES_AT_ONCE // max(k, CANDIDATES)))):
            with self._store.reading() as session:
                matcher = self._matcher_of(session)
                cut, kept = matcher.threshold(threshold), filters.resolve(where, session)
                results = Search(
                    session, matcher, changes.reader_of(session, matcher), k, cut, kept
                ).results(batch)
            yield from results


def _id(given: object) -> str:
    return storable(as_text(given).strip())


def _post(given: object) -> Post:
    title, body = given if isinstance(given, Post) else (given, "")
    limits.check_question(body := _question(body), "The body")
    return Post(_question(title), body)


def _question(given: object) -> str:
    if isinstance(given, Collection) and not isinstance(given, str):
        raise QindexError(f"{str(given)[:60]} is not a question. Give its text alone.")
    return as_text(given)


def _searching_model(source: ModelSource | None) -> SavedModel | None:
    if source is None or source == "":
        return None
    model = model_from(source)
    _ = model.vector_size  # a model that has no vectors says so before any work
    return model
