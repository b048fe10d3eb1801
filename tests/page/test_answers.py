"""What is saved is what was meant."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import expect

from browsing import HOSTILE, NEEDS_BROWSER
from samples import messages
from served import serving

pytestmark = NEEDS_BROWSER
ON_TABLE = ("t.csv", "--target", "y")
TABLE = messages(60)


def labels():
    return pd.read_csv("t.csv", dtype=str)["y"].dropna().to_dict()


def test_notes_double_presses_and_typed_words(visit):
    TABLE[["message"]].assign(remark=HOSTILE).to_csv("t.csv", index=False)
    Path("classes.txt").write_text("card: Lost, stolen or declined\nphone: The app, too\nshop\nno idea")
    Path("guide.md").write_text(f"# Read it all\n\n- **Never** guess\n- {HOSTILE}")
    with serving(*ON_TABLE, "--classes", "classes.txt", "--guide", "guide.md") as server:
        ann = visit(server.address)
        ann.sees("Who is labelling?")
        ann.looks("name")
        ann.enter("Ann")
        ann.sees(HOSTILE, "#row")
        ann.press("?")
        ann.sees("Never guess", "dialog")
        ann.sees("The app, too", "dialog")
        ann.looks("guide")
        ann.press("Escape")

        ann.press("n")
        ann.enter("sure? 1 says us")
        ann.looks("note")
        first = ann.gives("card")
        ann.sees(f"Saved row {first + 2} as 'card'.", "#last")
        with ann.moving_on():
            ann.press("u")
        assert ann.row == first
        expect(ann.page.get_by_label("Note", exact=True)).to_have_value("sure? 1 says us")
        with ann.moving_on():
            ann.press("2")
            ann.page.wait_for_timeout(150)
            ann.keyboard.press("2")
        ann.sees("was not taken", "#message")
        ann.sees("t.csv is up to date", "#last")
        ann.looks("label")
        expected = {first: "phone"}

        ann.press("x")
        ann.sees("0 of 4 classes")
        ann.press("Escape")
        expected[ann.gives("card")] = "card"

        # S, U, P and N are commands too.
        for word in ("shop", "no idea", "phone"):
            with ann.moving_on() as row:
                ann.enter(word)
            expected[row] = word
        ann.click("Guess")
        ann.sees("The model", ".guess")
        with ann.moving_on() as row:
            ann.enter("usual visa")
            ann.sees("not one of the classes")
            ann.looks("new-class")
            ann.press("Enter")
        expected[row] = "usual visa"
        assert [ann.key_of(name) for name in ("card", "phone", "shop", "no idea", "usual visa")] == list("12345")
        with ann.moving_on():
            ann.press("Alt+s")
        ann.sees("1 skipped", "#counts")
        ann.goes_to("History")
        ann.sees("sure? 1 says us", ".lines")
    assert labels() == expected


def test_the_first_run_and_a_name_inside_another(visit):
    TABLE[["message"]][:6].to_csv("t.csv", index=False)
    with serving(*ON_TABLE) as server:
        ann = visit(server.address, "Ann")
        expected = {}
        for word in ("not spam", "spam", "sus"):
            with ann.moving_on() as row:
                ann.enter(word)
                if word == "spam":
                    # Enter alone neither adds it nor gives the class that holds its name.
                    ann.sees("Choose with ↓ and Enter", "#question")
                    ann.press("Enter")
                    ann.press("ArrowDown")
                expect(ann.page.get_by_role("button", name=f"Add '{word}'")).to_be_focused()
                ann.press("Enter")
            expected[row] = word
        # As a Mac sends Option-S and Option-U.
        session = ann.page.context.new_cdp_session(ann.page)
        for letter, code in (("ß", "KeyS"), ("ü", "KeyU")):
            session.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": letter, "code": code, "modifiers": 1})
        ann.read()
        ann.sees("3 labelled · 3 left", "#counts")
        ann.looks("first-run")
        expected[ann.gives("not spam")] = "not spam"
        for _ in range(2):
            with ann.moving_on():
                ann.click("Skip")
        ann.sees("still without a label: 2 rows")
        ann.looks("finished")
        ann.click("Open the skipped rows", "link")
        ann.sees("2 rows", "#tally")
        ann.press("Enter")
        expected[ann.gives("spam")] = "spam"
    assert labels() == expected


def test_77_classes(visit):
    names = ["exchange_rate", "card_payment_wrong_exchange_rate", *(f"pending_top_up_by_card_{k}" for k in range(75))]
    table = messages(500, [f"word{k}x" for k in range(77)])
    truth = table.pop("topic").map({f"word{k}x": name for k, name in enumerate(names)})
    table.assign(y=truth[:400], rankone_state=["random"] * 400 + [""] * 100).to_csv("t.csv", index=False)
    with serving(*ON_TABLE) as server:
        ann = visit(server.address, "Ann")
        ann.sees("77 classes", ".tally")
        ann.looks("many")
        with ann.moving_on() as first:
            ann.keyboard.type("exchange rate")
            ann.sees("2 of 77 classes. Enter gives 'exchange_rate'.", ".tally")
            ann.press("Enter")
        with ann.moving_on() as second:
            ann.keyboard.type("wrong")
            ann.keyboard.press("ArrowDown")
            ann.looks("many-typed")
            ann.press("Enter")
        with ann.moving_on() as third:
            ann.press("Alt+g")
            guess = ann.text(".guess").split("'")[1]
            ann.press("Enter")
        ann.press("Alt+p")
        ann.sees("Precision: when the model names this class")
        ann.page.get_by_role("table").locator("tr").nth(4).scroll_into_view_if_needed()
        ann.looks("many-progress")
    assert [labels()[row] for row in (first, second, third)] == [*names[:2], guess]


def test_amounts_are_asked_about_and_keep_one_unit(visit):
    remark = "stirred under nitrogen in a flask that was dried overnight, and then left to stand in the dark for a day"
    heats = np.arange(30) * 2.5
    pd.DataFrame({"heat": heats, "base": ["KOH", remark] * 15, "other": ["a", "b", "c"] * 10}).to_csv(
        "t.csv", index=False
    )
    with serving(*ON_TABLE, "--maximize", "--categorical", "base") as server:
        ann = visit(server.address, "Ann")
        ann.sees("heat", "#row")
        ann.enter("lots")
        ann.sees("type a number", "#message")
        ann.press("Escape")
        rows = []
        for typed in ("45%", "33", "12,5"):
            with ann.moving_on() as row:
                ann.enter(typed)
            rows.append(row)
        ann.sees(f"The best run so far is row {rows[0] + 2}, with 45%: heat", "#headline")
        with ann.moving_on() as row:
            ann.enter("12,500")
            ann.sees("Is 12,500 meant as 12500% or 12.5%?")
            ann.looks("amount")
            ann.click("Use '12.5%'")
        ann.press("Alt+p")
        ann.sees("Go to the next run", "#next-step")
        ann.looks("progress-optimise")
        assert pd.read_csv(ann.downloads("Runs"))["y"].tolist() == ["45%", "33%", "12.5%", "12.5%"]
    assert labels() == dict(zip([*rows, row], ["45%", "33%", "12.5%", "12.5%"], strict=True))


def test_pictures(visit):
    waves = np.add.outer(np.sin(np.arange(24) / 3), np.cos(np.arange(32) / 4))
    Image.fromarray((1000 * (2 + waves)).astype(np.uint16)).save("deep.tif")
    pd.DataFrame({"scan": ["deep.tif", "lost.png"], "x": [1, 4]}).to_csv("t.csv", index=False)
    with serving(*ON_TABLE, "--classes", ",".join(f"Phylloscopus {name}" for name in "abcdefghi")) as server:
        ann = visit(server.address, "Ann")
        ann.sees("scan:", "#row")
        ann.opens(1)
        ann.sees("This picture cannot be shown")
        ann.opens(0)
        picture = ann.page.get_by_alt_text("deep.tif")
        expect(picture).to_have_js_property("naturalWidth", 32)
        assert picture.bounding_box()["height"] > 300
        ann.looks("picture")
        picture.click()
        ann.sees("deep.tif", "dialog")
        ann.looks("zoom")
        ann.press("Escape")
        ann.page.go_back()
        ann.sees("1 row", "#tally")
