from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread

from qindex.io.pairs import Pair
from qindex.nsurl import charts
from qindex.nsurl.augment import augment_and_count
from qindex.nsurl.figures import plot, save
from qindex.training.dataset import DataFiles
from qindex.training.run import train
from tests import tiny


def ink_of_word(word):
    """The dark pixels of the word under its bar, in the figure of attention as it is drawn."""
    figure = charts.attention([[word]], [np.array([1.0])])
    figure.set_dpi(250)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    (label,) = figure.axes[0].get_xticklabels()
    left, bottom, right, top = label.get_window_extent().extents.astype(int)
    return np.asarray(canvas.buffer_rgba())[::-1][bottom:top, left:right, 0] < 128


def test_the_figure_joins_arabic_letters_and_runs_them_right_to_left():
    inked = ink_of_word("دسس").any(axis=0)  # no letter joins onto the left of a dal
    joined, dal = map(len, "".join(np.where(inked, "#", " ")).split())
    assert joined > 2 * dal


def test_the_bars_show_the_counts_after_each_step():
    counts = augment_and_count([Pair("a", "b", True), Pair("b", "c", False)])[1]
    duplicates, others = charts.augmentation(counts).axes[0].containers
    assert [bar.get_height() for bar in duplicates] == [1, 1, 2, 5]
    assert [(bar.get_y(), bar.get_height()) for bar in others] == [(1, 1), (1, 2), (2, 4), (5, 4)]


def test_the_reliability_curve_sets_scores_against_how_often_they_come_true():
    scored = np.array([0.12, 0.18, 0.9, 0.9, 0.9, 0.9]), np.array([0, 1, 1, 1, 1, 0], dtype=bool)
    _, curve = charts.reliability({"mine": scored}).axes[0].lines
    np.testing.assert_allclose(curve.get_xydata(), [[0.15, 0.5], [0.9, 0.75]])
    assert curve.get_label() == "mine: error 0.217"


def test_the_first_word_of_an_arabic_question_is_on_the_right():
    figure = charts.attention([["ما", "هو"], ["what", "is"]], [np.array([0.3, 0.7])] * 2)
    assert [axes.xaxis_inverted() for axes in figure.axes] == [True, False]


def test_users_text_is_not_set_as_a_formula():
    figure = charts.attention([["$\\nothing$"]], [np.array([1.0])])
    assert save(figure, Path("figure.png")).stat().st_size


def test_the_command_draws_them_all(cli, pairs_file, paper_seeds):
    done = cli("plot", pairs_file, "--model", paper_seeds, "--mark", "سعر", "--out", "figures")
    names = ["augmentation", "lengths", "curves", "map", "attention", "reliability"]
    assert done.stdout.split() == [f"figures/{name}.png" for name in names]
    for file in done.stdout.split():
        assert np.ptp(imread(file)[..., :3], axis=-1).max() > 0.4  # something is drawn in colour


def test_a_model_gets_the_figures_that_it_has(pairs_file):
    train(DataFiles([pairs_file]), Path("svm"), tiny.RECIPES.load("speech-translation"))
    drawn = [path.stem for path in plot(pairs_file, Path("figures"), ["svm"])]
    assert drawn == ["augmentation", "lengths", "reliability"]
