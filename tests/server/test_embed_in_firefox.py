"""The embed, in a stock Firefox, which Playwright cannot drive."""

import shutil

import pytest
from selenium.webdriver import ActionChains, Firefox, FirefoxOptions, FirefoxService, Keys

from benchmarks.servers import MODERATOR, wait_until
from tests.server.conftest import in_thread
from tests.server.visiting import (
    EXCEL,
    FORM,
    LAYOUT,
    LENTILS,
    RICE,
    UNKNOWN,
    behind_nginx,
    desk,
    host_page,
)

SHADOW = "document.querySelector('.qindex')?.shadowRoot"


class Tab:
    def __init__(self, driver):
        self.open, self.run, self._driver = driver.get, driver.execute_script, driver

    def click(self, selector):
        find = f"return {SHADOW}?.querySelector(arguments[0])"
        (self.run(find, selector) or self._driver.find_element("css selector", selector)).click()

    def press(self, *keys):
        ActionChains(self._driver).send_keys(*keys).perform()

    def shown(self, selector):
        """The text of the embed's first such element, if it can be seen."""
        script = f"""const part = {SHADOW}?.querySelector(arguments[0]);
            return part?.checkVisibility() ? part.textContent : null"""
        return self.run(script, selector)

    def address(self):
        return self._driver.current_url

    def focus(self):
        return self.run(f"return document.activeElement.id || {SHADOW}.activeElement.localName")

    def ask(self, question):
        self.click("#title")
        self.press(question)
        wait_until(lambda: self.shown("[data-phase=found]"))


@pytest.fixture(scope="module")
def tab():
    options, driver = FirefoxOptions(), shutil.which("geckodriver")
    if not (driver and (firefox := shutil.which("firefox-esr") or shutil.which("firefox"))):
        pytest.skip("Firefox and geckodriver were not both found on PATH")
    options.binary_location = firefox
    options.add_argument("--headless")
    options.set_preference("network.cookie.cookieBehavior", 2)  # it blocks all storage
    with Firefox(options, FirefoxService(driver)) as browser:
        yield Tab(browser)


@pytest.fixture(scope="module")
def client(tmp_path_factory, model, site):
    with (
        desk(tmp_path_factory.mktemp("firefox"), model) as index,
        in_thread(index, origins=[site.url], root_path="/faq", unanswered_days=7) as client,
    ):
        yield client


def test_it_changes_nothing_in_the_site_whose_form_outlasts_an_outage(tab, client, site, tmp_path):
    with behind_nginx(client, tmp_path) as url:
        tab.open(host_page(site, url))
        before = tab.run(f"return ({LAYOUT})()")
        tab.ask(EXCEL)
        assert (tab.shown(".question"), tab.shown(".answer strong")) == (EXCEL, "UTF-8")
        assert tab.run(f"return ({LAYOUT})()") == before
    tab.press(" x")
    wait_until(lambda: tab.shown("[data-summary=failed] .summary button") == "Try again")
    tab.click("#send")
    assert (tab.run("return sent"), tab.shown("[role=dialog]")) == (1, None)


def test_it_works_by_keyboard_in_a_dialog_that_comes_later(tab, client, site):
    tab.open(host_page(site, client.base_url, body="<dialog></dialog>"))
    fill = "const it = document.body.firstChild; it.innerHTML = arguments[0]; it.showModal()"
    tab.run(fill, FORM)
    tab.ask(RICE[:-1])
    tab.press(Keys.DOWN, Keys.ENTER)
    assert (tab.focus(), tab.shown(".answer").strip()) == ("summary", "جواب الأرز")
    tab.press(Keys.ESCAPE)
    assert (tab.focus(), tab.shown("[role=dialog]")) == ("title", None)
    tab.press(Keys.DOWN)
    tab.run(f"{SHADOW}.querySelector('.close').focus()")
    tab.press(Keys.TAB)
    assert tab.focus() == "tags"

    tab.click("#clear")
    wait_until(lambda: not tab.shown("[role=dialog]"))
    tab.ask(LENTILS)
    assert tab.shown(".question") == LENTILS


def test_an_unanswered_question_is_kept_though_the_form_leaves_the_page(tab, client, site):
    tab.open(host_page(site, client.base_url))
    tab.run("onsubmit = null")
    tab.ask(UNKNOWN[:-1])
    wait_until(lambda: tab.shown(".kept"))
    tab.press(Keys.ENTER)
    wait_until(lambda: UNKNOWN[:-1] in client.get("/unanswered/groups", headers=MODERATOR).text)
    wait_until(lambda: tab.address().endswith("?"))
