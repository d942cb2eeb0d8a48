import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from qindex import Matcher, QindexError
from qindex.evaluation.run import evaluate
from qindex.evaluation.submission import predict
from qindex.evaluation.vote import Ballot, VoteMeasures, measure_vote, vote
from qindex.model.saved import SavedModel, seed_folders
from qindex.training.dataset import DataFiles
from qindex.training.run import train, train_seeds
from tests import tiny

PAIRS = [pair[:2] for pair in tiny.pairs()]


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


def test_several_seeds_give_the_columns_that_evaluate_does(qindex, pairs_file):
    Path("small.toml").write_text('base = "onekaggler"\n[architecture]\nhidden_sizes = [8]')
    options = ("--recipe", "small.toml", "--epochs", 1, "--seed", 2, "--seed", 10, "--json")
    trained = json.loads(
        qindex("train", pairs_file, "--dev", pairs_file, "--out", "run", *options).stdout
    )
    lines = qindex("evaluate", pairs_file, "--model", "run", "--json").stdout.splitlines()
    *each, together = map(json.loads, lines)
    assert [line["model"] for line in each] == ["run/seed-2", "run/seed-10"]
    assert [together["min"], together["max"]] == sorted(line["f1"] for line in each)
    assert trained == together | {"model": "run", "dev": str(pairs_file)}


def test_finished_seeds_are_kept_and_other_runs_are_not_mixed_in(paper_seeds, backbone, pairs_file):
    run, files = Path(shutil.copytree(paper_seeds, "run")), DataFiles([pairs_file], [pairs_file])
    recipe = tiny.task_recipe("paper", backbone, epochs=4, learning_rate=0.01)
    written = (run / "seed-1/model.json").stat().st_mtime_ns
    (measures,) = train_seeds(files, run, recipe, [1, 4], device="cpu").values()
    assert (measures.models, (run / "seed-1/model.json").stat().st_mtime_ns) == (2, written)
    assert len({SavedModel.load(folder).fingerprint for folder in seed_folders(run)}) == 4

    with pytest.raises(QindexError, match="already holds a model"):
        train_seeds(files, run, replace(recipe, epochs=1), [5, 1])
    assert not (run / "seed-5").exists()
    with pytest.raises(QindexError, match="several seeds"):
        train(files, run, recipe)
    with pytest.raises(QindexError, match="Give one: run/seed-1"):
        evaluate(pairs_file, "run")


def test_the_submission_is_the_vote_under_the_file_s_ids(qindex, paper_seeds, model):
    rows = [(*pair, f"{number:03}") for number, pair in enumerate(PAIRS)]
    tiny.write_csv(Path("test.csv"), ["question1", "question2", "QuestionPairID"], rows)
    models = [model, *seed_folders(paper_seeds)[:2]]
    qindex("predict", "test.csv", "--model", *models[:2], "--model", models[2], "--out", "out.csv")

    verdicts = np.array(
        [[r.duplicate for r in Matcher.load(m).compare_many(PAIRS)] for m in models]
    )
    assert (verdicts != verdicts[0]).any()
    expected = [f"{n:03},{int(ayes >= 2)}" for n, ayes in enumerate(verdicts.sum(axis=0))]
    assert Path("out.csv").read_text().splitlines() == ["QuestionPairID,Prediction", *expected]


def test_every_row_gets_a_prediction_and_labels_are_not_read(model, caplog):
    rows = [("لماذا؟", "لماذا؟", 0), ("لماذا؟", "", 1)]
    file = tiny.write_csv(Path("test.csv"), ["question1", "question2", "label"], rows)
    predict(file, [model], Path("out.csv"))
    assert Path("out.csv").read_text().split() == ["QuestionPairID,Prediction", "1,1", "2,0"]
    assert "missing question: row 3" in caplog.text


def test_repeated_ids_are_refused(model):
    file = tiny.write_csv(Path("test.csv"), ["ID", "q1", "q2"], [(7, "a", "b"), (7, "c", "d")])
    with pytest.raises(QindexError, match="ID is missing or repeated in 2 rows"):
        predict(file, [model], Path("out.csv"))
