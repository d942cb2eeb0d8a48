from itertools import combinations, pairwise

import pytest

from qindex import Index, Matcher, QindexError
from qindex.model.config import Config
from qindex.odds import log_odds
from tests import tiny

DISHES = [form.format(dish) for dish in tiny.DISHES for form in tiny.HOW + tiny.PRICE]


def test_identical_rows_are_one_group_which_keeps_the_first_answer(model, place):
    rows = [{"question": "كيف أطبخ الأرز؟", "answer": "هكذا" * (n > 6)} for n in range(500)]
    (group,) = Index.build([*rows, {"question": "أين"}], place, model=model).dedup(threshold=1)
    assert (group.keep, sorted(map(int, group.ids))) == ("8", list(range(1, 501)))


def test_a_group_may_be_far_larger_than_a_text_s_neighbours(model, place):
    texts = [f"كيف اطبخ الأرز {chr(0x4E00 + number)}" for number in range(150)]  # all one token
    index = Index.build(texts, place, model=model)
    least = min(each.score for each in index.compare_many(pairwise(texts)))
    (group,) = index.dedup(threshold=least / 2)
    assert len(group.ids) == 150


def test_a_chain_of_near_misses_does_not_become_one_group():
    words = " ".join(tiny.questions(20)).replace("ما ", "").replace("؟", "").split()
    chain = [" ".join(words[at : at + 10]) for at in range(50)]
    index = Index.build(chain, model="fast")
    least = min(each.score for each in index.compare_many(pairwise(chain)))
    assert index.compare(chain[0], chain[-1]).score < least
    groups = index.dedup(threshold=least)
    assert len(groups) > 3
    assert sum(len(group.ids) for group in groups) > len(chain) / 2


def test_the_reranker_reads_few_pairs_and_in_few_batches(model, monkeypatch):
    index, batches, score = Index.build(DISHES, model=model), [], Matcher.score

    def counted(matcher, pairs, *others):
        batches.append(len(pairs))
        return score(matcher, pairs, *others)

    monkeypatch.setattr(Matcher, "score", counted)
    (group,) = index.dedup(threshold=0)
    assert len(group.ids) == len(DISHES)
    assert len(batches) < len(DISHES) / 2 < sum(batches) < 2 * len(DISHES)


def test_dedup_agrees_with_compare_and_with_verdicts(model, place):
    index = Index.build(DISHES, place, model=model)
    scores = sorted(each.score for each in index.compare_many(combinations(DISHES, 2)))
    groups = index.dedup(threshold=scores[-150])
    ids = [row_id for group in groups for row_id in group.ids]
    assert len(ids) == len(set(ids)) > 10
    for kept, *others in (group.members for group in groups):
        compared = index.compare_many((kept.question, row.question) for row in others)
        assert [row.score for row in others] == pytest.approx([c.score for c in compared], abs=1e-5)
        assert [row.doubtful for row in others] == [each.score < 0.75 for each in compared]
        assert min(row.score for row in others) >= scores[-150]

    one, other = groups[0].members[-2:]
    index.set_verdict(one.question, other.question, False)
    assert not any({one.id, other.id} <= set(g.ids) for g in index.dedup(threshold=scores[-150]))


POSTS = [
    {"id": "a", "votes": "9", "day": "25/1/2024", "name": "Zed", "topic": "x"},
    {"id": "b", "votes": "١٠", "day": "3/2/2024", "name": "amal", "topic": "x"},
    {"id": "c", "votes": "", "day": "", "name": "", "topic": "y", "answer": "هكذا"},
    {"id": "d", "votes": "-1.5", "day": "2023-12-31T23:00:00-05:00", "name": "Bob", "topic": "y"},
]


def test_the_row_to_keep_is_chosen_by_a_column_as_numbers_dates_or_text(model, place):
    index = Index.build([{"question": DISHES[0]} | row for row in POSTS], place, model=model)
    orders = {"votes:max": "badc", "votes:min": "dabc", "day:max": "badc", "day:min": "dabc"}
    for keep, ids in (orders | {"Name:min": "bdac", "id:max": "dcba", None: "cabd"}).items():
        (group,) = index.dedup(keep=keep)
        assert (group.keep, "".join(group.ids)) == (ids[0], ids)
    for keep, fault in {"votes": "COLUMN:min", "stars:max": "no column 'stars'"}.items():
        with pytest.raises(QindexError, match=fault):
            index.dedup(keep=keep)
    index.add([{"id": "a", "day": "1/3/2024"}])
    with pytest.raises(QindexError, match="day or the month"):
        index.dedup(keep="day:max")


def test_only_the_rows_that_meet_a_filter_are_grouped(model, place):
    rows = [{"question": DISHES[at // 2 + at % 2]} | row for at, row in enumerate(POSTS)]
    index = Index.build(rows, place, model=model)
    index.set_verdict(DISHES[0], DISHES[2], True)
    assert [group.ids for group in index.dedup(threshold=0, where=["topic=x"])] == [["a", "b"]]
    assert [group.ids for group in index.dedup(threshold=1, where={"id": [*"bcd"]})] == [["c", "b"]]
    assert index.dedup(where=["topic=z"]) == []


def test_no_duplicate_is_lost_by_passing_over_far_neighbours(model, monkeypatch):
    index = Index.build(DISHES, model=model)
    groups = index.dedup(threshold=0.3)
    monkeypatch.setattr("qindex.Matcher.radius", lambda *_: 4)
    assert groups == index.dedup(threshold=0.3) != []


def test_a_misspelt_kind_of_review_is_refused(sample_index):
    with pytest.raises(QindexError, match="doubtful or groups"):
        sample_index.review("doubtfull")


def test_an_entry_whose_wording_duplicates_another_s_question_is_its_duplicate(place):
    rows = [
        {"question": "نسيت كلمة المرور", "wordings": [*tiny.questions(30), "كيف اطبخ الأرز الآن؟"]},
        {"question": "كيف اطبخ الأرز؟"},
        {"question": "ما عاصمة المغرب؟", "wordings": ["أين طلبي؟"]},
        {"question": "أين طلبي"},
        {"question": "كم سعر الذهب اليوم؟", "wordings": tiny.questions(1)},
    ]
    index = Index.build(rows, place, model="fast")
    groups = index.dedup()
    assert [group.ids for group in groups] == [["1", "2"], ["3", "4"]]
    expected = index.compare("كيف اطبخ الأرز الآن؟", "كيف اطبخ الأرز؟").score, 1
    assert [group.members[1].score for group in groups] == pytest.approx(expected, abs=1e-5)
    assert [group.ids for group in index.dedup(where=["id!=3"])] == [["1", "2"]]


FORUM = [
    {"title": title, "body": f"<p>{body}</p>", "url": f"/t/{at}"}
    for at, (title, body) in enumerate(
        [
            ("help please", "نسيت كلمة المرور ولا أستطيع الدخول إلى حسابي"),
            ("help please", "ما عاصمة المغرب وكم عدد سكانها؟"),
            ("مشكلة في الطابعة", "الورق يعلق داخل الدرج الخلفي كلما طبعت صورة ملونة كبيرة"),
            ("مشكلة في الطابعة", "ويندوز لا يتعرف على التعريف بعد التحديث الأخير للنظام أمس"),
            ("ساعدوني", "نسيت كلمة المرور ولا أستطيع الدخول إلى حسابي"),
        ]
    )
]


def test_posts_are_compared_whole_and_judged_whole(place):
    index = Index.build(FORUM, place, model="fast")
    (group,) = index.dedup()
    assert [(row.url, row.body) for row in group.members] == [
        (post["url"], post["body"]) for post in (FORUM[0], FORUM[4])
    ]
    for kind in ("doubtful", "groups"):
        assert index.review(kind).pairs == []
    index.set_verdict(*(row.asked for row in group.members), False)
    assert index.dedup() == []
    index.set_verdict(index.dedup(threshold=0)[0].members[0].asked, "مشكلة في الطابعة", True)
    assert index.dedup() == []
    index.add([{"title": "أين طلبي؟", "body": "دفعت قبل أسبوع"}])
    index.set_verdict("أين طلبي", "مشكلة في الطابعة", True)  # on titles that say something
    assert [group.ids for group in index.dedup()] == [["3", "4", "6"]]


def test_two_posts_get_odds_for_their_length_before_any_is_pruned(model, monkeypatch):
    posts = [" ".join(tiny.questions(20)[at : at + 8]) for at in (0, 8)]
    pairs = [posts, (posts[0], DISHES[0])]
    with monkeypatch.context() as patch:
        patch.setattr(Config, "long_pair_odds", 0)
        before = log_odds([each.score for each in Matcher.load(model).compare_many(pairs)])
    monkeypatch.setattr(Config, "long_pair_odds", 0.5 - before[0])
    index = Index.build(posts, model=model)
    after = log_odds([each.score for each in index.compare_many(pairs)])
    assert after == pytest.approx([0.5, before[1]], abs=0.01)
    assert before[0] < -2
    assert [group.ids for group in index.dedup(threshold=0.3)] == [["1", "2"]]
