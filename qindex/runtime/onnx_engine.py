"""A model run by ONNX Runtime, in int8: the path for a CPU. It never imports torch."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from qindex.model.architecture import Architecture
from qindex.model.saved import SavedModel
from qindex.model.spelling import Speller, word_mask
from qindex.odds import probability
from qindex.runtime.compiled import compiled_folder
from qindex.runtime.readers import BackboneReader, GramReader, open_graph
from qindex.runtime.word_cache import WordCache, pack, unpack
from qindex.types import Floats, Integers, Sentence, distinct_sentences

_BATCH_PAIRS = 256
_LOOKS_AT_ONCE = 4096  # their questions' word vectors are held together
_LOOK_WORDS = 512
_FEW_LOOKS = 16  # done before threads would pay for their start
_MAX_THREADS = 16

Batch = TypeVar("Batch")


class OnnxEngine:
    """Each core works on a batch of its own, which scales better than sharing out one batch."""

    def __init__(self, model: SavedModel, word_cache: WordCache | None = None) -> None:
        folder = compiled_folder(model)
        shape = model.shape(Architecture)
        self._size = shape.vector_size
        self._reader = BackboneReader(folder) if shape.backbone else GramReader(folder)
        self._speller = Speller(np.load(folder / "rarity.npy"), shape.hidden_size)
        self._encoder, self._head = (open_graph(folder / f"{n}.onnx") for n in ("encoder", "head"))
        self._recent, self._looks = word_cache or WordCache(), bool(shape.look_share)
        if self._looks:
            self._look = open_graph(folder / "look.onnx")

    def encode(self, sentences: Sequence[Sentence]) -> Floats:
        vectors = np.empty((len(sentences), self._size), dtype=np.float32)

        def fill(rows: list[int]) -> None:
            batch = [sentences[row] for row in rows]
            words, opening = self._reader.read(batch)
            vectors[rows] = self._pooled(batch, words, opening)[0]
            if self._looks:
                self._recent.keep(pack(batch, words))

        _run_all(fill, self._batches(sentences, range(len(sentences))))
        return vectors

    def attention(self, sentence: Sentence) -> Floats:
        return np.asarray(self._pooled([sentence], *self._reader.read([sentence]))[1][0])

    def judge(self, left: Floats, right: Floats) -> Floats:
        scores = np.empty(len(left), dtype=np.float32)

        def fill(start: int) -> None:
            rows = slice(start, start + _BATCH_PAIRS)
            (logits,) = self._head.run(None, {"left": left[rows], "right": right[rows]})
            scores[rows] = probability(logits)

        _run_all(fill, range(0, len(left), _BATCH_PAIRS))
        return scores

    def look(self, pairs: Sequence[tuple[Sentence, Sentence]]) -> Floats:
        starts = range(0, len(pairs), _LOOKS_AT_ONCE)
        return np.concatenate([self._look_at(pairs[at : at + _LOOKS_AT_ONCE]) for at in starts])

    def _look_at(self, pairs: Sequence[tuple[Sentence, Sentence]]) -> Floats:
        sentences, places = distinct_sentences(pairs)
        words = self._recent.find(sentences)
        logits = np.empty(len(pairs), dtype=np.float32)

        def read(rows: list[int]) -> None:
            batch = [sentences[row] for row in rows]
            self._recent.keep(packed := pack(batch, self._reader.read(batch)[0]))
            words.update(packed)

        def fill(rows: list[int]) -> None:
            inputs = {}
            for name, side in zip(("left", "right"), places[rows].T, strict=True):
                batch = [sentences[row] for row in side]
                inputs[name] = unpack([words[each] for each in batch], len(batch[0]))
                inputs[f"{name}_spelling"] = self._speller.batch(batch)
            (logits[rows],) = self._look.run(None, inputs)

        unread = [row for row, sentence in enumerate(sentences) if sentence not in words]
        _run_all(read, self._batches(sentences, unread))
        alike = _pairs_alike(np.array(list(map(len, sentences)))[places])
        _run_all(fill, alike, threads=len(pairs) > _FEW_LOOKS)
        return logits

    def _batches(self, sentences: Sequence[Sentence], wanted: Iterable[int]) -> Iterator[list[int]]:
        """Rows with the same number of pieces, so that the backbone sees no padding."""
        by_length: dict[int, list[int]] = {}
        for row in sorted(wanted, key=lambda row: len(sentences[row])):
            by_length.setdefault(self._reader.length(sentences[row]), []).append(row)
        for length, rows in sorted(by_length.items(), reverse=True):
            size = max(1, self._reader.batch_length // (length + 2))
            yield from (rows[start : start + size] for start in range(0, len(rows), size))

    def _pooled(
        self, sentences: Sequence[Sentence], words: Floats, opening: Floats
    ) -> list[Floats]:
        """The vectors, and the attention on each word."""
        inputs = {
            "words": words,
            "opening": opening,
            "spelling": self._speller.batch(sentences),
            "mask": word_mask(sentences),
        }
        return list(self._encoder.run(None, inputs))


def _run_all(work: Callable[[Batch], None], batches: Iterable[Batch], threads: bool = True) -> None:
    batches = list(batches)
    with ThreadPoolExecutor(_cores()) as pool:  # none is kept, for a fork would hang on it
        list((pool.map if threads and len(batches) > 1 else map)(work, batches))


def _pairs_alike(lengths: Integers) -> Iterator[list[int]]:
    """Batches of pairs that have the same two lengths, and so need no padding."""
    by_lengths: dict[tuple[int, int], list[int]] = {}
    for row, (left, right) in enumerate(lengths.tolist()):
        by_lengths.setdefault((left, right), []).append(row)
    for two, rows in by_lengths.items():
        size = max(1, _LOOK_WORDS // sum(two))
        yield from (rows[start : start + size] for start in range(0, len(rows), size))


def _cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MAX_THREADS)
