from pathlib import Path

import pytest

from qindex.training.dataset import DataFiles
from tests import tiny

# The same dish is a duplicate here, whatever is asked of it. The tiny model learnt otherwise.
BY_DISH = [(form.format(dish), dish) for dish in tiny.DISHES for form in tiny.HOW + tiny.PRICE]


@pytest.fixture
def groups_file():
    return tiny.write_csv(Path("groups.csv"), ["question", "group"], BY_DISH)


@pytest.fixture
def files(pairs_file):
    return DataFiles([pairs_file])
