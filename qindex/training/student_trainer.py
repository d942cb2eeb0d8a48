"""Distilling a model's encoder into a student. All the rest of the model stays as it is."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from qindex.errors import QindexError
from qindex.model.config import Config
from qindex.model.network import Network
from qindex.model.saved import SavedModel
from qindex.model.transformer import Backbone
from qindex.text import words_read
from qindex.training.dataset import Dataset
from qindex.training.evidence import blended, evidence_on
from qindex.training.losses import imitation_loss
from qindex.training.muon import MuonWithAdam
from qindex.training.noise import made_up, retyped, with_other_yeh
from qindex.training.recipe import Recipe
from qindex.training.teacher import teacher_in
from qindex.training.trainer import Trainer, rise_and_fall
from qindex.types import Floats, Integers, Pair

log = logging.getLogger(__name__)

_WARM_UP = 0.03  # share of the run
_SAMPLE = 256  # texts, on which the teacher's neurons are weighed
_RANKED = 4096  # of the teacher's vectors, drawn afresh for each batch
_AT_ONCE = 32_768


class StudentTrainer(Trainer):
    network: Network

    def __init__(self, data: Dataset, recipe: Recipe, device: str) -> None:
        super().__init__(recipe.seed, recipe.epochs)
        start, rng = SavedModel.load(recipe.start), np.random.default_rng(recipe.seed)
        self.network = Network.from_saved(start).to(device)
        if not isinstance(self.network.words, Backbone) or not self.network.reranker:
            raise QindexError(
                f"The model {recipe.start} cannot have a student. "
                "Give --from one of format 3 that has a reranker, such as default."
            )
        self._recipe, self._teacher = recipe, teacher_in(start, device)
        real = data.train.questions
        extra = made_up(real, round(recipe.made_up_share * len(real)), rng)
        self._texts = list(dict.fromkeys([*real, *extra]))
        log.info("Distilling on %d texts, of which %d are real.", len(self._texts), len(real))

        sample = [words_read(self._texts[row]) for row in rng.choice(len(real), _SAMPLE)]
        student = self.network.add_student(recipe.architecture, sample)
        self.optimizer = MuonWithAdam(student.parameters())

    def draw_batches(self, rng: np.random.Generator, resuming: bool) -> list[Integers]:
        if not self.carried:
            self.carried["taught"] = self._teacher_s_vectors()
        count = -(-len(self._texts) // self._recipe.batch_questions)
        return np.array_split(rng.permutation(len(self._texts)), count)

    def training_step(self, batch: Integers, progress: float, rng: np.random.Generator) -> float:
        """A text that is retyped is to have the vector of the original."""
        recipe, taught = self._recipe, self.carried["taught"]
        sentences = [
            (retyped if noisy else with_other_yeh)(words_read(self._texts[row]), rng)
            for row, noisy in zip(batch, rng.random(len(batch)) < recipe.retyped_share, strict=True)
        ]
        with self.autocast():
            vectors = self.network.encode(sentences, by_student=True).vectors
        others = taught[rng.integers(len(taught), size=_RANKED)].to(vectors)
        loss = imitation_loss(vectors, taught[batch].to(vectors), others, recipe.temperature)
        rate = recipe.learning_rate * rise_and_fall(progress, _WARM_UP)
        return self.optimizer_step(loss, rate, clip_norm=1.0)

    def score(self, pairs: Sequence[Pair]) -> Floats:
        evidence = evidence_on(pairs, self.network, self._recipe.architecture)
        return blended(evidence, self.network.blend)

    def finish(self) -> Config:
        return self._recipe.architecture

    def _teacher_s_vectors(self) -> Tensor:
        log.info("Encoding them with the teacher.")
        parts = (self._texts[at : at + _AT_ONCE] for at in range(0, len(self._texts), _AT_ONCE))
        return torch.cat([torch.from_numpy(self._teacher.encode(part)).half() for part in parts])
