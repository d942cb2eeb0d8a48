import pytest
from hypothesis import given
from hypothesis import strategies as st

from qindex import QindexError
from qindex.io.pairs import Pair
from qindex.training.augmentation import augment, connected, transitive, without_contradictions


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


@given(st.lists(st.builds(Pair, *[st.sampled_from("abcdef")] * 2, st.booleans()), max_size=8))
def test_the_transitive_step_follows_its_rules(given_pairs):
    group = {letter: {letter} for letter in "abcdef"}
    for a, b, duplicate in given_pairs:
        if duplicate:
            group |= dict.fromkeys(group[a] | group[b], group[a] | group[b])
    expected = {(frozenset(pair[:2]), pair.duplicate) for pair in given_pairs}
    expected |= {(frozenset((a, b)), True) for a in group for b in group[a] - {a}}
    for a, b, duplicate in given_pairs:
        if not duplicate:
            expected |= {(frozenset((mate, b)), False) for mate in group[a]}
            expected |= {(frozenset((a, mate)), False) for mate in group[b]}
    made = [(frozenset(pair[:2]), pair.duplicate) for pair in transitive(given_pairs)]
    assert (set(made), len(made)) == (expected, len(expected))


def test_linked_questions_share_one_list_in_the_order_given():
    found = connected("edcbax", pairs("ab cd", "bd"))
    assert [found[question] for question in "eax"] == [["e"], ["d", "c", "b", "a"], ["x"]]
    assert found["a"] is found["c"]
