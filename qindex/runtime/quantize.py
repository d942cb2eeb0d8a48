"""int8 matrix products whose result for one token does not depend on any other.

ONNX Runtime's own `quantize_dynamic` takes one scale from a whole batch, so a question's vector
would change with its batch mates. Here each token has its own scale.
"""

import numpy as np
import onnx
from onnx import NodeProto, TensorProto
from onnx.helper import make_node, make_opsetid
from onnx.numpy_helper import from_array, to_array

_WEIGHT_LIMIT = 63  # 7 bits: on a CPU without VNNI, sums of two full 8-bit products overflow
_CONSTANTS: dict[str, np.ndarray] = {
    "int8/last_axis": np.array([-1], dtype=np.int64),
    "int8/step": np.array(1 / 127, dtype=np.float32),
    "int8/tiny": np.array(1e-12, dtype=np.float32),
    "int8/zero": np.array(128, dtype=np.uint8),
}


def quantize(model: onnx.ModelProto) -> onnx.ModelProto:
    """Rewrite each product with a fixed matrix. Those inside a loop are small, and stay float32."""
    graph = model.graph
    matrices = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) == 2}
    nodes: list[NodeProto] = []
    added = [from_array(value, name) for name, value in _CONSTANTS.items()]
    quantized: set[str] = set()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in matrices:
            nodes.append(node)
            continue
        tokens, matrix = node.input
        if tokens not in quantized:  # attention's query, key and value share their input
            nodes += _quantize_tokens(tokens)
        if matrix not in quantized:
            added += _quantize_matrix(matrices[matrix])
        quantized |= {tokens, matrix}
        nodes += _product(tokens, matrix, node.output[0])

    graph.ClearField("node")
    graph.node.extend(nodes)
    graph.initializer.extend(added)  # ONNX Runtime drops the float matrices that nothing reads
    model.opset_import.append(make_opsetid("com.microsoft", 1))
    return model


def _quantize_matrix(tensor: TensorProto) -> list[TensorProto]:
    matrix = to_array(tensor)
    scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _WEIGHT_LIMIT  # one for each column
    return [
        from_array(np.round(matrix / scale).astype(np.int8), f"{tensor.name}/int8"),
        from_array(scale.astype(np.float32), f"{tensor.name}/scale"),
    ]


def _quantize_tokens(x: str) -> list[NodeProto]:
    return [
        make_node("Abs", [x], [f"{x}/abs"]),
        make_node("ReduceMax", [f"{x}/abs", "int8/last_axis"], [f"{x}/peak"]),
        make_node("Add", [f"{x}/peak", "int8/tiny"], [f"{x}/scale"]),
        make_node("Reciprocal", [f"{x}/scale"], [f"{x}/inverse"]),
        make_node("Mul", [x, f"{x}/inverse"], [f"{x}/unit"]),
        make_node("QuantizeLinear", [f"{x}/unit", "int8/step", "int8/zero"], [f"{x}/int8"]),
    ]


def _product(x: str, matrix: str, output: str) -> list[NodeProto]:
    inputs = [f"{x}/int8", f"{matrix}/int8", "int8/step", f"{matrix}/scale", "int8/zero"]
    return [
        make_node("MatMulIntegerToFloat", inputs, [f"{output}/unit"], domain="com.microsoft"),
        make_node("Mul", [f"{output}/unit", f"{x}/scale"], [output]),
    ]
