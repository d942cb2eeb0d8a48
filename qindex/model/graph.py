"""Writing an ONNX graph as one writes arithmetic, with int8 matrix products."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import helper, numpy_helper

from qindex.types import Floats

_NEGATIVE_LEVELS = 16  # of the 256, for values that are never far below 0
_OPSETS = {"": 20, "com.microsoft": 1}
_IR_VERSION = 9

Operand: TypeAlias = "Value | np.ndarray | np.generic | float | list[int]"


@dataclass(frozen=True)
class Value:
    """A tensor in a graph."""

    graph: "Graph"
    name: str

    def __add__(self, other: Operand) -> "Value":
        return self.graph.Add(self, other)

    def __sub__(self, other: Operand) -> "Value":
        return self.graph.Sub(self, other)

    def __mul__(self, other: Operand) -> "Value":
        return self.graph.Mul(self, other)

    def __truediv__(self, other: Operand) -> "Value":
        return self.graph.Div(self, other)

    def __matmul__(self, other: Operand) -> "Value":
        return self.graph.MatMul(self, other)

    def dots(self, other: "Value", scale: float = 1.0) -> "Value":
        """Of each row with each of the other's."""
        return self.graph.FusedMatMul(self, other, alpha=scale, transB=1, domain="com.microsoft")

    def transpose(self, *axes: int) -> "Value":
        return self.graph.Transpose(self, perm=axes)

    def reshape(self, *shape: int) -> "Value":
        """0 keeps an axis as it is."""
        return self.graph.Reshape(self, list(shape))

    def part(self, axis: int, start: int, end: int) -> "Value":
        return self.graph.Slice(self, [start], [end], [axis])

    def sum(self, axis: int, *, keep: bool = False) -> "Value":
        return self.graph.ReduceSum(self, [axis], keepdims=int(keep))

    def unit(self) -> "Value":
        """Scaled to length 1 along the last axis."""
        return self / self.graph.Max(self.graph.ReduceL2(self, [-1]), 1e-12)

    def times_int8(self, matrix: Floats, least: float | None = None) -> "Value":
        """`self @ matrix`, whose result for one token does not depend on any other.

        ONNX Runtime's own `quantize_dynamic` takes one scale from a whole batch, so a question's
        vector would change with its batch mates. Here each token has its own scale.
        Values that cannot be under `least`, a little below 0, get finer steps.
        """
        op, zero = self.graph, np.uint8(_NEGATIVE_LEVELS if least else 128)
        step = 1 / (255 - int(zero))
        if least:
            token_scale = op.Max(op.ReduceMax(self, [-1]), -least / (_NEGATIVE_LEVELS * step))
        else:
            token_scale = op.ReduceMax(op.Abs(self), [-1]) + 1e-12
        tokens = op.QuantizeLinear(self * op.Reciprocal(token_scale), step, zero)
        columns, column_scale = quantized(matrix)
        product = op.MatMulIntegerToFloat(
            tokens, columns, step, column_scale, zero, domain="com.microsoft"
        )
        return product * token_scale


def quantized(matrix: Floats) -> tuple[np.ndarray, Floats]:
    """In int8, with a scale for each column.

    A CPU without VNNI adds the products of rows 0 and 1, 2 and 3 and so on in 16 bits. So the sum
    of two such weights has to fit in a byte, as each alone does.
    """
    sums = np.add.reduceat(matrix, np.arange(0, len(matrix), 2))
    scale = np.abs(np.concatenate([matrix, sums])).max(axis=0).clip(min=1e-12) / 127
    return np.round(matrix / scale).astype(np.int8), scale


class Graph:
    """Each ONNX operator is a method: `graph.Softmax(value, axis=-1)`."""

    def __init__(self, numbers: Iterator[int] | None = None) -> None:
        self._numbers = numbers or count()
        self._inputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        return lambda *inputs, **attributes: self.node(operator, 1, *inputs, **attributes)[0]

    def input(self, name: str) -> Value:
        self._inputs.append(_floats(name))
        return Value(self, name)

    def node(self, operator: str, outputs: int, *inputs: Operand, **attributes: Any) -> list[Value]:
        names = [self._new_name() for _ in range(outputs)]
        given = list(map(self._name_of, inputs))
        self._nodes.append(helper.make_node(operator, given, names, **attributes))
        return [Value(self, name) for name in names]

    def inner(self) -> "Graph":
        """For the body of a loop."""
        return Graph(self._numbers)

    def ending_in(self, *outputs: Value, axes: int = 0) -> onnx.GraphProto:
        """A loop must be told how many `axes` its outputs have."""
        results = [_floats(self.Identity(output).name, axes) for output in outputs]
        return helper.make_graph(self._nodes, "qindex", self._inputs, results, self._constants)

    def serialize(self, *outputs: Value) -> bytes:
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        graph = self.ending_in(*outputs)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return bytes(model.SerializeToString())

    def _name_of(self, operand: Operand) -> str:
        if isinstance(operand, Value):
            return operand.name
        array = np.asarray(operand, dtype=np.float32 if isinstance(operand, float) else None)
        self._constants.append(numpy_helper.from_array(array, self._new_name()))
        return str(self._constants[-1].name)

    def _new_name(self) -> str:
        return f"v{next(self._numbers)}"


def _floats(name: str, axes: int = 0) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * axes or None)
