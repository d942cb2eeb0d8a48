import pytest
import torch

from qindex.training.dataset import load_dataset
from qindex.training.losses import anchor_loss
from tests import tiny

EAST, NORTH, UP = torch.eye(3)


def test_the_anchor_loss_is_the_cosine_distance_from_where_a_question_started():
    anchors, apart = torch.stack([EAST, NORTH]), torch.tensor([[0, -1], [-1, 0]])
    assert anchor_loss(anchors, anchors, apart) == 0
    assert anchor_loss(torch.stack([EAST, UP]), anchors, apart) == 0.5
    assert anchor_loss(-anchors, anchors, apart) == 2


def test_duplicates_are_anchored_to_their_common_mean():
    anchors, labels = torch.eye(3), torch.tensor([[0, 1, -1], [1, 0, 0], [-1, 0, 0]])
    between = (EAST + NORTH) / 2**0.5
    met = torch.stack([between, between, UP])
    assert anchor_loss(met, anchors, labels).item() == pytest.approx(0, abs=1e-6)
    assert anchor_loss(anchors, anchors, labels).item() == pytest.approx(2 / 3 * (1 - 0.5**0.5))
    assert labels.diagonal().tolist() == [0, 0, 0]  # the other losses read them afterwards


def test_the_anchor_holds_vectors_near_where_they_started(files, backbone):
    def drift(weight):
        recipe = tiny.recipe(backbone, epochs=3, learning_rate=0.02, anchor_weight=weight)
        trainer = recipe.trainer(load_dataset(files, recipe), "cpu")
        for _ in range(recipe.epochs):
            list(trainer.epoch())
            trainer.end_epoch({})
        now, start = (trainer.carried[name].float() for name in ("latest", "anchors"))
        return 1 - (now * start).sum(dim=1).mean()

    assert drift(100) < drift(0) / 2
