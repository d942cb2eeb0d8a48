"""All that search knows of a model."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from qindex.types import Floats, Sentence


class Engine(Protocol):
    def encode(self, sentences: Sequence[Sentence]) -> Floats:
        """One vector for each sentence."""

    def attention(self, sentence: Sentence) -> Floats:
        """Each word's share of the sentence's vector, for a model that has attention."""

    def judge(self, left: Floats, right: Floats) -> Floats:
        """For each row, the probability that the two vectors are of duplicates."""


@runtime_checkable
class LookingEngine(Engine, Protocol):
    def look(self, pairs: Sequence[tuple[Sentence, Sentence]]) -> Floats:
        """The second look's logit for each pair, for a model that has one."""
