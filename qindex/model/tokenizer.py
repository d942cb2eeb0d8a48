"""A backbone's tokenizer, refitted to normalised text and cut up so that it opens quickly."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tokenizers

from qindex.model.cache import CachedFolder
from qindex.model.hub import BackboneFiles
from qindex.text import fold
from qindex.types import Floats, Integers, Sentence

MAX_TOKENS = 254  # with the two special ones, within any usual backbone's positions
_WORDS_KEPT = 50_000
_FREQUENT = 4

# A word can only be cut into tokens of its own alphabet, so the tokens of each get a file. Arabic
# has a twentieth of the default backbone's 250,000, which take a second to load all together.
_ALPHABETS = {
    "arabic": re.compile(r"[▁!-@\[-`{-~\u0600-\u06ff]+"),
    "latin": re.compile(r"[▁!-~]+"),
    "symbols": re.compile(r"[\W\d▁\u0600-\u06ff]+"),
    "mixed": re.compile(r"[\W▁!-~\u0600-\u06ff]+"),
    "any": re.compile(r".+", re.DOTALL),
}
# Folded, a Persian or Urdu token would take the place of the Arabic one that it looks like.
_NOT_ARABIC_LETTER = re.compile("[\u0672-\u06d5]")


def write_vocabulary(tokenizer_file: Path, folder: Path, *, folded: bool = True) -> None:
    """Prepare the files that `Tokenizer` takes."""
    spec = json.loads(tokenizer_file.read_bytes()) | {"padding": None, "truncation": None}
    vocab, unknown = spec["model"]["vocab"], spec["model"].get("unk_id")  # only Unigram has one
    refitted = folded and unknown is not None
    if refitted:  # the frame needs no vocabulary, and a large one takes 300 MB to load
        spec["model"] |= {"vocab": [vocab[unknown]], "unk_id": 0}
    probe = tokenizers.Tokenizer.from_str(json.dumps(spec))
    framed = probe.encode("a")
    inside = [place for place, word in enumerate(framed.word_ids) if word is not None]
    frame = {"before": framed.ids[: inside[0]], "after": framed.ids[inside[-1] + 1 :]}
    (folder / "frame.json").write_text(json.dumps(frame))

    spec |= {"added_tokens": [], "post_processor": None}
    if not refitted:
        _write(folder, "any", spec, list(range(probe.get_vocab_size())))
        return

    tokens = _fold_tokens(vocab)
    for alphabet, spelling in _ALPHABETS.items():
        kept = {vocab[unknown][0]: unknown}
        kept |= {token: number for token, number in tokens.items() if spelling.fullmatch(token)}
        scored = [(token, vocab[number][1]) for token, number in kept.items()]
        model = spec["model"] | {"vocab": scored}
        _write(folder, alphabet, spec | {"model": model}, list(kept.values()))


def _fold_tokens(vocab: list[tuple[str, float]]) -> dict[str, int]:
    """Map each folded spelling to the commonest token that has it: الارز reads as الأرز."""
    folded: dict[str, int] = {}
    for number in sorted(range(len(vocab)), key=lambda number: -vocab[number][1]):
        token = vocab[number][0]
        spelling = fold(token)
        only_ornament = spelling != token and not spelling.strip("▁")
        if not only_ornament and not (spelling != token and _NOT_ARABIC_LETTER.search(token)):
            folded.setdefault(spelling, number)
    return folded


def _write(folder: Path, alphabet: str, spec: dict[str, Any], backbone_ids: list[int]) -> None:
    (folder / f"{alphabet}.json.z").write_bytes(zlib.compress(json.dumps(spec).encode(), level=1))
    (folder / f"{alphabet}.ids").write_bytes(np.array(backbone_ids, "<i4").tobytes())


class TokenBatch(NamedTuple):
    ids: Integers  # (batch, tokens)
    mask: Integers  # (batch, tokens), 0 for padding
    averaging: Floats  # (batch, words, tokens): times token vectors, it gives each word's mean


class Tokenizer:
    """Cuts sentences into a backbone's tokens, word by word."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        """Of the files that `write_vocabulary` made."""
        frame = json.loads(files["frame.json"])
        self._before: list[int] = frame["before"]  # the special tokens around every sentence
        self._after: list[int] = frame["after"]
        self._files = files
        self._alphabets = [name for name in _ALPHABETS if f"{name}.ids" in files]
        self._parsed: dict[str, tuple[tokenizers.Tokenizer, np.ndarray]] = {}
        self.tokens = lru_cache(maxsize=_WORDS_KEPT)(self._tokens)

    def count(self, sentence: Sentence) -> int:
        inside = min(MAX_TOKENS, sum(map(len, map(self.tokens, sentence))))
        return len(self._before) + inside + len(self._after)

    def frequent(self, sentences: Sequence[Sentence]) -> list[int]:
        """The sorted ids of the tokens that are in enough of these sentences to learn from."""
        counts = Counter(id for each in sentences for id in set(chain(*map(self.tokens, each))))
        return sorted(id for id, count in counts.items() if count >= _FREQUENT)

    def batch(self, sentences: Sequence[Sentence]) -> TokenBatch:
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

        ids = np.zeros((len(sentences), ends.max() + len(self._after)), dtype=np.int64)
        ids[:, :start], ids[row, start + place] = self._before, inside
        np.put_along_axis(ids, ends + np.arange(len(self._after)), self._after, axis=1)
        mask = (np.arange(ids.shape[1]) < ends + len(self._after)).astype(np.int64)
        averaging = np.zeros((len(sentences), counts.max(), ids.shape[1]), dtype=np.float32)
        first_words = counts.cumsum() - counts
        averaging[row, word - first_words[row], start + place] = 1 / np.bincount(word)[word]
        return TokenBatch(ids, mask, averaging)

    def _tokens(self, word: str) -> list[int]:
        alphabet = next(name for name in self._alphabets if _ALPHABETS[name].fullmatch(word))
        if alphabet not in self._parsed:
            self._parsed[alphabet] = (
                tokenizers.Tokenizer.from_buffer(
                    zlib.decompress(self._files[f"{alphabet}.json.z"])
                ),
                np.frombuffer(self._files[f"{alphabet}.ids"], "<i4"),
            )
        tokenizer, backbone_ids = self._parsed[alphabet]
        # Byte-level tokenizers know the start of a word by the space before it.
        return list(backbone_ids[tokenizer.encode(f" {word}").ids].tolist())


def cached_tokenizer(files: BackboneFiles, *, folded: bool = True) -> Tokenizer:
    """With `folded`, it takes the words of normalised text, and otherwise any."""
    name = f"tokenizer-1-{'folded' if folded else 'whole'}-{files.pin.digest[:16]}"
    fill = partial(write_vocabulary, files.folder / "tokenizer.json", folded=folded)
    return Tokenizer(CachedFolder(name, fill).read())
