"""From queries to their best entries: retrieve, rank by similarity, rerank, then verdicts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from qindex.model.matcher import Matcher, in_doubt
from qindex.search.entries import Reader
from qindex.search.queries import Post, Query, Reading, read_query
from qindex.search.results import MOST_COPIES, Match, QueryResult
from qindex.search.retrieval import Found, Lead, Retriever
from qindex.search.verdicts import Verdicts
from qindex.stores.rows import Filter, StoredRow
from qindex.stores.session import Session
from qindex.stores.terms import Coverage
from qindex.types import Floats

# None of these follows `k`, so that neither does a result's verdict.
FINALISTS = 5  # the most similar entries, among which a duplicate is sought
_QUESTIONS = 6  # of one message, each of which adds its own best entry to those
_PAIRINGS = 2  # that are scored for a finalist, of all the ways to pair it with the query
_SHORT_WORDS = 30  # a fragment is only paired with a text of at most so many

_PART_WEIGHT = 0.98  # of a similarity, so that whole texts come before a part or a guess
_ANSWER_WEIGHT = 0.5  # how far towards 1 an answer with all of the query's words lifts an entry
_SCORE_SHARE = 0.05  # of a finalist's relevance: enough to settle a near tie, and no more
_ALMOST_1 = 0.999999  # only the very question has more, in score or in relevance
_OFFERED, _OFFERED_SCORE, _OFFERED_COVERAGE = 3, 0.1, 0.5


class Pairing(NamedTuple):
    similarity: float
    reading: Reading
    lead: Lead


@dataclass
class Ranked:
    """An entry, or all the copies of one."""

    pairings: list[Pairing]  # the most similar first
    merit: float  # from 0 to 1: its order, before any verdict
    holds_keywords: bool = False
    passage: str | None = None  # of its answer, if that has words that the rest lacks
    position: int | None = None  # of the row with that answer
    finalist: bool = False
    score: float = 0.0


@dataclass(frozen=True)
class Search:
    session: Session
    matcher: Matcher
    reader: Reader
    k: int
    threshold: float
    where: Filter

    def results(self, asked: Sequence[Post]) -> list[QueryResult]:
        session, reader = self.session, self.reader
        queries = {each: read_query(*each, reader, session, self.where) for each in asked}
        readable = [query for query in queries.values() if query.readings]
        on_record = session.verdicts_on(chain(*((each.asked, each.question) for each in readable)))
        verdicts = Verdicts(on_record)
        reviewed = [self._reviewed(query, verdicts) for query in readable]

        texts = list(dict.fromkeys(each.text for query in readable for each in query.readings))
        vectors = dict(zip(texts, self.matcher.encode(texts), strict=True))
        retriever = Retriever(session, self.where, vectors, FINALISTS, self.k)
        coverages = [Coverage(session, query.readings[0].text) for query in readable]
        found = retriever.retrieve(readable, reviewed)
        chosen = [
            self._choose(*each, vectors) for each in zip(readable, found, coverages, strict=True)
        ]
        self._score(list(chain(*(entries.values() for entries in chosen))), vectors)

        matches = {
            query[:2]: self._matches(query, entries, coverage, verdicts, len(on_record))
            for query, entries, coverage in zip(readable, chosen, coverages, strict=True)
        }
        return [QueryResult.of(each.title, matches.get(each, [])) for each in asked]

    def _reviewed(self, query: Query, verdicts: Verdicts) -> set[int]:
        """The texts whose rows may have a verdict with it, however far they are."""
        partners = verdicts.partners(query.asked) | verdicts.partners(query.question)
        texts = [text for partner in partners for text in self.reader.texts_of(partner)]
        return set(self.session.text_ids(texts).values()) if texts else set()

    def _choose(
        self, query: Query, found: Found, coverage: Coverage, vectors: dict[str, Floats]
    ) -> dict[int, Ranked]:
        """Its finalists, its best `k`, and those that were reviewed beside it, by main text."""
        pairings: dict[int, list[Pairing]] = defaultdict(list)
        for pairing in sorted(self._pairings(found, vectors), key=lambda each: -each.similarity):
            pairings[pairing.lead.entry].append(pairing)
        entries = {id: Ranked(each, each[0].similarity) for id, each in sorted(pairings.items())}
        if query.is_keywords:
            self._mark_keywords(query, entries.values())

        def best() -> list[int]:
            others = (id for id in entries if id not in found.reviewed)
            return sorted(others, key=lambda id: -entries[id].merit)

        contenders = [id for id in best() if id in found.retrieved]
        holders = [id for id in contenders if entries[id].holds_keywords]
        finalists = (holders or contenders)[:FINALISTS] + _best_for_each_question(
            entries, contenders
        )
        for id in finalists:
            entries[id].finalist = True
        for row, passages in found.answers:
            self._mark_answer(query, entries[row.text_id], row, passages, coverage)
        wanted = chain(finalists, best()[: self.k], found.reviewed & entries.keys())
        return {id: entries[id] for id in wanted}

    def _pairings(self, found: Found, vectors: dict[str, Floats]) -> Iterator[Pairing]:
        for reading, leads in found.leads.items():
            leads = [lead for lead in leads if _may_pair(reading, lead)]
            similar = self.matcher.similarity(reading.text, [each.text for each in leads], vectors)
            for lead, similarity in zip(leads, similar, strict=True):
                weight = 1 if reading.typed and not lead.fragment else _PART_WEIGHT
                yield Pairing(similarity * weight, reading, lead)

    def _mark_keywords(self, query: Query, entries: Iterable[Ranked]) -> None:
        """Those that hold all of them take the top third of the merit, and the others the last."""
        coverages = [Coverage(self.session, each.text) for each in query.readings]
        for entry in entries:
            texts = {pairing.lead.text for pairing in entry.pairings}
            entry.holds_keywords = any(each.of(text) == 1 for each in coverages for text in texts)
            entry.merit = (entry.merit + 2 * (entry.holds_keywords or entry.merit == 1)) / 3

    def _mark_answer(
        self, query: Query, entry: Ranked, row: StoredRow, passages: list[str], coverage: Coverage
    ) -> None:
        best = entry.pairings[0]
        covered, passage = max(
            ((coverage.of(f"{best.lead.text} {each}"), each) for each in passages),
            key=lambda each: each[0],
            default=(0.0, ""),
        )
        if entry.holds_keywords or covered <= coverage.of(best.lead.text):
            return
        merit = best.similarity + (1 - best.similarity) * _ANSWER_WEIGHT * covered**2
        merit = (merit + (covered == 1)) / 3 if query.is_keywords else merit
        if merit > entry.merit:
            entry.merit = merit
            if covered >= _OFFERED_COVERAGE:
                entry.passage, entry.position = passage, row.position

    def _score(self, entries: list[Ranked], vectors: dict[str, Floats]) -> None:
        """Each entry is left with the one pairing that scores highest."""
        tried = [entry.pairings[: _PAIRINGS if entry.finalist else 1] for entry in entries]
        pairs = list({(each.reading.text, each.lead.text): None for each in chain(*tried)})
        scores = dict(zip(pairs, self.matcher.score(pairs, vectors), strict=True))

        def score(pairing: Pairing) -> float:
            pair_score = scores[pairing.reading.text, pairing.lead.text]
            whole = pairing.reading.typed and not pairing.lead.fragment
            return pair_score if whole else min(pair_score, _ALMOST_1)

        for entry, pairings in zip(entries, tried, strict=True):
            entry.pairings = [max(pairings, key=score)]
            entry.score = score(entry.pairings[0])

    def _matches(
        self,
        query: Query,
        entries: dict[int, Ranked],
        coverage: Coverage,
        verdicts: Verdicts,
        spare_rows: int,
    ) -> list[Match]:
        found = []
        for text_id, entry in entries.items():
            copies: dict[bool | None, list[StoredRow]] = defaultdict(list)
            for row in self._rows(text_id, entry, MOST_COPIES + spare_rows):
                copies[verdicts.on_row(query.question, query.body, row)].append(row)
            found += [self._match(entry, *each, coverage) for each in copies.items()]
        found.sort(key=lambda match: -match.relevance)
        return [
            match if place < _OFFERED or match.duplicate else replace(match, offered=False)
            for place, match in enumerate(found[: self.k])
        ]

    def _rows(self, text_id: int, entry: Ranked, limit: int) -> list[StoredRow]:
        """The copies of an entry. The first is the one that stands for them."""
        rows = self.session.rows_of(text_id, limit + 1, self.where)
        if len(rows) > limit and not any(row.is_answered for row in rows):
            rows += self.session.rows_of(text_id, 1, self.where, answered=True)
        found_at = entry.position or entry.pairings[0].lead.position
        if found_at and all(row.position != found_at for row in rows):
            rows += self.session.rows_at([found_at]).values()
        return sorted(rows, key=lambda row: (not row.is_answered, row.position != found_at))

    def _match(
        self, entry: Ranked, said: bool | None, rows: list[StoredRow], coverage: Coverage
    ) -> Match:
        """A duplicate's relevance is over a half, so that a person sees it at once."""
        row, lead, score = rows[0], entry.pairings[0].lead, entry.score
        if said is None:
            duplicate, finalist = score >= self.threshold, entry.finalist or score == 1
            merit = (1 - _SCORE_SHARE) * entry.merit + _SCORE_SHARE * score * finalist
            relevance = (merit + (duplicate and finalist)) / 2
        else:
            duplicate, score, relevance = said, float(said), _ALMOST_1 * said
        passage = None if duplicate else entry.passage
        promising = score >= _OFFERED_SCORE or entry.holds_keywords or bool(passage)
        return Match(
            row.id,
            row.question,
            score,
            duplicate,
            row.answer,
            row.metadata,
            in_doubt(score, duplicate),
            reviewed=said is not None,
            relevance=round(relevance, 6),
            url=row.url,
            matched=passage or lead.shown or row.question,
            body=row.body,
            wordings=row.wordings,
            copies=[each.id for each in rows[1 : MOST_COPIES + 1]],
            offered=duplicate
            or (said is None and (promising or coverage.of(lead.text) >= _OFFERED_COVERAGE)),
        )


def _may_pair(reading: Reading, lead: Lead) -> bool:
    """Two long texts are compared whole: any two may share a sentence, or a title."""
    if lead.fragment:
        return not reading.fragment and not reading.long
    return not reading.fragment or lead.text.count(" ") < _SHORT_WORDS


def _best_for_each_question(entries: dict[int, Ranked], contenders: list[int]) -> list[int]:
    best: dict[Reading, tuple[float, int]] = {}
    for id in contenders:
        for similarity, reading, _ in entries[id].pairings[:_PAIRINGS]:
            if reading.asks:
                best[reading] = max(best.get(reading, (0.0, id)), (similarity, id))
    return [id for _, id in sorted(best.values(), reverse=True)[:_QUESTIONS]]
