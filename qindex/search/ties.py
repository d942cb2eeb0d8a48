"""What holds a group together: the model's scores, within what moderators' verdicts allow."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple


class Tie(NamedTuple):
    to: str
    score: float
    reviewed: bool


class Ties:
    """Sets of questions, as they were typed. None holds two that were set apart."""

    def __init__(self) -> None:
        self._set_of: dict[str, list[str]] = {}
        self._apart: dict[str, list[str]] = defaultdict(list)
        self._ties: dict[str, list[Tie]] = defaultdict(list)

    def set_apart(self, one: str, other: str) -> None:
        """Before any is tied."""
        self._apart[one].append(other)
        self._apart[other].append(one)

    def tie(self, one: str, other: str, score: float, *, reviewed: bool = False) -> bool:
        """Unless it would join two that were set apart. Gives whether it did."""
        if one == other:
            return True
        larger, smaller = sorted(map(self._set, (one, other)), key=len, reverse=True)
        if larger is not smaller:
            rivals = (rival for each in smaller for rival in self._apart.get(each, ()))
            if any(self._set(rival) is larger for rival in rivals):
                return False
            larger += smaller
            self._set_of.update(dict.fromkeys(smaller, larger))
        self._ties[one].append(Tie(other, score, reviewed))
        self._ties[other].append(Tie(one, score, reviewed))
        return True

    def spanning(self, root: str) -> Iterator[tuple[str, Tie]]:
        """Each of its set, with its surest tie on the way back to it (Prim's algorithm)."""
        reached: set[str] = set()
        waiting = [(-1.0, True, root, root)]
        while waiting:
            score, by_model, question, to = heappop(waiting)
            if question not in reached:
                reached.add(question)
                yield question, Tie(to, -score, not by_model)
                for tie in self._ties.get(question, ()):
                    if tie.to not in reached:
                        heappush(waiting, (-tie.score, not tie.reviewed, tie.to, question))

    def _set(self, question: str) -> list[str]:
        return self._set_of.setdefault(question, [question])
