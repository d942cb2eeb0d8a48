"""The network of network.py and transformer.py once more, as ONNX graphs made from its weights.

No torch is needed. As there, tokens are kept flat, and only attention sees them padded.
"""

from functools import reduce
from operator import add
from typing import TypeAlias

import numpy as np
from onnx import TensorProto

from qindex.model.bert import Bert
from qindex.model.config import Config
from qindex.model.graph import Graph, Value
from qindex.model.weights import under
from qindex.types import Floats

Arrays: TypeAlias = dict[str, Floats]

_ABSENT = -1e4
_LEAST_GELU = -0.17
_SUMMED = 128  # terms that a float product adds up in one go
_END = 2**31  # of a slice


class _Padding:
    """Moves tokens between flat and padded, where each sequence's last one fills its row."""

    def __init__(self, mask: Value) -> None:
        graph = self._graph = mask.graph
        self._places = graph.NonZero(mask.reshape(-1)).reshape(-1)
        rows = graph.Cast(graph.CumSum(mask.reshape(-1), np.int64(0)) - 1.0, to=TensorProto.INT64)
        self._rows = graph.Reshape(rows, graph.Shape(mask))
        self.bias = graph.Unsqueeze((mask - 1.0) * -_ABSENT, [1, 2])

    def padded(self, flat: Value) -> Value:
        return self._graph.Gather(flat, self._rows)

    def flat(self, padded: Value) -> Value:
        return self._graph.Gather(self._graph.Flatten(padded, axis=2), self._places)


def backbone(weights: Arrays, bert: Bert, start: int, end: int, *, embedded: bool) -> bytes:
    """Some of its layers. Unless `embedded`, the tokens are embeddings with their positions."""
    graph = Graph()
    padding = _Padding(graph.input("mask"))  # (batch, length)
    tokens = padding.flat(graph.input("tokens"))
    if not embedded:
        tokens = _norm(tokens, under("input_norm.", weights), bert)
    for layer in range(start, end):
        tokens = _layer(tokens, under(f"layers.{layer}.", weights), bert, padding, padding.bias)
    return graph.serialize(padding.padded(tokens))


def pooling(weights: Arrays, config: Config) -> bytes:
    graph = Graph()
    words, cls, spelling, mask = map(graph.input, ("words", "cls", "spelling", "mask"))
    size, skip = config.vector_size, weights["skip.weight"].T
    # The states are `read @ to_states`. Averaged first, a text needs one product, not one a word.
    read = words + cls * float(config.opening_weight)
    to_states = np.pad(skip, [(0, 0), (0, size - skip.shape[1])])
    if config.recurrent_layers:
        for layer in range(config.recurrent_layers):
            words = _onlstm(words, mask, under(f"recurrent.{layer}.", weights), config)
        read = graph.Concat(read, words, axis=2)
        to_states = np.concatenate([to_states, np.eye(size, dtype=np.float32)])

    queries = (to_states @ weights[f"{name}_attention.weight"] for name in ("meaning", "spelling"))
    absent = (mask - 1.0) * 1e30
    meant, spelt = (graph.Softmax(read @ query + absent) for query in queries)  # (batch, words)
    meaning, letters = (
        graph.Flatten(graph.Unsqueeze(shares, [1]) @ values)
        for shares, values in ((meant, read), (spelt, spelling))
    )
    letters = graph.Pad(letters.unit() * weights["spelling_weight"], [size // 2, 0], 0.0, [1])
    return graph.serialize(((meaning @ to_states).unit() + letters).unit(), meant)


def head(weights: Arrays, config: Config) -> bytes:
    graph = Graph()
    difference = graph.input("left") - graph.input("right")  # (pairs, vector)
    squared = difference * difference
    hidden = squared * float(config.vector_size)
    for layer in range(len(config.head_sizes) + 1):
        linear = under(f"mlp.{3 * layer}.", weights)  # each is followed by a ReLU and dropout
        hidden = (graph.Relu(hidden) if layer else hidden) @ linear["weight"].T + linear["bias"]
    correction = graph.Tanh(hidden).reshape(-1) * float(config.head_bound)
    return graph.serialize(correction + weights["offset"] - squared.sum(1) * weights["slope"])


def reranker(weights: Arrays, bert: Bert, config: Config) -> bytes:
    """Each pair is one sequence, which starts with the two CLS tokens."""
    graph = Graph()
    tokens, spelling = graph.input("tokens"), graph.input("spelling")  # (pairs, length, any)
    other = graph.input("other")  # (pairs, length, length): 1 between tokens of two questions
    padding = _Padding(graph.input("mask"))

    meant, spelt = _own_dots(tokens.unit(), bert.size), _own_dots(spelling, config.hidden_size)
    likeness = meant * weights["sharpness"][0] + spelt * weights["sharpness"][1]
    partners = graph.Softmax(likeness - (other - 1.0) * _ABSENT)
    ones = graph.ReduceMax(other, [2])  # to sum by, as ReduceSum rounds by a row's place in memory
    clues = graph.Concat(*((partners * each) @ ones for each in (meant, spelt)), axis=2)
    told = padding.flat(tokens - partners @ tokens).times_int8(weights["from_gap.weight"].T)
    tokens = padding.flat(tokens + (clues * 4.0 - 2.0) @ weights["from_clues.weight"].T) + told

    last = len(weights["across"]) - 1
    other, partners = (graph.Unsqueeze(each, [1]) for each in (other, partners))  # for each head
    for layer in range(last + 1):
        if layer == last:
            mismatch = padding.padded(graph.Relu(_linear(tokens, under("mismatch.", weights))))
        bias = other * (partners * (3 * weights["to_partner"][layer]) + weights["across"][layer])
        own = under(f"layers.{layer}.", weights)
        tokens = _layer(
            tokens, own, bert, padding, bias + padding.bias, first=2 if layer == last else 0
        )

    left, right = (tokens.unit().part(1, side, side + 1) for side in (0, 1))  # (pairs, 1, size)
    squared = (left - right) * (left - right)
    read = [squared * float(bert.size), (left + right) * float(bert.size**0.5 / 2)]
    hidden = graph.Concat(*read, graph.ReduceMax(mismatch, [1]), axis=2)
    hidden = graph.Gelu(hidden @ weights["hidden.weight"].T + weights["hidden.bias"])
    correction = hidden @ weights["output.weight"].T + weights["output.bias"]
    offset, slope = weights["line"]
    return graph.serialize(correction + offset - squared.sum(2, keep=True) * slope)


def _own_dots(rows: Value, size: int) -> Value:
    """In pieces, for ONNX Runtime would cut a longer sum at places that depend on the padding."""
    pieces = (rows.part(2, start, start + _SUMMED) for start in range(0, size, _SUMMED))
    return reduce(add, (piece.dots(piece) for piece in pieces))


def _layer(
    tokens: Value, weights: Arrays, bert: Bert, padding: _Padding, bias: Value, first: int = 0
) -> Value:
    """With `first`, only so many tokens of each sequence are worked out, as a batch."""
    graph, width = tokens.graph, bert.size // bert.heads
    joined = {
        part: np.concatenate([weights[f"{name}.{part}"] for name in ("query", "key", "value")])
        for part in ("weight", "bias")
    }
    projected = padding.padded(_linear(tokens, joined))
    projected = projected.reshape(0, 0, -1, width).transpose(0, 2, 1, 3)
    query, key, value = graph.node("Split", 3, projected, axis=1, num_outputs=3)
    if first:  # (batch, heads, length, width)
        tokens = padding.padded(tokens).part(1, 0, first)
        query, bias = query.part(2, 0, first), bias.part(2, 0, first)
    shares = graph.Softmax(query.dots(key, width**-0.5) + bias)  # (batch, heads, length, length)
    attended = (shares @ value).transpose(0, 2, 1, 3).reshape(0, 0, -1)
    attended = attended if first else padding.flat(attended)
    norm = under("attention_norm.", weights)
    tokens = _norm(tokens + _linear(attended, under("mix.", weights)), norm, bert)
    # A few of the norm's outputs are far larger than the rest, and would coarsen their steps. Half
    # of that is moved into the weights, as in SmoothQuant (Xiao et al. 2023).
    sizes = np.hypot(norm["weight"], norm["bias"])
    excess = np.sqrt((sizes / np.median(sizes)).clip(min=1))
    expanded = (tokens * (1 / excess)).times_int8((weights["expand.weight"] * excess).T)
    inner = graph.BiasGelu(expanded, weights["expand.bias"], domain="com.microsoft")
    tokens = tokens + _linear(inner, under("contract.", weights), _LEAST_GELU)
    return _norm(tokens, under("output_norm.", weights), bert)


def _linear(tokens: Value, weights: Arrays, least: float | None = None) -> Value:
    return tokens.times_int8(weights["weight"].T, least) + weights["bias"]


def _norm(tokens: Value, weights: Arrays, bert: Bert) -> Value:
    scale, shift = weights["weight"], weights["bias"]
    return tokens.graph.LayerNormalization(tokens, scale, shift, epsilon=float(bert.epsilon))


def _onlstm(inputs: Value, mask: Value, weights: Arrays, config: Config) -> Value:
    """As in onlstm.py: the two directions share a loop."""
    graph, size, chunk = inputs.graph, config.hidden_size, config.chunk_size
    levels = size // chunk

    def both_ways(ahead: Value, behind: Value) -> Value:
        """Two (words, batch, any) to (words, 2, batch, any)."""
        sides = (graph.Unsqueeze(side, [1]) for side in (ahead, backwards(behind)))
        return graph.Concat(*sides, axis=1)

    def backwards(steps: Value) -> Value:
        return graph.Slice(steps, [-1], [-_END], [0], [-1])

    drives = _linear(inputs.transpose(1, 0, 2), under("from_input.", weights))
    drives = both_ways(*graph.node("Split", 2, drives, axis=2, num_outputs=2))
    presence = graph.Unsqueeze(mask.transpose(1, 0), [2])

    step = graph.inner()
    hidden, cell, drive, present = map(step.input, ("hidden", "cell", "drive", "present"))
    gates = drive + hidden @ weights["from_hidden"]  # (2, batch, gates)
    master_forget, master_output = (
        step.Unsqueeze(step.CumSum(step.Softmax(gates.part(2, at, at + levels)), np.int64(2)), [3])
        for at in (0, levels)
    )
    master_input = step.Sub(1.0, master_output)
    neurons = gates.part(2, 2 * levels, _END).reshape(0, 0, -1, chunk)
    forget, write, output, candidate = step.node("Split", 4, neurons, axis=2, num_outputs=4)
    overlap = master_forget * master_input
    forget = step.Sigmoid(forget) * overlap + (master_forget - overlap)
    write = step.Sigmoid(write) * overlap + (master_input - overlap)
    cell = forget * cell.reshape(0, 0, -1, chunk) + write * step.Tanh(candidate)
    hidden = (step.Sigmoid(output) * step.Tanh(cell)).reshape(0, 0, -1) * present
    body = step.ending_in(hidden, cell.reshape(0, 0, -1) * present, hidden, axes=3)

    zeros = graph.Gather(drives, np.int64(0)).part(2, 0, size) * 0.0
    scanned = (drives, both_ways(presence, presence))
    *_, states = graph.node("Scan", 3, zeros, zeros, *scanned, body=body, num_scan_inputs=2)
    ahead, behind = (graph.Gather(states, np.int64(side), axis=1) for side in (0, 1))
    return graph.Concat(ahead, backwards(behind), axis=2).transpose(1, 0, 2)
