"""Making an index equal to a site's export."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import count

from qindex.errors import QindexError
from qindex.io.questions import Corpus, Question
from qindex.io.table import Spool
from qindex.model.matcher import Matcher
from qindex.search import changes
from qindex.search.changes import AddedWordings, Changes, batched
from qindex.stores.rows import StoredRow, asked_text
from qindex.stores.session import Session

OWN_ID_PREFIX = "qindex-"  # of an entry that was written on the owner's page

_MOST_LOST = 0.2  # of the rows, or of the answers: more looks like an export that was cut short
_FEW = 3


class Sync:
    """The plan is made first, and by reading alone."""

    def __init__(self, session: Session, corpus: Corpus) -> None:
        self._session, self._corpus = session, corpus
        self._added_wordings = AddedWordings(session)
        self._last_before = session.last_position()
        self._positions = count(self._last_before + 1)
        self._free_ids = count(max(int(session.meta.next_id), corpus.next_id))
        self._kept = bytearray(self._last_before + 1)  # by position
        self._ids: dict[str, list[str]] = {"added": [], "updated": [], "unchanged": []}
        self._lost_answers = 0
        self._changed = Spool(tuple(row) for row in self._differences())
        self._removed = {at: id for at, id in session.ids() if not self._kept[at]}
        self._spare_own_entries()

    def plan(self) -> Changes:
        return Changes(**self._ids, encoded=0, removed=list(self._removed.values()))

    def refusal(self) -> str | None:
        """Why it should take --force, if it should."""
        counts = self._session.counts()
        for verb, lost, held, what in (
            ("remove", len(self._removed), counts.rows, "questions"),
            ("clear", self._lost_answers, counts.answers, "answers"),
        ):
            if lost > max(_FEW, _MOST_LOST * held) or lost > max(1, held / 2):
                return (
                    f"This would {verb} {lost:,} of the index's {held:,} {what}. "
                    "Check that the export is whole, and if it is, add --force."
                )
        return None

    def run(self, matcher: Matcher, advance: Callable[[int], object]) -> Changes:
        session, first_text_id = self._session, self._session.meta.next_text
        changes.record_schema(session, self._corpus, self._corpus.schema)
        for rows in batched(map(self._stored, self._removed)):
            session.delete_rows(rows)
        reader = changes.reader_for(session, matcher, self._corpus)
        for rows in batched(map(StoredRow._make, self._changed)):
            changes.put(session, rows, reader, matcher.encode)
            advance(len(rows))
        encoded = session.meta.next_text - first_text_id
        return Changes(**self._ids, encoded=encoded, removed=list(self._removed.values()))

    def __len__(self) -> int:
        return len(self._changed)

    def _spare_own_entries(self) -> None:
        """They exist nowhere else, until the site has an entry that asks the same."""
        own = (at for at, id in self._removed.items() if id.startswith(OWN_ID_PREFIX))
        spared = {at: row.asked for at, row in self._session.rows_at(own).items()}
        exported = {row.asked for row in map(StoredRow._make, self._changed)} if spared else set()
        for position, asked in spared.items():
            if asked not in exported:
                del self._removed[position]

    def _stored(self, position: int) -> StoredRow:
        return self._session.rows_at([position])[position]

    def _differences(self) -> Iterator[StoredRow]:
        """Rows with ids go first, so that one without takes only a row that they leave."""
        without_ids = 0
        for batch in batched(self._corpus):
            stored = self._session.rows_by_id(given.id for given in batch)
            for given in batch:
                if not given.id:
                    without_ids += 1
                elif row := self._difference(stored.get(given.id), given):
                    yield row
        if without_ids:
            yield from self._by_content()

    def _by_content(self) -> Iterator[StoredRow]:
        """A row with no id is the stored one that asks the same, whose id it keeps."""
        free: dict[int, deque[int]] = defaultdict(deque)  # positions, by a hash to spare memory
        for old in self._session.all_rows():
            if not self._kept[old.position]:
                free[hash(old.asked)].append(old.position)
        for batch in batched(given for given in self._corpus if not given.id):
            twins = (free.get(hash(asked_text(q.question or "", q.body))) for q in batch)
            positions = [each.popleft() if each else 0 for each in twins]
            stored = self._session.rows_at(positions)
            for given, position in zip(batch, positions, strict=True):
                if row := self._difference(stored.get(position), given):
                    yield row

    def _difference(self, old: StoredRow | None, given: Question) -> StoredRow | None:
        if not given.question:
            raise QindexError(
                f"The row with the id {given.id[:60]!r} has no question. "
                "Give sync the whole export, or change only some columns with `qindex add`."
            )
        position = old.position if old else next(self._positions)
        row_id = given.id or (old.id if old else str(next(self._free_ids)))
        made_up = old.made_up if old and old.question == given.question else not given.id
        row = changes.whole_row(given, position, row_id, made_up, self._added_wordings)
        if not old:
            self._ids["added"].append(row_id)
            return row
        self._kept[position] = True
        if row[:5] == old[:5] and row[6:] == old[6:]:  # all but the text id
            self._ids["unchanged"].append(row_id)
            return None
        self._ids["updated"].append(row_id)
        self._lost_answers += bool(old.answer and not row.answer)
        return row
