"""Questions typed carelessly or politely, for a model to see past, and made-up ones."""

from collections.abc import Sequence

import numpy as np

from qindex.text import normalise, words_read
from qindex.types import Sentence

_KEYBOARD = ("ضصثقفغعهخحجد", "شسيبلاتنمكط", "ءرلىهوزظ", "qwertyuiop", "asdfghjkl", "zxcvbnm")
_MOST_WORDS = 16  # that a made-up text takes from another
_ALIKE = ("ضظ", "ذزد", "ثست", "هت", "اىي")  # in sound
_GREETINGS = (
    "السلام عليكم", "السلام عليكم ورحمة الله وبركاته،", "مرحبا،", "صباح الخير", "مساء الخير",
    "لو سمحتم", "من فضلك", "عندي سؤال:", "ممكن أعرف", "أهلا، عندي استفسار", "يا إخوان", "عافاك",
)  # fmt: skip
_THANKS = (
    "شكرا", "وشكرا لكم", "جزاكم الله خيرا", "ولكم جزيل الشكر", "أرجو الرد", "أفيدوني",
    "يعطيكم العافية", "الله يخليكم", "بارك الله فيكم", "وشكرا مقدما",
)  # fmt: skip


def retyped(sentence: Sentence, rng: np.random.Generator) -> Sentence:
    """With a slip or two, with courtesies around it, or with both."""
    words, draw = list(sentence[:-1]), rng.random()
    if draw < 0.75:
        for _ in range(rng.integers(1, 3)):
            words = _run_on(words, rng) if rng.random() < 0.25 else _misspelt(words, rng)
    if draw > 0.65:
        sides = rng.integers(1, 4)
        before = [str(rng.choice(_GREETINGS))] if sides & 1 else []
        after = [str(rng.choice(["؟", ""])), str(rng.choice(_THANKS))] if sides & 2 else []
        words = [*before, *words, *after]
    return words_read(normalise(" ".join(words)))


def with_other_yeh(sentence: Sentence, rng: np.random.Generator) -> Sentence:
    """Now and then, a final ى for ي or the reverse: a habit that normalising cannot undo."""
    if rng.random() > 0.1:
        return sentence
    typed, instead = ("ى", "ي") if rng.random() < 0.5 else ("ي", "ى")
    return [word[:-1] + instead if word.endswith(typed) else word for word in sentence]


def made_up(texts: Sequence[str], count: int, rng: np.random.Generator) -> list[str]:
    """Texts for a teacher to read: the keywords of one, or its start and the end of another.

    They put known words in new company. Each script gets half, however few its texts.
    """
    sentences = [words for text in texts if len(words := text.split()) > 2]
    scripts = [
        [words for words in sentences if words[0].isascii() is latin] for latin in (False, True)
    ]
    made = []
    for script in (scripts := list(filter(None, scripts))):
        for first, second in rng.integers(len(script), size=(count // len(scripts), 2)):
            one, other = script[first][:_MOST_WORDS], script[second][-_MOST_WORDS:]
            if rng.random() < 0.4:
                longest = np.argsort([-len(word) * rng.uniform(0.5, 1) for word in one])
                words = [one[at] for at in sorted(longest[: rng.integers(1, 5)])]
            else:
                words = one[: rng.integers(1, len(one))] + other[rng.integers(1, len(other)) :]
            made.append(normalise(" ".join(words)))
    return list(filter(None, made))


def _run_on(words: list[str], rng: np.random.Generator) -> list[str]:
    gaps = [at for at in range(1, len(words)) if (words[at - 1] + words[at]).isalpha()]
    if not gaps:
        return words
    at = rng.choice(gaps)
    return [*words[: at - 1], words[at - 1] + words[at], *words[at + 1 :]]


def _misspelt(words: list[str], rng: np.random.Generator) -> list[str]:
    """Never a number or a short word, which a slip would turn into another."""
    places = [place for place, word in enumerate(words) if len(word) > 3 and word.isalpha()]
    if not places:
        return words
    word = words[place := rng.choice(places)]
    at = rng.integers(1, len(word))
    start, letter, end = word[:at], word[at], word[at + 1 :]
    keys = [row[max(0, row.find(letter) - 1) :][:3] for row in _KEYBOARD if letter in row]
    others = "".join([*keys, *(sounds for sounds in _ALIKE if letter in sounds)])
    slips = [
        start + end,
        start + 2 * letter + end,
        start[:-1] + letter + start[-1] + end,
        start + str(rng.choice(list(others.replace(letter, "") or letter))) + end,
    ]
    return [*words[:place], str(rng.choice(slips)), *words[place + 1 :]]
