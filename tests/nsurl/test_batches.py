from functools import partial

import numpy as np
import pytest

from qindex.io.pairs import Pair, questions_of
from qindex.nsurl.trainer import by_component, by_length, shuffled
from qindex.training.augmentation import augment
from tests import tiny

BATCHINGS = {
    "shuffled": shuffled,
    "components": by_component,
    "lengths": partial(by_length, length=lambda first, second: len(first + second)),
}


@pytest.mark.parametrize("batching", BATCHINGS)
def test_an_epoch_has_each_pair_once_in_full_batches(batching):
    augmented = augment([Pair(a, b, bool(label)) for a, b, label in tiny.pairs()])
    first, second = (BATCHINGS[batching](augmented, 16, np.random.default_rng(n)) for n in (1, 2))
    assert sorted(pair for batch in first for pair in batch) == sorted(augmented)
    assert sum(len(batch) != 16 for batch in first) == 1
    assert first != second


def test_batches_by_component_hold_fewer_questions():
    augmented = augment([Pair(a, b, bool(label)) for a, b, label in tiny.pairs()])
    encoded = {
        name: sum(
            len(questions_of(batch)) for batch in cut(augmented, 32, np.random.default_rng(1))
        )
        for name, cut in BATCHINGS.items()
    }
    assert encoded["components"] < encoded["shuffled"] / 2
