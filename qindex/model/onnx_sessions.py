"""A model's ONNX graphs. Each is loaded when it is first run, so a build loads no reranker."""

import threading
from collections.abc import Mapping

import onnxruntime

from qindex.types import Floats


class Sessions:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files, self._lock = files, threading.Lock()
        self._loaded: dict[str, onnxruntime.InferenceSession] = {}

    def run(self, graph: str, **inputs: Floats) -> list[Floats]:
        if graph not in self._loaded:
            with self._lock:
                if graph not in self._loaded:
                    self._loaded[graph] = _session(self._files[f"{graph}.onnx"])
        return list(self._loaded[graph].run(None, inputs))


def _session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every shape that it meets
    options.enable_cpu_mem_arena = False  # it would keep for ever what the longest text needed
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
