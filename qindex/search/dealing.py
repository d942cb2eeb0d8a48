"""Dealing pairs to moderators, so that no two have the same one, and counting what is left.

Pairs are found a page at a time, only so far ahead as they are wanted. So the review of a large
index starts at once, and does not take the server's time for pairs that nobody will reach.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from qindex.model.matcher import Matcher
from qindex.search.pair_scores import PairScores
from qindex.search.review import Kind, ReviewPair, review_page
from qindex.stores import review_queue
from qindex.stores.review_queue import QueuedPair, ReviewQueue, Scan
from qindex.stores.rows import StoredRow
from qindex.stores.session import Session
from qindex.stores.store import Store
from qindex.stores.verdicts import verdict_keys

HAND = 3  # the pair on the screen, and those that are ready behind it
HELD_SECONDS = 90.0  # unless the holder asks again
AHEAD = 1000  # pairs


@dataclass(frozen=True)
class DealtPair:
    id: str
    first: StoredRow  # of a group, the one to keep
    second: StoredRow
    score: float


@dataclass(frozen=True)
class Progress:
    judged: int  # every verdict of the index
    skipped: int
    left: int  # of the pairs that have been found
    scanned: float  # the share of the index that has been looked through
    wants_scan: bool


@dataclass(frozen=True)
class Hand:
    pairs: list[DealtPair]
    progress: Progress


class Dealer:
    def __init__(self, store: Store, matcher_of: Callable[[Session], Matcher]) -> None:
        self._store, self._matcher_of = store, matcher_of

    def deal(self, kind: Kind, holder: str, holding: Sequence[str] = ()) -> Hand:
        """The pairs that it is `holding`, if they still wait, and then others."""
        with self._writing() as session:
            queue = ReviewQueue(session, kind)
            scan = self._scan(session, queue)
            if not scan.reached:
                queue.clear()  # whatever it has was found by another model, or threshold
            queue.drop_orphans()
            review_queue.release(session, holder)
            while True:
                free = queue.free(holding, HAND)
                dealt = {pair: _as_it_stands(session, pair) for pair in free}
                if all(dealt.values()):
                    break
                queue.drop(pair for pair in free if not dealt[pair])
            queue.hold(free, holder, HELD_SECONDS)
            return Hand(list(filter(None, dealt.values())), _progress(session, queue, scan))

    def scan(self, kind: Kind) -> None:
        """Look through the next page of texts. The scoring holds no lock."""
        with self._store.reading() as session:
            built, end, queue = (
                session.meta.built,
                session.meta.next_text,
                ReviewQueue(session, kind),
            )
            scan = before = self._scan(session, queue)
            if scan.next_text >= end:
                if scan.verdicts == _mark(session):
                    return
                scan = scan._replace(verdicts=_mark(session), next_text=0)
            matcher = self._matcher_of(session)
            scores = PairScores(session, matcher, matcher.threshold())
            page = review_page(scores, kind, scan.next_text)
        after = end if page.next is None else page.next
        with self._writing() as session:
            queue = ReviewQueue(session, kind)
            now = self._scan(session, queue)
            if (session.meta.built, now.model, now.next_text) != (
                built,
                scan.model,
                before.next_text,
            ):
                return  # another server was quicker, or the index is no longer the same
            if not now.reached:
                queue.clear()
            queue.add(map(_queued, page.pairs))
            queue.set_scan(scan._replace(next_text=after, reached=max(after, now.reached)))

    def release(self, holder: str) -> None:
        with self._writing() as session:
            review_queue.release(session, holder)

    def skip(self, pair: str, skipped: bool = True) -> None:
        """Put a pair aside, for every moderator, or bring it back."""
        with self._writing() as session:
            review_queue.set_skipped(session, pair, skipped)

    def unskip_all(self, kind: Kind) -> None:
        with self._writing() as session:
            ReviewQueue(session, kind).unskip_all()

    @contextmanager
    def _writing(self) -> Iterator[Session]:
        with self._store.writing() as session:
            session.keeps_revision = True
            yield session

    def _scan(self, session: Session, queue: ReviewQueue) -> Scan:
        """The stored one, unless its pairs were found by other scores than today's."""
        model = self._matcher_of(session).model
        scored_by, stored = f"{model.fingerprint} {model.threshold}", queue.scan()
        return stored if stored and stored.model == scored_by else Scan(scored_by, _mark(session))


def _mark(session: Session) -> str:
    """It changes with a verdict or a new text. Either may regroup texts that a pass has left."""
    return f"{session.verdict_tally()} {session.meta.next_text}"


def _progress(session: Session, queue: ReviewQueue, scan: Scan) -> Progress:
    (skipped, left), end = queue.counts(), session.meta.next_text
    # Only a whole pass with no change meanwhile shows that nothing is left.
    wanted = left < AHEAD if scan.next_text < end else not left and scan.verdicts != _mark(session)
    judged, _ = session.verdict_tally()
    return Progress(judged, skipped, left, scan.reached / end if end else 1.0, wanted)


def _queued(pair: ReviewPair) -> QueuedPair:
    keys = verdict_keys(pair.first.asked, pair.second.asked)
    return QueuedPair(*keys, pair.first.id, pair.second.id, pair.second.score)


def _as_it_stands(session: Session, pair: QueuedPair) -> DealtPair | None:
    """None if a row's question has changed since it was queued."""
    rows = session.rows_by_id([pair.id1, pair.id2])
    first, second = rows[pair.id1], rows[pair.id2]
    same = verdict_keys(first.asked, second.asked) == pair[:2]
    return DealtPair(pair.id, first, second, pair.score) if same else None
