import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from qindex import Index, QindexError
from qindex.evaluation.measures import calibration_error
from qindex.model.matcher import in_doubt
from qindex.odds import probability
from qindex.search.calibration import _estimate, fit_threshold
from tests import tiny
from tests.conftest import SAMPLE

NEAR = [(f"ما ثمن {dish}؟", f"ما هو ثمن {dish}؟", 1) for dish in tiny.DISHES]
FAR = [(f"ما ثمن {dish}؟", "where is my card?", 0) for dish in tiny.DISHES]


@pytest.fixture
def index(sample_index):
    shutil.copytree(sample_index.info().path, "indexes/default")
    with Index.open() as opened:
        yield opened


def drawn(rng, count):
    labels = rng.random(count) < 0.5
    return probability(rng.normal(np.where(labels, 2.5, -2.5), 2)), labels


def test_fifty_pairs_give_the_precision_asked_and_honest_intervals():
    rng = np.random.default_rng(1)
    scores, labels = drawn(rng, 20_000)
    precisions, covered = [], []
    for _ in range(60):
        try:
            threshold, precision, recall = fit_threshold(*drawn(rng, 50), 0.9)
        except QindexError:
            continue
        called = scores >= threshold
        precisions.append(labels[called].mean())
        covered.append(precision.low <= precisions[-1] <= precision.high)
        covered.append(recall.low <= called[labels].mean() <= recall.high)
    assert len(precisions) > 55
    assert 0.9 < np.mean(precisions) < 0.95
    assert np.mean(covered) > 0.9


def test_no_threshold_is_given_that_is_expected_to_miss():
    rng, refusals = np.random.default_rng(1), []
    for _ in range(40):
        labels = rng.random(26) < 0.4
        try:
            assert (
                fit_threshold(probability(rng.normal(labels * 1.0)), labels, 0.8)[1].expected >= 0.8
            )
        except QindexError as error:
            refusals.append(str(error))
    assert len(refusals) < 40
    assert any("on pairs that did not choose it" in refusal for refusal in refusals)


def test_more_precision_costs_recall():
    pairs = drawn(np.random.default_rng(1), 500)
    (low, _, many), (high, _, few) = (fit_threshold(*pairs, wanted) for wanted in (0.8, 0.97))
    assert low < high
    assert many.expected > few.expected


def test_pairs_with_one_score_stay_together():
    scores, labels = np.array([0.9] * 20 + [0.1] * 5), np.array([True] * 10 + [False] * 15)
    with pytest.raises(QindexError, match=r"the most is 0\.5\b"):
        fit_threshold(scores, labels, 0.8)


def test_the_threshold_is_stored_and_every_command_uses_it(qindex, index):
    file = tiny.write_csv(Path("p.csv"), ["question1", "question2", "label"], NEAR + FAR)
    before = index.info()
    found = json.loads(qindex("calibrate", file, "--precision", 0.9, "--json").stdout)
    assert found["previous_threshold"] == before.threshold != found["threshold"]
    assert found["precision"]["low"] < found["precision"]["expected"] == 1
    after = Index.open().info()
    assert vars(after) == vars(before) | {"threshold": found["threshold"]}
    lines = qindex("compare", "--file", file, "--index", "default", "--json").stdout.splitlines()
    assert [json.loads(line)["duplicate"] for line in lines] == [True] * 9 + [False] * 9


def test_repeats_count_once_in_any_form_of_input(index):
    swapped = [(second, first, label) for first, second, label in NEAR]
    found = index.calibrate(NEAR + FAR + swapped)
    assert (found.pairs, index.info().threshold) == (18, found.threshold)
    frame = pd.DataFrame(NEAR + FAR, columns=["Question1", "Question2", "Label"])
    assert index.calibrate(frame).threshold == found.threshold


@pytest.mark.parametrize(
    ("pairs", "precision", "message"),
    [
        (NEAR + FAR, 90, "such as 0.9"),
        (NEAR + FAR, float("nan"), "such as 0.9"),
        (NEAR + FAR, 0.99, "the most is 0.9"),
        (NEAR + FAR[:2], 0.9, "at least 5"),
        ([*NEAR, *FAR, (*NEAR[0][:2], 0)], 0.9, "both labels"),
        ([("a", "b")], 0.9, "two questions and a label"),
    ],
)
def test_a_refusal_leaves_the_index_as_it_was(index, pairs, precision, message):
    before = Path("indexes/default/index.sqlite").read_bytes()
    with pytest.raises(QindexError, match=message):
        index.calibrate(pairs, precision)
    assert Path("indexes/default/index.sqlite").read_bytes() == before


def test_an_index_rebuilt_with_another_model_is_calibrated_for_that_one(index, paper_seeds):
    before = index.calibrate(NEAR + FAR, precision=0.3)
    with Index.build(SAMPLE, model=paper_seeds / "seed-1", replace=True) as rebuilt:
        expected = rebuilt.calibrate(NEAR + FAR, precision=0.3)
    again = index.calibrate(NEAR + FAR, precision=0.3)
    assert again.threshold == expected.threshold != before.threshold


def test_a_threshold_lasts_as_long_as_the_model(index, model, caplog):
    index.calibrate(NEAR + FAR)
    before = index.info()
    for asked in (None, model):
        after = Index.build(SAMPLE, model=asked, replace=True).info()
        assert (after.fingerprint, after.threshold) == (before.fingerprint, before.threshold)
    assert "calibrate" not in caplog.text
    assert Index.build(SAMPLE, model="fast", replace=True).info().threshold != before.threshold
    assert "run `qindex calibrate` again" in caplog.text


def test_calibration_error_is_the_mean_gap_over_tenths():
    scores, labels = np.array([0.1, 0.1, 0.95, 1.0]), np.array([False, True, True, True])
    assert calibration_error(scores, labels) == pytest.approx((2 * 0.4 + 2 * 0.025) / 4)


def test_a_verdict_is_doubtful_when_its_score_speaks_weakly_for_it():
    assert [in_doubt(score, True) for score in (0.3, 0.7, 0.8, 1)] == [True, True, False, False]
    assert [in_doubt(score, False) for score in (0, 0.2, 0.3, 0.9)] == [False, False, True, True]


def test_a_doubtful_match_is_shown_as_one(qindex, index):
    shown = qindex("query", "ما هي عاصمة دولة المغرب", "-k", 1, "--threshold", 1).stdout
    assert shown.splitlines()[1].startswith("Probably not asked yet.")
    assert " 1. different (doubtful)  score " in shown


@pytest.mark.parametrize(("hits", "trials"), [(0, 5), (1, 1), (7, 9), (50, 50), (9000, 20_000)])
def test_the_interval_is_clopper_and_pearson_s(hits, trials):
    found = _estimate(np.arange(trials) < hits)
    assert (found.low, found.high) == pytest.approx(binomtest(hits, trials).proportion_ci())
