"""What several moderators need to work on one index at once."""

from collections.abc import Callable

from qindex.model.matcher import Matcher
from qindex.stores.session import Session
from qindex.stores.store import Store
from qindex.stores.verdicts import VerdictRecord


class Moderation:
    def __init__(self, store: Store, matcher_of: Callable[[Session], Matcher]) -> None:
        self._store, self._matcher_of = store, matcher_of

    def records(self) -> list[VerdictRecord]:
        """Every verdict with its moderator and its time, the latest first."""
        with self._store.reading() as session:
            records = session.verdict_records()
        return sorted(records, key=lambda record: record.judged or "", reverse=True)
