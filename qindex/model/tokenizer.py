"""Sentences as a backbone's tokens."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from qindex.model.cache import CachedFolder
from qindex.model.hub import BackboneFiles
from qindex.model.vocabulary import Vocabulary, write_vocabulary
from qindex.types import Floats, Integers, Sentence

MAX_TOKENS = 254  # with the two special ones, within any usual backbone's positions
_WORDS_KEPT = 50_000
_FREQUENT = 4


class TokenBatch(NamedTuple):
    ids: Integers  # (batch, tokens)
    mask: Integers  # (batch, tokens), 0 for padding
    averaging: Floats  # (batch, words, tokens): times token vectors, it gives each word's mean


class Tokenizer:
    """Cuts sentences into a backbone's tokens, word by word."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        """Of the files that `write_vocabulary` made."""
        vocabulary = Vocabulary(files)
        self._before, self._after = vocabulary.before, vocabulary.after
        self.tokens = lru_cache(maxsize=_WORDS_KEPT)(vocabulary.ids)

    def count(self, sentence: Sentence) -> int:
        inside = min(MAX_TOKENS, sum(map(len, map(self.tokens, sentence))))
        return len(self._before) + inside + len(self._after)

    def frequent(self, sentences: Sequence[Sentence]) -> list[int]:
        """The sorted ids of the tokens that are in enough of these sentences to learn from."""
        counts = Counter(id for each in sentences for id in set(chain(*map(self.tokens, each))))
        return sorted(id for id, count in counts.items() if count >= _FREQUENT)

    def batch(self, sentences: Sequence[Sentence], step: int = 1) -> TokenBatch:
        """Padded to a multiple of `step`."""
        words = list(map(self.tokens, chain(*sentences)))
        counts = np.fromiter(map(len, sentences), np.int64)
        sizes = np.fromiter(map(len, words), np.int64)
        inside = np.fromiter(chain(*words), np.int64)
        # For each token: its word, its sentence, and its place there.
        word = np.repeat(np.arange(len(words)), sizes)
        row = np.repeat(np.arange(len(sentences)), counts)[word]
        place = np.arange(len(row)) - np.searchsorted(row, row)
        inside, word, row, place = (each[place < MAX_TOKENS] for each in (inside, word, row, place))
        start = len(self._before)
        ends = start + np.bincount(row, minlength=len(sentences))[:, None]

        longest = ends.max() + len(self._after)
        ids = np.zeros((len(sentences), longest + -longest % step), dtype=np.int64)
        ids[:, :start], ids[row, start + place] = self._before, inside
        np.put_along_axis(ids, ends + np.arange(len(self._after)), self._after, axis=1)
        mask = (np.arange(ids.shape[1]) < ends + len(self._after)).astype(np.int64)
        averaging = np.zeros((len(sentences), counts.max(), ids.shape[1]), dtype=np.float32)
        first_words = counts.cumsum() - counts
        averaging[row, word - first_words[row], start + place] = 1 / np.bincount(word)[word]
        return TokenBatch(ids, mask, averaging)


def cached_tokenizer(files: BackboneFiles, *, folded: bool = True) -> Tokenizer:
    """With `folded`, it takes the words of normalised text, and otherwise any."""
    name = f"tokenizer-2-{'folded' if folded else 'whole'}-{files.pin.digest[:16]}"
    fill = partial(write_vocabulary, files.folder / "tokenizer.json", folded=folded)
    return Tokenizer(CachedFolder(name, fill).read())
