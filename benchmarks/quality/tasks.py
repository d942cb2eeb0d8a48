"""The three kinds of set: what each asks of a system, and how its answers are measured."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import pandas as pd

from benchmarks.quality.systems import Matches, System
from qindex.evaluation.measures import RECALL_DEPTH, GroupedCorpus, measure_pairs
from qindex.io.pairs import Pair, labels_of
from qindex.types import Flags, Floats

_MATCHES_SHOWN = 5


class Task(Protocol):
    @property
    def inputs(self) -> object:
        """All that a system's answers depend on, as JSON values."""

    def ask(self, system: System) -> Matches: ...

    def measure(self, answers: Matches, threshold: float) -> dict[str, float]: ...


@dataclass(frozen=True)
class Pairs:
    pairs: list[Pair]

    @property
    def inputs(self) -> object:
        return [pair[:2] for pair in self.pairs]

    def ask(self, system: System) -> Matches:
        """A pair's second question is the one match of its first."""
        scores = system.compare([pair[:2] for pair in self.pairs])
        return Matches(scores[:, None], np.arange(len(scores))[:, None])

    def outcomes(self, answers: Matches) -> tuple[Floats, Flags]:
        """Each score, and whether it came true."""
        return answers.scores[:, 0], labels_of(self.pairs)

    def measure(self, answers: Matches, threshold: float) -> dict[str, float]:
        scores, labels = self.outcomes(answers)
        right = int(((scores >= threshold) == labels).sum())
        return {"F1": measure_pairs(scores, labels, threshold).f1, "right": right}


@dataclass(frozen=True)
class Corpus:
    """Questions are asked of an index that holds them."""

    corpus: GroupedCorpus

    @property
    def inputs(self) -> object:
        return self.corpus.questions, self.corpus.asked

    def ask(self, system: System) -> Matches:
        questions = self.corpus.questions
        asked = [questions[row] for row in self.corpus.asked]
        return system.search(questions, asked, RECALL_DEPTH + 1)  # one is the query's own row

    def measure(self, answers: Matches, threshold: float) -> dict[str, float]:
        found = self.corpus.measure([rows[rows >= 0].tolist() for rows in answers.rows])
        return {"hit@1": found.hit_at_1, "recall@20": found.recall_at_20}


@dataclass(frozen=True)
class Desk:
    """Both tables have `question` and `group`. A query has a duplicate if an entry has its group.

    With a column `bot`, each bot's queries are asked of its own entries.
    """

    entries: pd.DataFrame
    queries: pd.DataFrame

    @classmethod
    def of_families(cls, rows: pd.DataFrame) -> Self:
        """A family's first question is its entry, and all its others are asked."""
        main = rows.group == "a"
        kind = rows.variety.where(main, rows.difference)
        rows = rows.assign(group=rows.family + " " + rows.group, kind=kind)
        entries = rows[main].drop_duplicates("group")
        return cls(entries, rows.drop(entries.index))

    @classmethod
    def half_of(cls, rows: pd.DataFrame) -> Self:
        """The first question of every other group is an entry, and all other rows are asked."""
        entries = rows.drop_duplicates("group")[::2]
        return cls(entries, rows.drop(entries.index))

    @property
    def inputs(self) -> object:
        tables = self.entries, self.queries
        return [table.filter(["question", "bot"]).to_numpy().tolist() for table in tables]

    def ask(self, system: System) -> Matches:
        found = Matches.none(len(self.queries), _MATCHES_SHOWN)
        stored, asked = _bots(self.entries), _bots(self.queries)
        for bot in np.unique(asked):
            entries, queries = np.flatnonzero(stored == bot), asked == bot
            scores, rows = system.search(
                self.entries.question.iloc[entries].tolist(),
                self.queries.question[queries].tolist(),
                _MATCHES_SHOWN,
            )
            found.scores[queries] = scores
            found.rows[queries] = np.where(rows < 0, -1, entries[rows])
        return found

    def outcomes(self, answers: Matches) -> tuple[Floats, Flags]:
        """Each first match's score, and whether it is of the query's group."""
        first = answers.rows[:, 0]
        hit = (self.entries.group.to_numpy()[first] == self.queries.group.to_numpy()) & (first >= 0)
        return answers.scores[:, 0].clip(min=0), hit

    def measure(self, answers: Matches, threshold: float) -> dict[str, float]:
        covered, right = self._covered, self._right(answers, threshold)
        found, called = right[covered].sum(), (answers.scores[:, 0] >= threshold).sum()
        return {
            "hit@1": self.outcomes(answers)[1][covered].mean(),
            "found": found / covered.sum(),
            "false alarms": (~right[~covered]).sum() / max(1, (~covered).sum()),
            "F1": 2 * found / (called + covered.sum()),
        }

    def by_kind(self, answers: Matches, threshold: float) -> dict[str, float]:
        """The share that is right of each value in the queries' column `kind`."""
        outcome = np.where(self._covered, "found", "refused")
        names = outcome + ": " + self.queries.kind.to_numpy(str)
        right = self._right(answers, threshold)
        return {
            f"{name} ({sum(names == name)})": right[names == name].mean()
            for name in np.unique(names)
        }

    @property
    def _covered(self) -> Flags:
        return self.queries.group.isin(self.entries.group).to_numpy()

    def _right(self, answers: Matches, threshold: float) -> Flags:
        """A duplicate's entry is first, and is called one. No match of a near miss is."""
        called, hit = answers.scores >= threshold, self.outcomes(answers)[1]
        return np.where(self._covered, hit & called[:, 0], ~called.any(axis=1))


def _bots(table: pd.DataFrame) -> np.ndarray:
    return table.bot.to_numpy(str) if "bot" in table else np.full(len(table), "")
