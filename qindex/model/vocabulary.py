"""A backbone's vocabulary, refitted to normalised text and stored so that it opens quickly.

A Unigram model of 250,000 tokens takes a second and 300 MB to load. But a word can only be cut
into tokens that occur in it, so those are looked up in a table, and make a model for that word.
"""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np
import tokenizers

from qindex.text import fold

_STARTS_KEPT = 4096
# Folded, a Persian or Urdu token would take the place of the Arabic one that it looks like.
_NOT_ARABIC_LETTER = re.compile("[\u0672-\u06d5]")


def write_vocabulary(tokenizer_file: Path, folder: Path, *, folded: bool = True) -> None:
    """Prepare the files that `Vocabulary` takes."""
    spec = json.loads(tokenizer_file.read_bytes()) | {"padding": None, "truncation": None}
    vocab, unknown = spec["model"]["vocab"], spec["model"].get("unk_id")  # only Unigram has one
    summary: dict[str, object] = {}
    if folded and unknown is not None:
        spec["model"] |= {"vocab": [vocab[unknown]], "unk_id": 0}
        spellings, ids = zip(*sorted(_folded(vocab).items()), strict=True)
        scores = [vocab[id][1] for id in ids]
        table = np.array([each.encode() + b"\0" for each in spellings])  # a bound needs that byte
        (folder / "tokens.bin").write_bytes(table.data)
        (folder / "ids.bin").write_bytes(np.array(ids, "<i4").data)
        (folder / "scores.bin").write_bytes(np.array(scores, "<f8").data)
        summary = {"unknown": unknown, "lowest": min(scores), "longest": max(map(len, spellings))}

    framed = tokenizers.Tokenizer.from_str(json.dumps(spec)).encode("a")
    inside = [place for place, word in enumerate(framed.word_ids) if word is not None]
    summary |= {"before": framed.ids[: inside[0]], "after": framed.ids[inside[-1] + 1 :]}
    (folder / "vocabulary.json").write_text(json.dumps(summary))
    spec |= {"added_tokens": [], "post_processor": None}
    (folder / "tokenizer.json").write_text(json.dumps(spec))


def _folded(vocab: list[tuple[str, float]]) -> dict[str, int]:
    """Map each folded spelling to the commonest token that has it: الارز reads as الأرز."""
    folded: dict[str, int] = {}
    for number in sorted(range(len(vocab)), key=lambda number: -vocab[number][1]):
        token = vocab[number][0]
        spelling = fold(token)
        only_ornament = spelling != token and not spelling.strip("▁")
        if not only_ornament and not (spelling != token and _NOT_ARABIC_LETTER.search(token)):
            folded.setdefault(spelling, number)
    return folded


class Vocabulary:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._summary = json.loads(files["vocabulary.json"])
        self.before: list[int] = self._summary["before"]  # the special tokens around a sentence
        self.after: list[int] = self._summary["after"]
        self._tokenizer = tokenizers.Tokenizer.from_buffer(files["tokenizer.json"])
        if "unknown" in self._summary:
            self._ids = np.frombuffer(files["ids.bin"], "<i4")
            self._scores = np.frombuffer(files["scores.bin"], "<f8")
            table = files["tokens.bin"]
            self._tokens = np.frombuffer(table, f"S{len(table) // len(self._ids)}")  # sorted
            self._starting = lru_cache(_STARTS_KEPT)(self._look_up)

    def ids(self, word: str) -> list[int]:
        # Byte-level tokenizers know the start of a word by the space before it.
        encoded = self._tokenizer.encode(f" {word}")
        if "unknown" not in self._summary:
            return list(encoded.ids)
        # With no vocabulary, the tokenizer has only normalised it and split it at spaces.
        return [id for piece in encoded.tokens for id in self._cut(piece)]

    def _cut(self, piece: str) -> list[int]:
        size, longest = len(piece), self._summary["longest"]
        # The cost of an unknown character follows from the lowest score.
        vocab, ids = [("\0", self._summary["lowest"])], [self._summary["unknown"]]
        for start in range(size):
            tokens = self._starting(piece[start : start + 2])
            for end in range(start + 1, min(size, start + longest) + 1):
                if found := tokens.get(part := piece[start:end]):
                    vocab.append((part, found[0]))
                    ids.append(found[1])
        return [ids[token.id] for token in tokenizers.models.Unigram(vocab, 0).tokenize(piece)]

    def _look_up(self, start: str) -> dict[str, tuple[float, int]]:
        """The score and id of the first character, and of each token that starts with both."""
        first, both = start[0].encode(), start.encode()
        bounds = [first, first + b"\1", both, both + (b"\xff" if start[1:] else b"")]
        low, high, lowest, highest = self._tokens.searchsorted(np.array(bounds, self._tokens.dtype))
        rows = np.r_[low:high, lowest:highest]
        columns = (each[rows].tolist() for each in (self._tokens, self._scores, self._ids))
        return {token.decode(): (score, id) for token, score, id in zip(*columns, strict=True)}
