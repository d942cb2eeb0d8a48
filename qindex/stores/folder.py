"""An index in a folder. SQLite is the only truth, and the FAISS file is derived from it."""

import logging
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from qindex import limits
from qindex.environment import Device
from qindex.errors import DamagedError, UnavailableError, another_writer, no_index
from qindex.files import flush_folder
from qindex.stores import lasting, snapshots
from qindex.stores.neighbours import Neighbours
from qindex.stores.salvage import salvaging
from qindex.stores.session import Session
from qindex.stores.sqlite import SqliteFile

log = logging.getLogger(__name__)

DATABASE_FILE = "index.sqlite"
_REBUILT_TABLES = ("about", "model", "texts", "text_terms", "term_counts", "questions", "parts")


class FolderStore:
    def __init__(self, folder: Path, device: Device) -> None:
        self.location, self._folder = str(folder), folder.absolute()
        self._neighbours = Neighbours(self._folder, device)
        self._file = SqliteFile(folder / DATABASE_FILE, self.location, self._neighbours)
        self._draft = SqliteFile(folder / f"{DATABASE_FILE}.draft", self.location)
        self.reading = self._file.reading

    def exists(self) -> bool:
        return self._file.path.exists()

    @contextmanager
    def writing(self) -> Iterator[Session]:
        if not self.exists():
            raise no_index(self.location)
        with self._locked():
            with self._file.writing() as session:
                yield session
                session.finish()
                due = snapshots.is_due(session, self._folder)
            with suppress(UnavailableError, OSError):  # the change is safe; searches cost more
                if session.removed:
                    self._draft.delete()  # an interrupted build's, which may have their text
                self._clear_all_but(
                    self._take_snapshot(self._file) if due else session.meta.snapshot
                )

    def salvaging(self) -> AbstractContextManager[Session]:
        return salvaging(self._file)

    @contextmanager
    def rebuilding(self, *, keep_verdicts: bool = True) -> Iterator[SqliteFile]:
        draft = self._draft
        with self._locked():
            if self.exists():
                with suppress(DamagedError), self.reading():
                    pass  # it refuses a newer format, or another program's file, before the work
            yield draft
            snapshot = self._take_snapshot(draft)
            if not (self.exists() and self._refill_from(draft, keep_verdicts)):
                draft.move_to(self._file)
                flush_folder(self._folder)
            draft.delete()
            self._clear_all_but(snapshot)

    def close(self) -> None:
        self._neighbours.latest = None

    def _refill_from(self, draft: SqliteFile, keep_verdicts: bool) -> bool:
        """In one transaction: to rename a file over one that has readers would corrupt it."""
        with draft.reading() as new:
            verdicts = new.verdict_records()
        try:
            with self._file.writing(attached=draft) as session:
                for table in _REBUILT_TABLES:
                    session.run(f"delete from main.{table}")
                    session.run(f"insert into main.{table} select * from draft.{table}")
                session.run("insert into main.term_index (term_index) values ('rebuild')")
                lasting.rebuilt(session, verdicts, keep_verdicts)
        except DamagedError:
            with suppress(UnavailableError), self.salvaging() as old, draft.writing() as new:
                new.put_verdict_records(old.verdict_records() if keep_verdicts else [])
                new.put_verdict_records(verdicts)
            kept = self._file.set_aside()
            log.warning("The old index was damaged. Its file is now %s.", kept)
            return False
        return True

    def _take_snapshot(self, file: SqliteFile) -> str:
        name = uuid.uuid4().hex
        with file.reading() as session:
            removed = snapshots.take(session, self._folder, name)
        with file.writing() as session:
            session.update_meta(
                snapshot=name, snapshot_end=session.meta.next_text, removed_texts=removed
            )
        return name

    def _clear_all_but(self, snapshot: str) -> None:
        for file in snapshots.files_in(self._folder):
            if snapshot not in file.name:
                with suppress(OSError):  # Windows refuses while it is being read
                    file.unlink()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder / "write.lock").acquire(limits.WRITER_WAIT_SECONDS, 0.005):
                yield
        except Timeout as error:
            raise another_writer(self.location) from error
        except OSError as error:
            raise UnavailableError(
                f"Cannot write the index at {self.location} ({error.strerror}). "
                "Check its permissions, and that the disk has free space."
            ) from error
