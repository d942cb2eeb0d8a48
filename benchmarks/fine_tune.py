"""The backbone, fine-tuned by sentence-transformers: python -m benchmarks.fine_tune DATASETS

It learns from the rows of `make model`, so run `make models/data` first. Run it again to resume.
"""

import hashlib
import random
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import torch
import typer
from tqdm import tqdm

from benchmarks import peers
from benchmarks.written import GROUPS, MESSAGES
from qindex.files import replacing
from qindex.io.pairs import (
    Pair,
    has_pairs,
    labelled_pairs,
    members_of,
    pairs_of,
    read_pairs_or_groups,
)
from qindex.model.saved import CHECKPOINT_FILE
from qindex.text import normalise
from qindex.training.dataset import files_in
from qindex.training.examples import Examples, families_of
from qindex.training.trainer import mixed_precision, rise_and_fall

# The files that `make model` gives as --dev or --exclude.
HELD_OUT = [
    "{joined}/dev/desk.csv",
    "{joined}/dev/patients.csv",
    "{joined}/unseen.csv",
    "{datasets}/people/stackfaq_dev.csv",
    "{datasets}/people/sts2016_dev.csv",
    "{datasets}/q2q/unseen_dev.csv",
    "{datasets}/q2q/unseen_test.csv",
    "{datasets}/trivia/test.csv",
    "{datasets}/trivia/train.csv",
]
_BATCH = 64
_RATE = 5e-5  # the library's default
_WARM_UP = 0.1
_ENCODED_AT_ONCE = 32
_CHECKPOINT_SECONDS = 120


class Example(NamedTuple):
    question: str
    duplicate: str  # with none known, the question itself
    near_misses: list[str]


def read_rows(path: Path) -> Examples:
    """As they were typed: qindex's normalising is no part of the peer."""
    return Examples.joined(
        [
            Examples(labelled_pairs(table)) if has_pairs(table) else Examples([], members_of(table))
            for table in map(read_pairs_or_groups, files_in(path))
        ]
    )


def questions_in(file: Path) -> list[str]:
    if has_pairs(table := read_pairs_or_groups(file)):
        return list(chain(*pairs_of(table)))
    return [member.question for member in members_of(table)]


def examples_of(rows: Examples, rng: random.Random) -> list[Example]:
    """Shuffled, with each question in about one."""
    together = [[example] for example in _of_pairs(rows.pairs)]
    for family in families_of(rows.members):
        together += _of_family([[member.question for member in group] for group in family], rng)
    return list(chain(*rng.sample(together, len(together))))


def _of_pairs(pairs: Sequence[Pair]) -> list[Example]:
    examples = [Example(first, second, []) for first, second, duplicate in pairs if duplicate]
    holding = {question: each for each in examples for question in each[:2]}
    for first, second, _ in (pair for pair in pairs if not pair.duplicate):
        if first not in holding and second in holding:
            first, second = second, first
        if first not in holding:
            holding[first] = Example(first, first, [])
            examples.append(holding[first])
        holding[first].near_misses.append(second)
    return examples


def _of_family(groups: list[list[str]], rng: random.Random) -> Iterator[list[Example]]:
    """Duplicates go two by two, and the questions with no duplicate are dealt out among them.

    Each list has one example of each group: in one batch, they are each other's near misses.
    """
    groups = sorted((rng.sample(group, len(group)) for group in groups), key=len, reverse=True)
    paired = [group for group in groups if len(group) > 1] or groups[:1]
    alone = [question for (question,) in groups[len(paired) :]]
    starts, rivals = range(0, len(paired[0]), 2), list(chain(*groups[1:]))
    for turn, at in enumerate(starts):
        first, *others = (
            Example(group[at], group[(at + 1) % len(group)], [])
            for group in paired
            if at < len(group)
        )
        first.near_misses.extend(alone[turn :: len(starts)])
        if rivals and not (others or first.near_misses):
            first.near_misses.append(rng.choice(rivals))
        yield [first, *others]


def train(model: Any, examples: Sequence[Example], checkpoint: Path) -> None:
    """One epoch, in a plain loop: the library's trainer needs two more packages."""
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

    model[0].auto_model.get_input_embeddings().requires_grad_(False)
    weights = {name: each for name, each in model.named_parameters() if each.requires_grad}
    optimizer = torch.optim.AdamW(weights.values(), _RATE, weight_decay=0.0, fused=True)
    ranking_loss = MultipleNegativesRankingLoss(model.train())
    batches = [examples[start : start + _BATCH] for start in range(0, len(examples), _BATCH)]
    stamp, done, saved_at = hashlib.sha256(repr(batches).encode()).hexdigest(), 0, time.monotonic()
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        if saved["stamp"] != stamp:
            raise SystemExit(f"{checkpoint} is of a run on other rows. Delete it to start again.")
        model.load_state_dict(saved["weights"], strict=False)
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["done"]

    for step in (bar := tqdm(range(done, len(batches)), initial=done, total=len(batches))):
        torch.manual_seed(step)  # so that a resumed run has the same dropout
        questions, duplicates, near_misses = zip(*batches[step], strict=True)
        vectors = _embed(model, [*questions, *duplicates, *chain(*near_misses)])
        columns = [vectors[: len(questions)], vectors[len(questions) :]]
        loss = ranking_loss.compute_loss_from_embeddings(columns, None)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimizer.param_groups[0]["lr"] = _RATE * rise_and_fall(step / len(batches), _WARM_UP)
        optimizer.step()
        bar.set_postfix_str(f"loss {loss.item():.3f}", refresh=False)
        if time.monotonic() - saved_at >= _CHECKPOINT_SECONDS:
            state = {"weights": weights, "optimizer": optimizer.state_dict()}
            with replacing(checkpoint) as draft:
                torch.save(state | {"stamp": stamp, "done": step + 1}, draft)
            saved_at = time.monotonic()


def _embed(model: Any, texts: list[str]) -> torch.Tensor:
    """Texts of like length go together, so that little time is spent on padding."""
    order = torch.tensor([len(model.tokenizer.tokenize(text)) for text in texts]).argsort()
    features = (
        model.preprocess([texts[row] for row in rows]).items()
        for rows in order.split(_ENCODED_AT_ONCE)
    )
    on_device = (
        {name: each.to(model.device) if torch.is_tensor(each) else each for name, each in inputs}
        for inputs in features
    )
    with mixed_precision(model.device):
        vectors = [model(each)["sentence_embedding"] for each in on_device]
    return torch.cat(vectors).float()[order.argsort()]


def main(
    datasets: Path,
    share: float = typer.Option(1.0, min=0, max=1, help="Of the examples, to train on."),
    joined: Path = Path("models/data"),
    out: Path = peers.FINE_TUNED,
) -> None:
    files = (Path(file.format(joined=joined, datasets=datasets)) for file in HELD_OUT)
    held_out = {normalise(question) for file in files for question in questions_in(file)}
    folders = GROUPS / "train", MESSAGES / "train", joined / "train"
    rows = Examples.joined([read_rows(folder) for folder in folders]).without(held_out)
    examples = examples_of(rows, random.Random(1))
    uses = sum(2 + len(each.near_misses) for each in examples) / len(rows.questions)
    print(f"{len(rows):,} rows make {len(examples):,} examples, with {uses:.2f} uses a question.")

    out.mkdir(parents=True, exist_ok=True)
    model = peers.backbone()
    train(model, examples[: round(share * len(examples))], out / CHECKPOINT_FILE)
    model.save(str(out), create_model_card=False)
    (out / CHECKPOINT_FILE).unlink(missing_ok=True)


if __name__ == "__main__":
    typer.run(main)
