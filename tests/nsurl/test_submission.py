from pathlib import Path

import numpy as np
import pytest

from qindex import Matcher, QindexError
from qindex.model.saved import seed_folders
from qindex.nsurl.submission import predict
from tests import tiny

PAIRS = [pair[:2] for pair in tiny.pairs()]


def test_the_submission_is_the_vote_under_the_file_s_ids(cli, paper_seeds, model):
    rows = [(*pair, f"{number:03}") for number, pair in enumerate(PAIRS)]
    tiny.write_csv(Path("test.csv"), ["question1", "question2", "QuestionPairID"], rows)
    models = [model, *seed_folders(paper_seeds)[:2]]
    cli("predict", "test.csv", "--model", *models[:2], "--model", models[2], "--out", "out.csv")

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
