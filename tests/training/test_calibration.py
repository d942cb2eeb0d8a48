import numpy as np
import pytest

from qindex.odds import probability
from qindex.training.calibration import choose_threshold, fit_scaling


def test_scaling_undoes_overconfidence():
    rng = np.random.default_rng(1)
    truth = rng.normal(0, 2, 5000)
    labels = rng.random(5000) < probability(truth)
    assert fit_scaling([(4 * truth[:, None] + 2, labels)]) == pytest.approx((0.25, -0.5), abs=0.06)


def test_a_few_pairs_all_right_do_not_make_the_model_certain():
    slope, offset = fit_scaling(
        [(np.array([[-1.0], [-1], [1], [1]]), np.array([0, 0, 1, 1], bool))]
    )
    assert probability(slope + offset) == pytest.approx(0.75, abs=0.01)


def test_evidence_that_says_nothing_gets_almost_no_weight():
    rng = np.random.default_rng(1)
    evidence = rng.normal(0, 2, (5000, 2))
    labels = rng.random(5000) < probability(evidence[:, 0])
    assert fit_scaling([(evidence, labels)]) == pytest.approx((1, 0, 0), abs=0.08)


def test_the_threshold_is_in_the_middle_of_the_gap():
    scores, labels = np.array([0.1, 0.6, 0.8, 0.9]), np.array([0, 0, 1, 1], dtype=bool)
    assert choose_threshold([(scores, labels)]) == pytest.approx(0.7, abs=0.011)


def test_a_pair_that_is_probably_different_is_never_called_a_duplicate():
    scores, labels = np.array([0.1, 0.2, 0.3, 0.6]), np.array([0, 0, 1, 1], dtype=bool)
    assert choose_threshold([(scores, labels)]) == pytest.approx(0.55, abs=0.011)


def test_the_threshold_suits_every_dev_set():
    labels = np.array([False, True])
    sets = [(np.array([0.1, 0.8]), labels), (np.array([0.6, 0.9]), labels)]
    assert choose_threshold(sets) == pytest.approx(0.7, abs=0.011)
