import shutil
from pathlib import Path

import numpy as np
import pytest

from qindex.evaluation.vote import Ballot, VoteMeasures, each_model, measure_vote, vote
from qindex.model.saved import shipped_models


def ballots(*rows, threshold=0.5):
    return [Ballot(np.array(row), threshold) for row in rows]


def test_the_majority_wins_however_sure_the_rest_are():
    assert vote(ballots([0.5, 0.49], [0.51, 0.49], [0.0, 1.0])).tolist() == [True, False]


def test_a_tie_goes_to_the_surer_side_by_each_model_s_own_threshold():
    assert vote(ballots([0.6, 0.9]) + ballots([0.6, 0.6], threshold=0.8)).tolist() == [False, True]


def test_the_paper_s_columns():
    models = ballots([1, 1, 1, 0], [1, 0, 0, 0], [0, 1, 0, 1])
    expected = VoteMeasures(3, 4, 0.5, 0.8, pytest.approx((0.8 + 2 / 3 + 0.5) / 3), vote=1.0)
    assert measure_vote(models, np.array([True, True, False, False])) == expected


def test_an_unfinished_seed_is_pointed_out(paper_seeds, caplog):
    shutil.copytree(paper_seeds, "run")
    Path("run/seed-3/model.json").rename("run/seed-3/checkpoint.pt")
    assert len(each_model(["run"])) == 2
    assert "run/seed-3 is not finished" in caplog.text


def test_a_shipped_model_s_name_is_not_taken_for_a_folder(paper_seeds):
    for name in shipped_models():
        shutil.copytree(paper_seeds, name)
    assert each_model(shipped_models()) == shipped_models()
    assert len(each_model(["./fast"])) == 3
