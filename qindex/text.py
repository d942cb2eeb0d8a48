"""Arabic text: the many ways to type a question, reduced to one.

Stored models and indexes depend on these rules. A change to them needs a new model format.
"""

import re
import string
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

MAX_WORDS = 128
_MAX_WORD_LENGTH = 64

PUNCTUATION = string.punctuation + "،؛؟‘’“”"
_PUNCTUATION_MARK = re.compile(f"([{re.escape(PUNCTUATION)}])")

# Vowel marks, Quranic signs and tatweel. After NFKD they include the hamza and madda on a letter.
_ORNAMENT = "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u08d3-\u08ff"
# Control codes other than white space, direction marks, joiners, variation selectors and the BOM.
_INVISIBLE = (
    "\x00-\x08\x0e-\x1b\x7f\xad\u034f\u061c\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\ud800-\udfff\ufe00-\ufe0f\ufeff"
)
_UNSPOKEN = re.compile(f"[{_ORNAMENT}{_INVISIBLE}]")
# A vowel mark in its presentation form decomposes to a space and the mark, which would cut a word.
_SPACING_VOWEL = re.compile("[\ufc5e-\ufc63\ufe70-\ufe7f]")

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")

# Alef maqsura is not here: it alone tells على from علي, and إلى from إلا.
_SAME_CHARACTER = str.maketrans(
    "ٱةیکھہە" "٠١٢٣٤٥٦٧٨٩" "۰۱۲۳۴۵۶۷۸۹" "؟،؛٪٫٬" "‘’“”«»",
    "اهيكههه" "0123456789" "0123456789" "?,;%.," "''\"\"\"\"",
)  # fmt: skip

# Marks that say nothing at either end of a question. Not + or #, which tell C from C++ and C#.
_EDGE_MARKS = " ?!.,;:'\""


def storable(text: str) -> str:
    """Without NUL, which PostgreSQL refuses, and without half a character, which UTF-8 does."""
    return _UNSTORABLE.sub("\ufffd", text)


def split_punctuation(text: str) -> str:
    """Put spaces around punctuation and collapse white space (Tha3aroon, section 2.1)."""
    return " ".join(_PUNCTUATION_MARK.sub(r" \1 ", text).split())


def fold(text: str) -> str:
    """Spell a text without hamza seats, diacritics, capitals or presentation forms."""
    decomposed = unicodedata.normalize("NFKD", _SPACING_VOWEL.sub("", text))
    plain = _UNSPOKEN.sub("", decomposed).lower().translate(_SAME_CHARACTER)
    return unicodedata.normalize("NFC", plain)


def canonical(question: str) -> str:
    """The form that a model reads. Questions with the same one are the same question.

    It is empty when there is nothing to read.

    >>> canonical("كَيـف أطبخ الأرز؟") == canonical("كيف اطبخ الارز ?")
    True
    """
    return split_punctuation(fold(question)).strip(_EDGE_MARKS)


def words_read(canonical_form: str) -> list[str]:
    """The words that a model is given: the start of a long question, and always a question mark.

    The backbone matches questions better when they end in one, and people often leave it out.
    """
    return [*_first_words(canonical_form), "?"]


def as_written(question: str) -> str:
    """The form that the published systems read. It is empty when the canonical one is."""
    whole = question.encode(errors="ignore").decode()  # no tokenizer takes half a surrogate pair
    return split_punctuation(whole) if canonical(question) else ""


def _first_words(form: str) -> list[str]:
    return [word[:_MAX_WORD_LENGTH] for word in form.split(maxsplit=MAX_WORDS)[:MAX_WORDS]]


class Reading(NamedTuple):
    """How a model takes text: a question becomes a form, and the form becomes words."""

    form: Callable[[str], str]
    words: Callable[[str], list[str]]


CANONICAL = Reading(canonical, words_read)
AS_WRITTEN = Reading(as_written, _first_words)
