"""Filling a whole index. It is made as a draft, which an interrupted build goes on from."""

import json
import logging
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from itertools import count

import numpy as np

from qindex.errors import DamagedError, DamagedModelError, QindexError, UnavailableError
from qindex.io.questions import Corpus
from qindex.io.schema import Schema
from qindex.model.matcher import Matcher
from qindex.model.saved import SavedModel
from qindex.search.changes import (
    AddedWordings,
    Encode,
    batched,
    bodies_of,
    new_row,
    put,
    schema_of,
)
from qindex.search.entries import Reader, Template
from qindex.search.retrieval import StoredTexts
from qindex.stores.rows import StoredRow
from qindex.stores.session import IndexMeta, Session, StoredModel
from qindex.stores.sqlite import SqliteFile
from qindex.stores.store import Store
from qindex.stores.verdicts import VerdictRecord
from qindex.types import Floats

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Contents:
    """What an index is to hold."""

    matcher: Matcher
    encode: Encode
    rows: Iterable[StoredRow]
    count: int
    schema: Schema
    next_id: int
    template: Template
    verdicts: Sequence[VerdictRecord] = ()


def model_of(session: Session, given: object = None) -> SavedModel:
    try:
        model = SavedModel.parse(*session.model())
    except DamagedModelError as error:
        raise DamagedError(session.location, "its model cannot be read") from error
    if model.fingerprint != session.meta.fingerprint:
        raise DamagedError(session.location, "its vectors are of another model")
    if given is None:
        return model
    if model.config.system != "object":
        raise QindexError(f"The index has its model, {model.name}, inside. Leave out model=.")
    return replace(model, given=given)


def model_to_keep(store: Store) -> SavedModel | None:
    """That of the index being replaced, with its threshold."""
    if not store.exists():
        return None
    try:
        with store.reading() as session:
            return model_of(session)
    except DamagedError:
        log.warning("The old index is damaged, so its model and threshold cannot be kept.")
        return None


def carried_over(old: SavedModel | None, new: SavedModel) -> SavedModel:
    """A threshold is of one model's scores, so it lasts as long as the model does."""
    if old and old.fingerprint == new.fingerprint:
        return replace(new, name=old.name, threshold=old.threshold, calibrated=old.calibrated)
    if old:
        log.warning(
            "The model changes from %s to %s, and the threshold from %g to %g. "
            "If the index was calibrated, run `qindex calibrate` again.",
            *(old.name, new.name, old.threshold, new.threshold),
        )
    return new


def wordings_to_keep(store: Store) -> AddedWordings:
    if not store.exists():
        return AddedWordings()
    with suppress(DamagedError), store.reading() as session:
        return AddedWordings(session)
    return AddedWordings()


def contents_of_corpus(corpus: Corpus, matcher: Matcher, kept: AddedWordings) -> Contents:
    free_ids, template = count(corpus.next_id), Template.learn(bodies_of(corpus))
    rows = (new_row(given, at, free_ids, kept) for at, given in enumerate(corpus, start=1))
    return Contents(
        matcher, matcher.encode, rows, len(corpus), corpus.schema, corpus.next_id, template
    )


def contents_of_index(source: Session, matcher: Matcher) -> Contents:
    """For this model. The stored vectors serve if it is the one that made them."""

    def stored_vectors(texts: list[str]) -> Floats:
        vectors = StoredTexts(source, source.text_ids(texts).values()).vectors
        if new := [text for text in texts if text not in vectors]:  # parts, which format 2 lacks
            vectors |= zip(new, matcher.encode(new), strict=True)
        return np.stack([vectors[text] for text in texts])

    same = matcher.model.fingerprint == source.meta.fingerprint
    return Contents(
        matcher,
        stored_vectors if same else matcher.encode,
        source.all_rows(),
        source.counts().rows,
        schema_of(source),
        int(source.meta.next_id),
        Template.parse(source.meta.template),
        source.verdict_records(),
    )


def check_vacant(store: Store) -> None:
    if store.exists():
        raise QindexError(
            f"There is already an index at {store.location}. Add --replace, or name another."
        )


def fill(draft: SqliteFile, contents: Contents, progress: bool) -> None:
    model = contents.matcher.model
    meta = IndexMeta(
        revision=uuid.uuid4().hex,
        built=datetime.now(UTC).isoformat(timespec="seconds"),
        fingerprint=model.fingerprint,
        next_id=str(contents.next_id),
        columns=json.dumps(contents.schema.metadata),
        schema=contents.schema.stored(),
        vector_size=model.vector_size,
        template=contents.template.stored(),
    )
    reader = Reader(contents.matcher.normalise, contents.template)
    if not (earlier_texts := _resume(draft, meta, model)):
        draft.create(meta, StoredModel(model.settings, model.weights))
    with progress_bar(contents.count, progress) as advance:
        for batch in batched(contents.rows):
            with draft.writing() as session:
                put(session, batch, reader, contents.encode)
            advance(len(batch))
    with draft.writing() as session:
        session.drop_unused(range(earlier_texts))  # the file may have changed meanwhile
        session.put_verdict_records(contents.verdicts)


def report_changes(store: Store, draft: SqliteFile) -> None:
    """How the draft differs, by id, from the index that it is to replace."""
    if not (log.isEnabledFor(logging.INFO) and store.exists()):
        return
    counts: Counter[str] = Counter()
    with suppress(UnavailableError), store.reading() as old, draft.reading() as new:
        for batch in batched(new.all_rows()):
            before = old.rows_by_id(row.id for row in batch)
            for row in batch:
                was = before.get(row.id)
                same = (
                    was == row._replace(position=was.position, text_id=was.text_id)
                    if was
                    else False
                )
                counts["unchanged" if same else "updated" if was else "added"] += 1
        counts["removed"] = old.counts().rows - counts["unchanged"] - counts["updated"]
        kinds = ("added", "updated", "unchanged", "removed")
        log.info("Rows: %s.", ", ".join(f"{counts[kind]:,} {kind}" for kind in kinds))


@contextmanager
def progress_bar(total: int, shown: bool) -> Iterator[Callable[[int], object]]:
    if not (shown and total > 1 and sys.stderr.isatty()):
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=" questions", leave=False, delay=1) as bar:
        yield bar.update


def _resume(draft: SqliteFile, meta: IndexMeta, model: SavedModel) -> int:
    """Empty a draft of all but its texts, if they are of this model. Gives how many there are."""
    with suppress(DamagedError):
        if draft.path.exists():
            with draft.writing() as session:
                texts = session.meta.next_text
                if texts and session.meta.fingerprint == model.fingerprint:
                    log.info("Resuming a build that had encoded %s texts.", f"{texts:,}")
                    session.keep_only_texts()
                    session.update_meta(**asdict(replace(meta, next_text=texts)))
                    session.set_model_settings(model.settings)
                    return texts
    return 0
