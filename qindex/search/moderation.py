"""Verdicts as several moderators give them: none is overwritten unseen, and each can be undone."""

from collections.abc import Callable

from qindex.errors import QindexError
from qindex.model.matcher import Matcher
from qindex.search.dealing import Dealer
from qindex.search.verdicts import checked_verdict
from qindex.stores import verdict_changes
from qindex.stores.session import Session
from qindex.stores.store import Store
from qindex.stores.verdict_changes import Undo
from qindex.stores.verdicts import VerdictRecord
from qindex.text import normalise, storable
from qindex.types import TextPair


class ConflictError(QindexError):
    def __init__(self, standing: VerdictRecord) -> None:
        super().__init__(
            "That pair has another verdict now. To overrule it, name it in `replaces`."
        )
        self.standing = standing


class Moderation:
    """The caller names each change, so that one which is sent twice is made once."""

    def __init__(self, store: Store, matcher_of: Callable[[Session], Matcher]) -> None:
        self._store, self.dealer = store, Dealer(store, matcher_of)

    def records(self, containing: str = "") -> list[VerdictRecord]:
        """The latest first. Each of the words must be in a question or the moderator's name."""
        with self._store.reading() as session:
            records = session.verdict_records()
        if words := normalise(containing).split():
            records = [record for record in records if _has_all(record, words)]
        return sorted(records, key=lambda record: record.judged or "", reverse=True)

    def change(
        self,
        change_id: str,
        pair: TextPair,
        duplicate: bool | None,
        moderator: str,
        replaces: str | None = None,
    ) -> VerdictRecord | None:
        """Give a verdict or, with None, delete one. Gives the verdict that then stands.

        One that disagrees with it is a conflict, unless `replaces` is its id.
        """
        verdict = None if duplicate is None else checked_verdict(*pair, duplicate)
        with self._store.writing() as session:
            old = session.verdict_record(*pair)
            is_new = verdict_changes.begin(session, change_id)
            if not is_new or duplicate == (old.duplicate if old else None):
                return old
            if old and old.id != replaces:
                raise ConflictError(old)
            new = verdict and VerdictRecord.new(verdict, storable(moderator), change_id)
            session.swap_verdict(old, new)
            verdict_changes.set_undo(session, change_id, Undo(new and new.id, old and old[2:]))
            return session.verdict_record(*pair)

    def undo(self, change_id: str, pair: TextPair) -> VerdictRecord | None:
        """Put back what a change replaced. If it has not come yet, it will never be made."""
        with self._store.writing() as session:
            verdict_changes.begin(session, change_id)
            now, undo = session.verdict_record(*pair), verdict_changes.take_undo(session, change_id)
            if not undo or (undo.wrote and not now):
                return now
            if now and now.id != undo.wrote:
                raise ConflictError(now)
            old = VerdictRecord.read([*map(storable, pair), *undo.was]) if undo.was else None
            session.swap_verdict(now, old)
            return session.verdict_record(*pair)


def _has_all(record: VerdictRecord, words: list[str]) -> bool:
    text = " ".join(map(normalise, (*record[:2], record.moderator or "")))
    return all(word in text for word in words)
