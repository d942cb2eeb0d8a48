"""Bodies, links and wordings."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qindex.io.questions import Corpus, Query, Question, read_queries, read_questions
from qindex.io.reading import read_tables
from qindex.io.roles import QUESTION
from qindex.io.schema import Columns, Schema

TITLES = ["مشكلة في الدخول", "ساعدوني من فضلكم"]
POSTS = [
    "<p>غيرت كلمة المرور أمس ولم تصلني رسالة التأكيد على بريدي حتى الآن، فكيف أدخل إلى حسابي؟</p>",
    "طلبت هاتفا قبل أسبوعين وما زالت حالة الطلب قيد التجهيز ولم يرد أحد، فمتى يصل الطلب؟",
]
SHORT = ["كيف أدخل؟", "متى يصل طلبي؟"]


def read(columns, **chosen):
    return list(read_questions(pd.DataFrame(columns), Columns(**chosen)))


def added(records, schema):
    return list(Corpus(read_tables(records, QUESTION), Columns(), schema))


@pytest.mark.parametrize("title", ["title", "Subject", "العنوان", "question_title", "post_title"])
@pytest.mark.parametrize(
    "body", ["body", "Description", "content", "التفاصيل", "question", "السؤال", "post_content"]
)
def test_the_text_under_a_title_is_its_body(title, body):
    found = read({body: POSTS, title: TITLES})
    assert found == [Question("", a, None, {}, b) for a, b in zip(TITLES, POSTS, strict=True)]


def test_a_short_question_beside_a_title_is_the_question():
    first, _ = read({"title": TITLES, "question": SHORT})
    assert (first.question, first.body) == (SHORT[0], None)


@pytest.mark.parametrize("name", ["notes", "comment_body", "ملاحظات", "author description"])
def test_a_remark_is_no_body(name):
    assert read({"question": SHORT, name: POSTS})[0] == Question(
        "", SHORT[0], None, {name: POSTS[0]}
    )


def test_a_body_and_a_link_can_be_named_or_declined():
    columns = {"question": SHORT, "body": POSTS, "url": ["/1", "/2"], "page": [" /a", "/b"]}
    first, _ = read(columns, body="", url="page")
    assert first == Question("", SHORT[0], None, {"body": POSTS[0], "url": "/1"}, None, "/a")


def test_a_post_with_no_title_starts_as_its_body_does():
    bodies = [POSTS[0], "<p>أين&nbsp;<b>طلبي</b></p>", "<p></p>"]
    found = read({"title": [TITLES[0], "", ""], "body": bodies})
    assert [(each.question, each.body) for each in found[1:]] == [("أين طلبي", bodies[1])]


@pytest.mark.parametrize("name", ["wordings", "Alternative questions", "صيغ أخرى"])
@pytest.mark.parametrize(
    "cell",
    [SHORT, tuple(SHORT), np.array(SHORT), "\r\n\r\n".join(SHORT), str(SHORT).replace("'", '"')],
)
def test_wordings_are_a_list_or_lines(name, cell):
    first, second = read({"question": TITLES, name: [cell, None]})
    assert (first.answer, first.wordings, second.wordings) == (None, SHORT, [])


def test_an_update_of_a_body_keeps_the_question():
    schema = read_questions([{"id": 1, "title": TITLES[0], "content": POSTS[0]}], Columns()).schema
    assert added([{"id": 1, "content": POSTS[1]}], schema) == [
        Question("1", None, None, {}, POSTS[1])
    ]


def test_an_earlier_index_keeps_its_reading_of_these_columns():
    schema = Schema({"question": ["title"], "id": [], "answer": ["body"]}, ["url"])
    assert added([{"title": TITLES[0], "body": POSTS[0], "url": "/1"}], schema) == [
        Question("", TITLES[0], POSTS[0], {"url": "/1"})
    ]
    exported = {
        "id": "1",
        "question": "أين",
        "answer": "هنا",
        "body": "",
        "url": "",
        "wordings": [],
    }
    assert added([exported | {"metadata.url": "/1"}], schema) == [
        Question("1", "أين", "هنا", {"url": "/1"}, "", "", [])
    ]


def test_a_query_has_a_body_and_perhaps_no_id():
    pd.DataFrame({"title": TITLES, "body": POSTS}).to_csv("ask.csv", index=False)
    assert next(read_queries(Path("ask.csv"))) == Query(None, TITLES[0], POSTS[0])
