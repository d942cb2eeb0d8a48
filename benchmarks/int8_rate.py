"""How near encoding comes to the CPU's limit: python -m benchmarks.int8_rate DATASETS"""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from math import prod
from pathlib import Path
from time import perf_counter

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import typer
from onnx import TensorProto, helper, numpy_helper

from benchmarks.report import print_table
from qindex import Matcher
from qindex.model.onnx_network import compiled_folder
from qindex.model.registry import suits_student
from qindex.model.saved import SavedModel
from qindex.model.tokenizer import Tokenizer

_SIDE = 1024
_PRODUCTS = 200


def peak_rate() -> float:
    """Operations a second, with each core doing nothing but multiply large int8 matrices."""
    tokens = np.random.default_rng(0).integers(0, 64, (_SIDE, _SIDE), dtype=np.uint8)
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["tokens", "weights"], ["product"])],
        "peak",
        [helper.make_tensor_value_info("tokens", TensorProto.UINT8, tokens.shape)],
        [helper.make_tensor_value_info("product", TensorProto.INT32, tokens.shape)],
        [numpy_helper.from_array(tokens.astype(np.int8), "weights")],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    start = perf_counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for _ in pool.map(lambda _: session.run(None, {"tokens": tokens}), range(_PRODUCTS)):
            pass
    return 2 * _SIDE**3 * _PRODUCTS / (perf_counter() - start)


def operations_a_token(graph: bytes) -> int:
    weights = onnx.load_from_string(graph).graph.initializer
    return 2 * sum(prod(matrix.dims) for matrix in weights if matrix.data_type == TensorProto.INT8)


def operations(model: SavedModel, texts: list[str]) -> int:
    """In the int8 products that encode these texts."""
    files = compiled_folder(model).read()
    tokenizer, tokens = Tokenizer(files), Counter[str]()
    for sentence in map(model.config.normaliser.words, texts):
        by_student = "student.onnx" in files and suits_student(sentence)
        for graph in ["student"] if by_student else ["lower", "upper"]:
            tokens[graph] += tokenizer.count(sentence)
    return sum(count * operations_a_token(files[f"{name}.onnx"]) for name, count in tokens.items())


def main(datasets: Path, model: str = "default") -> None:
    matcher = Matcher.load(model, device="cpu")
    texts = list(map(matcher.normalise, pd.read_csv(datasets / "q2q/corpus.csv").question))
    work = operations(matcher.model, texts)
    matcher.encode(texts[:100])
    start = perf_counter()
    matcher.encode(texts)
    seconds, peak = perf_counter() - start, peak_rate()
    rates = (f"{rate / 1e9:.0f}" for rate in (work / seconds, peak))
    share = f"{work / seconds / peak:.0%}"
    print_table(
        ["Encoding", "Its int8 GOP/s", "The CPU's", "Share", "Its products at the CPU's rate"],
        [[f"{seconds:.1f} s", *rates, share, f"{work / peak:.1f} s"]],
    )


if __name__ == "__main__":
    typer.run(main)
