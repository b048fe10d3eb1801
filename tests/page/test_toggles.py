"""Several labels a row at the page."""

import pandas as pd

from browsing import NEEDS_BROWSER
from samples import tickets
from served import serving

pytestmark = NEEDS_BROWSER
ON_TABLE = ("t.csv", "--target", "topics", "--kind", "multilabel")


def test_keys_toggle_and_enter_confirms(visit):
    tickets(40)[["message"]].to_csv("t.csv", index=False)
    expected = {}
    with serving(*ON_TABLE, "--classes", "billing,outage,login") as server:
        ann = visit(server.address, "Ann")
        with ann.moving_on() as row:
            for label in ("outage", "login", "billing", "login"):
                ann.press(ann.key_of(label))
            ann.looks("toggles")
            ann.press("Enter")
            ann.keyboard.press("Enter")
        expected[row] = "billing;outage"
        ann.sees("Tick every label", "#ticked")
        with ann.moving_on() as row:
            ann.press("Enter")
            ann.sees("(none)", "#ticked")
            ann.press("Enter")
        expected[row] = "(none)"
        with ann.moving_on() as row:
            ann.click("login")
            ann.enter("legal")
            ann.press("ArrowDown")
            ann.press("Enter")
            ann.sees("legal", "#ticked")
            ann.press("Enter")
        expected[row] = "legal;login"

        with ann.moving_on() as row:
            ann.press(ann.key_of("billing"))
            ann.keyboard.type("outage")
            ann.click("Save")
        expected[row] = "billing;outage"
        with ann.moving_on() as row:
            ann.enter("none")
            ann.sees("(none)", "#ticked")
            ann.press("Enter")
        expected[row] = "(none)"

        ann.goes_to("Review")
        ann.click("Before a new label 2", "link")
        ann.click("Go through them")
        with ann.moving_on() as row:
            ann.sees(expected[row].partition(";")[0], "#ticked")
            ann.press(ann.key_of("legal"))
            ann.looks("toggles-again")
            ann.press("Enter")
        expected[row] = "legal" if expected[row] == "(none)" else "billing;legal;outage"
        with ann.moving_on():
            ann.press("Enter")
        ann.sees("Every row was answered with all the labels in view")
        ann.goes_to("History")
        ann.page.get_by_label("Label").select_option("legal")
        ann.sees("2 rows", "#tally")
    assert pd.read_csv("t.csv")["topics"].dropna().to_dict() == expected


def test_many_labels_are_typed(visit):
    table = tickets(80)
    table.assign(topics=table["topics"][:50]).to_csv("t.csv", index=False)
    names = ["billing", "outage", "login", "legal", *(f"topic_{letter}" for letter in "abcdefghijklmnop")]
    with serving(*ON_TABLE, "--classes", ",".join(names)) as server:
        ann = visit(server.address, "Ann")
        with ann.moving_on() as typed:
            ann.enter("bill")
            ann.enter("outage; topic b")
            ann.enter("billing")
            ann.looks("toggles-typed")
            ann.press("Enter")
        with ann.moving_on() as guessed:
            ann.press("Alt+g")
            ann.sees("The model guesses")
            ticked = [text.removesuffix(" ✕") for text in ann.page.locator("#ticked button").all_inner_texts()]
            ann.press("Enter")
        ann.goes_to("Progress")
        ann.click("Draw 14 random rows")
        while "sample is complete" not in ann.text():
            with ann.moving_on() as row:
                ann.enter(table["topics"][row])
                ann.press("Enter")
        ann.goes_to("Progress")
        ann.sees("the model's F1 is", "#results")
        ann.looks("progress-labels")
        assert (
            "p_topic_b" in pd.read_csv(ann.downloads("Predictions"))
            and "F1" in ann.downloads("Model report").read_text()
        )
    cells = pd.read_csv("t.csv")["topics"]
    assert (cells[typed], cells[guessed]) == ("billing;outage;topic_b", ";".join(ticked))
