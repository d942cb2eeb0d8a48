import pytest

from qindex import markup


def own(source):
    return [line.text for line in markup.own_lines(source)]


@pytest.mark.parametrize(
    "source",
    [
        '<p dir="rtl">كيف <b>أثبت</b>&nbsp;بايثون؟</p><p>جربت <a href="/x">الدليل</a></p>',
        "كيف **أثبت** بايثون؟\n\nجربت [الدليل](https://example.com/x) :pray:",
        "كيف <b>أثبت</b> بايثون؟<br>جربت الدليل <img src='a.png' alt=':pray:'>",
        "<div><style>p {}</style>كيف أثبت بايثون؟<div>جربت الدليل</div><script>x()</script></div>",
        "كيف أثبت بايثون؟\r\n\r\nجربت الدليل",
    ],
)
def test_any_markup_gives_the_same_words(source):
    assert markup.plain_text(source) == "كيف أثبت بايثون؟\nجربت الدليل"


@pytest.mark.parametrize(
    "source",
    [
        "<blockquote><p>كلام غيري</p></blockquote><p>سؤالي</p>",
        '<aside class="quote"><div>عمر:</div><blockquote>error</blockquote></aside>سؤالي',
        "> كلام غيري\n\nسؤالي",
        '[quote="عمر, post:3"]\nكلام غيري\n[/quote]\nسؤالي',
        "سؤالي\n-- \nأبو فهد",
        "<p>سؤالي</p><p>--<br>أبو فهد</p>",
        '<p>سؤالي</p><div class="signature">أبو فهد</div>',
        "سؤالي\n\nOn Mon, 3 March, Sara wrote:\nكلام غيري",
    ],
)
def test_quoted_replies_and_signatures_are_not_the_writer_s_own(source):
    assert own(source) == ["سؤالي"]


def test_code_and_quoted_errors_keep_their_words():
    lines = markup.own_lines("يظهر\n\n> TypeError: x is null\n\n```\nif a<b:\n--\n  go(*c)\n```")
    assert [line.text for line in lines] == [
        "يظهر",
        "TypeError: x is null",
        "if a<b:",
        "--",
        "go(*c)",
    ]
    assert [line.literal for line in lines] == [False, True, True, True, True]


def test_a_post_that_is_all_a_quotation_keeps_it():
    assert own("> كيف أثبت بايثون؟") == ["كيف أثبت بايثون؟"]


@pytest.mark.parametrize(
    "text", ["ما الفرق بين <div> و <span>؟", "هل 3 < 5 و 7 > 2", "<div> or <p>?"]
)
def test_a_tag_that_is_only_named_stays_text(text):
    assert markup.plain_text(text) == text
    assert "<div>" not in markup.safe_html(text)


def test_safe_html_runs_nothing_and_fetches_nothing():
    shown = markup.safe_html(
        '<p onclick="x()">نص <a href="javascript:x()">أ</a> <a href="https://example.com">ب</a>'
        '<img src="https://example.com/a.png" onerror="x()"><script>x()</script></p>'
    )
    link = '<a href="https://example.com" rel="noopener noreferrer nofollow">ب</a>'
    assert shown == f'<p>نص <a rel="noopener noreferrer nofollow">أ</a> {link}</p>'
    assert markup.safe_html("**نعم**\n[س](javascript:x)") == (
        "<p><strong>نعم</strong><br>\n[س](javascript:x)</p>"
    )
