import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from qindex import Matcher, QindexError
from qindex.evaluation.run import evaluate
from qindex.evaluation.vote import Ballot, VoteMeasures, each_model, measure_vote, vote
from qindex.model.saved import SavedModel, seed_folders
from qindex.nsurl.submission import predict
from qindex.training.dataset import DataFiles
from qindex.training.run import train_seeds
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


def test_finished_seeds_are_kept_however_the_files_are_named(paper_seeds, backbone, pairs_file):
    run, copy = Path(shutil.copytree(paper_seeds, "run")), Path(shutil.copy(pairs_file, "copy.csv"))
    recipe = tiny.task_recipe("paper", backbone, epochs=4, learning_rate=0.01)
    written = (run / "seed-1/model.json").stat().st_mtime_ns
    (measures,) = train_seeds(
        DataFiles([copy], [copy]), run, recipe, [4, 1], overwrite=True
    ).values()
    assert (measures.models, (run / "seed-1/model.json").stat().st_mtime_ns) == (4, written)
    assert len({SavedModel.load(folder).fingerprint for folder in seed_folders(run)}) == 4
    with pytest.raises(QindexError, match="Give one: run/seed-1"):
        evaluate(pairs_file, "run")


def test_another_run_s_seeds_never_join_the_vote(paper_seeds, pairs_file):
    run, files = Path(shutil.copytree(paper_seeds, "run")), DataFiles([pairs_file])
    recipe = tiny.task_recipe("speech-translation")
    with pytest.raises(QindexError, match="another run"):
        train_seeds(files, run, recipe, [5, 6])
    assert len(seed_folders(run)) == 3
    train_seeds(files, run, recipe, [1, 5], overwrite=True)
    assert each_model([run, "run/seed-1"]) == ["run/seed-1", "run/seed-5"]
    assert SavedModel.load("run/seed-1").architecture == recipe.architecture


def test_a_changed_file_of_word_vectors_makes_another_run(pairs_file):
    recipe = tiny.task_recipe("onekaggler", word_vectors="words.vec", epochs=1)
    Path("words.vec").write_text("كيف 1 2\n", encoding="utf-8")
    train_seeds(DataFiles([pairs_file]), Path("run"), recipe, [1])
    Path("words.vec").write_text("كيف 2 1\n", encoding="utf-8")
    with pytest.raises(QindexError, match="another run"):
        train_seeds(DataFiles([pairs_file]), Path("run"), recipe, [1])


def test_an_unfinished_seed_is_pointed_out(paper_seeds, caplog):
    shutil.copytree(paper_seeds, "run")
    Path("run/seed-3/model.json").rename("run/seed-3/checkpoint.pt")
    assert len(each_model(["run"])) == 2
    assert "run/seed-3 is not finished" in caplog.text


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
