"""Two people at the page, of whom one walks away."""

from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

import rankone

from browsing import HOSTILE, NEEDS_BROWSER
from samples import messages
from served import serving

pytestmark = NEEDS_BROWSER
ON_TABLE = ("t.csv", "--target", "topic")
TABLE = messages(120)
TRUTH = TABLE["topic"]


def other_than(label):
    return "card" if label != "card" else "loan"


def test_history_classes_and_a_sample(visit):
    TABLE.assign(topic=[*TRUTH[:59], other_than(TRUTH[59]), *[""] * 60]).to_csv("t.csv", index=False)
    with serving(*ON_TABLE, "--annotator", "Ann") as server:
        bo = visit(server.address, f"Bo {HOSTILE}")
        ann = visit(f"{server.address}&name=Ann")
        assert ann.row != bo.row and "name=" not in ann.page.url
        first = ann.gives(TRUTH.get)

        ann.press("r")
        ann.sees("1 row", "#tally")
        ann.press("u")
        ann.read()
        ann.looks("review-doubted")
        ann.sees("61 labelled", "#counts")
        ann.press("Enter")
        assert ann.gives(TRUTH.get) == 59
        ann.sees("firmly doubts no label")

        ann.press("h")
        ann.sees("61 rows, page 1 of 2", "#tally")
        ann.looks("history")
        ann.click("Next")
        expect(ann.page.locator(".lines li")).to_have_count(11)
        ann.page.get_by_label("Person").press("ArrowDown")
        ann.sees("2 rows", "#tally")

        # Both change one row, and the second is told the truth.
        ann.opens(3), bo.opens(3)
        ann.looks("opened")
        ann.gives(other_than(TRUTH[3]))
        bo.gives("phone" if TRUTH[3] != "phone" else "loan")
        bo.sees(f"but it has Ann's '{other_than(TRUTH[3])}'. It is in Review.", "#last")
        ann.opens(3)
        ann.click("Settle it in Review", "link")
        ann.sees(HOSTILE, ".headline")
        ann.looks("review-disputed")
        ann.gives(TRUTH.get)
        ann.opens(first)
        ann.click("Clear the label")
        ann.sees("Cleared row", "#last")

        ann.goes_to("Classes")
        keys = ann.page.locator(".class-list kbd")
        ann.click("Edit card")
        ann.keyboard.press("ControlOrMeta+a")
        ann.keyboard.type("wallet")
        ann.keyboard.press("Tab")
        ann.keyboard.type("Cards of any kind")
        ann.looks("edit-class")
        ann.click("Save")
        ann.sees("Cards of any kind", ".class-list")
        ann.click("Edit loan")
        ann.page.get_by_label("Or merge it into").press("w")
        ann.click("Merge")
        expect(keys).to_have_text(["1", "3"])
        ann.looks("classes")
        ann.click("Undo")
        expect(keys).to_have_text(["1", "2", "3"])
        renamed = TRUTH.replace("card", "wallet")

        ann.goes_to("Progress")
        ann.sees("Draw 30 random rows", "#next-step")
        ann.looks("progress-early")
        ann.page.get_by_text("Draw another number").click()
        ann.page.get_by_label("Rows to draw").click(click_count=3)
        ann.enter("5")
        ann.sees("They come next", "#message")
        while "sample is complete" not in ann.text():
            ann.gives(renamed.get)
        ann.goes_to("Progress")
        ann.sees("On the whole table, the model is wrong", "#results")
        ann.looks("progress-model")
        model, predictions, report = map(ann.downloads, ("Model", "Predictions", "Model report"))
    assert rankone.load(model).predict(TABLE).tolist() == pd.read_csv(predictions)["prediction"].tolist()
    assert "wallet" in report.read_text()
    found = pd.read_csv("t.csv")["topic"].dropna()
    assert found.equals(renamed[found.index]) and len(found) >= 64


def test_a_second_reader_is_told_nothing(visit):
    TABLE[["message"]].rename(columns={"message": "title"}).to_csv("t.csv", index=False)
    with serving(*ON_TABLE, "--find", "yes", "--double", 1) as server:
        bo = visit(f"{server.address}#progress", "Bo")
        ann = visit(server.address, "Ann")
        ann.sees("Row", "#number")
        ann.press("n")
        ann.enter("quokka")
        first = ann.gives("yes")
        ann.sees("Found 1 row", "#headline")

        bo.sees("You owe a second opinion on 1 row")
        bo.sees("is found yet", "#headline")
        expect(bo.page.get_by_role("button", name="Rows found")).to_be_disabled()
        for name in ("found.csv", "found.ris", "labelled.csv"):
            assert TABLE["message"][first].encode() not in server.fetch(f"/download/{name}?name=Bo")[1]
        bo.goes_to("History")
        for word in ("yes", "quokka"):
            bo.page.get_by_label("Search").click(click_count=3)
            bo.enter(word)
            bo.sees("No row matches")
        bo.goes_to("Classes")
        expect(bo.page.get_by_text("no rows")).to_have_count(2)
        bo.goes_to("Label")
        bo.sees("second opinion", "#row")
        assert "now:" not in bo.text("#row")
        bo.press("n")
        bo.enter("wombat")
        bo.looks("second-opinion")
        assert bo.gives("no") == first
        bo.goes_to("History")
        bo.sees("Bo's second opinion: no", ".lines")
        bo.sees("wombat", ".lines")
        bo.sees("disputed", ".lines")
        bo.goes_to("Label")
        bo.click("Undo")
        bo.sees("A second opinion stands", "#message")


def test_a_search_ends_though_one_person_walks_away(visit):
    table = messages(32, ("card", "phone", "loan", "shop"))
    table[["message"]].to_csv("t.csv", index=False)
    with serving("t.csv", "--target", "keep", "--find", "yes", "--query", "card", "--recall", 0.8) as server:
        ann, bo = visit(server.address, "Ann"), visit(server.address, "Bo")
        bo.gives(lambda row: "yes" if table["topic"][row] == "card" else "no")
        while "You can stop" not in ann.text("#headline"):
            ann.gives(lambda row: "yes" if table["topic"][row] == "card" else "no")
        ann.looks("search")
        bo.sees("You can stop", "#headline")
        ann.goes_to("Progress")
        ann.sees("You can stop", "#headline")
        ann.sees("For a methods section")
        ann.looks("progress-search")
        found = pd.read_csv(ann.downloads("Download the"))
        assert "You can stop" in ann.downloads("Summary").read_text()
    recall = rankone.Campaign("t.csv", "keep").status().recall
    assert recall.can_stop and recall.found == len(found) >= 7 and set(found["keep"]) == {"yes"}


def test_counting_while_the_table_is_edited(visit):
    TABLE[["message"]].to_csv("t.csv", index=False)
    with serving(*ON_TABLE, "--count", "--classes", "card,phone,loan") as server:
        ann = visit(server.address, "Ann")
        done = [ann.gives(TRUTH.get) for _ in range(4)]
        ann.sees("t.csv is up to date", "#last")
        held = ann.row
        pd.read_csv("t.csv").drop(index=[held, done[0]]).assign(topic=None).to_csv("t.csv", index=False)
        ann.sees("The row that you had has left the table.", "#departure")
        ann.click("See and put back", "link")
        ann.sees("4 rows", "#tally")
        ann.sees("row gone", ".lines")
        ann.looks("review-missing")
        ann.click("Put them back")
        ann.sees("Put back 3 answers", "#message")
        ann.click("Go through them")
        ann.sees(f"Was row {done[0] + 2}")
        ann.looks("review-gone")
        ann.click("Give the answer up")
        ann.sees("No answer is missing")
        ann.goes_to("Progress")
        ann.sees("no estimate yet", "#results")
        ann.click("Go on labelling")
        remaining = TRUTH.drop([held, done[0]]).reset_index(drop=True)
        for _ in range(8):
            ann.gives(remaining.get)
        ann.goes_to("Progress")
        ann.sees("Of the whole table", "#results")
        ann.looks("progress-count")
        ann.sees("t.csv is up to date", "#last")
        Path("t.csv").rename("away.csv")
        ann.sees("t.csv cannot be read now")
        assert "Errno" not in ann.text()
    assert pd.read_csv("away.csv")["topic"].count() == 11


def test_a_row_stays_while_someone_else_answers_it(visit):
    pd.DataFrame({"dose": range(0, 400, 7), "site": [*"abc"] * 19 + ["a"]}).to_csv("t.csv", index=False)
    with serving("t.csv", "--target", "yield", "--count", "--kind", "amounts") as server:
        bo = visit(server.address, "Bo")
        row = bo.row
        bo.read()
        bo.keyboard.type("6")
        ann = rankone.Campaign("t.csv", "yield", annotator="Ann")
        ann.tell([row], [50])
        bo.sees(f"Ann has answered row {row + 2} meanwhile", "#departure")
        bo.looks("departure")
        with bo.moving_on():
            bo.enter("3.2")
        row_after = bo.row
        ann.skip([row_after])
        bo.sees(f"Ann has skipped row {row_after + 2}", "#departure")
        with bo.moving_on():
            bo.click("Next row")
    assert ann.labels.to_dict() == {row: 50} and "63.2" in str(ann.conflicts())


def test_part_of_a_name_and_a_former_name_are_asked_about(visit):
    TABLE.assign(topic=["lost_card", "loan", "phone", *[""] * 117]).to_csv("t.csv", index=False)
    with serving(*ON_TABLE) as server:
        ann = visit(server.address, "Ann")
        ann.click("Another class", role="textbox")
        ann.enter("card")
        ann.sees("Choose with ↓ and Enter", "#question")
        ann.press("Enter")
        ann.press("Escape")
        ann.press("Escape")
        server.call("edit_class", "Bo", verb="merge", label="loan", text="phone")
        expect(ann.page.locator(".choice")).to_have_count(2)
        ann.page.wait_for_timeout(2500)
        ann.enter("loan")
        ann.sees("'loan' is now 'phone'", "#question")
    assert pd.read_csv("t.csv")["topic"].count() == 3
