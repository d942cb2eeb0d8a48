from pathlib import Path

import numpy as np
from matplotlib.image import imread
from matplotlib.textpath import TextPath

from qindex.nsurl import charts
from qindex.nsurl.figures import plot, save
from qindex.training.dataset import DataFiles
from qindex.training.recipe_file import load_recipe
from qindex.training.run import train


def outline(text):
    return TextPath((0, 0), text).vertices


def test_arabic_is_joined_and_runs_right_to_left():
    assert np.ptp(outline("ببب")[:, 0]) < 2 * np.ptp(outline("ب")[:, 0])
    x, y = outline("اسس").T
    assert x[y.argmax()] > 0.8 * x.max()  # the tall alef comes first, so it is on the right


def test_the_first_word_of_an_arabic_question_is_on_the_right():
    figure = charts.attention([["ما", "هو"], ["what", "is"]], [np.array([0.3, 0.7])] * 2)
    assert [axes.xaxis_inverted() for axes in figure.axes] == [True, False]


def test_users_text_is_not_set_as_a_formula():
    figure = charts.attention([["$\\nothing$"]], [np.array([1.0])])
    assert save(figure, Path("figure.png")).stat().st_size


def test_the_command_draws_them_all(qindex, pairs_file, paper_seeds):
    done = qindex("plot", pairs_file, "--model", paper_seeds, "--mark", "سعر", "--out", "figures")
    names = ["augmentation", "lengths", "curves", "map", "attention", "reliability"]
    assert done.stdout.split() == [f"figures/{name}.png" for name in names]
    for file in done.stdout.split():
        assert np.ptp(imread(file)[..., :3], axis=-1).max() > 0.4  # something is drawn in colour


def test_a_model_gets_the_figures_that_it_has(pairs_file):
    train(DataFiles([pairs_file]), Path("svm"), load_recipe("speech-translation"))
    drawn = [path.stem for path in plot(pairs_file, Path("figures"), ["svm"])]
    assert drawn == ["augmentation", "lengths", "reliability"]
