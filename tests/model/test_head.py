import torch

from qindex.model.config import Config
from qindex.model.network import Head


def test_a_head_takes_the_scaling_into_its_weights():
    head, (left, right) = Head(Config(hidden_size=8)).eval(), torch.rand(2, 5, 16)
    before = head(left, right)
    head.rescale(0.5, -1)
    torch.testing.assert_close(head(left, right), 0.5 * before - 1)
