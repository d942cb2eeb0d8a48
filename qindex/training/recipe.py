"""How a model is trained."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from qindex.errors import QindexError
from qindex.model.bert import Bert
from qindex.model.config import STUDENT_SETTINGS, Config
from qindex.model.hub import fetch_backbone, loading
from qindex.model.registry import ModelConfig
from qindex.model.saved import SavedModel

if TYPE_CHECKING:
    from qindex.training.dataset import Dataset
    from qindex.training.trainer import Trainer

_CANNOT_START = (
    "Only qindex's own network can go on from a model. "
    "Leave --from out, or give it and --recipe ones of that network."
)


@dataclass(frozen=True)
class BaseRecipe(ABC):
    """All that a run asks of a way of training. It needs no torch until `trainer`."""

    systems: ClassVar[tuple[type[ModelConfig], ...]]  # those that it can train
    folder: ClassVar[Path]  # of the recipes that are shipped
    shares: ClassVar[set[str]]  # settings from 0 to under 1
    may_be_zero: ClassVar[set[str]]  # any other number must be positive
    tunes_on_dev: ClassVar[bool] = False  # or else it decides at 0.5, and is only measured on them

    architecture: ModelConfig
    seed: int
    epochs: int

    @property
    @abstractmethod
    def extra(self) -> str:
        """The one that training needs."""

    @property
    @abstractmethod
    def sources(self) -> dict[str, str]:
        """The settings of the architecture that name a pretrained part, if it would use them."""

    @property
    def held_out_share(self) -> float:
        """Of the rows, when no dev set is given."""
        return 0

    @property
    def imitates(self) -> bool:
        """Whether the new model only imitates the starting one, and so needs no labels."""
        return False

    @abstractmethod
    def fault(self) -> str | None:
        """What to change, if the settings do not fit together."""

    @abstractmethod
    def origins(self) -> list[str]:
        """Sentences for the card, on what the model took from others."""

    @abstractmethod
    def caveat(self) -> str | None:
        """If the model will not run in a plain install, a sentence that says so."""

    @abstractmethod
    def trainer(self, data: "Dataset", device: str) -> "Trainer": ...

    def starting_model(self) -> SavedModel | None:
        return None

    def with_start(self, name: str | None = None) -> Self:
        """Name the model to go on from, or take the recipe's, and take up its architecture."""
        if name:
            raise QindexError(_CANNOT_START)
        return self

    def with_sources(self, **named: str | None) -> Self:
        """Name pretrained parts. Paths become absolute, so that they are found from anywhere."""
        given = {setting: name for setting, name in named.items() if name}
        recipe = self._with_config({s: given[s] for s in given if s in vars(self.architecture)})
        if useless := [setting for setting in given if setting not in recipe.sources]:
            flag = f"--{useless[0].replace('_', '-')}"
            raise QindexError(f"This run has no use for {flag}. Leave it out, or change --recipe.")
        paths = {s: Path(name).expanduser() for s, name in recipe.sources.items() if name}
        return recipe._with_config({s: str(paths[s].resolve()) for s in paths if paths[s].exists()})

    def _with_config(self, changes: dict[str, str]) -> Self:
        return replace(self, architecture=replace(self.architecture, **changes))


@dataclass(frozen=True)
class Recipe(BaseRecipe):
    """For qindex's own network."""

    systems = (Config,)
    folder = Path(__file__).parent.parent / "recipes"
    shares: ClassVar = {"dropout", "dev_share", "retyped_share"}
    may_be_zero: ClassVar = {
        "seed", "teacher_weight", "reranked_pairs", "reranker_weight", "anchor_weight",
        "contrastive_weight", "mined_negatives", "mined_weight", "least_spelling_weight",
        "head_trust", "adapter_rank", "embedding_rank", "opening_weight", "recurrent_layers",
        "head_bound", "reranker_layers", "look_share", "near_miss_leeway", "student_layers",
        "made_up_share",
    }  # fmt: skip
    tunes_on_dev = True

    architecture: Config = field(default_factory=Config)
    start: str = ""  # a model to go on from, by name or folder; it brings its architecture
    teacher: str = ""  # a model whose ranking it also learns, on unlabelled rows too
    teacher_weight: float = 2.0
    distil: bool = False  # train nothing but a new student, on the vectors of `start`
    made_up_share: float = 0.3  # to distil on, so many made-up texts for each real one
    seed: int = 1
    epochs: int = 3
    batch_questions: int = 72
    neighbourhood_questions: int = 24  # a batch is made of neighbourhoods of this size
    learning_rate: float = 1e-3
    reranker_rate: float = 2e-4  # for its layers, which are trained whole
    embedding_rate: float = 5e-3  # a token is met seldom, so it must learn fast
    reranked_pairs: float = 1.25  # in a batch, for each of its questions
    reranker_weight: float = 2.0
    anchor_weight: float = 3.0  # of the loss that holds the vectors near where they started
    temperature: float = 0.05  # of the contrastive loss
    near_miss_leeway: float = 0.1  # in cosine, how much nearer than a duplicate one may be
    contrastive_weight: float = 1.0
    mined_negatives: int = 2  # for each question, its nearest batch mates that have no label
    mined_weight: float = 0.25
    retyped_share: float = 0.1  # of a batch's questions, each also given with slips or courtesies
    least_spelling_weight: float = 0.2  # the weight is raised to this after the last epoch
    head_trust: float = 0.5  # the share of the MLP's correction that is kept after it
    calibrate: bool = True  # whether scores are then scaled to be true of the dev sets
    dev_share: float = 0.1  # held out when no dev file is given; with 0 the threshold is 0.5

    @property
    def extra(self) -> str:
        return "train"

    @property
    def sources(self) -> dict[str, str]:
        return {"backbone": self.architecture.backbone}

    @property
    def held_out_share(self) -> float:
        return self.dev_share

    @property
    def imitates(self) -> bool:
        return self.distil

    def fault(self) -> str | None:
        config = self.architecture
        if config.look_share or config.text_format != 3:
            return "leave out look_share and text_format. Set reranker_layers."
        if config.hidden_size % 8 or config.hidden_size % config.chunk_size:
            return "make hidden_size a multiple of 8 and of chunk_size."
        if config.student_layers and not (config.backbone and config.reranker_layers):
            return "a student needs a backbone and reranker_layers."
        if self.distil and not (self.start and config.student_layers):
            return "to distil, set start and student_layers."
        return None

    def origins(self) -> list[str]:
        begun = "distilled from" if self.distil else "adapted from"
        return [
            f"It was {how} `{name}`, whose licence holds for it too."
            for how, name in ((begun, self.start), ("taught by", self.teacher))
            if name
        ]

    def caveat(self) -> str | None:
        if not (name := self.architecture.backbone):
            return None
        start = self.starting_model()
        files = fetch_backbone(name, start.backbone if start else None)
        with loading(files):
            if Bert.in_folder(files.folder):
                return None
        return (
            "The backbone is not of the family of BERT, RoBERTa and XLM-R, so the model has no "
            "reranker, and only torch runs it: wherever it is used needs the extra 'paper'."
        )

    def trainer(self, data: "Dataset", device: str) -> "Trainer":
        from qindex.training.search_trainer import SearchTrainer
        from qindex.training.student_trainer import StudentTrainer

        return (StudentTrainer if self.distil else SearchTrainer)(data, self, device)

    def starting_model(self) -> SavedModel | None:
        return SavedModel.load(self.start) if self.start else None

    def with_start(self, name: str | None = None) -> Self:
        if not (name := name or self.start):
            return self
        model = SavedModel.load(name)
        if model.config.system != self.architecture.system:
            raise QindexError(_CANNOT_START)
        config = replace(model.config_of(Config), text_format=3, look_share=0.0)  # as format 3
        unset = Config()
        if self.distil:
            student = {name: vars(self.architecture)[name] for name in STUDENT_SETTINGS}
            config, unset = replace(config, **student), replace(unset, **student)
        if self.architecture not in (unset, config):
            raise QindexError(
                f"The model {name} brings its own architecture and backbone. "
                "Leave out --backbone and the recipe's [architecture]."
            )
        return replace(self, start=name, architecture=config)
