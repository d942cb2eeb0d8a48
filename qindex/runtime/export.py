"""Compiles a saved model for `OnnxEngine`: python -m qindex.runtime.export MODEL FOLDER."""

import io
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from qindex.errors import QindexError
from qindex.model.architecture import Architecture
from qindex.model.backbone import Backbone
from qindex.model.network import Network
from qindex.model.saved import SavedModel
from qindex.runtime.quantize import quantize


class _AfterEmbedding(nn.Module):
    """The transformer without its table of pieces, which is mapped from disk instead of loaded."""

    def __init__(self, transformer: nn.Module) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, embeddings: Tensor) -> Tensor:
        pieces: Tensor = self.transformer(inputs_embeds=embeddings).last_hidden_state
        return pieces


def export(model: SavedModel, folder: Path) -> None:
    network = Network.from_saved(model)
    source, shape = network.words, model.shape(Architecture)
    source.finish_training()
    np.save(folder / "rarity.npy", network.rarity)

    words, vectors = torch.rand(2, 5, source.size), torch.rand(2, shape.vector_size)
    if isinstance(source, Backbone):
        shutil.copytree(source.vocabulary_folder, folder, dirs_exist_ok=True)
        np.save(folder / "embeddings.npy", source.transformer.get_input_embeddings().weight.half())
        graph = _graph(_AfterEmbedding(source.transformer), embeddings=words)
        _save(quantize(graph), folder / "backbone.onnx")
    else:
        np.save(folder / "embeddings.npy", source.table.weight.detach())

    # Tracing alone would unroll the ON-LSTM's loop for the length of the example.
    for place, layer in enumerate(network.encoder.recurrent):
        network.encoder.recurrent[place] = torch.jit.script(layer)
    spelling, mask = torch.rand(2, 5, shape.hidden_size), torch.ones(2, 5)
    inputs = {"words": words, "opening": words[:, :1].clone(), "spelling": spelling, "mask": mask}
    graph = _graph(torch.jit.trace(network.encoder, tuple(inputs.values())), **inputs)
    _save(quantize(graph), folder / "encoder.onnx")

    _save(_graph(network.head, left=vectors, right=vectors + 1), folder / "head.onnx")
    if network.look:
        left = {"left": words, "left_spelling": spelling}
        right = {"right": words[:, 1:].clone(), "right_spelling": spelling[:, 1:].clone()}
        _save(_graph(network.look, **left, **right), folder / "look.onnx")


def _graph(module: nn.Module, **example: Tensor) -> onnx.ModelProto:
    sequential = any(tensor.dim() == 3 for tensor in example.values())
    axes = {name: {0: "batch"} | ({1: f"{name}_length"} if sequential else {}) for name in example}
    buffer = io.BytesIO()
    torch.onnx.export(
        module.eval(),
        tuple(example.values()),
        buffer,  # type: ignore[arg-type]
        input_names=list(example),
        dynamic_axes=axes,
        opset_version=18,
        dynamo=False,  # the newer exporter fails on a loop
    )
    return onnx.load_from_string(buffer.getvalue())


def _save(graph: onnx.ModelProto, path: Path) -> None:
    """Fuse operators now, and not at every start. This level is the same for every CPU."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(
        graph.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


if __name__ == "__main__":
    try:
        export(SavedModel.load(Path(sys.argv[1])), Path(sys.argv[2]))
    except QindexError as error:
        print(error)
        sys.exit(1)
