"""Origins, host names and sub-paths, as people type them and as browsers send them."""

import mimetypes
from urllib.parse import urljoin

import pytest

from qindex import QindexError
from qindex.server.settings import Settings
from tests.server.conftest import SITE

EGYPT = "xn--mgbh0fb.xn--wgbh1c"


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("https://مثال.مصر", f"https://{EGYPT}"),
        ("https://مثال.مصر:443/", f"https://{EGYPT}"),
        ("HTTP://Site.Example:80", "http://site.example"),
        ("http://site.example:443", "http://site.example:443"),
        ("https://faß.example:8443", "https://xn--fa-hia.example:8443"),
        ("http://[0:0::1]:3000", "http://[::1]:3000"),
        ("capacitor://localhost", "capacitor://localhost"),
    ],
)
def test_an_origin_is_kept_as_a_browser_sends_it(typed, sent):
    assert Settings("token", origins=[typed]).origins == [sent]


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("مثال.مصر", EGYPT),
        ("مثال.مصر:8443", f"{EGYPT}:8443"),
        ("Name:8443", "name:8443"),
        ("name:443", "NAME"),
        ("name", "name.:80"),
        ("https://name/", "name"),
        ("my_app", "my_app:8000"),
        ("*.مثال.مصر", f"www.{EGYPT}"),
        ("2001:DB8:0::1", "[2001:db8::1]"),
        ("[2001:db8::1]:8443", "[2001:db8::1]:8443"),
    ],
)
def test_a_host_is_answered_as_a_browser_sends_it(typed, sent):
    settings = Settings("token", hosts=[typed])
    assert settings.answers_to(sent)
    assert not any(map(settings.answers_to, ["", "other.example", f"{sent}.other.example"]))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"origins": ["site.example"]}, "--origin"),
        ({"origins": ["localhost:3000"]}, "--origin"),
        ({"origins": ["https://site.example/ask"]}, "--origin"),
        ({"origins": ["https://*.site.example"]}, "--origin"),
        ({"origins": ["https://me@site.example"]}, "--origin"),
        ({"origins": ["https://site.example:http"]}, "--origin"),
        ({"origins": ["https://a.example,https://b.example"]}, "--origin"),
        ({"hosts": ["a.example,b.example"]}, "--allow-host"),
        ({"hosts": ["a.*.example"]}, "--allow-host"),
        ({"hosts": [""]}, "--allow-host"),
        ({"root_path": "https://site.example/faq"}, "--root-path"),
        ({"root_path": "/faq/.."}, "--root-path"),
        ({"read_token": "token"}, "every reader could write"),
        ({"read_token": "رمز"}, "Check QINDEX_READ_TOKEN"),
    ],
)
def test_a_setting_that_could_never_work_is_refused(settings, cause):
    with pytest.raises(QindexError, match=cause):
        Settings("token", **settings)


def test_only_a_named_origin_may_read_and_none_may_write(serve, sample_index):
    client = serve(sample_index, origins=[f"{SITE}:443"], hosts=["name:8443"])

    def allowed(origin, method, path):
        headers = {"Origin": origin, "Access-Control-Request-Method": method}
        return client.options(path, headers=headers).is_success

    for method in ("GET", "POST"):
        assert allowed(SITE, method, "/search")
        assert not allowed("https://other.example", method, "/search")
    for method in ("POST", "DELETE"):
        assert not any(allowed(SITE, method, path) for path in ("/questions", "/verdicts"))
    assert client.get("/health", headers={"Host": "name:8443"}).is_success
    assert client.get("/health", headers={"Host": "other.example"}).status_code == 400


@pytest.mark.parametrize(
    ("root_path", "public", "left_on"),
    [
        ("", "/faq", False),
        ("faq/", "/faq", False),
        ("/faq", "/faq", True),
        ("/help/أسئلة", "/help/%D8%A3%D8%B3%D8%A6%D9%84%D8%A9", True),
        ("/search", "/search", False),
        ("/review", "/review", False),
    ],
)
def test_a_visitor_stays_under_the_proxy_s_sub_path(
    serve, sample_index, root_path, public, left_on
):
    client = serve(sample_index, root_path=root_path)

    def through_proxy(path):
        return client.get(public * left_on + path)

    for path in ("/", "/review", "/search?q=a", "/static/ask.js", "/questions/1"):
        assert through_proxy(path).is_success
    redirects = {"/review/?lang=en": "/review?lang=en", "/review/pairs/": "/review/pairs"}
    for path, target in (redirects | ({"": "/"} if left_on else {})).items():
        location = through_proxy(path).headers["Location"]
        assert urljoin(SITE + public + path, location) == SITE + public + target
    servers = through_proxy("/openapi.json").json().get("servers")
    assert servers == ([{"url": public}] if root_path else None)


def test_the_pages_files_have_their_types_whatever_the_system_says(serve, sample_index):
    for suffix in (".js", ".css", ".html"):
        mimetypes.add_type("text/plain", suffix)  # as Python does for what Windows's registry has
    client = serve(sample_index)
    kinds = {"/embed.js": "javascript", "/static/ask.js": "javascript", "/static/page.css": "css"}
    for path, kind in (kinds | {"/": "html"}).items():
        assert client.get(path).headers["Content-Type"] == f"text/{kind}; charset=utf-8"
