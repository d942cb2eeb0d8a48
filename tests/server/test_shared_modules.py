"""What the pages' shared scripts do, each called in a browser."""

import pytest

from tests.server.conftest import BLOCK_STORAGE, in_thread

DIRECTIONS = {
    "Excel لا يفتح ملفات CSV العربية، ما الحل؟": "rtl",
    "Visual Studio Code لا يعمل": "rtl",
    "خطأ cannot read properties of undefined في React": "rtl",
    "git push does not work لماذا؟": "rtl",
    "What does مرحبا mean?": "ltr",
    "مرحبا is a greeting, but how is it said?": "ltr",
    "How do I boil pasta?": "ltr",
    "10² + 5": "",
}


@pytest.fixture(scope="module")
def url(sample_index):
    with in_thread(sample_index, root_path="/faq") as client:
        yield f"{client.base_url}/faq"


@pytest.fixture
def using(page, url):
    """Gives what a function of a module's exports and one argument returns."""

    def result(module, function, argument=None):
        page.route("**/blank", lambda route: route.fulfill(content_type="text/html"))
        page.goto(f"{url}/blank")
        script = (
            f"async (given) => ({function})(await import('./static/shared/{module}.js'), given)"
        )
        return page.evaluate(script, argument)

    return result


def test_direction_follows_the_language_and_not_the_first_letter(using):
    found = using("language", "({directionOf}, all) => all.map(directionOf)", list(DIRECTIONS))
    assert dict(zip(DIRECTIONS, found, strict=True)) == DIRECTIONS


def test_only_an_address_of_the_web_is_linked(using, url):
    given = ["https://a.example/1", "q/1", " JavaScript:alert(1)", "data:,", "http://[", "", None]
    found = using("dom", "({webAddress}, all) => all.map(webAddress)", given)
    assert found == [given[0], f"{url}/q/1", *[None] * 5]


def test_a_failed_call_says_why_and_whether_to_repeat_it(using, page):
    held = []
    page.route("**/faq/dropped", lambda route: route.abort())
    page.route("**/faq/hung", lambda route: held.append(route))
    page.route("**/faq/proxy", lambda route: route.fulfill(status=502, body="<h1>Bad</h1>"))
    calls = """({call}) => Promise.all(
        [call("questions/none"), call("dropped"), call("hung", {timeout: 1}), call("proxy")]
        .map((made) => made.catch((error) => [error.status, error.transient, error.message])))"""
    unknown, dropped, hung, proxy = using("api", calls)
    assert unknown[:2] == [404, False] and "none" in unknown[2]
    assert dropped[:2] == [0, True]
    assert hung == [0, True, "The server did not reply."]
    assert proxy == [502, True, "HTTP 502"]
    for route in held:
        route.abort()


def test_a_page_remembers_with_storage_blocked(using, page):
    page.add_init_script(BLOCK_STORAGE)
    steps = "({recall, remember}) => [recall('a'), (remember('a', 'b'), recall('a'))]"
    assert using("storage", steps) == [None, "b"]
