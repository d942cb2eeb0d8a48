"""How people write around a question: courtesies, vague titles, and the story that leads to it."""

import re
from collections.abc import Iterator

from qindex.text import fold

_LONG_WORDS = 20  # a message with more may have a story around its question
_CLAUSE_WORDS = 14
_LEAST_WORDS = 3
_PASSAGE_WORDS = 40

_COURTESY = re.compile(
    fold(
        r"(?:و?(?:ال)?سلام عليكم|وعليكم السلام)(?: و ?رحمة الله(?: تعالى)?)?(?: و ?بركاته)?"
        r"|بسم الله(?: الرحمن الرحيم)?|(?:صباح|مساء|مسا) (?:الخير|النور|الورد)|تحية طيبة(?: وبعد)?"
        r"|مرحبا(?: بكم)?|[اه]هلا(?: وسهلا)?|هلا(?: والله)?|لو (?:سمحت|تكرمت)(?:م|وا|و|ي)?"
        r"|من فضلكم?|عافاكم?|يا (?:جماعة(?: الخير)?|اخوان|شباب|بنات)|[اي]عطيك[من]? (?:الف )?العافية"
        r"|و?(?:شكرا|مشكورين)(?: جزيلا)?(?: لكم?)?(?: مقدما| سلفا)?|و?لكم (?:جزيل )?الشكر"
        r"|و?جزاكم? الله (?:كل )?خيرا?|و?بارك الله فيكم?|و?الله (?:يخليكم?|يجزاكم? خير|يسعدكم?)"
        r"|(?:ارجو|الرجاء|يرجى) (?:الرد|المساعدة|الافادة)(?: بسرعة)?|افيدوني|ساعدوني|تحياتي"
        r"|عندي (?:سؤال|استفسار)"
        r"|(?:hi|hello|hey|dear)(?: all| there| everyone| guys| team| support)"
        r"|good (?:morning|afternoon|evening)|(?:many )?thank(?:s| you)(?: in advance| so much)?"
        r"|(?:best |kind )regards|please help|any help (?:is|would be) appreciated"
    ).join((r"(?<!\w)(?:", r")(?!\w)"))
)
_VAGUE = set(
    fold(
        "مساعدة المساعدة ساعدوني ساعدني سؤال استفسار طلب مشكلة المشكلة خطأ حل الحل عاجل ضروري هام "
        "مهم جدا بسيط بسيطة صغير سريع غريب غريبة جديد مبتدئ ارجو الرجاء ارجوكم رجاء ممكن محتاج "
        "محتاجة احتاج اريد ابي ابغى عندي لدي رايكم نصيحة الدخول للخبراء يا اهل الخبرة ما ايه شو "
        "وش في من هذه هذا و لو سمحتم help please pls plz urgent question problem issue error bug "
        "need advice quick simple small weird strange new newbie beginner noob support request "
        "asap anyone someone me i a an the with my this have can not working re fwd no subject "
        "untitled "
    ).split()
)
_ASKS = set(
    fold(
        "كيف كيفية هل متى اين لماذا ماذا كم ماهو ماهي شو ايش وش ليش ليه وين فين شلون ازاي ازاى واش "
        "شنو شنهو اشنو كيفاش علاش شحال فاش امتى ايمتى قديش اديش كام بكم بكام ايه ممكن سؤالي "
        "وشو اكو how what why when where which who kif keef ezay shu wach"
    ).split()
)
_ASKS_FIRST = set(fold("ما من اي can could is are do does did should will would may").split())
_AND = {"و", "and", "w"}
_CONNECTIVES = _AND | set(
    fold(
        "لان لاني لانه لانو عشان علشان حيت اصل بس لكن انا احنا علما because since but so i"
    ).split()
)
_SENTENCE = re.compile(r".+?(?:[?؟!]+|[.۔…](?=\s)|$)")
_COMMA = re.compile(r"(?<=[,،؛;:])\s")
_WORD = re.compile(r"[^\W_]+")


def without_courtesies(text: str) -> str:
    """Folded. It is empty if nothing else is said."""
    rest = " ".join(_COURTESY.sub(" ", fold(text)).split()).strip(" ,.:;!")
    return rest if _WORD.search(rest) else ""


def is_vague(title: str) -> bool:
    """Whether it could stand over any post, as "help please" could."""
    return _VAGUE.issuperset(_WORD.findall(without_courtesies(title)))


def asks(text: str) -> bool:
    words = _WORD.findall(fold(text))
    return "?" in text or "؟" in text or any(map(_is_question_word, words)) or opens_question(text)


def opens_question(text: str) -> bool:
    first = _WORD.search(fold(text[:40]))
    return bool(first and (first[0] in _ASKS_FIRST or _is_question_word(first[0])))


def is_long(text: str) -> bool:
    return len(_WORD.findall(text)) > _LONG_WORDS


def passages(text: str) -> list[str]:
    """Runs of sentences, each short enough to show."""
    found: list[list[str]] = []
    for words in map(str.split, sentences(text)):
        if found and len(found[-1]) + len(words) <= _PASSAGE_WORDS:
            found[-1] += words
        else:
            starts = range(0, max(1, len(words) - _PASSAGE_WORDS // 2), _PASSAGE_WORDS // 2)
            found += [words[start : start + _PASSAGE_WORDS] for start in starts]
    return list(map(" ".join, found))


def sentences(text: str) -> list[str]:
    return [
        sentence
        for line in text.splitlines()
        for found in _SENTENCE.findall(line)
        if (sentence := found.strip())
    ]


def clauses(message: str) -> list[str]:
    """The stretches of a message that may each be a question. A plain question has none."""
    said = list(filter(None, map(without_courtesies, sentences(message))))
    long = sum(len(each.split()) for each in said) > _LONG_WORDS
    found = [each for sentence in said for each in _questions(sentence, long)]
    if long:
        found += [each for each in said if len(each.split()) <= _LONG_WORDS]
        found += [window for each in said for window in _windows(each)]
    elif len(found) < 2:
        return []
    return list(dict.fromkeys(each for each in found if len(each.split()) >= _LEAST_WORDS))


def stands_alone(question: str, message: str) -> bool:
    """Whether a normalised message holds a normalised question, with nothing to qualify it."""
    _, found, after = f" {message} ".partition(f" {question} ")
    length = len(question.split())
    if not found or length < _LEAST_WORDS:
        return False
    following = after.split(maxsplit=1)[:1]
    ends = not following or _COURTESY.match(after) or _ends_clause(following[0])
    return bool(ends) or length > _CLAUSE_WORDS // 2


def _questions(sentence: str, long: bool) -> Iterator[str]:
    """Chat has few full stops, so a question runs from its question word to the next."""
    words = sentence.split()
    starts = [at for at, word in enumerate(words) if _is_question_word(word)]
    starts = [at for at in starts if at - 1 not in starts]
    if not long:  # here only "and how" starts another, for dialects put the first anywhere
        starts = [at for at in starts if at and (words[at] not in _ASKS or words[at - 1] in _AND)]
    if (opens_question(sentence) if long else asks(sentence)) and 0 not in starts:
        starts.insert(0, 0)
    for start, end in zip(starts, [*starts[1:], len(words)], strict=False):
        clause = words[start + (words[start] == "سوالي") : min(end, start + _CLAUSE_WORDS)]
        if clause and clause[0][1:] in _ASKS and clause[0] not in _ASKS:
            clause[0] = clause[0][1:]
        yield " ".join(clause[:-1] if clause[-1:] and clause[-1] in _AND else clause)
        pauses = (at for at in range(_LEAST_WORDS + 1, len(clause)) if _ends_clause(clause[at]))
        if long and (pause := next(pauses, None)):
            yield " ".join(clause[:pause])


def _windows(sentence: str) -> Iterator[str]:
    """Of a run-on sentence, whose question may have no question word."""
    if len(sentence.split()) > _LONG_WORDS:
        for words in map(str.split, _COMMA.split(sentence)):
            step = _CLAUSE_WORDS * 2 // 3
            for start in range(0, max(1, len(words) - _CLAUSE_WORDS + step), step):
                yield " ".join(words[start : start + _CLAUSE_WORDS])


def _is_question_word(word: str) -> bool:
    return word in _ASKS or (word[:1] in "وف" and word[1:] in _ASKS)


def _ends_clause(next_word: str) -> bool:
    return next_word in _CONNECTIVES or next_word[0] in "و?.,!;" or _is_question_word(next_word)
