"""Training qindex's own network, on batches of questions."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from qindex.io.pairs import labels_of
from qindex.model.config import Config
from qindex.model.network import Network
from qindex.model.registry import Blend
from qindex.model.saved import SavedModel
from qindex.model.sources import model_from
from qindex.model.spelling import measure_idf
from qindex.model.weights import under
from qindex.text import words_read
from qindex.training import losses
from qindex.training.augmentation import augment, without_contradictions
from qindex.training.batches import draw_batches
from qindex.training.calibration import fit_scaling
from qindex.training.dataset import Dataset
from qindex.training.evidence import blended, evidence_on
from qindex.training.graphs import QuestionGraph
from qindex.training.noise import retyped, with_other_yeh
from qindex.training.overlap import no_counts, pair_weights, word_overlap
from qindex.training.recipe import Recipe
from qindex.training.records import Epoch
from qindex.training.teacher import teacher_in
from qindex.training.trainer import Trainer, rise_and_fall
from qindex.types import Floats, Integers, Pair, Sentence

log = logging.getLogger(__name__)

_WARM_UP = 0.05  # share of the run
_AT_ONCE = 4096
_RANKED = 2048
_BEST = "best."


class SearchTrainer(Trainer):
    network: Network

    def __init__(self, data: Dataset, recipe: Recipe, device: str) -> None:
        super().__init__(recipe.seed, recipe.epochs)
        self._recipe, self._dev = recipe, data.dev
        self._final_evidence: dict[tuple[Pair, ...], Floats] = {}  # of each dev set
        augmented = without_contradictions(augment(data.train.pairs))
        self._graph = QuestionGraph(replace(data.train, pairs=augmented))
        self._sentences = [words_read(question) for question in self._graph.questions]
        log.info("Training on %d rows, with %d questions.", len(data.train), len(self._sentences))
        self.network = self._starting_network().to(device)

        scaled: dict[float, list[Tensor]] = {}
        for name, weight in self.network.trained().items():
            scaled.setdefault(self._rate_scale(name, weight), []).append(weight)
        groups = [{"params": weights, "rate_scale": scale} for scale, weights in scaled.items()]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=0.0, fused=True)

    def draw_batches(self, rng: np.random.Generator, resuming: bool) -> list[Integers]:
        """Batch mates are found by the latest vectors, so they are what search would meet."""
        if not self.carried:
            self.carried["anchors"] = self._vectors().half()
            self.carried["latest"] = self.carried["anchors"].clone()
        if not resuming:
            self.carried["searched"] = self.carried["latest"].clone()
        sizes = self._recipe.batch_questions, self._recipe.neighbourhood_questions
        return draw_batches(self._graph, self.carried["searched"].float().numpy(), *sizes, rng)

    def training_step(self, batch: Integers, progress: float, rng: np.random.Generator) -> float:
        recipe, network = self._recipe, self.network
        again = batch[rng.random(len(batch)) < recipe.retyped_share]
        sentences = [with_other_yeh(self._sentences[row], rng) for row in batch]
        sentences += [retyped(self._sentences[row], rng) for row in again]
        rows = np.concatenate([batch, again])
        with self.autocast():
            encoded = network.encode(sentences, to_rerank=True)
        vectors, latest = encoded.vectors, encoded.vectors.detach().cpu()
        self.carried["latest"][batch] = latest[: len(batch)].half()
        labels = torch.from_numpy(self._graph.labels(rows, latest.numpy())).to(vectors.device)

        loss = recipe.contrastive_weight * losses.contrastive_loss(
            vectors, labels, recipe.temperature, recipe.near_miss_leeway
        )
        anchors = self.carried["anchors"][rows].to(vectors)
        loss = loss + recipe.anchor_weight * losses.anchor_loss(vectors, anchors, labels)
        if recipe.teacher:
            taught = self._teacher_s_vectors[rows].to(vectors)
            distance = losses.distillation_loss(vectors, taught, recipe.temperature)
            loss = loss + recipe.teacher_weight * distance
        if network.student:  # it keeps up with its teacher
            with self.autocast():
                copied = network.encode(sentences, by_student=True).vectors
            others = self.carried["latest"][rng.integers(len(self._sentences), size=_RANKED)]
            loss = loss + losses.imitation_loss(
                copied, vectors.detach(), others.to(vectors), recipe.temperature
            )

        first, second = losses.pairs_to_score(vectors, labels, recipe.mined_negatives)
        wanted = labels[first, second]
        weights = self._weights(sentences, first, second, wanted)
        with self.autocast():
            logits = network.head(vectors.index_select(0, first), vectors.index_select(0, second))
        loss = loss + losses.verdict_loss(logits, wanted, weights)
        count = min(round(recipe.reranked_pairs * len(batch)), int(weights.count_nonzero()))
        if network.reranker and count:
            # Not for being hard: among hard pairs, likeness speaks against a duplicate.
            drawn = torch.multinomial(weights, count)
            with self.autocast():
                logits = network.rerank(encoded, first[drawn], second[drawn])
            reranked = losses.verdict_loss(logits, wanted[drawn], torch.ones_like(logits))
            loss = loss + recipe.reranker_weight * reranked
        rate = recipe.learning_rate * rise_and_fall(progress, _WARM_UP)
        return self.optimizer_step(loss, rate, clip_norm=1.0)

    def end_epoch(self, dev_f1: dict[str, float]) -> Epoch:
        """Keep the weights of the epoch that does best on all the dev sets together."""
        if all(sum(dev_f1.values()) >= sum(each["dev_f1"].values()) for each in self.history):
            trained = self.network.trained().items()
            self.carried |= {_BEST + name: weight.detach().clone() for name, weight in trained}
        return super().end_epoch(dev_f1)

    @torch.no_grad()
    def finish(self) -> Config:
        """Trust spelling more and the MLP less than training taught, to rank new questions better.

        The network knows its training questions by heart, so it overrates what it has learnt.
        """
        network = self.network
        network.load_trained(under(_BEST, self.carried))
        network.encoder.spelling_weight.clamp_(min=self._recipe.least_spelling_weight)
        if network.student:
            network.student.encoder.spelling_weight.clamp_(min=self._recipe.least_spelling_weight)
        network.head.bound *= self._recipe.head_trust
        if self._recipe.calibrate and self._dev:
            sets = [(self._evidence(pairs), labels_of(pairs)) for pairs in self._dev.values()]
            # The head alone is made true as well, since dedup asks it first.
            slope, offset = fit_scaling((evidence[:, :1], labels) for evidence, labels in sets)
            network.head.rescale(slope, offset)
            for evidence, _ in sets:
                evidence[:, 0] = slope * evidence[:, 0] + offset
            head, reranker, letters, _, offset = fit_scaling(sets, given=1)
            network.blend = Blend(head, reranker, letters, offset)
            known = zip(self._dev.values(), sets, strict=True)
            self._final_evidence = {tuple(pairs): evidence for pairs, (evidence, _) in known}
        return replace(self._recipe.architecture, head_bound=network.head.bound)

    def score(self, pairs: Sequence[Pair]) -> Floats:
        known = self._final_evidence.get(tuple(pairs))
        return blended(self._evidence(pairs) if known is None else known, self.network.blend)

    def _evidence(self, pairs: Sequence[Pair]) -> Floats:
        return evidence_on(pairs, self.network, self._recipe.architecture)

    def _weights(
        self, sentences: list[Sentence], first: Tensor, second: Tensor, labels: Tensor
    ) -> Tensor:
        known, weights = labels != 0, torch.full(labels.shape, self._recipe.mined_weight)
        rows = zip(first[known].tolist(), second[known].tolist(), strict=True)
        overlaps = [word_overlap(sentences[one], sentences[other]) for one, other in rows]
        counts = self.carried.setdefault("overlaps", no_counts())
        duplicate, config = labels[known].cpu() > 0, self._recipe.architecture
        weights[known.cpu()] = pair_weights(overlaps, duplicate, counts)
        if not (config.backbone or config.recurrent_layers):
            # Blind to word order, it would learn from reordered near misses to distrust copies.
            weights[known.cpu()] *= duplicate | (torch.tensor(overlaps) < 1)
        return weights.to(labels.device)

    def _starting_network(self) -> Network:
        recipe = self._recipe
        if recipe.start:
            network = Network.from_saved(SavedModel.load(recipe.start))
            if not network.reranker:  # that of format 2 is not trained further
                network.blend = Blend(head=1)
            return network
        torch.manual_seed(recipe.seed)
        return Network(recipe.architecture, measure_idf(self._sentences), self._sentences, None)

    def _rate_scale(self, name: str, weight: Tensor) -> float:
        recipe = self._recipe
        # Adam moves every number at the same pace, which is too slow for a lone scale or offset.
        if weight.numel() <= 2 or name in ("reranker.across", "reranker.to_partner"):
            return 10
        if (
            name.startswith(("reranker.", "student.words.", "words.embedding_up"))
            and "clues" not in name
        ):
            return recipe.reranker_rate / recipe.learning_rate
        if name == "words.embedding_down":
            return recipe.embedding_rate / recipe.learning_rate
        return 1

    @torch.no_grad()
    def _vectors(self) -> Tensor:
        network, starts = self.network.eval(), range(0, len(self._sentences), _AT_ONCE)
        batches = (self._sentences[start : start + _AT_ONCE] for start in starts)
        with self.autocast():
            return torch.cat([network.encode(batch).vectors.cpu() for batch in batches])

    @cached_property
    def _teacher_s_vectors(self) -> Tensor:
        log.info("Encoding the questions with the teacher, %s.", self._recipe.teacher)
        teacher = teacher_in(model_from(self._recipe.teacher), self.network.device.type)
        return torch.from_numpy(teacher.encode(self._graph.questions))
