"""Arabic text: the many ways to type a question, reduced to one.

Stored models and indexes depend on these rules. To change them, add a text format.
"""

import html
import re
import string
import unicodedata
from collections.abc import Callable, Mapping
from functools import partial
from itertools import takewhile
from typing import Literal, NamedTuple

from qindex import markup


def _replacing(table: Mapping[int, int | str]) -> Callable[[str], str]:
    """`str.translate`, which is slow on each letter that it leaves, for only those it changes."""
    changed = re.compile(f"[{''.join(map(chr, table))}]+")
    return partial(changed.sub, lambda found: found[0].translate(table))


MAX_WORDS = 128
_MAX_WORD_LENGTH = 64
_TEMPLATE_WORDS, _TEMPLATE_WORDS_KEPT = 30, 8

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
_same_characters = _replacing(str.maketrans(
    "ٱةیکھہە" "٠١٢٣٤٥٦٧٨٩" "۰۱۲۳۴۵۶۷۸۹" "؟،؛٪٫٬" "‘’“”«»",
    "اهيكههه" "0123456789" "0123456789" "?,;%.," "''\"\"\"\"",
))  # fmt: skip

# Marks that say nothing at either end of a question. Not + or #, which tell C from C++ and C#.
_EDGE_MARKS = " ?!.,;:'\""

# Unicode's normal forms sort a run of combining marks in quadratic time. A grapheme joiner cuts
# the run, as in the Stream-Safe Text Format of UAX #15.
_RUN_OF_MARKS = re.compile(r"(?:[^\w\s]|[\uff9e\uff9f]){30}")
_JOINER = "\u034f"

_ENTITY = re.compile(r"&(?:amp;){0,3}(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z]\w{1,30});")
# NFKD would run these into the number before them: 10² as 102, and 1½ as 11/2.
_POWER = re.compile("[⁰¹²³⁴-⁹⁺⁻ⁿ]+")
_FRACTION = re.compile("[¼-¾⅐-⅞]")
_DRAWN_OUT = re.compile(r"([اوي])\1{2,}")
_SKIN_TONE = re.compile("[\U0001f3fb-\U0001f3ff]")
_EMOJI = re.compile("([\u2600-\u27bf\u2b00-\u2bff\U0001f300-\U0001faff])\\1*")
_OPENING_POINT = re.compile(r"\s*\. ?[a-z0-9]")  # .NET, .5
_FACTORIAL = re.compile(r"(?:[0-9)]|\b[a-z]) ?$")

# Letters that an Urdu, Sindhi or Pashto keyboard gives in place of Arabic ones.
_keyboard_letters = _replacing(str.maketrans("ےۍېێۃںڪٲٳ۔⁄−", "ييييهنكاا./-"))
_honorifics = _replacing({
    ord(ligature): f" {words} "
    for ligature, words in {
        "\ufd40": "رحمه الله", "\ufd41": "رضي الله عنه", "\ufd42": "رضي الله عنها",
        "\ufd43": "رضي الله عنهم", "\ufd44": "رضي الله عنهما", "\ufd45": "رضي الله عنهن",
        "\ufd46": "صلى الله عليه وآله", "\ufd47": "عليه السلام", "\ufd48": "عليهم السلام",
        "\ufd49": "عليهما السلام", "\ufd4a": "عليه الصلاة والسلام", "\ufd4b": "قدس سره",
        "\ufd4c": "صلى الله عليه وآله وسلم", "\ufd4d": "عليها السلام", "\ufd4e": "تبارك وتعالى",
        "\ufd4f": "رحمهم الله", "\ufdcf": "سلامه علينا", "\ufdfa": "صلى الله عليه وسلم",
        "\ufdfb": "جل جلاله", "\ufdfd": "بسم الله الرحمن الرحيم", "\ufdfe": "سبحانه وتعالى",
        "\ufdff": "عز وجل",
    }.items()
})  # fmt: skip


def as_text(value: object) -> str:
    """A cell as Python or pandas holds it. A missing one is empty."""
    if value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT")):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # pandas turns whole numbers into floats when one is missing
    return str.__str__(value) if isinstance(value, str) else str(value)  # never a subclass


def storable(text: str) -> str:
    """Without NUL, which PostgreSQL refuses, and without half a character, which UTF-8 does."""
    return _UNSTORABLE.sub("\ufffd", text)


def split_punctuation(text: str) -> str:
    """Put spaces around punctuation and collapse white space (Tha3aroon, section 2.1)."""
    return " ".join(" ".join(_PUNCTUATION_MARK.split(text)).split())


def fold(text: str) -> str:
    """Spell a text without hamza seats, diacritics, capitals or presentation forms."""
    decomposed = _unicode_form("NFKD", _SPACING_VOWEL.sub("", text))
    plain = _same_characters(_UNSPOKEN.sub("", decomposed).lower())
    return _unicode_form("NFC", plain)


def normalise(question: str) -> str:
    """The text that a model reads. It is empty when there is nothing to read.

    >>> normalise("كَيـف أطبخ الأرز؟") == normalise("كيف&nbsp;اطبخ الارز ?")
    True
    >>> normalise("<p>ما <b>هذا</b>؟</p>"), normalise("ما <b>؟")
    ('ما هذا', 'ما < b >')
    >>> normalise("10² + 5!")
    '10 ^ 2 + 5 !'
    """
    text = (markup.is_html(question) and markup.plain_text(question)) or question
    text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]};"), text)
    text = _honorifics(_FRACTION.sub(r" \g<0>", _POWER.sub(r"^\g<0>", text)))
    text = _DRAWN_OUT.sub(r"\1", _keyboard_letters(fold(text)))
    spaced = split_punctuation(_EMOJI.sub(r" \1 ", _SKIN_TONE.sub("", text)))
    core = spaced.strip(_EDGE_MARKS)
    after = spaced[len(spaced.rstrip(_EDGE_MARKS)) :]
    point = ". " if _OPENING_POINT.match(text) else ""
    factorial = " !" if after.startswith(" !") and _FACTORIAL.search(core[-3:]) else ""
    return point + core + factorial


def as_written(question: str) -> str:
    """The text that the published systems read. It is empty when there is nothing to read."""
    whole = question.encode(errors="ignore").decode()  # no tokenizer takes half a surrogate pair
    return split_punctuation(whole) if _normalise_format_2(question) else ""


def longness(normalised: str) -> float:
    """From 0 for a question of up to 12 words, to 1 for a post of 20 or more.

    >>> [longness("a " * words + "b") for words in (3, 15, 40)]
    [0.0, 0.5, 1.0]
    """
    return min(max((normalised.count(" ") - 11) / 8, 0.0), 1.0)


def words_read(normalised: str) -> list[str]:
    """The words that a model is given: the start of a long question, and always a question mark.

    The backbone matches questions better when they end in one, and people often leave it out.
    It has a token for few emoji, so it reads their names.
    """
    return _words_format_2(_EMOJI.sub(_emoji_name, normalised))


def _emoji_name(emoji: re.Match[str]) -> str:
    return split_punctuation(unicodedata.name(emoji[1], emoji[1]).lower())


def _unicode_form(form: Literal["NFKD", "NFC"], text: str) -> str:
    cut = _RUN_OF_MARKS.sub(rf"\g<0>{_JOINER}", text)
    return unicodedata.normalize(form, cut).replace(_JOINER, "")


def _normalise_format_2(question: str) -> str:
    return split_punctuation(fold(question)).strip(_EDGE_MARKS)


def _words_format_2(normalised: str) -> list[str]:
    return [*_first_words(normalised), "?"]


def _first_words(text: str) -> list[str]:
    return [word[:_MAX_WORD_LENGTH] for word in text.split(maxsplit=MAX_WORDS)[:MAX_WORDS]]


def without_template(first: str, second: str) -> tuple[str, str]:
    """Two normalised texts, less most of any long text that both start or end with.

    Behind a form's boilerplate, any two questions would look alike.
    """
    one, other = first.split(), second.split()
    for _ in ("start", "end"):
        shared = len(list(takewhile(bool, map(str.__eq__, one, other))))
        cut = shared - _TEMPLATE_WORDS_KEPT if shared > _TEMPLATE_WORDS else 0
        one, other = one[cut:][::-1], other[cut:][::-1]
    return " ".join(one), " ".join(other)


class Normaliser(NamedTuple):
    """How a model takes a question: it is normalised, and then cut into words."""

    normalise: Callable[[str], str]
    words: Callable[[str], list[str]]
    compared: Callable[[str, str], tuple[str, str]] = lambda first, second: (first, second)


FORMAT_2 = Normaliser(_normalise_format_2, _words_format_2)
FORMAT_3 = Normaliser(normalise, words_read, without_template)
AS_WRITTEN = Normaliser(as_written, _first_words)
