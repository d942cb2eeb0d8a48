"""qindex's own network on a CPU: ONNX Runtime, in int8. It never imports torch."""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnxruntime

from qindex.environment import usable_cores
from qindex.model.cache import CachedFolder, CachedRows
from qindex.model.config import Config
from qindex.model.registry import Blend, Parts, Reranker
from qindex.model.saved import SavedModel
from qindex.model.spelling import Speller, WordByWord, table_rows, word_mask
from qindex.model.tokenizer import Tokenizer
from qindex.types import Floats, Sentence, TextPair

_LAYOUT = 4  # raise it when the compiler writes anything new
_BATCH_TOKENS = 400  # few enough that a layer's activations stay in the CPU's cache
_BATCH_WORDS = 1000  # with no backbone
_BATCH_PAIRS = 256
_RERANKED_AT_ONCE = 1024  # their questions' tokens are held together
_MAX_THREADS = 16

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
        name.removesuffix(".npy"): np.load(io.BytesIO(content))
        for name, content in files.items()
        if name.endswith(".npy")
    }
    network = OnnxNetwork(config, folder, files, arrays)
    reranker: Reranker | None = network if "reranker.onnx" in files else None
    if config.look_share:
        from qindex.model.decomposable_attention import DecomposableAttention

        reranker = DecomposableAttention(arrays, network.word_vectors)
    return Parts(network, reranker, Blend(*summary["blend"]), arrays["idf"], summary["ceiling"])


class OnnxNetwork:
    """Each core works on a batch of its own, which scales better than sharing out one batch."""

    def __init__(
        self,
        config: Config,
        folder: CachedFolder,
        files: dict[str, bytes],
        arrays: dict[str, Floats],
    ) -> None:
        self._size, self._words = config.vector_size, config.normaliser.words
        self._speller = Speller(arrays["idf"], config.hidden_size)
        self._graphs = {
            name.removesuffix(".onnx"): _session(graph)
            for name, graph in files.items()
            if name.endswith(".onnx")
        }
        self._ngrams = None
        if config.backbone:
            self._tokenizer, self._positions = Tokenizer(files), arrays["positions"]
            self._embeddings = CachedRows(folder, "embeddings.rows", self._positions.shape[1])
        else:
            table = arrays["table"]
            self._ngrams = WordByWord(lambda word: table[table_rows(word)].mean(0, np.float32))

    def encode(self, texts: Sequence[str]) -> Floats:
        vectors = np.empty((len(texts), self._size), dtype=np.float32)
        for rows, pooled in self._each_batch(texts, self._pooled):
            vectors[rows] = pooled[0]
        return vectors

    def attention(self, text: str) -> Floats:
        return np.asarray(self._pooled([self._words(text)])[1][0])

    def head(self, left: Floats, right: Floats) -> Floats:
        def logits(start: int) -> Floats:
            rows = slice(start, start + _BATCH_PAIRS)
            return self._run("head", left=left[rows], right=right[rows])[0]

        return np.concatenate(_in_threads(logits, range(0, len(left), _BATCH_PAIRS)))

    def rerank(self, pairs: Sequence[TextPair]) -> Floats:
        """A pair at a time, so that its score depends on no other."""
        logits: list[float] = []
        for start in range(0, len(pairs), _RERANKED_AT_ONCE):
            some = pairs[start : start + _RERANKED_AT_ONCE]
            texts = list(dict.fromkeys(chain(*some)))
            read = {
                texts[row]: (states, spelling)
                for rows, batch in self._each_batch(texts, self._tokens)
                for row, states, spelling in zip(rows, *batch, strict=True)
            }
            logits += _in_threads(self._rerank, [(*read[a], *read[b]) for a, b in some])
        return np.array(logits, dtype=np.float32)

    def word_vectors(self, texts: Sequence[str]) -> dict[str, tuple[Floats, Floats]]:
        """For each text, its words' vectors and their spelling."""

        def read(sentences: list[Sentence]) -> list[tuple[Floats, Floats]]:
            parts = zip(
                sentences, self._read(sentences)[0], self._speller.batch(sentences), strict=True
            )
            return [(words[: len(each)], spelt[: len(each)]) for each, words, spelt in parts]

        return {
            texts[row]: words
            for rows, batch in self._each_batch(texts, read)
            for row, words in zip(rows, batch, strict=True)
        }

    def _read(self, sentences: list[Sentence]) -> tuple[Floats, Floats]:
        """(batch, words, size), and (batch, 1, size) for the CLS."""
        if self._ngrams:
            words = self._ngrams.batch(sentences)
            return words, np.zeros_like(words[:, :1])
        shared, averaging = self._lower_layers(sentences)
        (last,) = self._run("upper", tokens=shared)
        return averaging @ last, last[:, :1]

    def _lower_layers(self, sentences: list[Sentence]) -> tuple[Floats, Floats]:
        ids, _, averaging = self._tokenizer.batch(sentences)
        tokens = self._embeddings[ids] + self._positions[: ids.shape[1]]
        return self._run("lower", tokens=tokens)[0], averaging

    def _pooled(self, sentences: list[Sentence]) -> list[Floats]:
        """The vectors, and the attention on each word."""
        words, cls = self._read(sentences)
        spelling, mask = self._speller.batch(sentences), word_mask(sentences)
        return self._run("pooling", words=words, cls=cls, spelling=spelling, mask=mask)

    def _tokens(self, sentences: list[Sentence]) -> tuple[Floats, Floats]:
        """(batch, length, any): what the reranker takes of each token, and its word's spelling."""
        shared, averaging = self._lower_layers(sentences)
        spelling = self._speller.batch(sentences)
        spelling /= np.linalg.norm(spelling, axis=-1, keepdims=True) + 1e-12
        return shared, (averaging > 0).astype(np.float32).mT @ spelling

    def _rerank(self, pair: tuple[Floats, Floats, Floats, Floats]) -> float:
        left, left_spelling, right, right_spelling = pair
        side = np.repeat([0, 1], [len(left), len(right)])
        order = np.r_[0, len(left), 1 : len(left), len(left) + 1 : len(side)]
        (logit,) = self._run(
            "reranker",
            tokens=np.concatenate([left, right])[None, order],
            spelling=np.concatenate([left_spelling, right_spelling])[None, order],
            other=(side[order, None] != side[order]).astype(np.float32)[None],
        )
        return float(logit.item())

    def _each_batch(
        self, texts: Sequence[str], work: Callable[[list[Sentence]], Result]
    ) -> Iterator[tuple[list[int], Result]]:
        """Batches of rows with the same number of tokens, so that the backbone sees no padding."""
        sentences = list(map(self._words, texts))
        length = len if self._ngrams else self._tokenizer.count
        by_length: dict[int, list[int]] = {}
        for row in sorted(range(len(texts)), key=lambda row: len(sentences[row])):
            by_length.setdefault(length(sentences[row]), []).append(row)
        batches: list[list[int]] = []
        for tokens, rows in sorted(by_length.items(), reverse=True):
            size = max(1, (_BATCH_WORDS if self._ngrams else _BATCH_TOKENS) // tokens)
            batches += [rows[start : start + size] for start in range(0, len(rows), size)]
        results = _in_threads(lambda rows: work([sentences[row] for row in rows]), batches)
        return zip(batches, results, strict=True)

    def _run(self, graph: str, **inputs: Floats) -> list[Floats]:
        return list(self._graphs[graph].run(None, inputs))


def _session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every shape that it meets
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _in_threads(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    jobs = list(jobs)
    if len(jobs) < 2 or _cores() < 2:
        return list(map(work, jobs))
    with ThreadPoolExecutor(_cores()) as pool:  # none is kept, for a fork would hang on it
        return list(pool.map(work, jobs))


@cache
def _cores() -> int:
    return min(usable_cores(), _MAX_THREADS)
