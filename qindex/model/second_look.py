"""A judge that sets two questions side by side, and sees which words found no partner.

One vector a question blurs the single word that makes a near miss. The scheme is that of
decomposable attention (Parikh et al. 2016), with spelling as a second way to find a partner.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize

_ABSENT = -1e4  # so that padding is never a partner
_CLUES = 5


class Words(NamedTuple):
    """Each is (questions, words, any). Spelling is zero for padding, and for nothing else."""

    meaning: Tensor
    kind: Tensor
    spelling: Tensor

    def of(self, rows: Tensor, length: int | None = None) -> "Words":
        return Words(*(part[:, :length].index_select(0, rows) for part in self))


class SecondLook(nn.Module):
    def __init__(self, word_size: int, size: int) -> None:
        super().__init__()
        self.scale = size**0.5  # brings the numbers of a unit vector near to 1
        self.meaning = nn.Linear(word_size, size)
        nn.init.orthogonal_(self.meaning.weight)
        self.kind = nn.Linear(word_size, size)
        self.meaning_sharpness = nn.Parameter(torch.tensor([10.0]))
        self.spelling_sharpness = nn.Parameter(torch.tensor([5.0]))
        self.from_gap = nn.Linear(2 * size, size)
        self.from_clues = nn.Linear(_CLUES, size, bias=False)
        self.per_word = nn.Linear(size, size)
        self.per_side = nn.Linear(2 * size, 2 * size)
        self.verdict = nn.Linear(2 * size, 1)

    def forward(
        self, left: Tensor, left_spelling: Tensor, right: Tensor, right_spelling: Tensor
    ) -> Tensor:
        """The word vectors and spelling of each side to (pairs,) logits."""
        return self.compare(
            self.describe(left, left_spelling), self.describe(right, right_spelling)
        )

    def describe(self, words: Tensor, spelling: Tensor) -> Words:
        """The work that is the same whatever a question is compared with."""
        return Words(normalize(self.meaning(words), dim=-1), self.kind(words), spelling)

    def compare(self, left: Words, right: Words) -> Tensor:
        left_rarity, right_rarity = (
            side.spelling.norm(dim=-1, keepdim=True) for side in (left, right)
        )
        meant = left.meaning @ right.meaning.transpose(1, 2)  # (pairs, left words, right words)
        spelt = left.spelling @ right.spelling.transpose(1, 2)
        spelt = spelt / (left_rarity * right_rarity.transpose(1, 2) + 1e-6)
        one = self._unmatched(left, right, meant, spelt, left_rarity, right_rarity)
        meant, spelt = meant.transpose(1, 2), spelt.transpose(1, 2)
        other = self._unmatched(right, left, meant, spelt, right_rarity, left_rarity)
        logits: Tensor = self.verdict(one + other).squeeze(-1)
        return logits

    @torch.no_grad()
    def rescale(self, slope: float, offset: float) -> None:
        """Make every logit `slope` times what it was, plus `offset`."""
        self.verdict.weight.mul_(slope)
        self.verdict.bias.mul_(slope).add_(offset)

    def _unmatched(
        self,
        own: Words,
        other: Words,
        meant: Tensor,
        spelt: Tensor,
        own_rarity: Tensor,
        other_rarity: Tensor,
    ) -> Tensor:
        """(pairs, 2 * size): what one side has that its partners in the other do not."""
        padding = _ABSENT * (other_rarity == 0).transpose(1, 2)
        likeness = self.meaning_sharpness * meant + self.spelling_sharpness * spelt
        shares = torch.softmax(likeness + padding, dim=-1)
        partner = shares @ other.meaning
        gap = torch.cat([own.meaning - partner, partner], dim=-1) * self.scale
        clues = [
            (meant + padding).amax(dim=-1, keepdim=True),
            (spelt + padding).amax(dim=-1, keepdim=True),
            (meant * shares).sum(dim=-1, keepdim=True),
            (spelt * shares).sum(dim=-1, keepdim=True),
            own_rarity.log1p() / 5,
        ]
        words = own.kind + self.from_gap(gap) + self.from_clues(4 * torch.cat(clues, dim=-1) - 2)
        words = torch.relu(self.per_word(gelu(words))) * (own_rarity > 0)
        mean = words.sum(dim=1) / (own_rarity > 0).sum(dim=1)
        return gelu(self.per_side(torch.cat([mean, words.amax(dim=1)], dim=-1)))
