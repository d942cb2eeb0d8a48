"""What every training loop shares: seeding, the gradient step, and the state that resumes it."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qindex.errors import QindexError
from qindex.files import replacing
from qindex.io.pairs import Pair
from qindex.model.registry import ModelConfig
from qindex.model.stored_network import StoredNetwork
from qindex.training.muon import MuonWithAdam
from qindex.training.records import Epoch
from qindex.types import Floats


class Trainer(ABC):
    network: StoredNetwork
    optimizer: torch.optim.Optimizer | MuonWithAdam

    def __init__(self, seed: int, epochs: int) -> None:
        self.seed, self.epochs = seed, epochs
        self.history: list[Epoch] = []
        self.carried: dict[str, Tensor] = {}  # whatever else one epoch leaves to the next
        self.losses: list[float] = []  # of the epoch under way
        self._seconds = 0.0
        self._rng = np.random.default_rng()

    @abstractmethod
    def draw_batches(self, rng: np.random.Generator, resuming: bool) -> Sequence[Any]:
        """An epoch's. When `resuming` within one, they must be those that it began with."""

    @abstractmethod
    def training_step(self, batch: Any, progress: float, rng: np.random.Generator) -> float:
        """Take a step, at a point from 0 to 1 in the run, and give the loss."""

    @abstractmethod
    def score(self, pairs: Sequence[Pair]) -> Floats: ...

    @abstractmethod
    def finish(self) -> ModelConfig:
        """Make the last changes to the network, and give the config to save it with."""

    def epoch(self) -> Iterator[float]:
        """Train to the end of an epoch, giving after each batch the share of it that is done."""
        # Seeded afresh each epoch, so that a resumed run ends where an unbroken one would.
        left_at, start = (self._rng, torch.get_rng_state()), time.perf_counter() - self._seconds
        self._rng = np.random.default_rng([self.seed, len(self.history)])
        torch.manual_seed(int(self._rng.integers(2**31)))
        batches = self.draw_batches(self._rng, resuming=bool(self.losses))
        if self.losses:
            self._rng = left_at[0]
            torch.set_rng_state(left_at[1])
        for step in range(len(self.losses), len(batches)):
            progress = (len(self.history) + (step + 0.5) / len(batches)) / self.epochs
            self.network.train()
            self.losses.append(self.training_step(batches[step], progress, self._rng))
            self._seconds = time.perf_counter() - start
            yield (step + 1) / len(batches)

    def end_epoch(self, dev_f1: dict[str, float]) -> Epoch:
        epoch = Epoch(loss=float(np.mean(self.losses)), seconds=self._seconds, dev_f1=dev_f1)
        self.history.append(epoch)
        self.losses, self._seconds = [], 0.0
        return epoch

    def optimizer_step(self, loss: Tensor, rate: float, clip_norm: float) -> float:
        if not loss.isfinite():
            raise QindexError("Training diverged. Lower the recipe's learning_rate.")
        self.optimizer.zero_grad()
        loss.backward()
        if clip_norm:
            torch.nn.utils.clip_grad_norm_(self.network.trained().values(), clip_norm)
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group.get("rate_scale", 1)
        self.optimizer.step()
        return loss.item()

    def autocast(self) -> torch.autocast:
        return mixed_precision(self.network.device)

    def save_checkpoint(self, path: Path, run: str) -> None:
        state = {
            "run": run,
            "history": self.history,
            "weights": {name: w.detach() for name, w in self.network.trained().items()},
            "optimizer": self.optimizer.state_dict(),
            "carried": self.carried,
            "epoch": [self.losses, self._seconds],
            "random": [json.dumps(self._rng.bit_generator.state), torch.get_rng_state()],
        }
        with replacing(path) as draft:
            torch.save(state, draft)

    def resume(self, path: Path, run: str) -> bool:
        """Take up a checkpoint, if it is of this run."""
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, UnpicklingError) as error:
            raise QindexError(f"{path} is damaged. Delete it to start the run again.") from error
        if state["run"] != run:
            return False
        self.history, self.carried = state["history"], state["carried"]
        self.losses, self._seconds = state["epoch"]
        self._rng.bit_generator.state = json.loads(state["random"][0])
        torch.set_rng_state(state["random"][1])
        self.network.load_trained(state["weights"])
        self.optimizer.load_state_dict(state["optimizer"])
        return True


def rise_and_fall(progress: float, warm_up: float) -> float:
    """The share of the learning rate to use: from 0 to 1 during the warm-up, then back to 0."""
    return min(progress / warm_up, (1 - progress) / (1 - warm_up))


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, has_fast_bfloat16(device))


def has_fast_bfloat16(device: torch.device) -> bool:
    """It triples the speed of a CPU that has instructions for it, and cripples any other."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
