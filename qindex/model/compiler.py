"""Turning a saved model into the files that `OnnxNetwork` runs. It needs no torch."""

import json
import logging
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from qindex.model import onnx_graphs
from qindex.model.bert import Bert
from qindex.model.cache import write_rows
from qindex.model.config import Config
from qindex.model.hub import fetch_backbone, loading
from qindex.model.saved import SavedModel
from qindex.model.vocabulary import write_vocabulary
from qindex.model.weights import Weights, under, with_bert_names

log = logging.getLogger(__name__)

_STEPS = 4
_ROWS_AT_ONCE = 8192


def compile_model(model: SavedModel, folder: Path) -> None:
    backbone = model.config_of(Config).backbone
    fetching = f"fetching {backbone} and " if backbone else ""
    log.info("First use of the model '%s': %scompiling it for the CPU.", model.name, fetching)
    layout = "Compiling {percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(total=_STEPS, bar_format=layout, leave=False, disable=None, delay=0.1) as bar:
        _compile(model, folder, bar.update)


def _compile(model: SavedModel, folder: Path, advance: Callable[[], object]) -> None:
    config, stored = model.config_of(Config), Weights.of(model)
    weights, graphs = with_bert_names(stored.network), {}
    arrays = {"idf": stored.idf} | {
        f"look.{name}": w for name, w in stored.format_2_reranker.items()
    }
    if config.backbone:
        files = fetch_backbone(config.backbone, model.backbone)
        if not (bert := Bert.in_folder(files.folder)):
            return  # torch runs it, as the lack of a summary shows
        advance()
        with loading(files):
            write_vocabulary(files.folder / "tokenizer.json", folder)
            advance()
            tuned = under("words.", weights)
            write_rows(folder / "embeddings.rows", _embeddings(bert, tuned))
            backbone = _with_lora(bert.weights(), tuned)
        advance()
        shared = max(0, bert.layers - config.reranker_layers)
        graphs["lower"] = onnx_graphs.backbone(backbone, bert, 0, shared, embedded=False)
        graphs["upper"] = onnx_graphs.backbone(backbone, bert, shared, bert.layers, embedded=True)
        if config.reranker_layers:
            graphs["reranker"] = onnx_graphs.reranker(under("reranker.", weights), bert, config)
        if config.student_layers:
            student = backbone | under("student.words.", weights)
            layers = 0, config.student_layers
            graphs["student"] = onnx_graphs.backbone(student, bert, *layers, embedded=False)
            pooling = under("student.encoder.", weights)
            graphs["student_pooling"] = onnx_graphs.pooling(pooling, config)
        arrays["positions"] = backbone["positions"]
    else:
        arrays["table"] = weights["words.table.weight"].astype(np.float16)
    graphs["pooling"] = onnx_graphs.pooling(under("encoder.", weights), config)
    graphs["head"] = onnx_graphs.head(under("head.", weights), config)

    for name, graph in graphs.items():
        (folder / f"{name}.onnx").write_bytes(graph)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    summary = {"blend": stored.blend, "ceiling": stored.ceiling}
    (folder / "summary.json").write_text(json.dumps(summary))
    advance()


def _embeddings(bert: Bert, tuned: dict[str, np.ndarray]) -> Iterator[np.ndarray]:
    table = bert.embeddings()
    for start in range(0, len(table), _ROWS_AT_ONCE):
        rows = table[start : start + _ROWS_AT_ONCE].astype(np.float32)
        if "tuned_ids" in tuned:
            here = tuned["tuned_ids"] // _ROWS_AT_ONCE == start // _ROWS_AT_ONCE
            update = tuned["embedding_down"][here] @ tuned["embedding_up"]
            rows[tuned["tuned_ids"][here] - start] += update
        yield rows.astype(np.float16)


def _with_lora(
    frozen: dict[str, np.ndarray], tuned: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    layers = (name.removesuffix(".up.weight") for name in tuned if name.endswith(".up.weight"))
    for layer in layers:
        frozen[f"{layer}.weight"] += tuned[f"{layer}.up.weight"] @ tuned[f"{layer}.down.weight"]
    return frozen
