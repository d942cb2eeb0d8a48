"""From questions to their best matches: neighbours, the head, the second look, then verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from qindex.runtime.matcher import Matcher, in_doubt, settle
from qindex.search.results import Match, QueryResult
from qindex.search.verdicts import Verdicts
from qindex.stores.session import Filter, Session

CANDIDATES = 50  # neighbours that the head re-scores, however few matches are wanted
_FINALISTS = 8  # the best of them, which get a second look


@dataclass(frozen=True)
class Search:
    session: Session
    matcher: Matcher
    k: int
    threshold: float
    where: Filter

    def results(self, questions: Sequence[str]) -> list[QueryResult]:
        forms = [self.matcher.form(question) for question in questions]
        ranked = self._rank(list(dict.fromkeys(filter(None, forms))))
        verdicts, results = Verdicts(self.session.verdicts_on(questions)), []
        for question, form in zip(questions, forms, strict=True):
            reviewed = verdicts.by_text(question, self.session, self.matcher)
            matches = list(islice(self._matches(ranked.get(form, {}), reviewed), self.k))
            results.append(QueryResult(question, any(each.duplicate for each in matches), matches))
        return results

    def _rank(self, forms: list[str]) -> dict[str, dict[int, float]]:
        """For each form, the score of each of its best texts."""
        if not forms:
            return {}
        vectors = self.matcher.encode(forms)
        nearest = self.session.nearest(vectors, max(self.k, CANDIDATES), self.where)
        ranked: dict[str, dict[int, float]] = {form: {} for form in forms}
        if (found := nearest >= 0).any():
            scores = np.full(nearest.shape, -1, dtype=np.float32)
            stored = self.session.vectors(nearest[found])
            scores[found] = self.matcher.engine.judge(vectors[found.nonzero()[0]], stored)
            best = np.argsort(-scores, kind="stable")[:, : max(self.k, _FINALISTS)]
            finalists = np.take_along_axis(nearest, best, axis=1)
            kept = finalists >= 0
            asked, texts = [forms[row] for row in kept.nonzero()[0]], finalists[kept].tolist()
            form_of = self.session.forms(texts)
            pairs = [(form, form_of[text]) for form, text in zip(asked, texts, strict=True)]
            final = self.matcher.review(
                pairs, np.take_along_axis(scores, best, axis=1)[kept]
            ).tolist()
            for form, text, score in zip(asked, texts, final, strict=True):
                ranked[form][text] = settle(score, False)
        # Looked up by its text, so that it is found even among many with the same vector.
        for form, itself in self.session.numbers_of(forms).items():
            ranked[form][itself] = settle(1, True)
        return ranked

    def _matches(self, scores: dict[int, float], reviewed: dict[int, bool]) -> Iterator[Match]:
        scores = scores | {text: float(same) for text, same in reviewed.items()}
        for text in sorted(scores, key=lambda text: (-scores[text], text in reviewed)):
            score = scores[text]
            duplicate = reviewed.get(text, score >= self.threshold)
            for row in self.session.rows_of(text, self.k, self.where):
                yield Match(
                    row.id,
                    row.question,
                    score,
                    duplicate,
                    row.answer,
                    row.metadata,
                    in_doubt(score, duplicate),
                    text in reviewed,
                )
