"""What shows a column's role: its name, or the look of its cells."""

import re
from dataclasses import dataclass
from functools import cached_property

from qindex.text import fold


def header_key(name: str) -> str:
    """A column's name without case, hamza, spaces or marks: `Question_1 ` is `question1`."""
    return re.sub(r"[\W_]+", "", fold(name)) or name.strip()


@dataclass(frozen=True)
class Role:
    """What a column is for, and the names that it goes by, best first."""

    names: tuple[str, ...]
    flag: str | None = None
    chosen: str | None = None  # the name that the user gave
    stems: tuple[str, ...] = ()  # a longer name that holds one of these may be its too

    @cached_property
    def keys(self) -> list[str]:
        return [header_key(name) for name in ([self.chosen] if self.chosen else self.names)]

    def is_named(self, column: str) -> bool:
        return header_key(column) in self.keys

    def is_hinted(self, column: str) -> bool:
        key = header_key(column)
        return key in self.keys or any(header_key(stem) in key for stem in self.stems)


QUESTION = Role(
    (
        *("question", "questions", "question text", "query"),
        *("السؤال", "سؤال", "الأسئلة", "نص السؤال", "الاستفسار"),
    ),
    flag="--column",
    stems=("question", "query", "سؤال", "أسئلة", "استفسار"),
)
TITLE = Role(("title", "subject", "text", "العنوان", "الموضوع", "النص"))
ID = Role(
    (
        *("id", "question id", "qid", "ticket id"),
        *("المعرف", "الرقم", "رقم السؤال", "رقم التذكرة", "رقم", "م"),
        *("faq id", "question no", "question number", "معرف السؤال"),
    ),
    flag="--id-column",
)
SERIAL = Role(("م", "رقم", "الرقم"))  # ids, but in many a file only the numbers of its rows
ANSWER = Role(
    (
        *("answer", "answers", "answer text", "reply", "response"),
        *("الجواب", "جواب", "الأجوبة", "الإجابة", "إجابة", "الإجابات", "الرد", "الردود", "الحل"),
        *("جواب السؤال", "إجابة السؤال", "نص الجواب", "نص الإجابة", "نص الرد", "solution"),
    ),
    flag="--answer-column",
    stems=("answer", "reply", "جواب", "إجابة", "إجابات"),
)
BODY = Role(
    (
        *("body", "question body", "description", "details", "question details"),
        *("التفاصيل", "تفاصيل السؤال", "الوصف"),
    ),
    flag="--body-column",
)
URL = Role(
    ("url", "link", "permalink", "question url", "question link", "الرابط", "رابط", "رابط السؤال"),
    flag="--url-column",
)
WORDINGS = Role(
    (
        *("wordings", "alternative questions", "alternate questions", "paraphrases"),
        *("صيغ أخرى", "الصيغ", "صياغات أخرى", "أسئلة بديلة"),
    )
)
FIRST_QUESTION = Role(("question1", "q1", "sentence1", "السؤال الأول", "سؤال 1", "السؤال 1"))
SECOND_QUESTION = Role(("question2", "q2", "sentence2", "السؤال الثاني", "سؤال 2", "السؤال 2"))
LABEL = Role(("label", "duplicate", "is duplicate", "مكرر"))
PAIR_ID = Role(("QuestionPairID", "pair id", "id"))
GROUP = Role(("group", "intent", "المجموعة"))
FAMILY = Role(("family",))
SPLIT = Role(("split",))
FIELDS = {
    "id": ID, "question": QUESTION, "answer": ANSWER, "body": BODY, "url": URL, "wordings": WORDINGS
}  # fmt: skip
ALL = (*FIELDS.values(), TITLE, FIRST_QUESTION, SECOND_QUESTION, LABEL, GROUP, FAMILY, SPLIT)
EXPORT_HEADER = list(FIELDS)  # the metadata's columns follow

METADATA_PREFIX = "metadata."  # a column so named is metadata, whatever follows

_WORD = re.compile(r"[^\W\d_]+")
_NUMBER = re.compile(r"[\s.,:/+-]*\d[\d\s.,:/+-]*")


def words_of(cell: str) -> list[str]:
    return _WORD.findall(fold(cell))


_OPENERS = words_of(
    "ما ماذا ماهو ماهي كيف كيفية هل متى أين لماذا كم أي شو ايش إيه ليش وين شلون فين ازاي واش "
    "what how why when where who which can is are do does should"
)
_ASPECTS = words_of(
    "author by user name date time count views votes type category "
    "صاحب كاتب اسم مقدم المستخدم تاريخ وقت عدد نوع تصنيف"
)
_NOTES = words_of("note notes comment comments ملاحظة ملاحظات الملاحظات تعليق تعليقات")
_PRIVATE = words_of("private internal staff داخلي داخلية الداخلية خاص خاصة الخاصة سرية")
_TITLES = words_of("title subject العنوان عنوان الموضوع")
_DETAILS = words_of("body description details message excerpt raw cooked الوصف التفاصيل الرسالة")
_CONTENT = words_of("content post text المحتوى محتوى النص نص المشاركة المنشور")


def asks(cell: str) -> bool:
    opening = words_of(cell[:100])[:1]
    return bool(opening) and (opening[0] in _OPENERS or any(mark in cell[-20:] for mark in "?؟"))


def is_value(cell: str) -> bool:
    """Rather than the name of a column."""
    return bool(_NUMBER.fullmatch(cell[:100])) or asks(cell) or len(words_of(cell[:200])) > 5


def could_be_name(cell: str) -> bool:
    return not is_value(cell) and len(words_of(cell[:200])) < 3


def is_aspect(name: str) -> bool:
    """Whether a column is only about a question or an answer, as `answered_by` is."""
    return _holds(name, _ASPECTS)


def is_title(name: str) -> bool:
    return _holds(name, _TITLES) and not is_aspect(name)


def is_details(name: str, under_a_title: bool = False) -> bool:
    """Whether a column is the asker's own text, or a remark, and so not the answer."""
    return _holds(name, _DETAILS + _NOTES + _CONTENT * under_a_title)


def is_body(name: str, under_a_title: bool) -> bool:
    other = _holds(name, _NOTES + _ASPECTS + _TITLES) or ANSWER.is_hinted(name)
    return is_details(name, under_a_title) and not other


def export_name(column: str) -> str:
    """The header of a metadata column, marked as such if it could be read as something else."""
    rival = QUESTION.is_hinted(column) or any(role.is_named(column) for role in FIELDS.values())
    marked = rival or is_private(column) or column.startswith(METADATA_PREFIX)
    return METADATA_PREFIX * marked + column


def is_private(name: str) -> bool:
    return not name.startswith(METADATA_PREFIX) and _holds(name, _PRIVATE) and _holds(name, _NOTES)


def _holds(name: str, words: list[str]) -> bool:
    return not set(words_of(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))).isdisjoint(words)
