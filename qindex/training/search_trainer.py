"""Training qindex's own network, on batches of questions."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qindex.arrays import Floats, Integers, Sentence
from qindex.model.architecture import Architecture
from qindex.model.backbone import Backbone
from qindex.model.hub import fetch_backbone
from qindex.model.network import Network
from qindex.model.saved import SavedModel
from qindex.model.spelling import measure_rarity
from qindex.tables.pairs import Pair, labels_of, questions_of
from qindex.text import words_read
from qindex.training.augmentation import augment, without_contradictions
from qindex.training.batches import draw_batches
from qindex.training.dataset import Dataset
from qindex.training.graphs import QuestionGraph
from qindex.training.losses import batch_loss
from qindex.training.recipe import Recipe
from qindex.training.scaling import fit_scaling
from qindex.training.trainer import Trainer, rise_and_fall

log = logging.getLogger(__name__)

_WARM_UP = 0.05  # share of the run
_ENCODING_BATCH = 40


class SearchTrainer(Trainer):
    network: Network

    def __init__(self, data: Dataset, recipe: Recipe, device: str) -> None:
        super().__init__(recipe.seed, recipe.epochs)
        self._recipe, self._dev, shape = recipe, data.dev, recipe.architecture
        augmented = without_contradictions(augment(data.train.pairs))
        self._graph = QuestionGraph(replace(data.train, pairs=augmented))
        self._sentences = [words_read(question) for question in self._graph.questions]
        log.info("Training on %d rows, with %d questions.", len(data.train), len(self._sentences))
        self.network = self._starting_network().to(device)

        # The latest vector of each question. Before the first epoch, spelling stands in for it.
        self.carried["vectors"] = torch.zeros(len(self._sentences), shape.vector_size)
        for vector, sentence in zip(self.carried["vectors"].numpy(), self._sentences, strict=True):
            letters = self.network.speller.batch([sentence])[0].sum(axis=0)
            vector[: len(letters)] = letters
        weights = self.network.trained().values()
        # Adam moves every number at the same pace, which is too slow for a lone scale or offset.
        groups: list[dict[str, Any]] = [
            {"params": [w for w in weights if w.numel() > 1]},
            {"params": [w for w in weights if w.numel() == 1], "pace": 10, "weight_decay": 0},
        ]
        self.optimizer = torch.optim.AdamW(groups, fused=True)

    def _starting_network(self) -> Network:
        recipe, shape = self._recipe, self._recipe.architecture
        if recipe.start:
            return Network.from_saved(SavedModel.load(recipe.start))
        files, rarity = fetch_backbone(shape.backbone), measure_rarity(self._sentences)
        torch.manual_seed(recipe.seed)
        return Network(Backbone(files, shape.adapter_rank), rarity, shape)

    def draw_batches(self, rng: np.random.Generator) -> list[Integers]:
        sizes = self._recipe.batch_questions, self._recipe.neighbourhood_questions
        return draw_batches(self._graph, self.carried["vectors"].numpy(), *sizes, rng)

    def learn(self, batch: Integers, progress: float, rng: np.random.Generator) -> float:
        sentences = [_retyped(self._sentences[row], rng) for row in batch]
        with self.autocast():
            vectors = self.network.encode(sentences, _ENCODING_BATCH)
        latest = self.carried["vectors"][batch] = vectors.detach().cpu()
        labels = torch.from_numpy(self._graph.labels(batch, latest.numpy())).to(vectors.device)
        loss = batch_loss(self.network.head, vectors, labels, self._recipe)
        rate = self._recipe.learning_rate * rise_and_fall(progress, _WARM_UP)
        return self.descend(loss, rate, clip_norm=1.0)

    @torch.no_grad()
    def finish(self) -> Architecture:
        """Trust spelling more and the MLP less than training taught, to rank new questions better.

        The network knows its training questions by heart, so it overrates what it has learnt.
        """
        self.network.encoder.spelling_weight.clamp_(min=self._recipe.least_spelling_weight)
        self.network.head.bound *= self._recipe.head_trust
        if self._recipe.calibrate and self._dev:
            judged = [
                (self._logits(pairs).numpy(), labels_of(pairs)) for pairs in self._dev.values()
            ]
            self.network.head.rescale(*fit_scaling(judged))
        return replace(self._recipe.architecture, head_bound=self.network.head.bound)

    def score(self, pairs: Sequence[Pair]) -> Floats:
        return np.asarray(self._logits(pairs).sigmoid())

    @torch.no_grad()
    def _logits(self, pairs: Sequence[Pair]) -> Tensor:
        self.network.eval()
        number = {question: place for place, question in enumerate(questions_of(pairs))}
        # Never in bfloat16: the threshold must suit the model as it will be run.
        vectors = self.network.encode(
            [words_read(question) for question in number], _ENCODING_BATCH
        )
        first = [number[pair.first] for pair in pairs]
        second = [number[pair.second] for pair in pairs]
        logits: Tensor = self.network.head(vectors[first], vectors[second])
        return logits.cpu()


def _retyped(sentence: Sentence, rng: np.random.Generator) -> Sentence:
    """Now and then, a final ى for ي or the reverse: a habit that canonical text cannot undo."""
    if rng.random() > 0.1:
        return sentence
    typed, instead = ("ى", "ي") if rng.random() < 0.5 else ("ي", "ى")
    return [word[:-1] + instead if word.endswith(typed) else word for word in sentence]
