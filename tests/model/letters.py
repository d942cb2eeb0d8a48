"""All that a new kind of model takes, but for its line in the registry's `KINDS`."""

from dataclasses import asdict, dataclass

import numpy as np

from qindex.model.registry import Blend, Parts
from qindex.text import FORMAT_3


@dataclass(frozen=True)
class LettersConfig:
    system = "letters"
    normaliser = FORMAT_3

    vector_size: int = 64

    @property
    def identity(self):
        return asdict(self)

    def load(self, saved, device):
        return Parts(LetterCounts(self.vector_size), None, Blend(head=1))


@dataclass
class LetterCounts:
    size: int

    def encode(self, texts):
        letters = ([ord(letter) % self.size for letter in text] for text in texts)
        counts = np.stack([np.bincount(each, minlength=self.size) for each in letters])
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)

    def head(self, left, right):
        return 40 * ((left * right).sum(axis=1) - 0.9)

    def attention(self, text):
        return None
