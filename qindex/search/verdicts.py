"""What moderators said of pairs, which overrules the model."""

from collections import defaultdict
from collections.abc import Iterable

from qindex.errors import QindexError
from qindex.model.matcher import Comparison, Matcher, require_words
from qindex.stores.session import Session, Verdict
from qindex.text import normalise, storable


def checked_verdict(first: str, second: str, duplicate: bool) -> Verdict:
    for question in (first, second):
        require_words(question)
    if normalise(first) == normalise(second):
        raise QindexError("The two are the very same question. Give two that differ.")
    return Verdict(storable(first), storable(second), bool(duplicate))


class Verdicts:
    def __init__(self, verdicts: Iterable[Verdict]) -> None:
        self._partners: dict[str, dict[str, bool]] = defaultdict(dict)
        self._pairs: dict[frozenset[str], bool] = {}
        for first, second, duplicate in verdicts:
            self._partners[normalise(first)][second] = duplicate
            self._partners[normalise(second)][first] = duplicate
            self._pairs[frozenset(map(normalise, (first, second)))] = duplicate

    def on(self, first: str, second: str) -> bool | None:
        return self._pairs.get(frozenset(map(normalise, (first, second)))) if self._pairs else None

    def by_text(self, question: str, session: Session, matcher: Matcher) -> dict[int, bool]:
        """Those on this question, for each partner that is in the index."""
        if not self._partners or not (partners := self._partners.get(normalise(question))):
            return {}
        by_form = {matcher.normalise(other): duplicate for other, duplicate in partners.items()}
        return {text: by_form[form] for form, text in session.numbers_of(by_form).items()}

    def overrule(self, found: Comparison) -> Comparison:
        same = self.on(found.question1, found.question2)
        if same is None:
            return found
        return Comparison(found.question1, found.question2, float(same), same, False, True)
