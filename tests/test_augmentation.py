import pytest

from qindex import QindexError
from qindex.tables.pairs import Pair
from qindex.training.augmentation import augment, transitive, without_contradictions


def pairs(same, different=""):
    return [Pair(*two, True) for two in same.split()] + [
        Pair(*two, False) for two in different.split()
    ]


def test_duplicates_share_their_duplicates_and_their_non_duplicates():
    assert sorted(transitive(pairs("ab cb xy", "xa"))) == sorted(
        pairs("ab ac bc xy", "ax bx cx ay")
    )


def test_order_does_not_matter_and_each_question_is_its_own_duplicate():
    assert sorted(augment(pairs("ab", "bc"))) == sorted(pairs("ab ba aa bb cc", "bc cb ac ca"))


def test_a_contradiction_is_settled_as_a_duplicate():
    augmented = augment(pairs("ab bc", "ac"))
    assert Pair("a", "c", False) in augmented
    assert without_contradictions(augmented) == [pair for pair in augmented if pair.duplicate]


def test_a_huge_group_is_refused_before_it_is_expanded():
    with pytest.raises(QindexError, match="5,001 questions are chained"):
        transitive([Pair(str(number), str(number + 1), True) for number in range(5000)])
