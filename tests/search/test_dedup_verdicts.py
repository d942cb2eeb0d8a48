"""A verdict always holds."""

import random
from itertools import combinations, pairwise

import pytest
from scipy.cluster.hierarchy import DisjointSet

from qindex import Index
from tests import tiny

DISHES = [form.format(dish) for dish in tiny.DISHES[:5] for form in tiny.HOW + tiny.PRICE]
QUESTIONS = DISHES + DISHES[:2]


def together(index, **options):
    """Every pair of questions that share a group."""
    groups = index.dedup(**options)
    ids = [row_id for group in groups for row_id in group.ids]
    assert len(ids) == len(set(ids))
    for group in groups:
        duplicate_of = {row.id: row.duplicate_of for row in group.members}
        for row_id in group.ids:
            for _ in group.ids:
                row_id = duplicate_of[row_id] or row_id
            assert row_id == group.keep
    pairs = (combinations([row.question for row in group.members], 2) for group in groups)
    return {frozenset(pair) for each in pairs for pair in each}


@pytest.fixture(scope="module")
def built(tmp_path_factory, model):
    return Index.build(QUESTIONS, tmp_path_factory.mktemp("dishes"), model=model)


@pytest.mark.parametrize("seed", range(12))
def test_any_verdicts_hold_in_dedup_and_in_query(built, seed):
    rng, index = random.Random(seed), built.copy("copy")
    scores = sorted(each.score for each in index.compare_many(combinations(DISHES, 2)))
    threshold = scores[-rng.randint(10, 150)]
    said, before = {}, together(index, threshold=threshold)
    for _ in range(12):
        grouped = sorted(sorted(pair) for pair in before if len(pair) == 2)
        pair = rng.choice(grouped) if grouped and rng.random() < 0.4 else rng.sample(DISHES, 2)
        if frozenset(pair) in said:
            continue
        said[frozenset(pair)] = same = rng.random() < 1 - seed % 3 / 3
        index.set_verdict(*pair, same)
        after = together(index, threshold=threshold)

        chains = DisjointSet(DISHES)
        for link in filter(said.get, said):
            chains.merge(*link)
        apart = [link for link in said if not said[link]]
        contradicted = {chains[min(link)] for link in apart if chains.connected(*link)}
        assert after.isdisjoint(apart)
        assert {
            link for link in said if said[link] and chains[min(link)] not in contradicted
        } <= after
        assert all(frozenset([question]) in after for question in DISHES[:2])
        if same:
            parted = {question for link in before - after for question in link}
            joined = {q for link in before | after if link & {*pair} for q in link} | {*pair}
            assert not parted or any(link & joined for link in apart)
        before = after

    for (first, second), same in said.items():
        for asked, other in ((first, second), (second, first)):
            found = {m.question: m for m in index.query(asked, len(QUESTIONS), threshold=threshold)}
            assert (found[other].duplicate, found[other].reviewed) == (same, True)


def test_same_joins_whole_groups_and_each_row_says_what_it_duplicates():
    rice, capital = (
        ["كيف اطبخ الأرز؟", "كيف اطبخ الأرز الآن؟"],
        ["ما عاصمة المغرب", "ما هي عاصمة المغرب"],
    )
    index = Index.build(rice + capital, model="fast")
    assert [group.ids for group in index.dedup()] == [["1", "2"], ["3", "4"]]
    index.set_verdict(rice[1], capital[1], True)
    (group,) = index.dedup()
    ties = [(row.duplicate_of, row.reviewed, row.score == 1) for row in group.members[1:]]
    assert ties == [("1", False, False), ("4", False, False), ("2", True, True)]

    index.set_verdict(rice[0], capital[0], False)  # so one of the model's own ties must go
    (group,) = index.dedup()
    assert group.ids in (["1", "2", "4"], ["2", "3", "4"])


def test_different_wins_where_verdicts_contradict_each_other(model, place, caplog):
    chain = tiny.questions(4)
    index = Index.build(chain, place, model=model)
    for link in pairwise(chain):
        index.set_verdict(*link, True)
    assert [group.ids for group in index.dedup(threshold=1)] == [["1", "2", "3", "4"]]
    assert not caplog.messages
    index.set_verdict(chain[0], chain[2], False)
    assert [group.ids for group in index.dedup(threshold=1)] == [["1", "2"], ["3", "4"]]
    assert caplog.messages[0].endswith("different (1): 2 and 3.")


def test_a_verdict_parts_two_spellings_of_one_text(model):
    index = Index.build(["ما معنى عَلَم", "ما معنى عِلْم", "ما معنى عَلَم", "ما معنى عِلْم"], model=model)
    assert [group.ids for group in index.dedup()] == [["1", "2", "3", "4"]]
    index.set_verdict("ما معنى عَلَم", "ما معنى عِلْم", False)
    assert [group.ids for group in index.dedup()] == [["1", "3"], ["2", "4"]]
