"""The tables, from the predictions that are kept. A run that is missing shows as such."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from benchmarks.paper.plan import BATCHINGS, CELLS, STAGES, SYSTEMS, Run, Study
from benchmarks.paper.results import Result
from benchmarks.paper.timing import stored_timings
from benchmarks.report import percent, print_table
from qindex.evaluation.vote import Ballot, VoteMeasures, measure_vote
from qindex.io.pairs import read_labelled_pairs
from qindex.nsurl.augment import augment_and_count

NOT_RUN = "not run"
_VOTE_SIZES = (1, 3, 5)


class Tables:
    def __init__(self, study: Study) -> None:
        self._study, self._timings = study, stored_timings(study)
        self._results = {run: found for run in study.runs() if (found := Result.find(study, run))}
        self._pairs = {
            (split, part): read_labelled_pairs(study.file(split, part))
            for split, part in (("seen", "test"), ("unseen", "dev"), ("unseen", "test"))
        }

    def print(self) -> None:
        spread = ["Seeds", "Min", "Max", "Average", "Vote"]
        tables = {
            "Table 1": (["Cell", "Parameters", "Seconds an epoch", "Peak MB"], self._sizes()),
            "Table 2": (["Cell", *spread], self._spreads(CELLS)),
            "Table 3": (["Augmentation", "Pairs", "Seconds an epoch"], self._stage_sizes()),
            "Table 4": (["Augmentation", *spread], self._spreads(STAGES)),
            "Batches": (["Batches", "Unseen dev", "Unseen test"], self._batchings()),
            "Systems": (["System", "Word vectors", "Seen", "Unseen"], self._systems()),
            "The best vote": (["Members, chosen on dev pairs", "Seen"], self._best_vote()),
        }
        for title, (header, rows) in tables.items():
            print(f"\n{title}\n")
            print_table(header, rows)

    def _sizes(self) -> Iterator[list[str]]:
        for recipe, name in CELLS.items():
            if timing := self._timings.get(recipe):
                size, memory = timing["parameters"] // 1000, timing["peak_megabytes"]
                yield [name, f"{size:,}K", self._seconds(recipe), f"{memory:,}"]
            else:
                yield [name, *[NOT_RUN] * 3]

    def _stage_sizes(self) -> Iterator[list[str]]:
        _, counts = augment_and_count(read_labelled_pairs(self._study.whole_file))
        for (recipe, name), step in zip(STAGES.items(), counts, strict=True):
            yield [name, f"{step.pairs:,}", self._seconds(recipe)]

    def _seconds(self, recipe: str) -> str:
        return f"{self._timings[recipe]['seconds']:.0f}" if recipe in self._timings else NOT_RUN

    def _spreads(self, recipes: Mapping[str, str]) -> Iterator[list[str]]:
        for recipe, name in recipes.items():
            if f1 := self._measure("seen", recipe):
                yield [name, str(f1.models), *map(percent, (f1.min, f1.max, f1.average, f1.vote))]
            else:
                yield [name, "0", *[NOT_RUN] * 4]

    def _batchings(self) -> Iterator[list[str]]:
        for recipe, name in BATCHINGS.items():
            yield [name, self._f1("unseen", recipe, "dev"), self._f1("unseen", recipe)]

    def _systems(self) -> Iterator[list[str]]:
        for recipe, name in SYSTEMS.items():
            words = next((r.words for run, r in self._results.items() if run.recipe == recipe), "")
            yield [name, words, self._f1("seen", recipe), self._f1("unseen", recipe)]

    def _best_vote(self) -> Iterator[list[str]]:
        """The seen split has no dev set, so its systems are chosen by their twins on the other."""
        both = [r for r in SYSTEMS if self._ballots("seen", r) and self._ballots("unseen", r)]
        if not both:
            return
        tested = {frozenset(pair[:2]) for pair in self._pairs["seen", "test"]}
        dev = self._pairs["unseen", "dev"]
        fair = np.array([frozenset(pair[:2]) not in tested for pair in dev])

        def dev_f1(recipes: Sequence[str]) -> float:
            whole = [self._ballots("unseen", recipe, "dev")[0] for recipe in recipes]
            ballots = [Ballot(scores[fair], threshold) for scores, threshold in whole]
            return measure_vote(ballots, self._labels("unseen", "dev")[fair]).vote

        best = max((set_ for size in _VOTE_SIZES for set_ in combinations(both, size)), key=dev_f1)
        seeds = [self._ballots("seen", recipe) for recipe in best]
        means = [Ballot(np.mean([b.scores for b in each], 0), each[0].threshold) for each in seeds]
        f1 = measure_vote(means, self._labels("seen", "test")).vote
        yield ["; ".join(SYSTEMS[recipe] for recipe in best), percent(f1)]

    def _f1(self, split: str, recipe: str, part: str = "test") -> str:
        if f1 := self._measure(split, recipe, part):
            return percent(f1.vote) + (f" (vote of {f1.models})" if f1.models > 1 else "")
        return NOT_RUN

    def _measure(self, split: str, recipe: str, part: str = "test") -> VoteMeasures | None:
        ballots = self._ballots(split, recipe, part)
        return measure_vote(ballots, self._labels(split, part)) if ballots else None

    def _ballots(self, split: str, recipe: str, part: str = "test") -> list[Ballot]:
        runs = (Run(split, recipe, seed) for seed in range(1, self._study.seeds + 1))
        return [self._results[run].ballot(part) for run in runs if run in self._results]

    def _labels(self, split: str, part: str) -> np.ndarray:
        return np.array([pair.duplicate for pair in self._pairs[split, part]])
