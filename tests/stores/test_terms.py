"""Search by words."""

import random

import numpy as np
import pytest

from qindex.stores.rows import Cells
from tests.stores.conftest import put, remove

OTHERS = ["متى تفتحون", "اين اجد الفرع", "how do i pay"]


def found(store, *texts, count=5, where=None):
    with store.reading() as session:
        return session.keyword_search(texts, count, where or {})


@pytest.fixture
def few_postings(monkeypatch):
    """So that a word in some dozens of texts is too common to be read."""
    monkeypatch.setattr("qindex.stores.terms._POSTINGS", 30)
    monkeypatch.setattr("qindex.stores.terms._FINALISTS", 10)


def test_a_word_is_found_however_it_is_spelt_or_attached(store_of, place):
    spellings = [
        ["كتاب", "الكِتَابُ", "وبالكتاب", "للكتاب", "فكتاب", "ككتاب"],
        ["مستشفى", "المستشفي", "بمستشفى"],
        ["ألعاب", "الألعاب", "للالعاب"],
        ["لغة", "اللغه", "للغة"],
        ["حج", "الحج", "للحج"],
        ["iPhone", "بـiphone", "الIPHONE"],
        ["E-4041", "٤٠٤١"],
    ]
    texts = [word for words in spellings for word in words]
    store = store_of(place, texts + OTHERS)
    for words in spellings:
        for text_ids in found(store, *words, count=20):
            assert {texts[text_id] for text_id in text_ids} == set(words)


def test_a_rare_name_is_found_among_texts_that_share_more(store_of, place):
    asked = "كيف اجدد رخصه قياده سياره خاصه لوليد"
    texts = [f"كيف اجدد رخصه قياده سياره خاصه {n}" for n in range(20)]
    store = store_of(place, [*texts, "من هو وليد", *(f"يد {n}" for n in range(200))])
    assert 20 in found(store, asked)[0]


def test_the_text_with_all_of_some_common_keywords_is_first(store_of, place, few_postings):
    texts = [f"{words} {n}" for words in ("رسوم شحن", "شحن دولي", "رسوم دولي") for n in range(50)]
    store = store_of(place, [*texts, "هل توجد عندكم رسوم اضافيه على الشحن الدولي في العيد"])
    assert found(store, "رسوم شحن دولي زبرجد")[0][0] == 150


@pytest.mark.parametrize("unused", [0, 200], ids=["short", "long"])
def test_a_filter_comes_first(store_of, place, few_postings, small_limits, unused):
    texts = [f"رسوم الشحن {n}" for n in range(100)]
    store = store_of(place, texts, lambda n: {"shop": "a" if n < 98 else "b"})
    shops = frozenset(["b", *map(str, range(unused))])
    assert found(store, "رسوم الشحن", "5", where={"shop": Cells(shops)}) == [[98, 99], []]
    with store.reading() as session:
        vectors = session.vectors(np.array([98]))
        assert session.nearest(vectors, 3, {"shop": Cells(shops)}).tolist() == [[98, 99, -1]]
        (others,) = session.nearest(vectors, 5, {"shop": Cells(shops, negated=True)}).tolist()
        assert others == [n for n in session.nearest(vectors, 7, {})[0] if n < 98][:5]


def test_a_text_is_never_query_syntax(store_of, place):
    texts = ['a" OR "h', "NEAR(x y) NOT z*", "it's & (c | !d):* <-> \\", "terms:{e} ^f %b ?"]
    store = store_of(place, [*texts, "g" * 9000, *OTHERS])
    assert found(store, *texts, "g" * 9000, "", '"', "AND") == [[0], [1], [2], [3], [4], [], [], []]


def test_both_stores_give_the_same_texts_through_changes(store_of, postgres, few_postings):
    rng, words = random.Random(0), [f"w{n}" for n in range(60)]

    def sentences(count):
        weights = [1 / rank for rank in range(1, 61)]
        return [
            " ".join([*rng.choices(words, weights, k=5), f"n{rng.random()}"]) for _ in range(count)
        ]

    built, added, asked = sentences(150), sentences(50), sentences(30)
    stores = [store_of(place, built) for place in ("here", f"{postgres.url}?index=same_terms")]
    for store in stores:
        with store.writing() as session:
            put(session, added)
            remove(session, *range(0, 200, 2))
    here, there = (found(store, *asked, added[1]) for store in stores)
    assert here == there
    assert here[-1][0] == 151
    assert {text_id % 2 for text_ids in here for text_id in text_ids} == {1}
