"""Word vectors on a CPU, from a compiled backbone or from a table of n-grams."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from qindex.model import gram_table
from qindex.model.pieces import PieceCutter
from qindex.model.spelling import WordByWord
from qindex.model.vocabulary import Vocabulary
from qindex.types import Floats, Sentence


def open_graph(graph: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # done
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class BackboneReader:
    batch_length = 400  # few enough pieces that a layer's activations stay in the CPU's cache

    def __init__(self, folder: Path) -> None:
        self._cutter = PieceCutter(Vocabulary(folder))
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        self._backbone = open_graph(folder / "backbone.onnx")

    def length(self, sentence: Sentence) -> int:
        return self._cutter.count(sentence)

    def read(self, sentences: Sequence[Sentence]) -> tuple[Floats, Floats]:
        """The vectors for the words, and for the opening piece."""
        batch = self._cutter.batch(sentences)
        embeddings = self._embeddings[batch.ids].astype(np.float32)
        (pieces,) = self._backbone.run(None, {"embeddings": embeddings})
        return batch.averaging @ pieces, pieces[:, :1]


class GramReader:
    batch_length = 1000

    def __init__(self, folder: Path) -> None:
        table = np.asarray(np.load(folder / "embeddings.npy", mmap_mode="r"))

        def mean_of_rows(word: str) -> Floats:
            rows = gram_table.rows_of(word)
            return np.asarray(table.take(rows, axis=0).sum(axis=0) / len(rows))

        self._words = WordByWord(mean_of_rows)

    def length(self, sentence: Sentence) -> int:
        return len(sentence)

    def read(self, sentences: Sequence[Sentence]) -> tuple[Floats, Floats]:
        words = self._words.batch(sentences)
        return words, np.zeros_like(words[:, :1])
