"""What every training loop shares: seeding, the gradient step, and the state that resumes it."""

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
from qindex.model.architecture import AnyArchitecture
from qindex.model.stored_network import StoredNetwork
from qindex.training.history import Epoch
from qindex.types import Floats


class Trainer(ABC):
    network: StoredNetwork
    optimizer: torch.optim.Optimizer

    def __init__(self, seed: int, epochs: int) -> None:
        self.seed, self.epochs = seed, epochs
        self.history: list[Epoch] = []
        self.carried: dict[str, Tensor] = {}  # whatever else one epoch leaves to the next

    @abstractmethod
    def draw_batches(self, rng: np.random.Generator) -> Sequence[Any]: ...

    @abstractmethod
    def learn(self, batch: Any, progress: float, rng: np.random.Generator) -> float:
        """Take a step, at a point from 0 to 1 in the run, and give the loss."""

    @abstractmethod
    def score(self, pairs: Sequence[Pair]) -> Floats: ...

    @abstractmethod
    def finish(self) -> AnyArchitecture:
        """Make the last changes to the network, and give the shape to save it with."""

    def epoch(self) -> Iterator[tuple[float, float]]:
        """Train for one more epoch, giving the share of it that is done and each batch's loss."""
        # Seeded afresh each epoch, so that a resumed run ends where an unbroken one would.
        rng = np.random.default_rng([self.seed, len(self.history)])
        torch.manual_seed(int(rng.integers(2**31)))
        batches = self.draw_batches(rng)
        self.network.train()
        for step, batch in enumerate(batches):
            progress = (len(self.history) + (step + 0.5) / len(batches)) / self.epochs
            yield (step + 1) / len(batches), self.learn(batch, progress, rng)

    def descend(self, loss: Tensor, rate: float, clip_norm: float) -> float:
        if not loss.isfinite():
            raise QindexError("Training diverged. Lower the recipe's learning_rate.")
        self.optimizer.zero_grad()
        loss.backward()
        if clip_norm:
            torch.nn.utils.clip_grad_norm_(self.network.trained().values(), clip_norm)
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group.get("pace", 1)
        self.optimizer.step()
        return loss.item()

    def autocast(self) -> torch.autocast:
        device = self.network.device
        return torch.autocast(device.type, torch.bfloat16, _has_fast_bfloat16(device))

    def save_checkpoint(self, path: Path, run: str) -> None:
        state = {
            "run": run,
            "history": self.history,
            "weights": {name: w.detach() for name, w in self.network.trained().items()},
            "optimizer": self.optimizer.state_dict(),
            "carried": self.carried,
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
        self.network.load_trained(state["weights"])
        self.optimizer.load_state_dict(state["optimizer"])
        return True


def rise_and_fall(progress: float, warm_up: float) -> float:
    """The share of the learning rate to use: from 0 to 1 during the warm-up, then back to 0."""
    return min(progress / warm_up, (1 - progress) / (1 - warm_up))


def _has_fast_bfloat16(device: torch.device) -> bool:
    """It triples the speed of a CPU that has instructions for it, and cripples any other."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
