"""Bodies, links, wordings, answers and copies, in each kind of store."""

from pathlib import Path

import pytest

from qindex import Index, Post, QindexError
from qindex.search.entries import Reader, Template
from qindex.text import normalise
from tests import tiny

PRINTER = "<p>السلام عليكم</p><p>الطابعة لا تسحب الورق منذ أمس. كيف أنظف البكرات؟</p>"
ROUTER = "<p>السلام عليكم</p><p>الراوتر يفصل كل ساعة. هل أغير القناة؟</p>"
ANSWER = "افتح الإعدادات. " * 30 + "نقبل الدفع ببطاقة مدى وبمحفظة تمارا. " + "ثم اختر الأمان. " * 30
ROWS = [
    {"id": "p", "question": "مساعدة", "body": PRINTER, "url": "/t/1", "tags": "printer, usb"},
    {"id": "r", "question": "مساعدة", "body": ROUTER, "url": "/t/2", "tags": "wifi"},
    {"id": "s", "question": "ما رسوم الشحن؟", "wordings": ["بكم التوصيل؟"], "answer": "مجاني"},
    {"id": "a", "question": "كيف أشتري؟", "answer": ANSWER},
    *({"id": str(n), "question": text} for n, text in enumerate(tiny.questions(70))),
]


@pytest.fixture
def index(model, place):
    with Index.build(ROWS, place, model=model, device="cpu") as built:
        yield built


def test_every_field_outlasts_an_export_a_copy_and_an_update(index, model):
    index.add([{"id": "p", "answer": "بالكحول"}])
    index.export("rows.csv")
    for each in (index, index.copy("copied"), Index.build("rows.csv", model=model)):
        post, entry = each.get("p"), each.get("s")
        assert (post.body, post.url, post.answer) == (PRINTER, "/t/1", "بالكحول")
        assert entry.wordings == ["بكم التوصيل؟"]
        assert each.query("بكم التوصيل")[0].id == "s"
    assert not index.add("rows.csv").updated


def test_a_post_is_its_title_and_its_body_together(index):
    first, *others = index.query("help please", body="الراوتر يفصل كل ساعة.\n\nهل أغير **القناة**؟")
    assert (first.id, first.score, first.url) == ("r", 1, "/t/2")
    assert all(match.score < 1 for match in [*others, *index.query("مساعدة")])
    assert next(index.query_many([Post("", PRINTER)]))[0].id == "p"


def test_an_entry_appears_once_and_says_what_was_found(index):
    index.add_wording("s", *(f"كم سعر التوصيل {n}" for n in range(60)))
    found = index.query("بكم التوصيل", k=8)
    assert (found[0].question, found[0].matched) == ("ما رسوم الشحن؟", "بكم التوصيل؟")
    assert (found[0].score, len({match.id for match in found})) == (1, 8)
    sentence = index.query("كيف أنظف البكرات")[0]
    assert (sentence.id, sentence.matched, sentence.duplicate) == ("p", "كيف أنظف البكرات؟", True)


def test_words_that_only_an_answer_has_offer_it_and_make_no_duplicate(index):
    for where in (None, "id=a"):
        found = index.query("محفظة تمارا", threshold=0.9999, where=where)
        assert (found[0].id, found[0].offered, found.duplicate) == ("a", True, False)
        assert "تمارا" in found[0].matched and len(found[0].matched) < len(ANSWER) / 3
    assert found[0].score == pytest.approx(index.compare("محفظة تمارا", "كيف أشتري؟").score)
    index.add([{"id": "a", "answer": "من الموقع"}])
    assert all("تمارا" not in match.matched for match in index.query("محفظة تمارا"))


@pytest.mark.parametrize("count", [5, 30])
def test_the_answered_copy_stands_for_the_others(index, count):
    copies = [{"id": f"c{n}", "question": "أين طلبي؟"} for n in range(count)]
    index.add([*copies, {"id": "answered", "question": "اين طلبي", "answer": "في الطريق"}])
    first, *others = index.query("أين طلبي")
    assert (first.id, first.copies[:2], len(others)) == ("answered", ["c0", "c1"], 4)
    assert index.query("أين طلبي", where="id!=answered")[0].id == "c0"


@pytest.mark.parametrize("typed", ["البكرات الطابعة", "طابعة ورق", "الطابعة البكر"])
def test_the_entry_that_holds_the_keywords_is_first(index, typed):
    assert index.query(typed, k=1, threshold=0)[0].id == "p"


def test_each_question_of_a_long_message_is_matched_wherever_it_stands(index):
    story = " ".join(text.strip("ما؟") for text in tiny.questions(60, seed=5))
    found = index.query(f"{story} ما رسوم الشحن لأن {story}. بالمناسبة. {ROWS[9]['question']}")
    assert {match.id for match in found[:2]} == {"s", ROWS[9]["id"]}
    assert found.duplicate and 0.99 < found[0].score < 1


def test_a_filter_finds_one_tag_of_several_through_any_part(index):
    index.add([{"id": "s", "tags": '["usb", "c++"]'}, {"id": "a", "tags": "<usb-c><WiFi>"}])

    def ids(where):
        return {match.id for match in index.query("بكم التوصيل", k=99, where=where)}

    assert (ids("tags=usb"), ids("tags=wifi"), ids({"tags": "c++"})) == ({*"ps"}, {*"ra"}, {"s"})
    assert ids(["tags!=usb", "tags!="]) == {*"ra"}
    assert index.query("بكم التوصيل", where="tags=usb")[0].score == 1


def test_a_verdict_on_a_post_spares_others_of_its_title_and_outlasts_an_edit(index):
    index.set_verdict("الحبر جاف", f"مساعدة\n\n{PRINTER}", True)
    index.add([{"id": "p", "body": f"{PRINTER}<p>جربت ورقا آخر</p>"}])
    assert [match.id for match in index.query("الحبر جاف", k=99) if match.reviewed] == ["p"]
    index.remove("p")
    assert index.verdicts() == []


def test_a_wording_is_added_once_and_removed(index):
    assert index.add_wording("a", "أريد الشراء").updated == ["a"]
    assert index.add_wording("a", "أريد الشراء").unchanged == ["a"]
    assert index.query("اريد الشراء")[0].score == 1
    index.remove_wording("a", "اريد الشراء")
    assert index.query("اريد الشراء")[0].score < 1
    with pytest.raises(QindexError, match="no such wording"):
        index.remove_wording("a", "اريد الشراء")
    with pytest.raises(QindexError, match="No question has the id"):
        index.add_wording("none", "أين")


def form(problem):
    return (
        f"<p>قرأت قوانين المنتدى قبل النشر.</p><p><b>وصف المشكلة:</b> {problem}</p><pre>E42</pre>"
    )


def test_a_template_is_left_out_and_code_is_not():
    bodies = list(map(form, tiny.questions(8)))
    reader = Reader(normalise, Template.learn(bodies))
    assert reader.read("سؤال", form("الشاشة سوداء."))[0] == "الشاشه سوداء . e42"


def test_a_question_that_a_few_posts_repeat_is_no_template():
    same = [f"{each} كيف أغير كلمة المرور؟" for each in ("مرحبا بكم.", "أنا جديد.", "حسابي قديم.")]
    assert not Template.learn([*same, *tiny.questions(20)]).pieces


def test_a_template_is_learnt_from_posts_that_come_one_by_one(model):
    index, problems = Index.build(["أين"], model=model), tiny.questions(5)
    for problem in problems:
        index.add_question("سؤال", body=form(problem))
    assert index.query("", body=f"{problems[0]}\n\n```\nE42\n```")[0].score == 1


def test_the_command_line_takes_bodies_and_wordings(cli, model):
    rows = [("7", "مساعدة", PRINTER, "/t/7", "<p>نظفها <b>بالكحول</b></p>")]
    posts = tiny.write_csv(Path("posts.csv"), ["id", "a", "b", "c", "d"], rows)
    columns = ["--column", "a", "--body-column", "b", "--url-column", "c", "--answer-column", "d"]
    cli("build", posts, "--model", model, *columns)
    assert cli("add", "--id", 7, "--wording", "الورق عالق").stdout == "Updated id 7.\n"
    shown = cli("query", "الورق عالق").stdout
    assert "    /t/7\n    Found by:\n    الورق عالق\n    Answer:\n    نظفها بالكحول\n" in shown
    assert "score 1.00" in cli("query", "سؤال", "--body", PRINTER).stdout
    cli("remove", 7, "--wording", "الورق عالق")
    assert Index.open().get(7).wordings == []
