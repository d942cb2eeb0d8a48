"""One score ranks and another decides."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from qindex import Index, Matcher
from qindex.model.spelling import letter_cosines
from qindex.text import normalise, without_template
from tests import tiny

DISHES = [form.format(dish) for dish in tiny.DISHES for form in (*tiny.HOW, *tiny.PRICE)]
ASKED = ["كيف أحضر الأرز بسرعة", "ثمن السمك", "ما طريقة الفول", "أين أجد الكبسة؟"]
TEMPLATE = " ".join(tiny.questions(40, seed=1))


@pytest.fixture(scope="module")
def index(tmp_path_factory, model):
    with Index.build(
        DISHES + tiny.questions(60), tmp_path_factory.mktemp("i"), model=model
    ) as built:
        yield built


@pytest.mark.parametrize("question", ASKED)
def test_a_result_is_the_start_of_a_longer_one_with_the_same_verdict(index, question):
    scores = sorted(match.score for match in index.query(question, k=100))
    verdicts = set()
    for threshold in (0, scores[-3], scores[-1], 1):
        whole = index.query(question, k=100, threshold=threshold)
        assert [m.relevance for m in whole] == sorted((m.relevance for m in whole), reverse=True)
        for k in (1, 3, 20):
            result = index.query(question, k=k, threshold=threshold)
            assert [match.id for match in result] == [match.id for match in whole[:k]]
            assert result.duplicate == whole.duplicate == result[0].duplicate
        verdicts.add(whole.duplicate)
    assert verdicts == {True, False}


def test_a_duplicate_comes_before_a_likelier_looking_entry(index):
    moved = 0
    for question in [*ASKED, *tiny.questions(30, seed=2)]:
        by_similarity = index.query(question, threshold=1)
        surest = max(by_similarity, key=lambda match: match.score)
        assert index.query(question, k=1, threshold=surest.score)[0].id == surest.id
        moved += surest.id != by_similarity[0].id
    assert moved


@pytest.mark.parametrize(("gap", "first"), [(0.01, "2"), (0.1, "1")])
def test_the_score_settles_only_a_near_tie(model, monkeypatch, gap, first):
    index, likelier = Index.build(DISHES[:2], model=model), normalise(DISHES[1])
    monkeypatch.setattr(Matcher, "similarity", lambda *_: [0.8, 0.8 - gap])
    monkeypatch.setattr(
        Matcher, "score", lambda _, pairs, vectors: [0.4 * (likelier in pair) for pair in pairs]
    )
    assert index.query(ASKED[0], threshold=0.5)[0].id == first


@pytest.mark.parametrize("question", ASKED)
def test_query_compare_and_explain_give_one_score(index, question):
    for match in index.query(question, k=12):
        score = pytest.approx(match.score, abs=1e-5)
        assert index.compare(match.question, question).score == score
    assert index.explain(question, match.question).score == score


def test_explain_agrees_with_a_verdict(model):
    with Index.build(DISHES[:2], model=model) as index:
        index.set_verdict(*DISHES[:2], False)
        explained = index.explain(*DISHES[:2])
    assert (explained.score, explained.duplicate, explained.reviewed) == (0, False, True)


def test_a_rare_code_is_found_by_its_word_however_far_its_vector(model, place, monkeypatch):
    held = "ظهر لي الخَطأ ERR4471 عند الدفع بالبطاقة في المتجر مساء أمس ولم يكتمل الطلب"
    with Index.build([*DISHES, held], place, model=model) as index:
        with index._store.reading() as session:
            kind = type(session)
        monkeypatch.setattr(kind, "nearest", lambda *_: np.array([[0, 1, 2]]))
        assert index.query("الخطأ err4471", k=1, threshold=1)[0].question == held


def test_letters_are_compared_by_the_exact_cosine_of_tf_idf():
    texts = [normalise(question) for question in [*DISHES[:6], "الارز الارز الارز", "rice cooker"]]
    settings = {"analyzer": "char_wb", "ngram_range": (2, 4), "sublinear_tf": True}
    vectors = TfidfVectorizer(use_idf=False, **settings).fit_transform(texts).toarray()
    expected = [one @ other for one, other in combinations(vectors, 2)]
    np.testing.assert_allclose(
        letter_cosines(list(combinations(texts, 2)), None), expected, atol=1e-5
    )


def test_long_template_text_is_left_out_of_a_pair_s_score(model):
    matcher, (first, second) = Matcher.load(model), ("كيف اطبخ الأرز", "ما ثمن السمك اليوم")
    wrapped = [f"{TEMPLATE} {question} {TEMPLATE}" for question in (first, second)]
    short = without_template(*map(normalise, wrapped))
    assert [len(text.split()) for text in short] == [3 + 16, 4 + 16]
    assert matcher.compare(*wrapped).score == matcher.compare(*short).score
    assert without_template("ما هي عاصمه مصر", "ما هي عاصمه قطر")[0] == "ما هي عاصمه مصر"


@pytest.mark.parametrize("k", [5, 12])
def test_a_question_s_own_row_takes_no_place_when_a_filter_leaves_it_out(index, model, k):
    without = Index.build(
        [{"id": n, "question": q} for n, q in enumerate(DISHES[1:], 2)], model=model
    )
    found = index.query(DISHES[0], k, where=["id!=1", f"id<={len(DISHES)}"])
    assert [match.id for match in found] == [match.id for match in without.query(DISHES[0], k)]
    assert len(found) == k
