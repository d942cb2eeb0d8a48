"""The columns that qindex finds by name. Case, hamza, spaces and underscores do not count."""

from qindex.io.table import Role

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
# The asker's own text, and so not the answer.
DETAILS = Role(
    ("body", "description", "details", "message", "notes", "الوصف", "التفاصيل", "ملاحظات")
)
FIRST_QUESTION = Role(("question1", "q1", "sentence1", "السؤال الأول", "سؤال 1", "السؤال 1"))
SECOND_QUESTION = Role(("question2", "q2", "sentence2", "السؤال الثاني", "سؤال 2", "السؤال 2"))
LABEL = Role(("label", "duplicate", "is duplicate", "مكرر"))
PAIR_ID = Role(("QuestionPairID", "pair id", "id"))
GROUP = Role(("group", "intent", "المجموعة"))
FAMILY = Role(("family",))
SPLIT = Role(("split",))
ALL = (QUESTION, ID, ANSWER, FIRST_QUESTION, SECOND_QUESTION, LABEL, PAIR_ID, GROUP, FAMILY, SPLIT)

METADATA_PREFIX = "metadata."  # a column so named is metadata, whatever follows
