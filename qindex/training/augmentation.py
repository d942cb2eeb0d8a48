"""The four rules that make more pairs from labelled ones (Tha3aroon, section 2.2)."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, combinations
from typing import Literal, TypeAlias

from qindex.errors import QindexError
from qindex.io.pairs import Pair, questions_of

MAX_PAIRS = 5_000_000

Step: TypeAlias = Literal["transitive", "symmetric", "reflexive"]


def connected(questions: Iterable[str], links: Iterable[Pair]) -> dict[str, list[str]]:
    """For each question, all those that the links join it to. Members share one list."""
    linked = {question: {question} for question in questions}
    for first, second, _ in links:
        smaller, larger = sorted((linked[first], linked[second]), key=len)
        if smaller is not larger:
            larger |= smaller
            linked |= dict.fromkeys(smaller, larger)
    members: dict[int, list[str]] = {}  # in the order given, which a set would lose
    for question, group in linked.items():
        members.setdefault(id(group), []).append(question)
    return {question: members[id(group)] for question, group in linked.items()}


def transitive(pairs: Sequence[Pair]) -> list[Pair]:
    """Rules 1 and 2: duplicates of a duplicate are duplicates, and share its non-duplicates."""
    group = connected(questions_of(pairs), (pair for pair in pairs if pair.duplicate))
    groups = [members for question, members in group.items() if members[0] == question]
    negatives = [pair for pair in pairs if not pair.duplicate]

    size = sum(len(members) ** 2 // 2 for members in groups)
    size += sum(len(group[first]) + len(group[second]) for first, second, _ in negatives)
    if size > MAX_PAIRS:
        largest = max(groups, key=len)
        raise QindexError(
            f"The transitive rule would make over {MAX_PAIRS:,} pairs: {len(largest):,} questions "
            f"are chained as duplicates of {largest[0]!r}. Split that group or check its labels."
        )

    implied = chain(
        pairs,
        (Pair(*two, True) for members in groups for two in combinations(members, 2)),
        (Pair(mate, second, False) for first, second, _ in negatives for mate in group[first]),
        (Pair(first, mate, False) for first, second, _ in negatives for mate in group[second]),
    )
    return list(dict.fromkeys(Pair(min(a, b), max(a, b), label) for a, b, label in implied))


def symmetric(pairs: Sequence[Pair]) -> list[Pair]:
    """Rule 3: the order of a pair does not matter."""
    return [*pairs, *(Pair(second, first, label) for first, second, label in pairs)]


def reflexive(pairs: Sequence[Pair]) -> list[Pair]:
    """Rule 4: a question is a duplicate of itself."""
    return [*pairs, *(Pair(question, question, True) for question in questions_of(pairs))]


STEPS: dict[Step, Callable[[Sequence[Pair]], list[Pair]]] = {
    "transitive": transitive,
    "symmetric": symmetric,
    "reflexive": reflexive,
}


def augment(pairs: Sequence[Pair], steps: Collection[Step] = STEPS) -> list[Pair]:
    """The steps are taken in the paper's order, however they are given."""
    for name, rule in STEPS.items():
        if name in steps:
            pairs = rule(pairs)
    return list(pairs)


def without_contradictions(pairs: Sequence[Pair]) -> list[Pair]:
    """Drop the negatives that the rules also make positive."""
    positives = {pair[:2] for pair in pairs if pair.duplicate}
    return [pair for pair in pairs if pair.duplicate or pair[:2] not in positives]
