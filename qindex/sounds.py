"""Words by their sound, which Arabic and Latin letters share: واتساب and WhatsApp, roz and رز.

Indexes of format 3 depend on `key_of`.
"""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from qindex.text import fold

_ARABIC = re.compile("[\u0620-\u06d5]")
_LETTERS = {
    "kh": "خ", "gh": "غ", "sh": "ش", "ch": "ش", "th": "ث", "dh": "ذ", "ph": "ف", "wh": "و",
    "ck": "ك", "ce": "سe", "ci": "سi", "ou": "و", "oo": "و", "ee": "ي", "aa": "ا", "x": "كس",
    **dict(zip("bcdfghjklmnpqrstvwyz235678", "بكدفجهجكلمنبقرستفويزاعخطحغ", strict=True)),
    "9": "ق",
}  # fmt: skip
_LATIN = re.compile("|".join(_LETTERS))
_LONG_VOWELS = str.maketrans("aeiou", "اييوو")
# Consonants that Latin letters, or dialects, do not tell apart. Vowels and what may be one go.
_SOUNDS = str.maketrans("طثضذظصزشقغحخپڤگچ", "تتدددسسسكجههبفجج", "اويىءع")
_DOUBLED = re.compile(r"(.)\1+")
_OTHER_SCRIPT = str.maketrans("al", "la")

# Short words whose spelling no rule gives, or that show a text to be Arabizi.
_ARABIZI = {
    latin: fold(arabic)
    for arabic, spellings in {
        "كيف": "kif keef kaif kayf kef kifash kifach kifech", "شو": "shu sho shou chou chu",
        "ازاي": "ezay ezzay izay izzay azay", "ايش": "esh eish aish ish wesh wsh", "ايه": "eh eih",
        "هل": "hal wach wash", "شنو": "chno shno shnu chnou achno", "شلون": "shlon shloon",
        "وين": "wen wein wain feen fein fin fen", "ليش": "lesh leish laish leh leih lih 3lach",
        "متى": "mata meta emta imta emata", "كم": "kam cham ch7al adesh addesh 2adesh 2addesh",
        "من": "mn men min", "في": "fi fe fy", "على": "3ala 3la 3a", "عن": "3an 3n", "مع": "ma3 m3a",
        "هو": "howa huwa huwe howe hwa", "هي": "hiya heya hiye hya", "ما": "ma", "انا": "ana",
        "اللي": "elli eli elly ely illi li yalli", "ممكن": "momken mumkin mmkn momkn mumken",
        "لازم": "lazem lazim", "بدي": "baddi badi bade bdi", "عايز": "3ayez 3ayz 3awez",
        "ابغى": "abgha abga abi bghit", "مش": "mesh msh mish", "ولا": "wala wla walla", "لو": "lw",
        "و": "w wa", "ال": "el al il l",
    }.items()
    for latin in spellings.split()
}  # fmt: skip
_ALSO_ENGLISH = {
    "men",
    "min",
    "fin",
    "wash",
    "eh",
    "mesh",
    "al",
    "l",
    "w",
    "ma",
    "fi",
    "ana",
    "hal",
}
_ENGLISH = {"the", "is", "are", "to", "of", "for", "my", "i", "how", "what", "can", "does", "with"}
_DIGIT_AS_LETTER = re.compile(r"[a-z]*(?:[235679][aeiou][a-z]|[a-z][235679][a-z]|[aeiou][37]$)\w*")


def is_arabic(word: str) -> bool:
    return bool(_ARABIC.search(word))


def is_arabizi(words: list[str]) -> bool:
    """Whether folded words are Arabic in Latin letters."""
    latin = [word for word in words if word.isascii() and word.isalnum()]
    sure = sum(
        word not in _ALSO_ENGLISH and (word in _ARABIZI or bool(_DIGIT_AS_LETTER.fullmatch(word)))
        for word in latin
    )
    sure -= sum(word in _ENGLISH for word in latin)
    return sure >= max(1, len(latin) / 8) and 2 * len(latin) > sum(map(str.isalnum, words))


def common_word(latin: str) -> str | None:
    return _ARABIZI.get(latin)


def in_arabic(word: str) -> str:
    """A guess at the spelling of a word of Arabizi, which writes the vowels that Arabic omits."""
    spelt = _with_arabic_consonants(word)
    spelt = re.sub("[ae]$", "ه", re.sub("^[aeiou]+", "ا", spelt))
    return re.sub("e|[aiou](?=[^aeiou]{2})", "", spelt).translate(_LONG_VOWELS)


@lru_cache(2**15)
def key_of(term: str) -> str:
    """Its script and its consonants, which words that sound alike share with some that do not."""
    script = "a" if is_arabic(term) else "l"
    if script == "l":
        if term.isdigit() or not term.isascii():
            return ""
        term = _with_arabic_consonants(term).translate(_LONG_VOWELS)
    return script + _DOUBLED.sub(r"\1", term.translate(_SOUNDS)).removesuffix("ه")


def key_across(term: str) -> str:
    """That of the words which sound like it in the other script."""
    return key_of(term).translate(_OTHER_SCRIPT)


def likeness(latin: str, arabic: str) -> float:
    """From 0 to 1, for two words of one sound: how well their vowels and letters agree too."""
    spellings = in_arabic(latin), _with_arabic_consonants(latin).translate(_LONG_VOWELS)
    return max(SequenceMatcher(None, each, arabic).ratio() for each in spellings)


def _with_arabic_consonants(latin: str) -> str:
    single = re.sub(r"([^aeiou])\1", r"\1", latin)
    return _LATIN.sub(lambda found: _LETTERS[found[0]], single)
