import unicodedata
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qindex.text import FORMAT_2, MAX_WORDS, normalise, split_punctuation, words_read

SPELLINGS = {
    "no hamza": "كيف اطبخ الارز؟",
    "diacritics": "كَيْفَ أَطْبُخُ الأَرُزَّ؟",
    "tatweel": "كيـــف أطبـخ الأرز؟",
    "latin question mark": "كيف أطبخ الأرز?",
    "no question mark": "كيف أطبخ الأرز",
    "many marks and spaces": "  كيف\u00a0أطبخ\tالأرز ؟؟! ",
    "direction marks": "\u200f\u202bكيف أط\u200dبخ الأرز؟\u202c\u200e",
    "presentation forms": "ﻛﻴﻒ ﺃﻃﺒﺦ ﺍﻷﺭﺯ؟",
    "presentation forms with a vowel": "ﻛ\ufe76ﻴﻒ ﺃﻃﺒﺦ ﺍﻷﺭﺯ؟",
    "decomposed": unicodedata.normalize("NFD", "كيف أطبخ الأرز؟"),
    "persian keyboard": "کیف أطبخ الأرز؟",
    "urdu keyboard": "ڪےف أطبخ الأرز۔",
    "html entities": "&quot;كيف&nbsp;&#1571;طبخ&amp;nbsp;الأرز&#x61f;&quot;",
    "drawn out": "كييييف أطبخ الأرز؟",
}


@pytest.mark.parametrize("typed", SPELLINGS.values(), ids=SPELLINGS)
def test_ways_of_typing_a_question_have_one_form(typed):
    assert normalise(typed) == "كيف اطبخ الارز"


def test_digits_and_capitals_have_one_form():
    assert normalise("Windows ١١") == normalise("WINDOWS ۱۱") == "windows 11"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *[("إلى", "إلا"), ("على", "علي"), ("ماء", "ما"), ("C++", "C"), (".NET", "net")],
        *[("1.5", "15"), ("-5", "5"), ("10²", "102"), ("1½", "11/2"), ("5!", "5"), ("n!؟", "n؟")],
        *[("👍", "👎"), ("a&copy=1", "a©=1")],
    ],
)
def test_different_words_stay_different(first, second):
    assert normalise(first) != normalise(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("محمدﷺ", "محمد صلى الله عليه وسلم"),
        ("عمر \ufd41", "عمر رضي الله عنه"),
        ("سيارۃ", "سيارة"),
        ("10²", "10^2"),
        ("H₂O", "h2o"),
        ("شكرا👍🏽👍🏽", "شكرا 👍"),
        ("ساعدوني!", "ساعدوني"),
    ],
)
def test_signs_and_their_spelt_out_forms_are_the_same(first, second):
    assert normalise(first) == normalise(second)


def test_an_emoji_is_read_by_its_name():
    assert words_read(normalise("معنى 👎")) == ["معنى", "thumbs", "down", "sign", "?"]


def test_format_2_reads_as_its_models_were_trained():
    assert FORMAT_2.normalise("كم 10² &amp; 5!؟") == "كم 102 & amp ; 5"
    assert FORMAT_2.words("معنى 👎") == ["معنى", "👎", "?"]


def test_unicode_never_has_a_long_run_of_marks_to_sort(monkeypatch):
    longest, real = [], unicodedata.normalize

    def measured(form, text):
        longest.append(max(len(list(run)) for _, run in groupby(text, is_mark)))
        return real(form, text)

    def is_mark(character):
        return unicodedata.combining(character) > 0

    monkeypatch.setattr(unicodedata, "normalize", measured)
    assert normalise("ك" + "\u0651\u064e" * 10_000 + "م") == "كم"
    normalise("a" + "\u0301\u0316" * 10_000)
    assert max(longest) <= 30


@pytest.mark.parametrize("nothing", ["", " \n", "؟", "\u200f", "ـــ", "..."])
def test_marks_alone_are_an_empty_question(nothing):
    assert normalise(nothing) == ""


def test_punctuation_is_split_as_in_the_paper():
    assert split_punctuation("مرحبا،كيف  (الحال)؟") == "مرحبا ، كيف ( الحال ) ؟"


@given(st.text(st.characters(min_codepoint=0x600, max_codepoint=0x6FF) | st.characters()))
def test_normalising_twice_changes_nothing(text):
    assert normalise(normalise(text)) == normalise(text)


def test_only_the_start_of_a_long_question_is_read():
    assert words_read("كلمه " * 1000) == ["كلمه"] * MAX_WORDS + ["?"]
