"""From questions to their best matches: retrieve, rank by similarity, rerank, then verdicts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, overload

import numpy as np

from qindex.model.matcher import Matcher, in_doubt
from qindex.search.verdicts import Verdicts
from qindex.stores.session import Filter, Session
from qindex.types import Floats

# None of these follows `k`, so that neither does a result's verdict.
CANDIDATES = 50  # by their vectors
_BY_WORDS = 10
_FINALISTS = 5  # the most similar, among which a duplicate is sought
_SCORE_SHARE = 0.05  # of a finalist's relevance: enough to settle a near tie, and no more
_SAID_SAME = 0.999999  # the relevance that a moderator gives: only the question itself has more


@dataclass(frozen=True)
class Match:
    id: str
    question: str
    score: float
    duplicate: bool
    answer: str | None
    metadata: dict[str, str]
    doubtful: bool
    reviewed: bool  # by a moderator, whose verdict this is
    relevance: float  # matches are in its order


@dataclass(frozen=True)
class QueryResult(Sequence[Match]):
    """The best matches, best first, and whether the question was asked already."""

    query: str
    duplicate: bool
    matches: list[Match]

    def __iter__(self) -> Iterator[Match]:
        return iter(self.matches)

    def __len__(self) -> int:
        return len(self.matches)

    @overload
    def __getitem__(self, place: int) -> Match: ...
    @overload
    def __getitem__(self, place: slice) -> list[Match]: ...
    def __getitem__(self, place: int | slice) -> Match | list[Match]:
        return self.matches[place]


class Ranked(NamedTuple):
    text_id: int
    similarity: float
    score: float
    finalist: bool


@dataclass(frozen=True)
class Search:
    session: Session
    matcher: Matcher
    k: int
    threshold: float
    where: Filter

    def results(self, questions: Sequence[str]) -> list[QueryResult]:
        texts = [self.matcher.normalise(question) for question in questions]
        on_record = self.session.verdicts_on(questions)
        verdicts = Verdicts(on_record)
        reviewed = {text: set[int]() for text in texts if text}
        for question, text in zip(questions, texts, strict=True):
            if text:
                reviewed[text].update(verdicts.partners(question, self.session, self.matcher))
        ranked = self._rank(reviewed) if reviewed else {}
        results = []
        for question, text in zip(questions, texts, strict=True):
            found = self._matches(question, ranked.get(text, []), verdicts, len(on_record))
            matches = sorted(found, key=lambda match: -match.relevance)[: self.k]
            duplicate = bool(matches) and matches[0].relevance > 0.5
            results.append(QueryResult(question, duplicate, matches))
        return results

    def _retrieve(self, texts: list[str], queries: Floats) -> list[set[int]]:
        """For each text, the ids of its candidates."""
        by_vector = self.session.nearest(queries, CANDIDATES, self.where).tolist()
        by_words = self.session.keyword_search(texts, _BY_WORDS, self.where)
        itself = self.session.text_ids(texts)  # so that it is found even among many with its vector
        if self.where:
            itself = {t: id for t, id in itself.items() if self.session.rows_of(id, 1, self.where)}
        return [
            {*nearest, *sharing, itself.get(text, -1)} - {-1}
            for text, nearest, sharing in zip(texts, by_vector, by_words, strict=True)
        ]

    def _rank(self, reviewed: dict[str, set[int]]) -> dict[str, list[Ranked]]:
        """For each text: its finalists, its best `k`, and those that were `reviewed` beside it."""
        texts, session = list(reviewed), self.session
        queries = self.matcher.encode(texts)
        retrieved = self._retrieve(texts, queries)
        pools = [found | reviewed[text] for text, found in zip(texts, retrieved, strict=True)]
        if self.k > CANDIDATES:
            further = session.nearest(queries, self.k, self.where).tolist()
            pools = [pool.union(more) - {-1} for pool, more in zip(pools, further, strict=True)]

        stored = StoredTexts(session, chain(*pools))
        vectors = stored.vectors | dict(zip(texts, queries, strict=True))
        chosen = []
        for text, found, pool in zip(texts, retrieved, pools, strict=True):
            others = {text_id: stored.texts[text_id] for text_id in sorted(pool)}
            similar = self.matcher.similarity(text, list(others.values()), vectors)
            similarity = dict(zip(others, similar, strict=True))
            best = sorted(set(others) - reviewed[text], key=lambda each: (-similarity[each], each))
            finalists = [each for each in best if each in found][:_FINALISTS]
            wanted = dict.fromkeys([*finalists, *best[: self.k], *sorted(reviewed[text])])
            chosen += [(text, each, similarity[each], each in finalists) for each in wanted]

        pairs = [(text, stored.texts[text_id]) for text, text_id, *_ in chosen]
        scores = self.matcher.score(pairs, vectors)
        ranked: dict[str, list[Ranked]] = {text: [] for text in texts}
        for (text, text_id, alike, finalist), score in zip(chosen, scores, strict=True):
            ranked[text].append(Ranked(text_id, alike, score, finalist or score == 1))
        return ranked

    def _matches(
        self, question: str, ranked: list[Ranked], verdicts: Verdicts, spare_rows: int
    ) -> Iterator[Match]:
        """A duplicate's relevance is over a half, so that a person sees it at once."""
        for text_id, similarity, score, finalist in ranked:
            for row in self.session.rows_of(text_id, self.k + spare_rows, self.where):
                said = verdicts.on(question, row.question)
                if said is None:
                    duplicate, row_score = score >= self.threshold, score
                    merit = (1 - _SCORE_SHARE) * similarity + _SCORE_SHARE * score * finalist
                    relevance = (merit + (duplicate and finalist)) / 2
                else:
                    duplicate, row_score = said, float(said)
                    relevance = _SAID_SAME if said else 0.0
                yield Match(
                    row.id,
                    row.question,
                    row_score,
                    duplicate,
                    row.answer,
                    row.metadata,
                    in_doubt(row_score, duplicate),
                    reviewed=said is not None,
                    relevance=round(relevance, 6),
                )


class StoredTexts:
    """Some of an index's texts by their ids, and their vectors by text."""

    def __init__(self, session: Session, ids: Iterable[int]) -> None:
        self.texts = session.texts(set(ids))
        stored = list(session.vectors(np.array(list(self.texts)))) if self.texts else []
        self.vectors: dict[str, Floats] = dict(zip(self.texts.values(), stored, strict=True))
