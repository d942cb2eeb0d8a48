"""Filling a whole index. It is made as a draft, which an interrupted build goes on from."""

import json
import logging
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime

import numpy as np

from qindex.errors import DamagedError, QindexError
from qindex.io.questions import Corpus, Question
from qindex.model.matcher import Matcher
from qindex.model.saved import SavedModel
from qindex.search.changes import Encoder, lots_of, put
from qindex.stores.session import About, Session, StoredModel, Verdict
from qindex.stores.sqlite import SqliteFile
from qindex.stores.store import Store
from qindex.types import Floats

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Contents:
    """What an index is to hold."""

    model: SavedModel
    encoder: Encoder
    questions: Iterable[Question]
    count: int
    columns: list[str]
    next_id: int
    verdicts: Sequence[Verdict] = ()


def model_of(session: Session) -> SavedModel:
    model = SavedModel.parse(*session.model())
    if model.fingerprint != session.about.fingerprint:
        raise DamagedError(session.location, "its vectors are of another model")
    return model


def contents_of_corpus(corpus: Corpus, matcher: Matcher) -> Contents:
    encoder = Encoder.of(matcher)
    return Contents(
        matcher.model, encoder, corpus, len(corpus), corpus.metadata_columns, corpus.next_id
    )


def contents_of_index(source: Session, matcher: Matcher) -> Contents:
    """For this model. The stored vectors serve if it is the one that made them."""

    def stored_vectors(forms: list[str]) -> Floats:
        numbers = source.numbers_of(forms)
        return source.vectors(np.array([numbers[form] for form in forms]))

    same = matcher.model.fingerprint == source.about.fingerprint
    return Contents(
        model_of(source) if same else matcher.model,  # with its calibrated threshold
        Encoder(matcher.normalise, stored_vectors) if same else Encoder.of(matcher),
        (Question(row.id, row.question, row.answer, row.metadata) for row in source.all_rows()),
        source.counts()[0],
        source.columns,
        int(source.about.next_id),
        source.verdicts(),
    )


def check_vacant(store: Store) -> None:
    if store.exists():
        raise QindexError(
            f"There is already an index at {store.location}. Add --replace, or name another."
        )


def fill(draft: SqliteFile, contents: Contents, progress: bool) -> None:
    about = About(
        revision=uuid.uuid4().hex,
        built=datetime.now(UTC).isoformat(timespec="seconds"),
        fingerprint=contents.model.fingerprint,
        next_id=str(contents.next_id),
        columns=json.dumps(contents.columns),
        vector_size=contents.model.vector_size,
    )
    if not (earlier_texts := _resume(draft, about, contents.model)):
        draft.create(about, StoredModel(contents.model.settings, contents.model.weights))
    with progress_bar(contents.count, progress) as advance:
        for lot in lots_of(contents.questions):
            with draft.writing() as session:
                put(session, lot, {}, contents.encoder)
            advance(len(lot))
    with draft.writing() as session:
        session.drop_unused(range(earlier_texts))  # the file may have changed meanwhile
        session.put_verdicts(contents.verdicts)


def warn_of_lost_threshold(store: Store, model: SavedModel) -> None:
    with suppress(QindexError), store.reading() as session:  # there may be none, or none of use
        old = model_of(session)
        if old.fingerprint == model.fingerprint and old.threshold != model.threshold:
            log.warning("The index had been calibrated. Run `qindex calibrate` again.")


@contextmanager
def progress_bar(total: int, shown: bool) -> Iterator[Callable[[int], object]]:
    if not (shown and total > 1 and sys.stderr.isatty()):
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=" questions", leave=False, delay=1) as bar:
        yield bar.update


def _resume(draft: SqliteFile, about: About, model: SavedModel) -> int:
    """Empty a draft of all but its texts, if they are of this model. Gives how many there are."""
    with suppress(DamagedError):
        if draft.path.exists():
            with draft.writing() as session:
                texts = session.about.next_text
                if texts and session.about.fingerprint == model.fingerprint:
                    log.info("Resuming a build that had encoded %s texts.", f"{texts:,}")
                    session.run("delete from questions")
                    session.run("delete from verdicts")
                    session.note(**asdict(replace(about, next_text=texts)))
                    session.set_model_settings(model.settings)
                    return texts
    return 0
