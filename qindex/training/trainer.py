"""The training loop, and the state that lets it resume."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from qindex.arrays import Floats, Integers, Sentence
from qindex.errors import QindexError
from qindex.files import replacing
from qindex.model.network import Network
from qindex.tables.pairs import Pair
from qindex.text import words_read
from qindex.training.augmentation import questions_of
from qindex.training.batches import PairGraph, draw_batches
from qindex.training.losses import batch_loss
from qindex.training.recipe import Recipe

_WARM_UP = 0.05  # share of the run
_ENCODING_BATCH = 40


class Trainer:
    def __init__(self, network: Network, graph: PairGraph, recipe: Recipe) -> None:
        self.network, self.graph, self.recipe = network, graph, recipe
        self.epochs_done = 0
        self._sentences = [words_read(question) for question in graph.questions]
        # The latest vector of each question. Before the first epoch, spelling stands in for it.
        self._vectors = np.zeros(
            (len(self._sentences), recipe.architecture.vector_size), np.float32
        )
        for vector, sentence in zip(self._vectors, self._sentences, strict=True):
            letters = network.speller.batch([sentence])[0].sum(axis=0)
            vector[: len(letters)] = letters
        weights = network.trained().values()
        # Adam moves every number at the same pace, which is too slow for a lone scale or offset.
        self._optimizer = torch.optim.AdamW(
            [
                {"params": [w for w in weights if w.numel() > 1], "pace": 1},
                {"params": [w for w in weights if w.numel() == 1], "pace": 10, "weight_decay": 0},
            ],
            fused=True,
        )

    def epoch(self) -> Iterator[tuple[int, float]]:
        """Train for one epoch, giving the number of questions and the loss of each batch."""
        recipe = self.recipe
        # Seeded afresh each epoch, so that a resumed run ends where an unbroken one would.
        rng = np.random.default_rng([recipe.seed, self.epochs_done])
        torch.manual_seed(int(rng.integers(2**31)))
        batches = draw_batches(
            self.graph, self._vectors, recipe.batch_questions, recipe.neighbourhood_questions, rng
        )
        self.network.train()
        for step, batch in enumerate(batches):
            progress = (self.epochs_done + (step + 0.5) / len(batches)) / recipe.epochs
            rate = recipe.learning_rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
            yield len(batch), self._step(batch, rate, rng)
        self.epochs_done += 1

    def _step(self, batch: Integers, rate: float, rng: np.random.Generator) -> float:
        vectors = self._encode([_retyped(self._sentences[row], rng) for row in batch])
        self._vectors[batch] = vectors.detach().cpu().numpy()
        labels = torch.from_numpy(self.graph.labels(batch)).to(vectors.device)
        loss = batch_loss(self.network.head, vectors, labels, self.recipe)
        if not loss.isfinite():
            raise QindexError("Training diverged. Lower the recipe's learning_rate.")

        self._optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.trained().values(), 1.0)
        for group in self._optimizer.param_groups:
            group["lr"] = rate * group["pace"]
        self._optimizer.step()
        return loss.item()

    def _encode(self, sentences: Sequence[Sentence]) -> Tensor:
        device = self.network.device
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_fast_bfloat16(device)):
            return self.network.encode(sentences, _ENCODING_BATCH)

    @torch.no_grad()
    def temper(self) -> None:
        """Trust spelling more and the MLP less than training taught, to rank new questions better.

        The network knows its training questions by heart, so it overrates what it has learnt.
        """
        self.network.encoder.spelling_weight.clamp_(min=self.recipe.least_spelling_weight)
        self.network.head.bound *= self.recipe.head_trust

    @torch.no_grad()
    def score(self, pairs: Sequence[Pair]) -> Floats:
        self.network.eval()
        number = {question: place for place, question in enumerate(questions_of(pairs))}
        # Never in bfloat16: the threshold must suit the model as it will be run.
        vectors = self.network.encode(
            [words_read(question) for question in number], _ENCODING_BATCH
        )
        first = [number[pair.first] for pair in pairs]
        second = [number[pair.second] for pair in pairs]
        return np.asarray(self.network.head(vectors[first], vectors[second]).sigmoid().cpu())

    def save_checkpoint(self, path: Path, run: str) -> None:
        state = {
            "run": run,
            "epochs_done": self.epochs_done,
            "weights": {name: w.detach() for name, w in self.network.trained().items()},
            "optimizer": self._optimizer.state_dict(),
            "vectors": torch.from_numpy(self._vectors),
        }
        with replacing(path) as draft:
            torch.save(state, draft)

    def resume(self, path: Path, run: str) -> bool:
        """Take up a checkpoint, if it is of this run."""
        state = torch.load(path, map_location="cpu", weights_only=True)
        if state["run"] != run:
            return False
        self.epochs_done = state["epochs_done"]
        self.network.load_trained(state["weights"])
        self._optimizer.load_state_dict(state["optimizer"])
        self._vectors = state["vectors"].numpy()
        return True


def _retyped(sentence: Sentence, rng: np.random.Generator) -> Sentence:
    """Now and then, a final ى for ي or the reverse: a habit that canonical text cannot undo."""
    if rng.random() > 0.1:
        return sentence
    typed, instead = ("ى", "ي") if rng.random() < 0.5 else ("ي", "ى")
    return [word[:-1] + instead if word.endswith(typed) else word for word in sentence]


def _has_fast_bfloat16(device: torch.device) -> bool:
    """It triples the speed of a CPU that has instructions for it, and cripples any other."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
