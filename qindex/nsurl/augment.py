"""Augmenting a file of pairs, with a count after each step: the paper's Table 3."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from qindex.errors import QindexError
from qindex.io.pairs import Pair, read_labelled_pairs
from qindex.io.reading import Files, each_file
from qindex.io.writing import PLAIN_CSV, check_destination, write_plain_csv
from qindex.text import as_written
from qindex.training.augmentation import STEPS


@dataclass(frozen=True)
class StepCounts:
    step: str
    pairs: int
    positive: int
    negative: int
    both_labels: int  # pairs, in either order, that are labelled as duplicates and also as not
    unlike_itself: int  # questions that are labelled as different from themselves


def augment_file(
    file: Files,
    out: Path,
    steps: Collection[str] = STEPS,
    encoding: str | None = None,
    replace: bool = False,
) -> list[StepCounts]:
    check_destination(out, PLAIN_CSV, each_file(file), replace=replace)
    pairs, counts = augment_and_count(read_labelled_pairs(file, encoding), steps)
    rows = ((first, second, str(int(label))) for first, second, label in pairs)
    write_plain_csv(out, ["question1", "question2", "label"], rows)
    return counts


def augment_and_count(
    raw: Sequence[Pair], steps: Collection[str] = STEPS
) -> tuple[list[Pair], list[StepCounts]]:
    if unknown := [step for step in steps if step not in STEPS]:
        raise QindexError(f"There is no step {unknown[0]!r}. Choose from: {', '.join(STEPS)}.")
    pairs = [Pair(as_written(first), as_written(second), label) for first, second, label in raw]
    counts = [_count("original", pairs)]
    for name, rule in STEPS.items():
        if name in steps:
            pairs = rule(pairs)
            counts.append(_count(name, pairs))
    return pairs, counts


def _count(step: str, pairs: Sequence[Pair]) -> StepCounts:
    positive = sum(pair.duplicate for pair in pairs)
    negatives = {(min(a, b), max(a, b)) for a, b, label in pairs if not label}
    both = negatives.intersection((min(a, b), max(a, b)) for a, b, label in pairs if label)
    return StepCounts(
        step,
        len(pairs),
        positive,
        negative=len(pairs) - positive,
        both_labels=len(both),
        unlike_itself=sum(first == second for first, second in negatives),
    )
