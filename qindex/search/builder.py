"""Writing an index. The new file takes the place of an earlier one in a single rename."""

import json
import logging
import shutil
import sqlite3
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout
from sqlite_utils import Database
from tqdm import tqdm

from qindex.errors import QindexError
from qindex.files import replacing
from qindex.model.saved import SavedModel
from qindex.runtime.matcher import Matcher
from qindex.search.store import DATABASE_FILE, INDEX_FORMAT, VECTOR_TYPE, Store
from qindex.tables.questions import Question

log = logging.getLogger(__name__)

_TEXTS_AT_ONCE = 2048


def check_vacant(folder: Path) -> None:
    if (folder / DATABASE_FILE).exists():
        raise QindexError(
            f"There is already an index at {folder}. Add --replace, or name another with --index."
        )


def write_index(
    questions: Sequence[Question], folder: Path, matcher: Matcher, *, replace: bool, progress: bool
) -> None:
    with _draft_of(folder) as draft:
        if not replace:
            check_vacant(folder)  # another build may have finished since the caller looked
        with closing(Database(draft)) as database:
            _fill(database, questions, matcher, progress)
        _warn_of_lost_threshold(folder, matcher.model)


def write_threshold(folder: Path, model: SavedModel) -> None:
    """Store the model's threshold in an index that has this model."""
    with _draft_of(folder) as draft:
        with closing(Store(folder)) as store:
            if store.fingerprint != model.fingerprint:
                raise QindexError(f"{folder} has been built with another model. Calibrate again.")
        shutil.copy(folder / DATABASE_FILE, draft)
        with closing(Database(draft)) as database, database.atomic():
            database.execute("update model set settings = ?", [model.settings])


@contextmanager
def _draft_of(folder: Path) -> Iterator[Path]:
    """A file to write, which becomes the index if the block succeeds."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "build.lock", timeout=0):
            for leftover in folder.glob(f"{DATABASE_FILE}.*.partial*"):  # of a killed build
                leftover.unlink()
            with replacing(folder / DATABASE_FILE) as draft:
                yield draft
    except Timeout as error:
        raise QindexError(f"Another build is writing {folder}. Wait for it to end.") from error
    except (OSError, sqlite3.OperationalError) as error:
        raise QindexError(
            f"Cannot write an index at {folder} ({error}). "
            "Free some space, or give --index a writable folder."
        ) from error


def _warn_of_lost_threshold(folder: Path, model: SavedModel) -> None:
    with suppress(QindexError), closing(Store(folder)) as store:  # there may be none, or no use
        if store.fingerprint == model.fingerprint and store.model().threshold != model.threshold:
            log.warning("The index had been calibrated. Run `qindex calibrate` again.")


def _fill(
    database: Database, questions: Sequence[Question], matcher: Matcher, progress: bool
) -> None:
    row_forms = [matcher.form(question.text) for question in questions]
    # In order of length, so that each lot of texts makes full batches.
    forms = sorted(dict.fromkeys(row_forms), key=len)
    number = {form: place for place, form in enumerate(forms)}
    model = matcher.model
    database.execute(f"pragma user_version = {INDEX_FORMAT}")
    with database.atomic():
        database.table("about").insert(
            {
                "revision": uuid.uuid4().hex,
                "built": datetime.now(UTC).isoformat(timespec="seconds"),
                "fingerprint": model.fingerprint,
            }
        )
        database.table("model").insert({"settings": model.settings, "weights": model.weights})

        texts = database.table("texts")
        texts.create({"number": int, "canonical": str, "vector": bytes}, pk="number")
        texts.insert_all(_encoded(forms, matcher, progress))
        texts.create_index(["canonical"], unique=True)

        rows = database.table("questions")
        rows.create(
            {
                "position": int,
                "id": str,
                "question": str,
                "answer": str,
                "metadata": str,
                "text": int,
            },
            pk="position",
            foreign_keys=[("text", "texts", "number")],
        )
        rows.insert_all(
            {
                "position": position,
                "id": question.id,
                "question": question.text,
                "answer": question.answer,
                "metadata": json.dumps(question.metadata, ensure_ascii=False),
                "text": number[form],
            }
            for position, (question, form) in enumerate(zip(questions, row_forms, strict=True), 1)
        )
        rows.create_index(["id"], unique=True)
        rows.create_index(["text"])


def _encoded(forms: list[str], matcher: Matcher, progress: bool) -> Iterator[dict[str, object]]:
    _ = matcher.engine  # a first use compiles the model, and says so, before the bar is drawn
    hidden = None if progress else True  # None hides it only where there is no terminal
    with tqdm(desc="Encoding", total=len(forms), unit=" texts", leave=False, disable=hidden) as bar:
        for start in range(0, len(forms), _TEXTS_AT_ONCE):
            lot = forms[start : start + _TEXTS_AT_ONCE]
            vectors = matcher.encode(lot).astype(VECTOR_TYPE)
            for number, (form, vector) in enumerate(zip(lot, vectors, strict=True), start):
                yield {"number": number, "canonical": form, "vector": vector.tobytes()}
            bar.update(len(lot))
