"""The labelling page in a real browser, by keyboard, with two people at once.

`RANKONE_PICTURES` may name a folder for a picture of each screen.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imsave
from playwright.sync_api import expect, sync_playwright

import rankone

from samples import messages
from served import serving

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")]
HOSTILE = '<img src=x onerror="document.title=1">'
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages, faults = [], []

    def visit(server, name, width=1100, **options):
        page = browser.new_page(viewport={"width": width, "height": 760}, **options)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.on("request", lambda own: own.url.startswith((server.root, "blob:", "data:")) or faults.append(own.url))
        page.goto(server.address)
        expect(page.get_by_label("Your name")).to_be_focused()
        look(page, "name")
        enter(page, name)
        pages.append(page)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults


def look(page, name):
    assert (
        page.evaluate("document.documentElement.scrollWidth <= innerWidth") and not page.locator("img[src=x]").count()
    )
    if folder := os.environ.get("RANKONE_PICTURES"):
        page.screenshot(path=Path(folder) / f"{name}-{page.viewport_size['width']}.png", full_page=True)


def enter(page, text):
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def row_of(page):
    return int(page.locator("#number").inner_text().split()[1]) - 2


def moving_on(page, act):
    """The row that was answered."""
    row = row_of(page)
    act(row)
    expect(page.get_by_text(f"Row {row + 2}", exact=True)).to_have_count(0)
    return row


def test_two_people_through_every_screen(visit):
    table = messages(90).assign(size=np.arange(90) % 7, remark=HOSTILE)
    table.assign(topic=[*table["topic"][:29], "card", *[""] * 60]).to_csv("t.csv", index=False)
    keys = {"card": "1", "loan": "2", "phone": "3"}
    with serving("t.csv", "--target", "topic", "--double", 1) as server:
        ann, bo = visit(server, "Ann"), visit(server, f"Bo {HOSTILE}", 390)
        assert row_of(ann) != row_of(bo)
        expect(ann.locator("#row")).to_contain_text(HOSTILE)
        expect(ann.get_by_text("The model guesses")).to_have_count(0)
        ann.keyboard.press("g")
        expect(ann.get_by_text("The model guesses")).to_be_visible()
        ann.keyboard.press("n")
        enter(ann, f"sure {HOSTILE}")
        look(ann, "label"), look(bo, "label")
        first = moving_on(ann, lambda row: ann.keyboard.press(keys[table["topic"][row]]))
        skipped = moving_on(bo, lambda _: bo.keyboard.press("s"))

        # Bo is now given Ann's row, blind, and disagrees.
        assert row_of(bo) == first and "second opinion" in bo.locator("#row").inner_text()
        assert "now:" not in bo.locator("#row").inner_text() and not bo.get_by_text("Show the guess").count()
        wrong = next(own for own in keys if own != table["topic"][first])
        moving_on(bo, lambda _: bo.keyboard.press(keys[wrong]))
        undone = moving_on(ann, lambda _: ann.keyboard.press("1"))
        moving_on(ann, lambda _: ann.keyboard.press("u"))
        assert row_of(ann) == undone

        ann.keyboard.press("r")
        expect(ann.get_by_text("Disagreements: 1.")).to_be_visible()
        look(ann, "review")
        assert moving_on(ann, lambda row: ann.keyboard.press(keys[table["topic"][row]])) == first
        assert moving_on(ann, lambda row: ann.keyboard.press(keys[table["topic"][row]])) == 29
        expect(ann.get_by_text("Nothing to review")).to_be_visible()
        look(ann, "reviewed")

        bo.keyboard.press("h")
        expect(bo.locator(".rows button").first).to_be_visible()
        look(bo, "history")
        enter(bo, str(skipped + 2))
        expect(bo.locator(".rows button").first).to_be_focused()
        bo.keyboard.press("Enter")
        assert moving_on(bo, lambda row: bo.keyboard.press(keys[table["topic"][row]])) == skipped

        ann.keyboard.press("p")
        ann.get_by_label("Rows in the sample").press("ControlOrMeta+a")
        ann.keyboard.type("8")
        ann.keyboard.press("Enter")
        expect(ann.get_by_text("Drawn.")).to_be_visible()
        ann.get_by_role("link", name="Label").press("Enter")
        while server.call("overview")["overview"]["sampleLeft"]:
            assert (
                "random sample" not in ann.locator("#row").inner_text() or not ann.get_by_text("Show the guess").count()
            )
            moving_on(ann, lambda row: ann.keyboard.press(keys[table["topic"][row]]))
        for page in (ann, bo):
            page.get_by_role("link", name="Progress").press("Enter")
            expect(page.get_by_text("On the whole table, the model is wrong")).to_be_visible()
            expect(page.get_by_text("Two people labelled")).to_be_visible()
            look(page, "progress")
        for name in ("Predictions", "Model", "Report"):
            with ann.expect_download(timeout=60_000) as download:
                ann.get_by_role("button", name=name).press("Enter")
            download.value.save_as(download.value.suggested_filename)
    assert (
        rankone.load("model.rankone").predict(table).tolist() == pd.read_csv("predictions.csv")["prediction"].tolist()
    )
    found = pd.read_csv("t.csv")["topic"].dropna()
    assert found.equals(table["topic"][found.index]) and {first, skipped} <= set(found.index)
    ann.keyboard.press("l")
    expect(ann.get_by_role("alert")).to_contain_text("connection to rankone is lost")
    look(ann, "lost")


def test_many_classes_are_typed_and_a_slip_is_caught(visit):
    Path("images").mkdir()
    imsave("images/a.png", np.add.outer(np.sin(np.arange(180) / 9), np.cos(np.arange(320) / 14)))
    pd.DataFrame({"scan": "images/a.png", "x": [1, 4, 2]}).to_csv("t.csv", index=False)
    with serving(
        "t.csv", "--target", "y", "--classes", ",".join(["android", *(f"os {own}" for own in "abcdefghijk")])
    ) as server:
        page = visit(server, "Ann", color_scheme="dark")
        page.wait_for_function("() => document.querySelector('img.picture')?.naturalWidth == 320")
        page.keyboard.type("os")
        look(page, "typed")
        page.keyboard.press("ArrowDown")
        rows = [moving_on(page, lambda _: page.keyboard.press("Enter"))]
        enter(page, "andriod")
        expect(page.get_by_role("button", name="Use “android”")).to_be_focused()
        look(page, "slip")
        rows.append(moving_on(page, lambda _: page.keyboard.press("Enter")))
        moving_on(page, lambda _: page.keyboard.press("Alt+s"))
        expect(page.get_by_text("Nothing is left to label")).to_be_visible()
        look(page, "finished")
    assert pd.read_csv("t.csv")["y"].dropna().to_dict() == dict(zip(rows, ["os b", "android"], strict=True))


def test_the_best_amount(visit):
    pd.DataFrame({"heat": np.arange(30) * 2.5, "base": ["KOH", "NaOH"] * 15}).to_csv("t.csv", index=False)
    with serving("t.csv", "--target", "yield", "--maximize") as server:
        page = visit(server, "Ann", 390)
        row_of(page)
        enter(page, "lots")
        expect(page.get_by_role("alert")).to_contain_text("type a number")
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.press("Backspace")
        rows = [moving_on(page, lambda row: enter(page, str(row + 0.5))) for _ in range(4)]
        look(page, "amount")
        page.keyboard.press("Alt+p")
        expect(page.get_by_text(f"The best run so far is row {max(rows) + 2}")).to_be_visible()


def test_a_search_says_when_to_stop(visit):
    table = messages(40, ("card", "phone", "loan", "shop"))
    table[["message"]].to_csv("t.csv", index=False)
    with serving("t.csv", "--target", "keep", "--find", "yes", "--query", "card", "--recall", 0.8) as server:
        pages, count = [visit(server, name) for name in ("Ann", "Bo")], 0
        while not (page := pages[count % 2]).get_by_text("You can stop").count():
            moving_on(page, lambda row, page=page: page.keyboard.press("1" if table["topic"][row] == "card" else "2"))
            count += 1
        look(page, "search")
    recall = rankone.Campaign("t.csv", "keep", find="yes", recall=0.8).status().recall
    assert (recall.found, recall.can_stop, recall.read) == (10, True, count) and recall.picks
