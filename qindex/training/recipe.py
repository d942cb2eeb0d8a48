"""How a model is trained."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from qindex.model.config import Config
from qindex.nsurl.config import SiameseConfig, TaskConfig
from qindex.training.augmentation import STEPS, Step


@dataclass(frozen=True)
class Recipe:
    """For qindex's own network."""

    architecture: Config = field(default_factory=Config)
    start: str = ""  # a model to go on from, by name or folder; it brings its architecture
    teacher: str = ""  # a model whose ranking it also learns, on unlabelled rows too
    teacher_weight: float = 2.0
    seed: int = 1
    epochs: int = 3
    batch_questions: int = 96
    neighbourhood_questions: int = 24  # a batch is made of neighbourhoods of this size
    learning_rate: float = 1e-3
    reranker_rate: float = 2e-4  # for its layers, which are trained whole
    embedding_rate: float = 5e-3  # a token is met seldom, so it must learn fast
    reranked_pairs: float = 1.0  # in a batch, for each of its questions
    reranker_weight: float = 2.0
    anchor_weight: float = 1.0  # of the loss that holds the vectors near where they started
    temperature: float = 0.05  # of the contrastive loss
    contrastive_weight: float = 1.0
    mined_negatives: int = 2  # for each question, its nearest batch mates that have no label
    mined_weight: float = 0.5
    retyped_share: float = 0.1  # of a batch's questions, each also given with slips or courtesies
    least_spelling_weight: float = 0.3  # the weight is raised to this after the last epoch
    head_trust: float = 0.5  # the share of the MLP's correction that is kept after it
    calibrate: bool = True  # whether scores are then scaled to be true of the dev sets
    dev_share: float = 0.1  # held out when no dev file is given; with 0 the threshold is 0.5


@dataclass(frozen=True)
class TaskRecipe:
    """For a system of the shared task. It trains on every pair given, and decides at 0.5.

    The defaults are Tha3aroon's, sections 2.2 and 3.1.
    """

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


AnyRecipe: TypeAlias = Recipe | TaskRecipe
