import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qindex.text import MAX_WORDS, canonical, split_punctuation, words_read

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
}


@pytest.mark.parametrize("typed", SPELLINGS.values(), ids=SPELLINGS)
def test_ways_of_typing_a_question_have_one_form(typed):
    assert canonical(typed) == "كيف اطبخ الارز"


def test_digits_and_capitals_have_one_form():
    assert canonical("Windows ١١") == canonical("WINDOWS ۱۱") == "windows 11"


@pytest.mark.parametrize(
    ("first", "second"),
    [("إلى", "إلا"), ("على", "علي"), ("ماء", "ما"), ("C++", "C"), ("1.5", "15"), ("-5", "5")],
)
def test_different_words_stay_different(first, second):
    assert canonical(first) != canonical(second)


@pytest.mark.parametrize("nothing", ["", " \n", "؟", "\u200f", "ـــ", "..."])
def test_marks_alone_are_an_empty_question(nothing):
    assert canonical(nothing) == ""


def test_punctuation_is_split_as_in_the_paper():
    assert split_punctuation("مرحبا،كيف  (الحال)؟") == "مرحبا ، كيف ( الحال ) ؟"


@given(st.text(st.characters(min_codepoint=0x600, max_codepoint=0x6FF) | st.characters()))
def test_a_canonical_form_is_its_own_canonical_form(text):
    assert canonical(canonical(text)) == canonical(text)


def test_only_the_start_of_a_long_question_is_read():
    assert words_read("كلمه " * 1000) == ["كلمه"] * MAX_WORDS + ["?"]
