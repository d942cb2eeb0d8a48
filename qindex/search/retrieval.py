"""Finding candidates for a query: stored texts by their vectors and words, and answers by words."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from qindex import messages
from qindex.search.queries import Query, Reading
from qindex.stores import terms
from qindex.stores.rows import Filter, StoredPart, StoredRow
from qindex.stores.session import Session
from qindex.types import Floats

CANDIDATES = 50  # by their vectors
_FOR_A_FRAGMENT = 8
_BY_WORDS = 10
_ROWS_A_PART = 8  # many posts may share a title


class Lead(NamedTuple):
    """A stored text, and an entry that it leads to."""

    text: str
    entry: int  # the id of that one's main text, which its copies share
    position: int | None = None  # of the row, unless this is its main text
    fragment: bool = False
    shown: str | None = None


class Found(NamedTuple):
    leads: dict[Reading, list[Lead]]
    retrieved: set[int]  # the entries that would be here whatever `k` is
    reviewed: set[int]
    answers: list[tuple[StoredRow, list[str]]]  # with their passages


class StoredTexts:
    """Some of an index's texts by their ids, and their vectors by text."""

    def __init__(self, session: Session, ids: Iterable[int]) -> None:
        self.texts = session.texts(set(ids))
        stored = list(session.vectors(np.array(list(self.texts)))) if self.texts else []
        self.vectors: dict[str, Floats] = dict(zip(self.texts.values(), stored, strict=True))


@dataclass(frozen=True)
class Retriever:
    session: Session
    where: Filter
    vectors: dict[str, Floats]  # of the queries' readings; it adds those of all that it finds
    least: int  # entries that a query gets, whatever `k` is
    k: int

    def retrieve(self, queries: Sequence[Query], reviewed: Sequence[set[int]]) -> list[Found]:
        readings = list(dict.fromkeys(chain(*(query.readings for query in queries))))
        wholes = [each.text for each in readings if not each.fragment]
        fragments = [each.text for each in readings if each.fragment]
        nearest = self._nearest(fragments, _FOR_A_FRAGMENT) | self._nearest(wholes, CANDIDATES)
        by_words = self.session.keyword_search(wholes, _BY_WORDS, self.where)
        for text, numbers in zip(wholes, by_words, strict=True):
            nearest[text] += numbers
        # So that the text itself is found, even among many with its vector.
        for text, text_id in self.session.text_ids(nearest).items():
            nearest[text] += [text_id] * self._has_rows(text_id)
        return [self._found(*each, nearest) for each in zip(queries, reviewed, strict=True)]

    def _found(self, query: Query, reviewed: set[int], nearest: dict[str, list[int]]) -> Found:
        whole, pools = query.readings[0], {each: set(nearest[each.text]) for each in query.readings}
        positions = sorted({-number for number in chain(*pools.values()) if number < 0})
        answered = list(self.session.rows_at(positions).values()) if positions else []
        pools[whole] |= {row.text_id for row in answered} | reviewed
        leads = self._leads(set(chain(*pools.values())))
        by_reading = {
            reading: [lead for text_id in sorted(pool) for lead in leads.get(text_id, ())]
            for reading, pool in pools.items()
        }
        if whole.long:
            by_reading |= _word_for_word(whole, chain(*leads.values()))
        by_reading[whole] += self._further(whole, by_reading[whole], self.least)
        retrieved = {lead.entry for lead in chain(*by_reading.values())}
        by_reading[whole] += self._further(whole, by_reading[whole], self.k)

        judged = {lead.entry for text_id in reviewed for lead in leads.get(text_id, ())}
        # An entry that only a fragment led to is also compared whole.
        by_entry = {lead.entry for lead in by_reading[whole] if lead.fragment} - pools[whole]
        mains = self._leads(by_entry) if by_entry and (whole.long or judged) else {}
        by_reading[whole] += [lead for lead in chain(*mains.values()) if lead.position is None]
        answers = [(row, messages.passages(terms.searched(row.answer or ""))) for row in answered]
        return Found(by_reading, retrieved, judged, answers)

    def _has_rows(self, text_id: int) -> bool:
        return not self.where or bool(self.session.rows_of(text_id, 1, self.where))

    def _nearest(self, texts: list[str], count: int) -> dict[str, list[int]]:
        if not texts:
            return {}
        stacked = np.stack([self.vectors[text] for text in texts])
        found = self.session.nearest(stacked, count, self.where).tolist()
        return {text: [id for id in ids if id >= 0] for text, ids in zip(texts, found, strict=True)}

    def _further(self, reading: Reading, known: list[Lead], entries: int) -> list[Lead]:
        """Until they lead to so many. One entry's wordings may be all of the nearest."""
        count, more = max(CANDIDATES, entries // 4), list[Lead]()
        while len({lead.entry for lead in chain(known, more)}) < entries:
            count *= 4
            text_ids = self._nearest([reading.text], count)[reading.text]
            more = list(chain(*self._leads(text_ids).values()))
            if len(text_ids) < count:
                break
        return sorted(set(more) - set(known), key=lambda lead: lead[:2])

    def _leads(self, text_ids: Collection[int]) -> dict[int, list[Lead]]:
        """To the rows that meet the filter."""
        session, stored = self.session, StoredTexts(self.session, text_ids)
        self.vectors.update({t: v for t, v in stored.vectors.items() if t not in self.vectors})
        parts: dict[int, list[tuple[StoredPart, int]]] = defaultdict(list)
        found = session.parts_with(stored.texts)
        shared = {part.text_id for part, _ in found}
        if found and self.where:
            kept = np.isin(
                [part.position for part, _ in found], session.positions_where(self.where)
            )
            found = [each for each, allowed in zip(found, kept, strict=True) if allowed]
        for part, entry in found:
            parts[part.text_id].append((part, entry))
        mains = stored.texts.keys() - shared
        mains |= set(filter(self._has_rows, session.main_text_ids(shared))) if shared else set()
        return {
            text_id: [Lead(text, text_id)] * (text_id in mains)
            + [
                Lead(text, entry, part.position, part.fragment, part.shown)
                for part, entry in parts.get(text_id, [])[:_ROWS_A_PART]
            ]
            for text_id, text in sorted(stored.texts.items())
        }


def _word_for_word(message: Reading, leads: Iterable[Lead]) -> dict[Reading, list[Lead]]:
    return {
        Reading(lead.text, fragment=True, asks=True): [lead]
        for lead in leads
        if not lead.fragment and messages.stands_alone(lead.text, message.text)
    }
