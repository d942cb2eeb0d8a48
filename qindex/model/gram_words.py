"""The table of n-grams, as a network's source of word vectors."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding
from torch.nn.utils.rnn import pad_sequence

from qindex.model import gram_table
from qindex.types import Sentence


class GramWords(nn.Module):
    pin = None
    size = gram_table.SIZE
    cpu_batch = 4096  # words

    def __init__(self) -> None:
        super().__init__()
        self.table = nn.EmbeddingBag(gram_table.ROWS, self.size, mode="mean")
        nn.init.normal_(self.table.weight, std=0.1)
        self._rows_of = lru_cache(maxsize=200_000)(gram_table.rows_of)

    def length(self, sentence: Sentence) -> int:
        return len(sentence)

    def read(self, sentences: Sequence[Sentence]) -> tuple[Tensor, Tensor]:
        """(batch, words, size), and zeros where a backbone has its opening piece."""
        device = self.table.weight.device
        place = {word: at for at, word in enumerate(dict.fromkeys(chain(*sentences)))}
        bags = list(map(self._rows_of, place))
        rows, starts = list(chain(*bags)), list(accumulate(map(len, bags[:-1]), initial=0))
        distinct = self.table(*(torch.tensor(each, device=device) for each in (rows, starts)))
        places = [torch.tensor([place[word] for word in sentence]) for sentence in sentences]
        words = embedding(pad_sequence(places, batch_first=True).to(device), distinct)
        return words, torch.zeros_like(words[:, :1])

    def finish_training(self) -> None:
        pass
