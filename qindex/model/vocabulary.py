"""A backbone's tokenizer, refitted to canonical text and cut up so that it opens quickly."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from qindex.text import fold

# A word can only be cut into pieces of its own alphabet, so the pieces of each get a file. Arabic
# has a twentieth of the default backbone's 250,000, which take a second to load all together.
_ALPHABETS = {
    "arabic": re.compile(r"[▁!-@\[-`{-~\u0600-\u06ff]+"),
    "latin": re.compile(r"[▁!-~]+"),
    "any": re.compile(r".+", re.DOTALL),
}
# Folded, a Persian or Urdu piece would take the place of the Arabic one that it looks like.
_NOT_ARABIC_LETTER = re.compile("[\u0672-\u06d5]")


def write_vocabulary(tokenizer_file: Path, folder: Path, *, folded: bool = True) -> None:
    """Prepare the folder that `Vocabulary` reads."""
    probe = Tokenizer.from_file(str(tokenizer_file))
    probe.no_padding()
    framed = probe.encode("a")
    inside = [place for place, word in enumerate(framed.word_ids) if word is not None]
    frame = {"before": framed.ids[: inside[0]], "after": framed.ids[inside[-1] + 1 :]}
    (folder / "frame.json").write_text(json.dumps(frame))

    spec = json.loads(probe.to_str())
    spec |= {"added_tokens": [], "post_processor": None, "truncation": None}
    if not folded or spec["model"]["type"] != "Unigram":
        _write(folder, "any", spec, list(range(probe.get_vocab_size())))
        return

    vocab, unknown = spec["model"]["vocab"], spec["model"]["unk_id"]
    pieces = _fold_pieces(vocab)
    for alphabet, spelling in _ALPHABETS.items():
        kept = {vocab[unknown][0]: unknown}
        kept |= {piece: number for piece, number in pieces.items() if spelling.fullmatch(piece)}
        scored = [[piece, vocab[number][1]] for piece, number in kept.items()]
        model = spec["model"] | {"vocab": scored, "unk_id": 0}
        _write(folder, alphabet, spec | {"model": model}, list(kept.values()))


def _fold_pieces(vocab: list[tuple[str, float]]) -> dict[str, int]:
    """Map each folded spelling to the commonest piece that has it: الارز reads as الأرز."""
    folded: dict[str, int] = {}
    for number in sorted(range(len(vocab)), key=lambda number: -vocab[number][1]):
        piece = vocab[number][0]
        spelling = fold(piece)
        only_ornament = spelling != piece and not spelling.strip("▁")
        if not only_ornament and not (spelling != piece and _NOT_ARABIC_LETTER.search(piece)):
            folded.setdefault(spelling, number)
    return folded


def _write(folder: Path, alphabet: str, spec: dict[str, Any], backbone_ids: list[int]) -> None:
    (folder / f"{alphabet}.json").write_text(json.dumps(spec))
    np.save(folder / f"{alphabet}.npy", np.array(backbone_ids, dtype=np.int32))


class Vocabulary:
    """Cuts words into the ids of a backbone's pieces."""

    def __init__(self, folder: Path) -> None:
        frame = json.loads((folder / "frame.json").read_text())
        self.before: list[int] = frame["before"]  # the special pieces around every sentence
        self.after: list[int] = frame["after"]
        self._folder = folder
        self._alphabets = [name for name in _ALPHABETS if (folder / f"{name}.json").exists()]
        self._opened: dict[str, tuple[Tokenizer, np.ndarray]] = {}

    def pieces(self, word: str) -> list[int]:
        alphabet = next(name for name in self._alphabets if _ALPHABETS[name].fullmatch(word))
        if alphabet not in self._opened:
            self._opened[alphabet] = (
                Tokenizer.from_file(str(self._folder / f"{alphabet}.json")),
                np.load(self._folder / f"{alphabet}.npy"),
            )
        tokenizer, backbone_ids = self._opened[alphabet]
        # Byte-level tokenizers know the start of a word by the space before it.
        return list(backbone_ids[tokenizer.encode(f" {word}").ids].tolist())
