"""Which runs the tables need, and where each keeps its model and its predictions."""

from dataclasses import dataclass, replace
from pathlib import Path

from qindex.nsurl.config import BertConfig
from qindex.nsurl.recipe import TaskRecipe
from qindex.training.recipe import BaseRecipe
from qindex.training.recipe_file import RecipeBook

CELLS = {
    "paper-gru": "GRU",
    "paper-lstm": "LSTM",
    "paper-chunk4": "ON-LSTM, chunks of 4",
    "paper": "ON-LSTM, chunks of 8",
}
STAGES = {
    "paper-original": "O",
    "paper-transitive": "O+T",
    "paper-symmetric": "O+T+S",
    "paper": "O+T+S+R",
}
SYSTEMS = {
    "paper": "Tha3aroon",
    "pairs": "qindex's own network",
    "pairs-format-2": "qindex's own network, model format 2",
    "speech-translation": "Speech Translation, linear SVM",
    "speech-translation-logistic": "Speech Translation, logistic regression",
    "speech-translation-bernoulli": "Speech Translation, Bernoulli naive Bayes",
    "speech-translation-multinomial": "Speech Translation, multinomial naive Bayes",
    "speech-translation-passive-aggressive": "Speech Translation, passive-aggressive",
    "speech-translation-perceptron": "Speech Translation, perceptron",
    "speech-translation-sgd": "Speech Translation, SGD",
    "speech-translation-cnn": "Speech Translation, CNN",
    "onekaggler": "onekaggler",
    "paper-fasttext": "Tha3aroon, FastText",
    "paper-last-state": "Tha3aroon, last state",
    "paper-english": "Tha3aroon, translated to English",
    "inception": "The Inception",
    "inception-augmented": "The Inception, augmented data",
}
BATCHINGS = {"paper": "By component", "paper-shuffled": "At random"}
RETIRED = {"pairs-format-2"}  # no recipe makes these, but their predictions are kept
VOTING = {*CELLS, *STAGES, "inception"}


@dataclass(frozen=True, order=True)
class Run:
    split: str
    recipe: str
    seed: int

    def __str__(self) -> str:
        return f"{self.split}/{self.recipe}/seed-{self.seed}"


@dataclass(frozen=True)
class Study:
    datasets: Path
    results: Path  # small enough to keep in version control
    models: Path
    epochs: int  # for the paper's recipes
    seeds: int
    sources: dict[str, str | None]
    whole_bert: bool = False

    def runs(self) -> list[Run]:
        runs = [
            Run("seen", recipe, seed)
            for recipe in SYSTEMS | CELLS | STAGES
            for seed in range(1, (self.seeds if recipe in VOTING else 1) + 1)
        ]
        return runs + [Run("unseen", recipe, 1) for recipe in SYSTEMS | BATCHINGS]

    @property
    def whole_file(self) -> Path:
        return self.datasets / "q2q" / "train.csv"

    def file(self, split: str, part: str) -> Path:
        return self.datasets / "q2q" / f"{split}_{part}.csv"

    def recipe(self, run: Run) -> BaseRecipe | None:
        """None for a retired run, and for one that needs a translator when none was named."""
        if run.recipe in RETIRED:
            return None
        recipe = replace(RecipeBook(TaskRecipe).load(run.recipe), seed=run.seed)
        if run.recipe.startswith("paper"):
            recipe = replace(recipe, epochs=self.epochs)
        if run.recipe.startswith("inception") and not self.whole_bert:
            assert isinstance(recipe, TaskRecipe) and isinstance(recipe.architecture, BertConfig)
            # A fifth of the work. 320 batches hold each original pair, or a part of the augmented.
            recipe = replace(
                recipe,
                architecture=replace(recipe.architecture, frozen_layers=6),
                epochs=1,
                epoch_batches=320,
                learning_rate=1e-4,
            )
        usable = recipe.sources
        if "translator" in usable and not self.sources["translator"]:
            return None
        named = {setting: self.sources.get(setting) for setting in usable}
        if "word_vectors" in usable:
            named["word_vectors"] = self.sources[vars(recipe.architecture)["words"]]
        if "translator" in usable:
            named.pop("elmo")  # it is the Arabic one
        elif named.get("elmo"):
            named.pop("backbone")
        return recipe.with_sources(**named)
