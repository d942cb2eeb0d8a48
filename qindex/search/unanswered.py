"""Questions that found no answer: kept for a time, grouped by meaning, and turned into entries."""

import hashlib
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import mean

import numpy as np

from qindex.io.questions import Corpus
from qindex.io.reading import read_tables
from qindex.io.roles import QUESTION
from qindex.io.schema import Columns
from qindex.model.matcher import Matcher, require_words
from qindex.search import changes
from qindex.search.queries import Post
from qindex.search.sync import OWN_ID_PREFIX
from qindex.stores import unanswered
from qindex.stores.rows import asked_text
from qindex.stores.session import Session
from qindex.stores.store import Store
from qindex.stores.unanswered import Asking
from qindex.text import normalise, storable
from qindex.types import Floats

DAY_SECONDS = 86_400
KEPT_CHARACTERS = 2000  # of a question, and of its body

_CANDIDATE_GROUPS = 3
_VECTOR_TYPE = np.dtype("<f2")


@dataclass(frozen=True)
class Wording:
    id: str
    question: str
    body: str | None
    times: int


@dataclass(frozen=True)
class UnansweredGroup:
    id: str
    times: int
    last_asked: str  # in ISO 8601, UTC
    wordings: list[Wording]  # the most asked first
    unhelpful_ids: list[str]  # of the entries that visitors found, and marked as no help


class Unanswered:
    """A decision takes its wordings off the list, so one that is sent twice is made once."""

    def __init__(self, store: Store, matcher_of: Callable[[Session], Matcher]) -> None:
        self._store, self._matcher_of = store, matcher_of

    def keep(
        self, post: Post, days: float, *, unhelpful_id: str | None = None, visit: str | None = None
    ) -> None:
        """A question counts once for one `visit`.

        It is given its group now, so that listing thousands costs no scoring.
        """
        question, body = (storable(text).strip()[:KEPT_CHARACTERS] for text in post)
        if not (text := normalise(asked_text(question, body))):
            return
        wording, now = _digest(text), time.time()
        with self._store.reading() as session:
            place = _place(session, self._matcher_of(session), Post(question, body), wording)
        # They expire in batches, up to an hour early, since each expiry rewrites the table.
        expires = now + days * DAY_SECONDS
        expires -= expires % min(3600, days * 3600)
        id = _digest(f"{visit or uuid.uuid4()} {wording}")
        with self._store.writing() as session:
            session.keeps_revision = True
            cells = question, body or None, unhelpful_id, now, expires, wording
            unanswered.add(session, Asking(id, *cells, *place))

    def expire(self, days: float | None = None) -> None:
        """Delete those whose time is up, and any that are older than `days`."""
        asked_before = time.time() - days * DAY_SECONDS if days else 0.0
        with self._store.reading() as session:
            if not unanswered.any_expired(session, asked_before):
                return
        with self._store.writing() as session:
            session.keeps_revision = True
            unanswered.delete_expired(session, asked_before)

    def groups(self) -> list[UnansweredGroup]:
        """The most asked first, and then the latest."""
        with self._store.reading() as session:
            grouped = _by(unanswered.kept(session), lambda asking: asking.group_id)
        grouped.sort(key=lambda askings: (-len(askings), -askings[-1].asked))
        return list(map(_group, grouped))

    def add_to_entry(self, wordings: Sequence[str], entry_id: str) -> bool:
        """Make them wordings of an entry. Gives whether they were still kept."""
        with self._store.writing() as session:
            if texts := _take(session, wordings):
                changes.add_wordings(session, self._matcher_of(session), storable(entry_id), texts)
            return bool(texts)

    def add_as_entry(self, wordings: Sequence[str], question: str, answer: str) -> str | None:
        """Make an entry that has them as wordings. Gives its id, if they were still kept."""
        require_words(question)
        entry_id = OWN_ID_PREFIX + uuid.uuid4().hex[:8]
        tables = read_tables([{"id": entry_id, "question": question, "answer": answer}], QUESTION)
        with self._store.writing() as session:
            if not (texts := _take(session, wordings)):
                return None
            matcher = self._matcher_of(session)
            corpus = Corpus(tables, Columns("question", "id", "answer"), changes.schema_of(session))
            changes.Addition(session, corpus, matcher, True).run(lambda _: None)
            changes.add_wordings(session, matcher, entry_id, texts)
            return entry_id

    def dismiss(self, wordings: Sequence[str]) -> bool:
        """Gives whether they were still kept."""
        with self._store.writing() as session:
            session.keeps_revision = True
            return bool(_take(session, wordings))


def _place(session: Session, matcher: Matcher, post: Post, wording: str) -> tuple[str, str, bytes]:
    """A new asking's group, and its vector with the model's fingerprint.

    It must be a duplicate of a group's nearest and oldest taken together, or near misses would
    chain into one group.
    """
    if same := unanswered.kept(session, [wording]):
        return same[-1].group_id, same[-1].fingerprint, same[-1].vector
    reader, fingerprint = changes.reader_of(session, matcher), matcher.model.fingerprint
    text = reader.read(*post)[0]
    vectors = {text: matcher.encode([text])[0]}

    def likeness(askings: Iterable[Asking]) -> float:
        theirs = {reader.read(each.question, each.body)[0]: _vector(each) for each in askings}
        return mean(matcher.score([(text, other) for other in theirs], theirs | vectors))

    others = [each for each in unanswered.kept(session) if each.fingerprint == fingerprint]
    oldest = {each.group_id: each for each in reversed(others)}
    scores = {
        each.group_id: likeness([each, oldest[each.group_id]])
        for each in _nearest_of_groups(vectors[text], others)
    }
    best = max(scores, key=lambda group_id: scores[group_id], default=None)
    group_id = best if best and scores[best] >= matcher.threshold() else wording
    return group_id, fingerprint, vectors[text].astype(_VECTOR_TYPE).tobytes()


def _nearest_of_groups(vector: Floats, others: list[Asking]) -> list[Asking]:
    """One from each of the nearest few groups."""
    if not others:
        return []
    distances = np.linalg.norm(np.stack(list(map(_vector, others))) - vector, axis=1)
    groups = _by((others[at] for at in np.argsort(distances)), lambda asking: asking.group_id)
    return [askings[0] for askings in groups[:_CANDIDATE_GROUPS]]


def _take(session: Session, wordings: Sequence[str]) -> list[str]:
    found = _wordings(unanswered.kept(session, wordings))
    unanswered.delete(session, wordings)
    return [asked_text(each.question, each.body).strip() for each in found]


def _group(askings: list[Asking]) -> UnansweredGroup:
    last = datetime.fromtimestamp(askings[-1].asked, UTC).isoformat(timespec="seconds")
    unhelpful = dict.fromkeys(each.unhelpful_id for each in askings if each.unhelpful_id)
    return UnansweredGroup(
        askings[0].group_id, len(askings), last, _wordings(askings), [*unhelpful]
    )


def _wordings(askings: list[Asking]) -> list[Wording]:
    alike = sorted(_by(askings, lambda asking: asking.wording), key=len, reverse=True)
    return [Wording(each[0].wording, each[0].question, each[0].body, len(each)) for each in alike]


def _by(askings: Iterable[Asking], key: Callable[[Asking], str]) -> list[list[Asking]]:
    grouped = defaultdict(list)
    for asking in askings:
        grouped[key(asking)].append(asking)
    return list(grouped.values())


def _vector(asking: Asking) -> Floats:
    return np.frombuffer(asking.vector, _VECTOR_TYPE).astype(np.float32)


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()
