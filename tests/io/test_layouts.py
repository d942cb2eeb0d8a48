"""Each product's export, with the fields that its documentation gives it."""

import gzip
import json
import tracemalloc
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pandas as pd
import pytest

from qindex import QindexError
from qindex.io.questions import Corpus, Question, read_questions
from qindex.io.reading import read_tables
from qindex.io.roles import QUESTION
from qindex.io.schema import Columns

ASKED, OTHER, AGAIN = "كيف أجدد الإقامة؟", "أين أسدد المخالفة؟", "طريقة تجديد الإقامة"
BODY, TOLD = "<p>انتهت إقامتي &amp; لم تصلني رسالة</p>", "<p>من صفحة الخدمات بعد سداد الرسوم.</p>"
WEAK, SECRET = "<p>لا أدري</p>", "كلام لا يراه الزوار"
DAY = "2026-03-01T08:00:00Z"


def save(content, name="export.json"):
    text = (
        content if isinstance(content, str) else json.dumps(content, ensure_ascii=False, indent=1)
    )
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(content, name="export.json", **columns):
    """It must read the same gzipped, with no ending to go by."""
    found = list(read_questions(save(content, name), Columns(**columns)))
    Path("packed").write_bytes(gzip.compress(Path(name).read_bytes()))
    assert list(read_questions("packed", Columns(**columns))) == found
    assert SECRET not in str(found)
    return found


def read_together(*files):
    return list(read_questions([save(*file) for file in files], Columns()))


def answers(found):
    return [(each.id, each.answer) for each in found]


def faq(name, answer, **more):
    return {"@type": "Question", "name": name, "acceptedAnswer": {"text": answer}, **more}


FAQ_PAGE = {
    "@context": "https://schema.org",
    "@type": "FAQPage",
    "url": "https://a.example/faq",
    "mainEntity": [faq("Q&amp;A ما هو؟", TOLD), faq(OTHER, "هنا"), faq(OTHER, "هناك")],
}


def test_a_faq_page_has_ids_that_outlast_a_new_order_and_a_new_answer():
    found = read(FAQ_PAGE)
    assert [(each.question, each.answer) for each in found] == [
        ("Q&A ما هو؟", TOLD),
        (OTHER, "هنا"),
        (OTHER, "هناك"),
    ]
    assert {each.url for each in found} == {"https://a.example/faq"}
    later = read(FAQ_PAGE | {"mainEntity": [faq(ASKED, ""), faq("Q&amp;A ما هو؟", "جديد")]})
    assert later[1].id == found[0].id
    assert len({each.id for each in found + later}) == 4


def test_a_graph_s_references_are_followed():
    link = "https://a.example/faq#q1"
    graph = [
        {"@type": ["WebPage", "FAQPage"], "name": "الأسئلة", "mainEntity": [{"@id": link}]},
        {"@type": "schema:Question", "@id": link, "name": ASKED, "acceptedAnswer": {"@id": "#a"}},
        {"@type": "Answer", "@id": "#a", "text": TOLD},
    ]
    assert read({"@graph": graph}) == [Question(link, ASKED, TOLD, {}, url=link)]


def test_a_saved_qa_page_gives_its_body_and_best_answer():
    suggested = [{"text": WEAK, "upvoteCount": 2}, {"text": TOLD, "upvoteCount": 11}]
    asked = {"@type": "Question", "name": ASKED, "text": BODY, "suggestedAnswer": suggested}
    data = json.dumps({"@type": "QAPage", "mainEntity": asked | {"author": {"name": "هند"}}})
    (found,) = read(
        '<!DOCTYPE html>\n<link rel="canonical" href="https://a.example/q/1">'
        '<script type="application/ld+json">{broken</script>'
        f'<script type="application/ld+json">{data}</script>',
        "page.html",
    )
    assert found[1:6] == (ASKED, TOLD, {"author": "هند"}, BODY, "https://a.example/q/1")


def test_squad_gives_the_span_and_no_answer_to_an_impossible_question():
    asked = [
        {"id": "a1", "question": ASKED, "answers": [{"text": "بعد السداد", "answer_start": 3}]},
        {"id": "a2", "question": OTHER, "answers": [], "is_impossible": True},
    ]
    asked[1]["plausible_answers"] = [{"text": SECRET}]
    article = {"title": "الإقامة", "paragraphs": [{"context": TOLD, "qas": asked}]}
    found = read({"version": "v2.0", "data": [article]})
    assert answers(found) == [("a1", "بعد السداد"), ("a2", "")]
    row = {**asked[0], "title": "الإقامة", "context": TOLD, "answers": {"text": ["بعد السداد"]}}
    assert read(lines([row]), "rows.jsonl") == found[:1]


def test_qna_maker_reads_the_same_in_each_of_its_formats():
    pair = {"id": 7, "answer": "أ\nب", "source": "Editorial", "questions": [ASKED, AGAIN]}
    tags = {"source": "Editorial", "city": "جدة", "kind": "a:b"}
    expected = [Question("7", ASKED, "أ\nب", tags, wordings=[AGAIN])]
    listed = [{"name": "city", "value": "جدة"}, {"name": "kind", "value": "a:b"}]
    assert read({"qnaDocuments": [pair | {"metadata": listed}]}) == expected
    newer = {name.title(): value for name, value in pair.items()}
    newer["Metadata"] = {"city": "جدة", "kind": "a:b"}
    assert read({"Assets": {"Synonyms": [], "Qnas": [newer]}}) == expected
    header = ["Question", "Answer", "Source", "Metadata", "IsContextOnly", "Prompts", "QnaId"]
    rest = ["أ\\nب", "Editorial", "city:جدة|kind:a:b", "False", "[]", 7]
    table = pd.DataFrame([[ASKED, *rest], [AGAIN, *rest]], columns=header)
    assert read(table.to_csv(sep="\t", index=False), "kb.tsv") == expected
    table.to_excel("kb.xlsx", index=False)
    assert list(read_questions("kb.xlsx", Columns())) == expected


def test_two_knowledge_bases_with_the_same_ids_lose_nothing(caplog):
    one, two = ([{"id": 1, "answer": a, "questions": [q]}] for q, a in [(ASKED, "أ"), (OTHER, "ب")])
    found = read_together((one, "1.json"), (two, "2.json"))
    assert [each[1:3] for each in found] == [(ASKED, "أ"), (OTHER, "ب")]
    assert "repeats the id '1'" in caplog.text


NLU = """version: "3.1"
nlu:
- intent: faq/Renew
  examples: |
    - كيف أجدد [الإقامة](document:iqama)؟
    - طريقة [تجديد]{"entity": "act"} [الإقامة][{"entity": "a"}, {"entity": "b"}]
- synonym: iqama
  examples: |
    - هوية مقيم
- intent: no
  examples:
  - text: |
      أين أسدد المخالفة؟
    metadata: {mood: calm}
"""


def test_rasa_s_intents_lose_their_annotations():
    assert read(NLU, "nlu.yml") == [
        Question("faq/Renew", ASKED, None, {}, wordings=[AGAIN]),
        Question("no", OTHER, None, {}, wordings=[]),
    ]


def test_rasa_s_files_are_read_as_one():
    domain = "responses:\n  utter_faq/Renew:\n  - text: أولا\n  - text: ثانيا\n"
    domain += "  utter_pay:\n  - text: هنا"
    rules = "rules:\n- rule: pay\n  steps:\n  - intent: no\n  - action: utter_pay\n"
    more = "nlu:\n- intent: no\n  examples: |\n    - سداد المخالفات\n"
    found = read_together((domain, "d.yml"), (rules, "r.yml"), (NLU, "n.yml"), (more, "m.yaml"))
    assert sorted(answers(found)) == [("faq/Renew", "أولا"), ("no", "هنا")]
    assert {each.id: each.wordings for each in found}["no"] == ["سداد المخالفات"]


def test_yaml_makes_no_objects_and_its_aliases_are_not_expanded():
    bomb = "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 30))
    text = f"{NLU}a0: &a0 !!python/object/apply:os.mkdir [made]\n{bomb}"
    assert len(read(text + "responses:\n  utter_no: *a29\n", "nlu.yml")) == 2
    assert not Path("made").exists()


def comment(author, body, public=True):
    return {"author_id": author, "body": body, "html_body": f"<p>{body}</p>", "public": public}


def ticket(key, comments, **more):
    url = f"https://a.zendesk.com/api/v2/tickets/{key}.json"
    given = {"subject": ASKED, "description": comments[0]["body"], "requester_id": 1}
    return {"id": key, "url": url, **given, "comments": comments, **more}


def test_a_ticket_s_answer_is_an_agent_s_public_reply(caplog):
    talk = [comment(1, BODY), comment(9, SECRET * 9, False), comment(9, "نتابع"), comment(9, TOLD)]
    talk += [comment(1, "شكرا " * 30), comment(2, "وأنا كذلك " * 30), comment(-1, "آلي " * 30)]
    tickets = [
        ticket(1, talk, tags=["iqama"], created_at=DAY, status="solved", collaborator_ids=[2]),
        ticket(2, [comment(9, f"**{SECRET}**", False), comment(1, BODY)], description=SECRET),
        ticket(3, [comment(9, SECRET, False)], subject=SECRET),
        ticket(4, [comment(1, SECRET)], status="deleted"),
        {"id": 5, "subject": SECRET, "raw_subject": SECRET, "is_public": False},
    ]
    first, second = found = read(lines(tickets), "tickets.jsonl")
    metadata = {"tags": '["iqama"]', "created_at": DAY, "status": "solved"}
    assert first == (
        "1",
        ASKED,
        TOLD,
        metadata,
        BODY,
        "https://a.zendesk.com/agent/tickets/1",
        None,
    )
    assert (second.body, second.answer) == (BODY, "")
    assert "6 left out as private" in caplog.text
    assert read({"tickets": tickets, "users": [{"id": 1, "name": SECRET}]}) == found
    assert list(read_questions(tickets, Columns())) == found


def test_a_help_center_s_public_articles_are_answers():
    link = "https://a.zendesk.com/hc/ar/articles/1"
    shown = {"id": 1, "title": ASKED, "body": TOLD, "html_url": link, "section_id": 4}
    shown |= {"draft": False, "user_segment_id": None, "label_names": ["إقامة"]}
    marks = [{"draft": True}, {"user_segment_id": 8}, {"user_segment_ids": [8]}]
    hidden = [shown | {"id": 2 + n, "body": SECRET} | mark for n, mark in enumerate(marks)]
    assert read({"articles": [shown, *hidden]}) == [
        Question("1", ASKED, TOLD, {"tags": '["إقامة"]', "category": "4"}, url=link)
    ]


def topic(key, title=ASKED, **more):
    return {"id": key, "title": title, "fancy_title": title, "slug": "iqama", **more}


def post(key, number, text, **more):
    return {"topic_id": key, "post_number": number, "cooked": text, "post_type": 1, **more}


LATEST = {
    "users": [{"id": 3, "username": "hind"}],
    "topic_list": {
        "categories": [{"id": 6, "read_restricted": True}],
        "topics": [
            topic(1, excerpt="انتهت&hellip;", tags=[{"name": "iqama"}], posters=[{"user_id": 3}]),
            topic(2, SECRET, archetype="private_message"),
            topic(3, SECRET, visible=False),
            topic(4, SECRET, category_id=6),
        ],
    },
}


def test_a_list_of_topics_gives_the_public_ones():
    metadata = {"tags": '["iqama"]', "author": "hind"}
    assert read(LATEST) == [Question("1", ASKED, None, metadata, "انتهت&hellip;", "/t/iqama/1")]


@pytest.mark.parametrize(
    ("reply", "solution", "answer"),
    [
        (post(1, 3, TOLD, accepted_answer=True), {}, TOLD),
        (post(1, 3, TOLD), {"post_number": 3, "excerpt": "من"}, TOLD),
        (post(1, 3, TOLD), {"post_number": 30, "excerpt": "من"}, "من"),
        (post(1, 3, TOLD), {}, ""),
        *(
            (
                post(1, 3, SECRET, accepted_answer=True, **mark),
                {"post_number": 3, "excerpt": SECRET},
                "",
            )
            for mark in [
                {"post_type": 4},
                {"hidden": True},
                {"deleted_at": DAY},
                {"user_deleted": True},
            ]
        ),
    ],
)
def test_a_topic_s_answer_is_its_accepted_public_post(reply, solution, answer):
    stream = {"posts": [post(1, 1, BODY), post(1, 2, WEAK), reply]}
    page = topic(1, post_stream=stream, accepted_answer=solution, suggested_topics=[topic(9)])
    (found,) = read(page)
    assert (found.id, found.question, found.body, found.answer) == ("1", ASKED, BODY, answer)
    (joined,) = read_together((page, "1.json"), (LATEST, "latest.json"))
    assert (joined.body, joined.answer, joined.metadata["author"]) == (BODY, answer, "hind")


def test_the_latest_posts_are_gathered_into_topics():
    posts = [
        post(1, 2, TOLD, topic_title=ASKED, accepted_answer=True),
        post(2, 2, WEAK, topic_title=SECRET, accepted_answer=True),
        post(2, 1, SECRET, topic_title=SECRET, hidden=True),
        post(1, 1, BODY, topic_title=ASKED, topic_slug="iqama", username="hind"),
    ]
    assert read({"latest_posts": posts}) == [
        Question("1", ASKED, TOLD, {"author": "hind"}, BODY, "/t/iqama/1")
    ]
    with pytest.raises(QindexError, match="no questions"):
        read({"private_posts": posts})


def test_a_newly_accepted_post_updates_only_the_answer():
    schema = read_questions(save(LATEST), Columns()).schema
    path = save({"latest_posts": [post(1, 5, TOLD, topic_title=ASKED, accepted_answer=True)]})
    (found,) = Corpus(read_tables(path, QUESTION), Columns(), schema)
    assert (found.id, found.body, found.answer) == ("1", None, TOLD)


def rest_post(key, text, **more):
    given = {"title": {"rendered": "ما &#8220;الإقامة&#8221;؟"}, "content": {"rendered": text}}
    return {"id": key, "status": "publish", "link": f"/?p={key}", **given, **more}


def test_wordpress_gives_its_published_posts():
    terms = [
        [{"taxonomy": "category", "name": "أ &amp; ب"}],
        [{"taxonomy": "post_tag", "name": "ج"}],
    ]
    embedded = {"author": [{"name": "هند"}], "wp:term": terms}
    posts = [
        *(rest_post(n, SECRET, status=s) for n, s in enumerate(["draft", "private", "trash"], 3)),
        rest_post(1, BODY, date_gmt=DAY[:-1], tags=[5], _embedded=embedded),
        rest_post(2, TOLD, type="faq"),
        rest_post(7, "", content={"rendered": SECRET, "protected": True}),
    ]
    metadata = {"tags": '["ج"]', "created_at": DAY, "category": '["أ & ب"]', "author": "هند"}
    assert read(posts) == [
        Question("1", "ما “الإقامة”؟", None, metadata, BODY, "/?p=1"),
        Question("2", "ما “الإقامة”؟", TOLD, {}, None, "/?p=2"),
    ]


def test_an_export_s_columns_can_be_chosen_by_the_product_s_names():
    (found,) = read([rest_post(1, TOLD)], question="title", answer="content", url="link")
    assert (found.answer, found.body, found.url) == (TOLD, None, "/?p=1")


def wxr_item(key, text, kind="post", status="publish", more=""):
    return (
        f"<item><title>{ASKED}</title><link>/?p={key}</link><wp:post_id>{key}</wp:post_id>"
        f"<content:encoded><![CDATA[{text}]]></content:encoded><excerpt:encoded/>"
        f"<wp:status>{status}</wp:status><wp:post_type>{kind}</wp:post_type>{more}</item>\n"
    )


def test_wordpress_s_own_export_has_more_than_posts(caplog):
    more = '<category domain="post_tag">ج</category><dc:creator>hind\x0b</dc:creator>'
    more += f"<wp:comment><wp:comment_content>{SECRET}</wp:comment_content></wp:comment>"
    items = [
        wxr_item(1, BODY, "question", more=more),
        wxr_item(2, TOLD, "answer", more="<wp:post_parent>1</wp:post_parent>"),
        wxr_item(3, SECRET, status="pending"),
        wxr_item(4, SECRET, more="<wp:post_password>x</wp:post_password>"),
        wxr_item(5, SECRET, "feedback"),
        wxr_item(6, SECRET, "topic", more="<wp:post_parent>7</wp:post_parent>"),
        wxr_item(7, SECRET, "forum", "hidden"),
    ]
    spaces = 'xmlns:wp="w" xmlns:dc="d" xmlns:excerpt="e"'
    spaces += ' xmlns:content="http://purl.org/rss/1.0/modules/content/"'
    text = f'\n<?xml version="1.0"?>\n<rss {spaces}><channel>{"".join(items)}</channel></rss>'
    assert read(text, "site.xml") == [
        Question("1", ASKED, TOLD, {"tags": '["ج"]', "author": "hind"}, BODY, "/?p=1")
    ]
    assert "1 left out for being of the type 'feedback'" in caplog.text


def test_question2answer_s_answers_join_their_questions():
    header = ["postid", "type", "parentid", "selchildid", "netvotes", "title", "content", "notify"]
    rows = [
        [3, "A", 1, "NULL", 9, "NULL", WEAK, ""],
        [1, "Q", "NULL", 4, 2, ASKED, BODY, SECRET],
        [2, "Q", "NULL", 6, 0, OTHER, "NULL", ""],
        [4, "A", 1, "NULL", 0, "NULL", TOLD, ""],
        [5, "C", 2, "NULL", 0, "NULL", WEAK, ""],
        [6, "A_HIDDEN", 2, "NULL", 0, "NULL", SECRET, ""],
        [7, "Q_QUEUED", "NULL", "NULL", 0, SECRET, SECRET, ""],
    ]
    table = pd.DataFrame(rows, columns=header)
    found = read(table.to_csv(index=False), "qa_posts.csv")
    assert found == [
        Question("1", ASKED, TOLD, {"score": "2"}, BODY),
        Question("2", OTHER, "", {"score": "0"}, ""),
    ]
    assert read([{"type": "header"}, {"type": "table", "data": table.to_dict("records")}]) == found
    assert list(read_questions(table, Columns())) == found


def test_stack_exchange_s_api_gives_the_accepted_answer_or_the_best():
    asked = {"question_id": 1, "title": "ما &quot;س&quot;؟", "tags": ["c#"], "link": "/q/1"}
    asked |= {"creation_date": 1772352000, "owner": {"display_name": "O&#39;Neil"}, "score": 3}
    given = [{"answer_id": 5, "score": 9, "body": WEAK}, {"answer_id": 6, "score": 1, "body": TOLD}]
    items = [
        asked | {"body": BODY, "accepted_answer_id": 6, "answers": given},
        asked | {"question_id": 2, "body_markdown": "a &lt; b"},
    ]
    apart = {"answer_id": 8, "question_id": 2, "is_accepted": False, "body": WEAK}
    first, second = read_together(({"items": items}, "q.json"), ({"items": [apart]}, "a.json"))
    metadata = {"tags": '["c#"]', "created_at": DAY, "author": "O'Neil", "score": "3"}
    assert first == Question("1", 'ما "س"؟', TOLD, metadata | {"status": "open"}, BODY, "/q/1")
    assert (second.body, second.answer) == ("a < b", WEAK)


def dump(rows):
    cells = (" ".join(f"{name}={quoteattr(str(v))}" for name, v in row.items()) for row in rows)
    return f"\ufeff<?xml version='1.0'?>\n<posts>\n{''.join(f'<row {c}/>' for c in cells)}</posts>"


def question_row(key, **more):
    return {"Id": key, "PostTypeId": 1, "Title": ASKED, "Body": BODY, **more}


def answer_row(key, parent, score, body, **more):
    return {"Id": key, "PostTypeId": 2, "ParentId": parent, "Score": score, "Body": body, **more}


def test_a_dump_s_answers_may_come_in_any_order():
    rows = [
        answer_row(4, 1, 0, TOLD),
        question_row(1, AcceptedAnswerId=4, Tags="<c++><sql>", CreationDate=f"{DAY[:-1]}.120"),
        question_row(2, Tags="|c++|sql|", Title="&amp; ما هي؟"),
        question_row(3),
        *(answer_row(5, 1, 50, WEAK), answer_row(6, 2, 9, WEAK), answer_row(7, 2, 10, TOLD)),
        *(answer_row(8, 2, 99, SECRET, DeletionDate=DAY), answer_row(9, 3, -4, WEAK)),
        question_row(10, Body=SECRET, DeletionDate=DAY),
        {"Id": 11, "PostTypeId": 5, "Body": SECRET},
    ]
    first, second, _ = found = read(dump(rows), "Posts.xml")
    assert answers(found) == [("1", TOLD), ("2", TOLD), ("3", "")]
    assert first.metadata == {"tags": '["c++", "sql"]', "created_at": DAY, "status": "open"}
    assert (first.body, first.url) == (BODY, "/questions/1")
    assert (second.question, second.metadata["tags"]) == ("&amp; ما هي؟", '["c++", "sql"]')


def test_two_sites_dumps_keep_their_own_answers():
    one = dump([question_row(1), answer_row(2, 1, 0, TOLD)])
    two = dump([question_row(1, Title=OTHER), answer_row(2, 1, 5, WEAK)])
    found = read_together((one, "1.xml"), (two, "2.xml"))
    assert [each[1:3] for each in found] == [(ASKED, TOLD), (OTHER, WEAK)]


def test_a_dump_is_not_held_in_memory():
    text = "word " * 4000
    rows = [
        row
        for n in range(600)
        for row in (question_row(n, Body=text), answer_row(-n - 1, n, 0, text))
    ]
    path = save(dump(rows), "Posts.xml")
    read(dump(rows[:2]), "small.xml")  # for the imports
    tracemalloc.start()
    try:
        assert len(read_questions(path, Columns())) == 600
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "record",
    [
        {"id": 1, "subject": ASKED, "requester": "هند", "city": "جدة"},
        {"question_id": 1, "title": ASKED, "creation_date": DAY, "city": "جدة"},
        {"question": ASKED, "source": {"id": 1, "title": {"rendered": "أ"}}, "city": "جدة"},
    ],
)
def test_a_table_that_only_resembles_an_export_keeps_its_columns(record):
    (found,) = read([record])
    assert (found.question, found.metadata["city"]) == (ASKED, "جدة")


def test_a_record_of_another_kind_is_counted(caplog):
    assert len(read([rest_post(1, BODY), {"code": "rest_forbidden"}])) == 1
    assert "1 left out for not being in WordPress's layout" in caplog.text


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ('{"error_id": 502, "page": {}}', "a.json", "it has: error_id, page. .* --column"),
        ('[{"n": 1, "m": 2}]', "a.json", "columns are: n, m. .* --column, .* --body-column"),
        ('<faq>\n<entry lang="ar"/></faq>', "a.xml", "it has: <faq, <entry, lang. .* --column"),
        ("- q: أين\n  a: هنا\n", "a.yml", "YAML of no layout .* it has: q, a. .* --column"),
        ("nlu:\n- intent: [\n", "a.yml", "not valid YAML .* line 3"),
        ('<posts>\n<row Id="1" PostTypeId="1"', "a.xml", "not valid XML .*line 2"),
        ('<!DOCTYPE posts [<!ENTITY a "b">]><posts>&a;</posts>', "a.xml", "declares entities"),
        ('<!DOCTYPE p [<!ENTITY a SYSTEM "a.xml">]><p>&a;</p>', "a.xml", "declares entities"),
        ('<html><script type="application/ld+json">{"Question</script>', "a.html", "JSON-LD of"),
    ],
)
def test_what_cannot_be_read_is_shown_on_one_line(content, name, message):
    with pytest.raises(QindexError, match=message) as raised:
        read(content, name)
    assert "\n" not in str(raised.value)
