"""What the visitors' tests share: a desk, a site, a proxy, and a bad connection."""

import os
import shutil
import socket
import subprocess
import uuid
from contextlib import contextmanager

import pytest

from benchmarks.postgres import free_port
from benchmarks.servers import wait_until
from qindex import Index
from tests import tiny

RICE, LENTILS = "كيف اطبخ الأرز؟", "كيف اطبخ العدس؟"
MARKUP = "<img src=x onerror=alert(1)> ما هذا"
EXCEL = "Excel لا يفتح ملفات CSV العربية، ما الحل؟"
COPIED = "متى يفتح المتجر؟"
UNKNOWN = "zzz qqq xxx?"
EXCEL_ANSWER = """<p>Excel يحتاج إلى <strong>UTF-8</strong> عند <a href="/csv">الاستيراد</a>.</p>
<script>alert(1)</script><pre><code>iconv -t utf-8 a.csv</code></pre>
<table><tr>{}</tr></table>{}""".format("<td>Windows1256</td>" * 9, "<p>ثم احفظ الملف.</p>" * 20)
ROWS = [
    {"id": "a/1", "question": MARKUP, "answer": "a < b", "url": "javascript:alert(1)"},
    {"id": "excel", "question": EXCEL, "answer": EXCEL_ANSWER, "url": "/t/excel"},
    *({"id": f"copy{number}", "question": COPIED} for number in range(5)),
    {"id": "answered", "question": COPIED, "answer": "في التاسعة"},
    *(
        {"id": f"{dish}{number}", "question": form.format(dish), "answer": f"جواب {dish}"}
        for dish in tiny.DISHES[:2]
        for number, form in enumerate(tiny.HOW)
    ),
]

PAGE = """<!doctype html><html lang="{language}"><meta charset="utf-8"><title>Site</title>
<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">
<meta http-equiv="Content-Security-Policy" content="default-src {url}/ 'nonce-a'; img-src data:">
<style nonce="a">
  form {{ display: grid; grid-template-columns: 4em 1fr; gap: 8px; max-width: 30em }}
  input + .error {{ color: rgb(200, 0, 0) }}
  body > :last-child {{ margin-bottom: 7px }}
  div, p, [popover], .qindex {{ display: block; padding: 9px; border: 1px solid }}
  {style}
</style>
<script nonce="a">var sent = 0; onsubmit = (event) => {{ event.preventDefault(); sent++ }}</script>
<script src="{url}/embed.js" data-field=".title" {attributes} async></script>
<body>{body}"""
FORM = """<form>
  <label for="title">Title</label><input id="title" class="title">
  <span class="error">*</span><input id="tags" aria-label="Tags">
  <label for="body">Body</label><textarea id="body" class="body"></textarea>
  <button id="clear" type="reset">Clear</button><button id="send">Send</button>
</form>"""
LAYOUT = """() => [document.body.outerHTML, document.documentElement.scrollHeight,
    ...[...document.body.querySelectorAll("*")].map((part) => [
        part.getBoundingClientRect().toJSON(),
        getComputedStyle(part).color,
        getComputedStyle(part).margin])]"""

NGINX = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log access.log;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; location /faq/ {{ proxy_pass {url}/; }} }}
}}"""


def desk(place, model):
    """A tiny model takes anything for something, so a moderator has said what is unknown."""
    index = Index.build(ROWS, place, model=model)
    for unknown in (UNKNOWN, UNKNOWN[:-1], UNKNOWN[:-2]):
        for question in dict.fromkeys(row["question"] for row in ROWS):
            index.set_verdict(unknown, question, False)
    return index


@contextmanager
def behind_nginx(client, folder):
    """The URL of a server's /faq, by the manual's configuration. `folder` gets access.log."""
    if not (nginx := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("nginx was not found")
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX.format(port=port, url=client.base_url))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(listens)
            yield f"http://127.0.0.1:{port}/faq"
        finally:
            process.terminate()


def host_page(site, url, attributes="", body=FORM, language="en", style=""):
    """The address of a new page of the site, with the embed of the server at `url`."""
    name = f"{uuid.uuid4().hex}.html"
    parts = {"attributes": attributes, "body": body, "language": language, "style": style}
    (site.folder / name).write_text(PAGE.format(url=url, **parts), encoding="utf-8")
    return f"{site.url}/{name}"


class HeldSearches:
    """Each of a page's searches waits, for the test to let it through, drop it or forget it."""

    def __init__(self, page):
        self._page, self._routes = page, []
        page.route("**/search", lambda route: self._routes.append(route))

    def next(self):
        wait_until(lambda: self._page.evaluate("0") or self._routes)  # events come with a call
        return self._routes.pop(0)


def stop_clock(page):
    """Timers then fire only by `page.clock.run_for`. Call it before the page is opened."""
    page.clock.install(time=0)
    page.clock.pause_at(3600)


def reports(page):
    """A list that gains what the page sends to /unanswered, at the moment when it does."""
    page.add_init_script("""
        const send = fetch;
        window.fetch = (url, options) => {
            if (`${url}`.endsWith("/unanswered"))
                sessionStorage.reports = `${sessionStorage.reports ?? ""}${options.body}\\n`;
            return send(url, options);
        }""")
    return lambda: page.evaluate(
        "sessionStorage.reports?.trim().split('\\n').map(JSON.parse) ?? []"
    )
