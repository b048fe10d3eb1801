"""People at the labelling page, in a real browser. They press keys and click, and do nothing else.

`RANKONE_PICTURES` may name a folder for a picture of each screen: wide and narrow, light and dark.
"""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

NEEDS_BROWSER = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")]
HOSTILE = '<img src=x onerror="document.title=1">'
# Longer than a double press, and than a first glance at a row.
READING_MS = 350
expect.set_options(timeout=30_000)


class Visitor:
    def __init__(self, page):
        self.page = page
        self.keyboard = page.keyboard

    def sees(self, text, where="body"):
        expect(self.page.locator(where)).to_contain_text(text)

    def text(self, where="body"):
        return self.page.locator(where).inner_text()

    def read(self):
        self.page.wait_for_timeout(READING_MS)

    def press(self, key):
        self.read()
        self.keyboard.press(key)

    def enter(self, text):
        self.read()
        self.keyboard.type(text)
        self.keyboard.press("Enter")

    def click(self, name, role="button"):
        control = self.page.get_by_role(role, name=name).first
        control.wait_for()
        self.read()
        control.click()

    def goes_to(self, screen):
        self.page.get_by_role("navigation", name="Screens").get_by_role("link", name=screen).click()

    def opens(self, row):
        """Open a row from History."""
        self.goes_to("History")
        self.page.get_by_label("Search").click()
        self.enter(str(row + 2))
        self.page.locator(".lines a", has=self.page.locator(".row", has_text=str(row + 2))).first.click()
        assert self.row == row

    @property
    def row(self):
        """The position of the row in view."""
        return int(self.text("#number").split()[-1]) - 2

    @contextmanager
    def moving_on(self):
        """Give the row in view, and afterwards wait until it has gone."""
        row = self.row
        yield row
        expect(self.page.get_by_role("heading", name=f"Row {row + 2}", exact=True)).to_have_count(0)

    def key_of(self, label):
        return self.page.locator(".choice", has=self.page.get_by_text(label, exact=True)).get_attribute("data-key")

    def gives(self, label):
        with self.moving_on() as row:
            self.press(self.key_of(label(row) if callable(label) else label))
        return row

    def downloads(self, name):
        with self.page.expect_download(timeout=60_000) as download:
            self.click(name)
        download.value.save_as(path := Path(download.value.suggested_filename))
        return path

    def looks(self, name):
        """Check the screen with axe-core, and that nothing sticks out sideways."""
        page = self.page
        size = page.viewport_size
        folder = os.environ.get("RANKONE_PICTURES")
        views = [(1280, "light"), (390, "dark"), *([(1280, "dark"), (390, "light")] if folder else [])]
        for width, scheme in views:
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            if folder:
                page.screenshot(path=Path(folder) / f"{name}-{width}-{scheme}.png")
            wide = "[...document.querySelectorAll('html, .page, #reading')].some(e => e.scrollWidth > e.clientWidth)"
            assert not page.evaluate(wide) and not page.locator("img[src=x]").count()
            if (width, scheme) in views[:2]:
                found = Axe().run(page).response["violations"]
                serious = [fault for fault in found if fault["impact"] in ("serious", "critical")]
                assert not [(fault["id"], fault["nodes"][0]["html"]) for fault in serious], name
        page.set_viewport_size(size)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, tmp_path, monkeypatch):
    """Give a function that opens an address in a new browser, or a visitor's own, and gives any name."""
    monkeypatch.chdir(tmp_path)
    contexts, faults = [], []

    def visit(address, name=None, beside=None):
        contexts.append(beside.page.context if beside else browser.new_context(viewport={"width": 1280, "height": 800}))
        page = contexts[-1].new_page()
        root = address.partition("/?")[0]
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith((root, "blob:", "data:")) or faults.append(sent.url))
        page.goto(address)
        visitor = Visitor(page)
        if name:
            expect(page.get_by_label("Your name")).to_be_focused()
            visitor.enter(name)
        return visitor

    yield visit
    for context in contexts:
        context.close()
    assert not faults
