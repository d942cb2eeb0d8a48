"""qindex's own network on a CPU: ONNX Runtime, in int8. It never imports torch."""

import io
import json
import math
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from cachetools import LRUCache

from qindex.environment import usable_cores
from qindex.model.cache import CachedFiles, CachedFolder, CachedRows
from qindex.model.config import Config
from qindex.model.onnx_sessions import Sessions
from qindex.model.registry import Blend, Parts, Reranker, suits_student
from qindex.model.saved import SavedModel
from qindex.model.spelling import Speller, WordByWord, table_rows, word_mask
from qindex.model.tokenizer import Tokenizer
from qindex.types import Floats, Sentence, TextPair

_LAYOUT = 7  # raise it when the compiler writes anything new
_BATCH_TOKENS = 400  # few enough that a layer's activations stay in the CPU's cache
# A batch's width is a multiple of it. Sums then go through whole SIMD registers in one order, and
# a token's state is the same to the bit in any batch.
_WIDTH_STEP = 4
_BATCH_WORDS = 1000  # with no backbone
_BATCH_PAIRS = 256
_RERANKED_AT_ONCE = 1024  # their questions' tokens are held together
_TOKENS_KEPT = 12_000  # 30 MB of the texts last reranked, as a dedup soon asks for them again
_MAX_THREADS = 16
_GPU_WORTH = 20_000  # texts: about as many as a CPU encodes while torch and CUDA start

Job = TypeVar("Job")
Result = TypeVar("Result")


def compiled_folder(model: SavedModel) -> CachedFolder:
    def compile_into(folder: Path) -> None:
        from qindex.model.compiler import compile_model

        compile_model(model, folder)

    return CachedFolder(f"onnx-{_LAYOUT}-{model.fingerprint}", compile_into)


def load(model: SavedModel) -> Parts | None:
    """None if the backbone is of a family that only torch runs."""
    folder = compiled_folder(model)
    if not (files := folder.read()):
        return None
    config, summary = model.config_of(Config), json.loads(files["summary.json"])
    arrays = {
        name.removesuffix(".npy"): np.load(io.BytesIO(files[name]))
        for name in files
        if name.endswith(".npy")
    }
    network = OnnxNetwork(config, folder, files, arrays)
    reranker: Reranker | None = network if "reranker.onnx" in files else None
    if config.look_share:
        from qindex.model.decomposable_attention import DecomposableAttention

        reranker = DecomposableAttention(arrays, network.word_vectors)
    return Parts(
        network,
        reranker,
        Blend(*summary["blend"]),
        arrays["idf"],
        summary["ceiling"],
        gpu_worth=_GPU_WORTH if config.backbone else math.inf,
    )


class _Read(NamedTuple):
    """One text, as the reranker takes it."""

    states: Floats  # (tokens, size), from the lower layers
    spelling: Floats  # (tokens, any): the unit vector of each one's word, or zeros


class OnnxNetwork:
    """Each core works on a batch of its own, which scales better than sharing out one batch."""

    def __init__(
        self, config: Config, folder: CachedFolder, files: CachedFiles, arrays: dict[str, Floats]
    ) -> None:
        self._size, self._words = config.vector_size, config.normaliser.words
        self._speller = Speller(arrays["idf"], config.hidden_size)
        self._run, self._has_student = Sessions(files).run, "student.onnx" in files
        self._recent: LRUCache[str, _Read] = LRUCache(_TOKENS_KEPT, lambda read: len(read.states))
        self._lock = threading.Lock()
        self._ngrams = None
        if config.backbone:
            self._tokenizer, self._positions = Tokenizer(files), arrays["positions"]
            self._embeddings = CachedRows(folder, "embeddings.rows", self._positions.shape[1])
        else:
            table = arrays["table"]
            self._ngrams = WordByWord(lambda word: table[table_rows(word)].mean(0, np.float32))

    def encode(self, texts: Sequence[str]) -> Floats:
        vectors = self._for_each(texts, self._vectors)
        return np.array(vectors, dtype=np.float32).reshape(-1, self._size)

    def attention(self, text: str) -> Floats:
        return np.asarray(self._encode([self._words(text)])[1][0])

    def head(self, left: Floats, right: Floats) -> Floats:
        def logits(start: int) -> Floats:
            rows = slice(start, start + _BATCH_PAIRS)
            return self._run("head", left=left[rows], right=right[rows])[0]

        return np.concatenate(_in_threads(logits, range(0, len(left), _BATCH_PAIRS)))

    def rerank(self, pairs: Sequence[TextPair]) -> Floats:
        logits = list[float]()
        for start in range(0, len(pairs), _RERANKED_AT_ONCE):
            some = pairs[start : start + _RERANKED_AT_ONCE]
            read = self._read(list(dict.fromkeys(chain(*some))))
            sides = [(read[first], read[second]) for first, second in some]
            lengths = [len(first.states) + len(second.states) for first, second in sides]
            logits += _by_length(self._rerank, sides, lengths, _BATCH_TOKENS)
        return np.array(logits, dtype=np.float32)

    def word_vectors(self, texts: Sequence[str]) -> dict[str, tuple[Floats, Floats]]:
        """For each text, its words' vectors and their spelling."""

        def read(sentences: list[Sentence]) -> list[tuple[Floats, Floats]]:
            words, spelling = self._word_vectors(sentences)[0], self._speller.batch(sentences)
            parts = zip(sentences, words, spelling, strict=True)
            return [(words[: len(each)], spelt[: len(each)]) for each, words, spelt in parts]

        return dict(zip(texts, self._for_each(texts, read), strict=True))

    def _vectors(self, sentences: list[Sentence]) -> Floats:
        vectors = np.empty((len(sentences), self._size), np.float32)
        by_student = np.array(list(map(self._by_student, sentences)))
        for rows in filter(len, map(np.flatnonzero, (by_student, ~by_student))):
            vectors[rows] = self._encode([sentences[row] for row in rows])[0]
        return vectors

    def _by_student(self, sentence: Sentence) -> bool:
        return self._has_student and suits_student(sentence)

    def _encode(self, sentences: list[Sentence]) -> list[Floats]:
        """The vectors, and the attention on each word. All are for one encoder."""
        pooling = "student_pooling" if self._by_student(sentences[0]) else "pooling"
        words, cls = self._word_vectors(sentences)
        spelling, mask = self._speller.batch(sentences), word_mask(sentences)
        return self._run(pooling, words=words, cls=cls, spelling=spelling, mask=mask)

    def _word_vectors(self, sentences: list[Sentence]) -> tuple[Floats, Floats]:
        """(batch, words, size), and (batch, 1, size) for the CLS."""
        if self._ngrams:
            words = self._ngrams.batch(sentences)
            return words, np.zeros_like(words[:, :1])
        tokens, mask, averaging = self._embed(sentences)
        for graph in ["student"] if self._by_student(sentences[0]) else ["lower", "upper"]:
            (tokens,) = self._run(graph, tokens=tokens, mask=mask)
        return averaging @ tokens, tokens[:, :1]

    def _embed(self, sentences: list[Sentence]) -> tuple[Floats, Floats, Floats]:
        ids, mask, averaging = self._tokenizer.batch(sentences, _WIDTH_STEP)
        tokens = self._embeddings[ids] + self._positions[: ids.shape[1]]
        return tokens, mask.astype(np.float32), averaging

    def _read(self, texts: list[str]) -> dict[str, _Read]:
        with self._lock:
            known = {text: self._recent[text] for text in texts if text in self._recent}
        new = [text for text in texts if text not in known]
        found = dict(zip(new, self._for_each(new, self._read_batch), strict=True))
        with self._lock:
            self._recent.update(found)
        return known | found

    def _read_batch(self, sentences: list[Sentence]) -> list[_Read]:
        tokens, mask, averaging = self._embed(sentences)
        (states,) = self._run("lower", tokens=tokens, mask=mask)
        spelling = self._speller.batch(sentences)
        spelling /= np.linalg.norm(spelling, axis=-1, keepdims=True) + 1e-12
        spelt = (averaging > 0).astype(np.float32).mT @ spelling
        return [_Read(states[at, real], spelt[at, real]) for at, real in enumerate(mask > 0)]

    def _rerank(self, pairs: list[tuple[_Read, _Read]]) -> list[float]:
        """Each is one sequence: the two CLS tokens, the rest of the first, and of the second."""
        firsts, seconds = np.array([[len(each.states) for each in pair] for pair in pairs]).T
        longest = max(firsts + seconds)
        place = np.arange(longest + -longest % _WIDTH_STEP)
        mask, side = place < (firsts + seconds)[:, None], (place == 1) | (place > firsts[:, None])

        def joined(sides: Iterable[tuple[Floats, Floats]]) -> Floats:
            flat = np.concatenate([part for a, b in sides for part in (a[:1], b[:1], a[1:], b[1:])])
            return np.asarray(flat[mask.cumsum().reshape(mask.shape) - 1])

        (logits,) = self._run(
            "reranker",
            tokens=joined((first.states, second.states) for first, second in pairs),
            spelling=joined((first.spelling, second.spelling) for first, second in pairs),
            other=((side[:, :, None] != side[:, None]) & mask[:, None]).astype(np.float32),
            mask=mask.astype(np.float32),
        )
        return list(logits.ravel().tolist())

    def _for_each(
        self, texts: Sequence[str], work: Callable[[list[Sentence]], Iterable[Result]]
    ) -> list[Result]:
        sentences = list(map(self._words, texts))
        if self._ngrams:
            return _by_length(work, sentences, map(len, sentences), _BATCH_WORDS)
        return _by_length(work, sentences, map(self._tokenizer.count, sentences), _BATCH_TOKENS)


def _by_length(
    work: Callable[[list[Job]], Iterable[Result]],
    jobs: Sequence[Job],
    lengths: Iterable[int],
    most: int,
) -> list[Result]:
    """In batches of like length, each of about `most` with its padding."""
    ordered = sorted(zip(lengths, range(len(jobs)), strict=True), reverse=True)
    batches, start = list[list[int]](), 0
    while start < len(ordered):
        end = start + max(1, most // ordered[start][0])
        batches.append([row for _, row in ordered[start:end]])
        start = end
    done = _in_threads(lambda rows: work([jobs[row] for row in rows]), batches)
    results = dict(zip(chain(*batches), chain(*done), strict=True))
    return [results[row] for row in range(len(jobs))]


def _in_threads(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    jobs = list(jobs)
    if len(jobs) < 2 or _cores() < 2:
        return list(map(work, jobs))
    with ThreadPoolExecutor(_cores()) as pool:  # none is kept, for a fork would hang on it
        return list(pool.map(work, jobs))


@cache
def _cores() -> int:
    return min(usable_cores(), _MAX_THREADS)
