"""The drawing itself. Matplotlib joins Arabic letters and orders them right to left from 3.11."""

import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qindex.evaluation import measures
from qindex.nsurl.augment import StepCounts
from qindex.types import Flags, Floats, Sentence, TextPair

_LABELS_A_PANEL = 10
_WORDS_SHOWN = 20


def _figure(width: float, height: float) -> Figure:
    return Figure((width, height), dpi=110, layout="constrained")


def _plain(text: str, width: int) -> str:
    """Users' text, cut to fit. Between two dollar signs it would be set as a formula."""
    return (text if len(text) <= width else text[: width - 1] + "…").replace("$", r"\$")


def augmentation(counts: Sequence[StepCounts]) -> Figure:
    figure = _figure(7, 4)
    axes = figure.subplots()
    names = [("+ " if place else "") + step.step for place, step in enumerate(counts)]
    positive = [step.positive for step in counts]
    axes.bar(names, positive, label="Duplicates")
    tops = axes.bar(names, [step.negative for step in counts], bottom=positive, label="Others")
    axes.bar_label(tops, [f"{step.pairs:,}" for step in counts])
    axes.set(title="Examples after each augmentation step", ylabel="Pairs", ymargin=0.1)
    axes.legend()
    return figure


def lengths(pairs: Sequence[TextPair]) -> Figure:
    figure = _figure(8, 3.5)
    words = np.array([[len(question.split()) for question in pair] for pair in pairs])
    edges = np.arange(0, words.max() + 1, 1 + words.max() // 60)
    bins = [*(edges - 0.5), words.max() + 0.5]
    for side, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        axes.hist(words[:, side], bins, rwidth=0.9)
        axes.set(title=f"Question {side + 1}", xlabel="Words", ylabel="" if side else "Pairs")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def curves(losses: Mapping[str, Sequence[float]], dev_f1: Mapping[str, Sequence[float]]) -> Figure:
    panels = {"Training loss": losses} | ({"Dev F1": dev_f1} if dev_f1 else {})
    figure = _figure(5.5 * len(panels), 4)
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, lines) in zip(row, panels.items(), strict=True):
        for name, values in lines.items():
            axes.plot(range(1, len(values) + 1), values, marker=".", label=_plain(name, 45))
        axes.set(title=title, xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()
    return figure


def question_map(
    points: Floats, questions: Sequence[str], marked: Mapping[str, list[int]]
) -> Figure:
    """The whole map, and for each marked set of rows, a close look at where it is densest."""
    close_looks = -(-len(marked) // 2)
    figure = _figure(12, 6 + 3.6 * close_looks)
    grid = figure.add_gridspec(1 + close_looks, 2, height_ratios=[6, *[3.6] * close_looks])
    whole = figure.add_subplot(grid[0, :])
    whole.scatter(points[:, 0], points[:, 1], s=6, color="lightgrey")
    whole.set(title="t-SNE of the questions' vectors", xticks=[], yticks=[])
    for place, (name, rows) in enumerate(marked.items()):
        colour = f"C{place}"
        whole.scatter(points[rows, 0], points[rows, 1], s=10, color=colour, label=_plain(name, 30))
        axes = figure.add_subplot(grid[1 + place // 2, place % 2])
        axes.set(title=_plain(name, 30), xticks=[], yticks=[])
        near = _densest(points, rows)
        _close_look(axes, points, questions, near, [colour if r in rows else "grey" for r in near])
    if marked:
        whole.legend()
    return figure


def _densest(points: Floats, rows: list[int]) -> list[int]:
    """All the questions nearest to the most crowded of `rows`, marked or not."""
    apart = np.linalg.norm(points[rows, None] - points[rows], axis=-1)
    centre = points[rows[np.sort(apart)[:, :_LABELS_A_PANEL].sum(axis=1).argmin()]]
    return list(np.linalg.norm(points - centre, axis=1).argsort()[:_LABELS_A_PANEL])


def _close_look(
    axes: Axes, points: Floats, questions: Sequence[str], rows: list[int], colours: list[str]
) -> None:
    """Labels stand in a column, joined to their points, so that none covers another."""
    axes.scatter(points[rows, 0], points[rows, 1], color=colours)
    left, right = axes.get_xlim()
    axes.set_xlim(left, left + 2.8 * (right - left))
    for rank, row in enumerate(sorted(rows, key=lambda row: points[row, 1])):
        axes.annotate(
            _plain(questions[row], 48),
            tuple(points[row]),
            (0.42, (rank + 0.5) / len(rows)),
            textcoords="axes fraction",
            verticalalignment="center",
            arrowprops={"arrowstyle": "-", "color": "lightgrey", "relpos": (0, 0.5)},
        )


def attention(sentences: Sequence[Sentence], shares: Sequence[Floats]) -> Figure:
    figure = _figure(8, 1.9 * len(sentences))
    column = figure.subplots(len(sentences), squeeze=False, sharey=True)[:, 0]
    for axes, words, weights in zip(column, sentences, shares, strict=True):
        shown = [_plain(word, 16) for word in words[:_WORDS_SHOWN]]
        places = range(len(shown))
        axes.bar_label(axes.bar(places, weights[: len(shown)]), fmt="%.2f")
        axes.set_xticks(places, shown, fontsize=13 if len(shown) < 10 else 8)
        axes.set(ylabel="Attention", ymargin=0.2)
        if _runs_right_to_left(" ".join(words)):
            axes.invert_xaxis()
    return figure


def reliability(sets: Mapping[str, tuple[Floats, Flags]]) -> Figure:
    """For each named set, its scores and its labels."""
    figure = _figure(6, 6.5)
    shares, counts = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    shares.plot([0, 1], [0, 1], "--", color="grey", label="Calibrated")
    for name, scored in sets.items():
        pairs, scores, duplicates = zip(*measures.reliability(*scored), strict=True)
        error = measures.calibration_error(*scored)
        shares.plot(scores, duplicates, "o-", label=f"{_plain(name, 40)}: error {error:.3f}")
        counts.plot(scores, pairs, "o-")
    shares.set(title="How often a score comes true", ylabel="Share that are duplicates")
    shares.legend()
    counts.set(xlabel="Score", ylabel="Pairs", yscale="log")
    return figure


def _runs_right_to_left(text: str) -> bool:
    directions = [unicodedata.bidirectional(character) for character in text]
    return next((way != "L" for way in directions if way in ("L", "R", "AL")), False)
