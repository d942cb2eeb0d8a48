"""Training qindex's own network, on batches of questions."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qindex.io.pairs import Pair, labels_of
from qindex.model.architecture import Architecture
from qindex.model.network import Network, source_of_words
from qindex.model.saved import SavedModel
from qindex.model.spelling import measure_rarity
from qindex.runtime.matcher import Matcher
from qindex.text import words_read
from qindex.training.augmentation import augment, without_contradictions
from qindex.training.batches import draw_batches
from qindex.training.dataset import Dataset
from qindex.training.graphs import QuestionGraph
from qindex.training.losses import contrastive_loss, distillation_loss, pairs_to_judge, verdict_loss
from qindex.training.noise import retyped, with_other_yeh
from qindex.training.recipe import Recipe
from qindex.training.scaling import fit_scaling
from qindex.training.trainer import Trainer, rise_and_fall
from qindex.types import Floats, Integers

log = logging.getLogger(__name__)

_WARM_UP = 0.05  # share of the run
_DEV_PAIRS_AT_ONCE = 512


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
        torch.manual_seed(recipe.seed)
        return Network(source_of_words(shape), measure_rarity(self._sentences), shape)

    @cached_property
    def _teacher_s_vectors(self) -> Tensor:
        log.info("Encoding the questions with the teacher, %s.", self._recipe.teacher)
        on_gpu = self.network.device.type == "cuda"
        teacher = Matcher.load(self._recipe.teacher, device="cuda" if on_gpu else "cpu")
        return torch.from_numpy(teacher.encode(self._graph.questions))

    def draw_batches(self, rng: np.random.Generator) -> list[Integers]:
        sizes = self._recipe.batch_questions, self._recipe.neighbourhood_questions
        return draw_batches(self._graph, self.carried["vectors"].numpy(), *sizes, rng)

    def learn(self, batch: Integers, progress: float, rng: np.random.Generator) -> float:
        recipe = self._recipe
        again = batch[rng.random(len(batch)) < recipe.retyped_share]
        sentences = [with_other_yeh(self._sentences[row], rng) for row in batch]
        sentences += [retyped(self._sentences[row], rng) for row in again]
        rows = np.concatenate([batch, again])
        with self.autocast():
            vectors, words = self.network.read(sentences)
        latest = vectors.detach().cpu()
        self.carried["vectors"][batch] = latest[: len(batch)]
        labels = torch.from_numpy(self._graph.labels(rows, latest.numpy())).to(vectors.device)
        pairs = pairs_to_judge(vectors, labels, recipe.mined_negatives)
        with self.autocast():
            judged = self.network.judge(vectors, words, *pairs)
        loss = recipe.contrastive_weight * contrastive_loss(vectors, labels, recipe.temperature)
        if recipe.teacher:
            taught = self._teacher_s_vectors[rows].to(vectors)
            loss = loss + recipe.teacher_weight * distillation_loss(
                vectors, taught, recipe.temperature
            )
        for logits in judged:
            loss = loss + verdict_loss(logits, labels[pairs], recipe.mined_weight)
        rate = recipe.learning_rate * rise_and_fall(progress, _WARM_UP)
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
            line = fit_scaling(judged)
            for judge in filter(None, [self.network.head, self.network.look]):
                judge.rescale(*line)
        return replace(self._recipe.architecture, head_bound=self.network.head.bound)

    def score(self, pairs: Sequence[Pair]) -> Floats:
        return np.asarray(self._logits(pairs).sigmoid())

    @torch.no_grad()
    def _logits(self, pairs: Sequence[Pair]) -> Tensor:
        """Never in bfloat16: the threshold must suit the model as it will be run."""
        self.network.eval()
        sentences = [(words_read(first), words_read(second)) for first, second, _ in pairs]
        logits = []
        for start in range(0, len(pairs), _DEV_PAIRS_AT_ONCE):
            judged = self.network.judge_pairs(sentences[start : start + _DEV_PAIRS_AT_ONCE])
            logits.append(judged[0].lerp(judged[-1], self._recipe.architecture.look_share).cpu())
        return torch.cat(logits)
