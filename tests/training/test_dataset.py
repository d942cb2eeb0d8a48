"""What a run trains on, of pairs and of groups, and what it holds out."""

from pathlib import Path

import numpy as np
import pytest

from qindex import QindexError
from qindex.io.pairs import Member, Pair, members_of, questions_of, read_pairs_or_groups
from qindex.training.augmentation import augment
from qindex.training.batches import draw_batches
from qindex.training.dataset import DataFiles, load_dataset
from qindex.training.examples import Examples
from qindex.training.graphs import QuestionGraph
from qindex.training.recipe import Recipe
from tests import tiny
from tests.training.conftest import BY_DISH

HEADER = ["question1", "question2", "label"]


def members(header, rows):
    return members_of(read_pairs_or_groups(tiny.write_csv(Path("g.csv"), header, rows)))


def test_groups_are_read_however_they_were_typed(caplog):
    rows = [("a", "Card  Lost"), ("b", "card lost "), ("c", ""), ("d", ""), ("A?", "x"), ("", "x")]
    groups = [member.group for member in members(["Question", "Intent"], rows)]
    assert groups[0] == groups[1]
    assert (len(groups), len(set(groups))) == (4, 3)
    assert "already in another group: row 6" in caplog.text


def test_rows_kept_for_a_test_are_not_learnt_from():
    rows = [("a", 1, "Train"), ("b", 1, "test"), ("c", 1, "dev"), ("d", 1, "")]
    assert [row.question for row in members(["question", "group", "split"], rows)] == ["a", "d"]


def test_labels_hold_within_a_family_and_a_pair_overrules_them():
    rows = [("a", 1, "x"), ("b", 1, "x"), ("c", 1, "y"), ("d", 2, "x"), ("e", 1, "y")]
    pairs = [Pair("c", "e", False), Pair("e", "c", False)]
    graph = QuestionGraph(Examples(pairs, members(["question", "family", "group"], rows)))
    batch = np.array([graph.questions.index(question) for question in "abcde"])
    assert graph.labels(batch, np.eye(5)).tolist() == [
        [1, 1, -1, 0, -1],
        [1, 1, -1, 0, -1],
        [-1, -1, 1, 0, -1],
        [0, 0, 0, 1, 0],
        [-1, -1, -1, 0, 1],
    ]


def test_huge_groups_cost_no_more_than_their_rows():
    rows = [Member(f"q{number}", ("file", ""), str(number % 2)) for number in range(8000)]
    examples, rng = Examples([], rows), np.random.default_rng(0)
    assert len(examples.as_pairs()) <= 2 * len(rows)
    batches = draw_batches(QuestionGraph(examples), rng.normal(size=(8000, 4)), 96, 24, rng)
    assert sorted(np.concatenate(batches)) == list(range(8000))
    assert max(map(len, batches)) < 2 * 96


def test_the_part_held_out_has_new_questions_with_their_true_labels(groups_file):
    data = load_dataset(DataFiles([groups_file]), Recipe(dev_share=0.2))
    (dev,) = data.dev.values()
    assert set(questions_of(dev)).isdisjoint(data.train.questions)
    assert len(questions_of(dev)) + len(data.train) == len(BY_DISH)
    assert {pair.duplicate for pair in dev} == {True, False}
    assert all((a.split()[-1] == b.split()[-1]) == label for a, b, label in dev)


def test_small_families_are_held_out_whole():
    rows = [Member(f"{f} {g} {n}", ("", str(f)), g) for f in range(20) for g in "ab" for n in "12"]
    kept, held = ({row.family for row in part.members} for part in Examples([], rows).divide(0.2))
    assert (len(kept), len(held)) == (16, 4)


def test_groups_of_one_are_refused():
    file = tiny.write_csv(Path("g.csv"), ["question", "group"], [("a", 1), ("b", 2)])
    with pytest.raises(QindexError, match="both duplicates and non-duplicates"):
        load_dataset(DataFiles([file]), Recipe())


def test_every_seed_holds_out_the_same_part(files):
    assert load_dataset(files, Recipe(seed=2)) == load_dataset(files, Recipe(seed=3))


@pytest.mark.parametrize(("use", "dev_pairs"), [("train", 5), ("divide", 15)])
def test_held_out_questions_are_not_trained_on(pairs_file, use, dev_pairs):
    data = load_dataset(DataFiles(**{"train": [], use: [pairs_file]}), Recipe())
    (dev,) = data.dev.values()
    assert (len(data.train), len(dev)) == (45 - dev_pairs, dev_pairs)
    assert set(data.train.questions).isdisjoint(questions_of(dev))


def test_dev_and_excluded_questions_are_left_out_however_spelt(pairs_file):
    dev = [("كيف أطبخ العدس", "أين", 0), ("متى", "في أي وقت", 1)]
    files = DataFiles(
        [pairs_file],
        [tiny.write_csv(Path("dev.csv"), HEADER, dev)],
        [tiny.write_csv(Path("test.csv"), HEADER, [("كيف اطبخ الارز ?", "لماذا", 0)])],
    )
    trained_on = load_dataset(files, Recipe()).train.questions
    assert "كيف اطبخ السمك" in trained_on
    assert {"كيف اطبخ العدس", "كيف اطبخ الارز"}.isdisjoint(trained_on)


def test_a_folder_is_one_set_of_its_csv_files(pairs_file):
    Path("dev").mkdir()
    with pytest.raises(QindexError, match="no CSV files"):
        load_dataset(DataFiles([pairs_file], [Path("dev")]), Recipe())
    tiny.write_csv(Path("dev/a.csv"), HEADER, [("متى", "في أي وقت", 1)])
    tiny.write_csv(Path("dev/B.CSV"), HEADER, [("متى", "أين", 0)])
    Path("dev/notes.txt").write_text("not data")
    dev = load_dataset(DataFiles([pairs_file], [Path("dev")]), Recipe()).dev
    assert {name: len(pairs) for name, pairs in dev.items()} == {"dev": 2}


def test_pairs_with_one_label_are_refused():
    positives = [pair for pair in tiny.pairs() if pair[2]]
    with pytest.raises(QindexError, match="both duplicates and non-duplicates"):
        load_dataset(DataFiles([tiny.write_csv(Path("p.csv"), HEADER, positives)]), Recipe())


@pytest.mark.parametrize("size", [3, 12, 1000])
def test_an_epoch_has_each_question_once(files, size):
    graph = QuestionGraph(Examples(augment(load_dataset(files, Recipe()).train.pairs)))
    rng = np.random.default_rng(0)
    batches = draw_batches(graph, rng.normal(size=(len(graph.questions), 8)), size, 2, rng)
    assert sorted(np.concatenate(batches)) == list(range(len(graph.questions)))
    assert max(map(len, batches)) <= 2 * size + 2
