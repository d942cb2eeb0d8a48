"""What each figure shows, taken from a file of pairs and from models."""

import logging
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from qindex.errors import QindexError, needs_extra
from qindex.evaluation.vote import each_model
from qindex.files import replacing
from qindex.io.pairs import Pair, labels_of, questions_of, read_labelled_pairs
from qindex.io.reading import Files, each_file
from qindex.io.writing import check_destination
from qindex.model.device import Device
from qindex.model.matcher import Matcher, require_words
from qindex.model.saved import SavedModel
from qindex.nsurl.augment import augment_and_count
from qindex.text import normalise
from qindex.training.records import HISTORY_FILE, History

with needs_extra("paper"):
    from matplotlib.figure import Figure
    from sklearn.manifold import TSNE

    from qindex.nsurl import charts

log = logging.getLogger(__name__)

MAPPED_QUESTIONS = 3000
SCORED_PAIRS = 3000
_OF_A_MODEL = ("curves", "map", "attention", "reliability")


def plot(
    file: Files,
    out: Path,
    models: Sequence[str] = (),
    *,
    marks: Sequence[str] = (),
    questions: Sequence[str] = (),
    device: Device = "auto",
    encoding: str | None = None,
    replace: bool = False,
) -> Iterator[Path]:
    """Draw each figure into the folder `out`. All but the curves are of the first model."""
    for text in (*marks, *questions):
        require_words(text)
    folders = each_model(models)
    if out.is_file():
        raise QindexError(f"{out} is a file. Give --out a folder for the figures.")
    for name in ("augmentation", "lengths", *(_OF_A_MODEL if folders else ())):
        check_destination(out / f"{name}.png", [".png"], each_file(file), replace=replace)
    for folder in folders[1:]:
        SavedModel.load(folder)  # so that a mistyped one is not taken for one without curves
    matcher = Matcher.load(folders[0], device=device) if folders else None
    pairs = read_labelled_pairs(file, encoding)
    yield save(charts.augmentation(augment_and_count(pairs)[1]), out / "augmentation.png")
    yield save(charts.lengths([pair[:2] for pair in pairs]), out / "lengths.png")
    if matcher is None:
        return

    asked = questions_of(pairs)
    figures = {
        "curves": _curves(folders),
        "map": _map(matcher, asked, marks),
        "attention": _attention(matcher, questions or asked[:4]),
        "reliability": _reliability(matcher, pairs),
    }
    for name, figure in figures.items():
        if figure:
            yield save(figure, out / f"{name}.png")


def save(figure: Figure, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        figure.savefig(draft, format="png")
    return path


def _curves(folders: Sequence[str]) -> Figure | None:
    recorded = [folder for folder in folders if Path(folder, HISTORY_FILE).exists()]
    runs = {folder: epochs for folder in recorded if (epochs := History.load(Path(folder)).epochs)}
    if not runs:
        log.info("No curves: no model given has a record of its epochs.")
        return None
    losses = {name: [epoch["loss"] for epoch in epochs] for name, epochs in runs.items()}
    dev_f1 = {
        f"{name}, {Path(dev).name}": [100 * [*epoch["dev_f1"].values()][place] for epoch in epochs]
        for name, epochs in runs.items()
        for place, dev in enumerate(epochs[0]["dev_f1"])
    }
    return charts.curves(losses, dev_f1)


def _map(matcher: Matcher, questions: list[str], marks: Sequence[str]) -> Figure | None:
    texts = list(dict.fromkeys(map(matcher.normalise, questions)))
    has_vectors = matcher.model.config.vector_size
    if not has_vectors or len(texts) < 4:
        log.info("No map: it needs a Siamese model and four questions.")
        return None
    texts = random.Random(1).sample(texts, min(len(texts), MAPPED_QUESTIONS))
    layout = TSNE(perplexity=min(30, len(texts) / 3), random_state=1)
    points = layout.fit_transform(matcher.encode(texts))

    plain = [normalise(text) for text in texts]
    marked = {}
    for mark in marks or _commonest_openings(texts):
        if rows := [row for row, text in enumerate(plain) if normalise(mark) in text]:
            marked[mark] = rows
        else:
            log.warning("No question on the map has %r in it.", mark)
    return charts.question_map(points, texts, marked)


def _commonest_openings(texts: Sequence[str]) -> list[str]:
    openings = Counter(" ".join(text.split()[:2]) for text in texts)
    return [opening for opening, _ in openings.most_common(4)]


def _attention(matcher: Matcher, questions: Sequence[str]) -> Figure | None:
    texts = list(map(matcher.normalise, questions))
    shares = [each for each in map(matcher.attention, texts) if each is not None]
    if not shares:
        log.info("No attention: the model has none on a question's words.")
        return None
    return charts.attention(list(map(matcher.model.config.normaliser.words, texts)), shares)


def _reliability(matcher: Matcher, pairs: list[Pair]) -> Figure:
    sample = random.Random(1).sample(pairs, min(len(pairs), SCORED_PAIRS))
    scores = [result.score for result in matcher.compare_many(pair[:2] for pair in sample)]
    return charts.reliability({matcher.model.name: (np.array(scores), labels_of(sample))})
