import pandas as pd
import pytest

from benchmarks.helpdesk import HelpDesk, measure


def test_a_wrong_entry_called_a_duplicate_is_not_found_and_costs_precision():
    answers = pd.DataFrame(
        [
            (0, True, True),
            (1, True, False),
            (2, False, True),
            (None, False, True),
            (None, False, False),
        ],
        columns=["entry", "hit", "called"],
    )
    assert measure(answers) == pytest.approx((2 / 3, 1 / 3, 1 / 2, 1 / 3))


def test_an_entry_asked_again_is_its_own_hit(model):
    entries = HelpDesk.for_dev().entries[:20]
    queries = pd.DataFrame({"question": entries[::-1], "entry": [*range(19, 0, -1), None]})
    assert HelpDesk(entries, queries).ask(str(model)).hit.tolist() == [True] * 19 + [False]
