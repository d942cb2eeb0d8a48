import pytest

from qindex import messages, sounds
from qindex.text import normalise

STORY = (
    "اشتريت الجهاز من فرعكم في الرياض قبل شهرين وكان البائع لطيفا جدا وشرح لي كل شيء بالتفصيل الممل"
)


@pytest.mark.parametrize(
    "title", ["help please", "مساعدة ضروري!!", "السلام عليكم، سؤال", "Re: Urgent"]
)
def test_a_title_that_fits_any_post_is_vague(title):
    assert messages.is_vague(title)
    assert not messages.is_vague(f"{title} wifi")


@pytest.mark.parametrize(
    "question",
    [
        "كيف أغير كلمة المرور؟",
        "السلام عليكم، كيف أغير كلمة المرور؟ وشكرا",
        "الشحن للرياض بياخد كم يوم عادة",
        "how do I know when my order ships",
    ],
)
def test_one_plain_question_is_not_cut_up(question):
    assert messages.clauses(question) == []


@pytest.mark.parametrize(
    "message",
    ["ما رسوم الشحن؟ متى يصل طلبي؟", "ما رسوم الشحن ومتى يصل طلبي", "ما رسوم الشحن و متى يصل طلبي"],
)
def test_two_questions_are_told_apart(message):
    assert list(map(normalise, messages.clauses(message))) == ["ما رسوم الشحن", "متى يصل طلبي"]


def test_a_question_is_found_in_a_story_with_no_punctuation():
    assert "كيف افعل الضمان الممتد" in messages.clauses(
        f"{STORY} كيف أفعل الضمان الممتد لأن {STORY}"
    )


@pytest.mark.parametrize(
    ("after", "alone"), [("", True), ("؟ أفيدوني", True), (" وشكرا", True), (" بالحليب", False)]
)
def test_a_question_that_goes_on_is_another(after, alone):
    message = normalise(f"{STORY} طريقة طبخ الأرز{after}")
    assert messages.stands_alone("طريقه طبخ الارز", message) == alone


def test_passages_hold_every_word():
    words = [f"w{n}{'.' * (n < 100 and n % 9 == 0)}" for n in range(205)]
    found = [each.split() for each in messages.passages(" ".join(words))]
    assert {word for each in found for word in each} == set(words)
    assert max(map(len, found)) <= 40


@pytest.mark.parametrize(
    ("latin", "arabic"),
    [("whatsapp", "واتساب"), ("python", "بايثون"), ("windows", "ويندوز"), ("atbokh", "اطبخ")],
)
def test_a_word_has_one_sound_in_both_scripts(latin, arabic):
    assert sounds.key_across(latin) == sounds.key_of(arabic)
    assert sounds.likeness(latin, arabic) > 0.66


@pytest.mark.parametrize(
    ("text", "arabizi"),
    [
        ("kif atbokh el roz", True),
        ("badna n3ayyen maw3ad", True),
        ("how do i play mp3 files on ps5", False),
        ("is b2b shipping free for men", False),
        ("كيف اشغل mp3", False),
    ],
)
def test_arabizi_is_told_from_english(text, arabizi):
    assert sounds.is_arabizi(text.split()) == arabizi
