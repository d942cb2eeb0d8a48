"""How a system of the shared task is trained."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from qindex.nsurl.config import BertConfig, NgramConfig, SiameseConfig, TaskConfig
from qindex.training.augmentation import STEPS, Step
from qindex.training.dataset import Dataset
from qindex.training.recipe import BaseRecipe

if TYPE_CHECKING:
    from qindex.training.trainer import Trainer


@dataclass(frozen=True)
class TaskRecipe(BaseRecipe):
    """It trains on every pair given, and decides at 0.5.

    The defaults are Tha3aroon's, sections 2.2 and 3.1.
    """

    systems = (SiameseConfig, BertConfig, NgramConfig)
    folder = Path(__file__).parent / "recipes"
    shares: ClassVar = {"dropout", "warm_up"}
    may_be_zero: ClassVar = {"seed", "epoch_batches", "clip_norm", "frozen_layers"}

    architecture: TaskConfig = field(default_factory=SiameseConfig)
    seed: int = 1
    epochs: int = 100
    augmentation: tuple[Step, ...] = tuple(STEPS)
    batch_pairs: int = 256
    epoch_batches: int = 0  # an epoch ends after this many; with 0, when it has had every pair
    batching: Literal["components", "lengths", "shuffled"] = "components"
    optimizer: Literal["adam", "adamw", "nadam"] = "adam"
    learning_rate: float = 1e-3
    warm_up: float = 0.0  # the share of the run in which the rate rises; it then falls to 0
    clip_norm: float = 0.0  # of the gradient; 0 leaves it as it is

    @property
    def extra(self) -> str:
        return self.architecture.extra

    @property
    def sources(self) -> dict[str, str]:
        return self.architecture.sources

    def fault(self) -> str | None:
        return self.architecture.fault()

    def origins(self) -> list[str]:
        return self.architecture.origins()

    def caveat(self) -> str:
        return f"Only torch runs this model: wherever it is used needs the extra '{self.extra}'."

    def trainer(self, data: Dataset, device: str) -> "Trainer":
        from qindex.nsurl.trainer import TaskTrainer

        return TaskTrainer(data.train.as_pairs(), self, device)
