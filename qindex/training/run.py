"""One training run, from files to a saved model with its card."""

import hashlib
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from qindex.errors import QindexError
from qindex.evaluation.pair_measures import PairMeasures, choose_threshold, measure_pairs
from qindex.model.backbone import Backbone
from qindex.model.hub import fetch_backbone
from qindex.model.network import Network
from qindex.model.saved import SETTINGS_FILE, SavedModel
from qindex.model.spelling import measure_rarity
from qindex.runtime.device import Device, choose_device
from qindex.tables.pairs import Pair
from qindex.text import words_read
from qindex.training.augmentation import augment, without_contradictions
from qindex.training.batches import PairGraph
from qindex.training.card import CARD_FILE, write_card
from qindex.training.dataset import DataFiles, load_dataset
from qindex.training.recipe import Recipe
from qindex.training.trainer import Trainer

log = logging.getLogger(__name__)

CHECKPOINT_FILE = "checkpoint.pt"


def train(
    files: DataFiles,
    out: Path,
    recipe: Recipe,
    *,
    device: Device = "auto",
    overwrite: bool = False,
    command: str | None = None,
) -> dict[str, PairMeasures]:
    """Train a model into `out`, or resume the same run there. Gives each dev set's figures."""
    checkpoint = out / CHECKPOINT_FILE
    if (out / SETTINGS_FILE).exists() and not overwrite:
        raise QindexError(f"{out} already holds a model. Add --replace, or choose another --out.")
    torch_device = choose_device(device)
    data = load_dataset(files, recipe)
    pairs = without_contradictions(augment(data.train))
    graph = PairGraph(pairs)
    sizes = (len(data.train), len(pairs), len(graph.questions), sum(map(len, data.dev.values())))
    log.info("Training on %d pairs, %d once augmented, of %d questions; %d dev pairs.", *sizes)
    out.mkdir(parents=True, exist_ok=True)

    shape = recipe.architecture
    if Path(shape.backbone).is_dir():  # the model must find it from any working directory
        shape = replace(shape, backbone=str(Path(shape.backbone).resolve()))
    backbone = fetch_backbone(shape.backbone)
    rarity = measure_rarity([words_read(question) for question in graph.questions])
    torch.manual_seed(recipe.seed)
    network = Network(Backbone(backbone, shape.adapter_rank), rarity, shape).to(torch_device)
    trainer = Trainer(network, graph, recipe)

    run = hashlib.sha256(repr((data, recipe, backbone.pin)).encode()).hexdigest()
    if checkpoint.exists() and trainer.resume(checkpoint, run):
        log.info("Resuming after epoch %d.", trainer.epochs_done)
    elif checkpoint.exists() and not overwrite:
        raise QindexError(
            f"{out} holds an unfinished run with other data or settings. "
            "Repeat its command to resume it, choose another --out, or add --replace."
        )
    while trainer.epochs_done < recipe.epochs:
        loss = _epoch_with_progress(trainer)
        trainer.save_checkpoint(checkpoint, run)
        _, measures = _measure(trainer, data.dev)
        f1 = ", ".join(f"{100 * dev.f1:.1f}" for dev in measures.values())
        log.info(
            "Epoch %d of %d: loss %.3f, dev F1 %s", trainer.epochs_done, recipe.epochs, loss, f1
        )

    trainer.temper()
    shape = replace(shape, head_bound=network.head.bound)
    threshold, measures = _measure(trainer, data.dev)
    model = SavedModel(out.resolve().name, shape, backbone.pin, threshold, network.serialize())
    write_card(out / CARD_FILE, model, files, recipe, len(data.train), measures, command)
    model.save(out)
    checkpoint.unlink()
    return measures


def _epoch_with_progress(trainer: Trainer) -> float:
    losses = []
    title = f"Epoch {trainer.epochs_done + 1} of {trainer.recipe.epochs}"
    total = len(trainer.graph.questions)
    with tqdm(desc=title, total=total, unit=" questions", leave=False, disable=None) as bar:
        for questions, loss in trainer.epoch():
            losses.append(loss)
            bar.set_postfix_str(f"loss {np.mean(losses[-20:]):.3f}", refresh=False)
            bar.update(questions)
    return float(np.mean(losses))


def _measure(trainer: Trainer, dev: dict[str, list[Pair]]) -> tuple[float, dict[str, PairMeasures]]:
    """One threshold for all the dev sets, and the figures of each at it."""
    scored = {
        name: (trainer.score(pairs), np.array([pair.duplicate for pair in pairs]))
        for name, pairs in dev.items()
    }
    threshold = choose_threshold(scored.values())
    return threshold, {name: measure_pairs(*scored[name], threshold) for name in dev}
