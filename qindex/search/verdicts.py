"""What moderators said of pairs, which overrules the model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from qindex import limits
from qindex.errors import NotFoundError, QindexError
from qindex.messages import is_vague
from qindex.stores.rows import StoredRow, asked_text
from qindex.stores.session import Session
from qindex.stores.verdicts import Verdict
from qindex.text import normalise, storable
from qindex.types import Pair, TextPair

if TYPE_CHECKING:
    from qindex.model.matcher import Comparison


def checked_verdict(first: str, second: str, duplicate: bool) -> Verdict:
    if duplicate not in (True, False):  # or "no" would be true
        raise QindexError(f"{duplicate!r} is not a verdict. Give True or False.")
    for question in (first, second):
        limits.check_question(question)
        if not normalise(question):
            raise QindexError("A question is empty. Give two that have words.")
    if storable(first) == storable(second):
        raise QindexError("The two are the very same question. Give two that differ.")
    return Verdict(storable(first), storable(second), bool(duplicate))


def put_verdicts(session: Session, pairs: Sequence[Pair]) -> dict[str, int]:
    """Gives how many were added, updated, unchanged, and skipped as a text with itself."""
    given: dict[frozenset[str], Verdict] = {}
    skipped = sum(pair.first == pair.second for pair in pairs)
    for verdict in (checked_verdict(*pair) for pair in pairs if pair.first != pair.second):
        if given.setdefault(frozenset(verdict[:2]), verdict).duplicate != verdict.duplicate:
            raise QindexError(
                f"The pair {verdict[0][:60]!r} and {verdict[1][:60]!r} has both labels, "
                "so no verdict was stored. Leave it one."
            )
    before = Verdicts(session.verdicts_on(verdict.question1 for verdict in given.values()))
    session.put_verdicts(given.values())
    said = [(before.on(first, second), duplicate) for first, second, duplicate in given.values()]
    added, updated = sum(old is None for old, _ in said), sum(old is (not new) for old, new in said)
    unchanged = len(pairs) - added - updated - skipped
    return {"added": added, "updated": updated, "unchanged": unchanged, "skipped": skipped}


def clear_verdicts(session: Session, pairs: Sequence[TextPair]) -> int:
    """Gives how many there were."""
    if not (cleared := sum(session.delete_verdict(first, second) for first, second in pairs)):
        raise NotFoundError("No such pair has a verdict. Check the two questions.")
    return cleared


class Verdicts:
    """One holds for every spelling of its pair, unless the two are spellings of each other."""

    def __init__(self, verdicts: Iterable[Verdict]) -> None:
        self._partners: dict[str, set[str]] = defaultdict(set)
        self._exact: dict[frozenset[str], bool] = {}
        self._normalised: dict[frozenset[str], bool] = {}
        for first, second, duplicate in verdicts:
            one, other = normalise(first), normalise(second)
            self._partners[one].add(second)
            self._partners[other].add(first)
            self._exact[frozenset((first, second))] = duplicate
            if one != other:
                self._normalised[frozenset((one, other))] = duplicate

    def on(self, first: str, second: str) -> bool | None:
        """Whether a moderator called these two texts, as they were typed, duplicates."""
        if not self._exact:
            return None
        said = self._exact.get(frozenset(map(storable, (first, second))))
        if said is None:
            return self._normalised.get(frozenset(normalise(storable(t)) for t in (first, second)))
        return said

    def concern(self, question: str) -> bool:
        return bool(self._exact) and normalise(question) in self._partners

    def on_row(self, question: str, body: str | None, row: StoredRow) -> bool | None:
        """One on two posts' titles holds for the posts, unless any post could have such a title."""
        if not self._exact:
            return None
        said = self.on(asked_text(question, body), row.asked)
        if said is None and (body or row.body):
            titles = [title for title, rest in ((question, body), (row.question, row.body)) if rest]
            return None if any(map(is_vague, titles)) else self.on(question, row.question)
        return said

    def partners(self, question: str) -> set[str]:
        """Those that it has one with."""
        return self._partners.get(normalise(storable(question)), set()) if self._exact else set()

    def overrule(self, found: "Comparison") -> "Comparison":
        same = self.on(found.question1, found.question2)
        if same is None:
            return found
        return replace(found, score=float(same), duplicate=same, doubtful=False, reviewed=True)
