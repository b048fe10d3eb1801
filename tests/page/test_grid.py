"""Photos at the page: one at a time, and by the screenful."""

from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

import rankone

from browsing import NEEDS_BROWSER
from samples import photos
from served import serving

pytestmark = NEEDS_BROWSER


def test_a_screenful_is_confirmed_and_corrected(visit):
    photos(Path("photos"), 36)
    campaign = rankone.Campaign("photos", "shape", classes=["disc", "stripes", "dots"])
    truth = campaign.table["image"].str.partition("/")[0]
    campaign.tell(first := [0, 12, 24], truth[first])

    def labels():
        return rankone.Campaign("photos", "shape").labels

    with serving("photos", "--target", "shape") as server:
        ann = visit(server.address, "Ann")
        expect(ann.page.locator("#reading img")).to_be_visible()
        ann.looks("photo")
        ann.page.locator("#reading img").click()
        expect(ann.page.locator("dialog img")).to_be_visible()
        ann.looks("photo-zoomed")
        ann.press("Escape")
        ann.gives(truth.get)

        drawn = campaign.ask_random(2)
        ann.press("i")
        tiles = ann.page.locator(".tile")
        expect(tiles.nth(2)).to_be_visible()
        rows = [int(tile.get_attribute("data-row")) - 2 for tile in tiles.all()]
        guess = truth[rows[0]]
        other = "dots" if guess != "dots" else "disc"
        assert set(truth[rows]) == {guess} and not set(rows) & {*drawn, *campaign.ask_random(3)}

        tiles.nth(0).locator(".face").click()
        ann.press("Enter")
        ann.sees("Give them a class")
        ann.press(ann.key_of(other))
        tiles.nth(1).locator(".face").click()
        ann.press("x")
        tiles.nth(2).locator(".face").click()
        ann.looks("grid")
        tiles.nth(2).locator(".face").click()
        ann.press("Enter")
        ann.keyboard.press("Enter")
        ann.sees(f"{4 + len(rows) - 1} labelled", "#counts")
        ann.looks("grid-saved")
        assert labels().reindex(rows).fillna("").tolist() == [other, "", *[guess] * (len(rows) - 2)]
        assert len(labels()) == 4 + len(rows) - 1

        # On a phone, nothing is saved until every picture has been in view.
        ann.page.set_viewport_size({"width": 390, "height": 600})
        ann.page.wait_for_timeout(1000)
        ann.press("Enter")
        ann.sees("more pictures below")
        ann.press("u")
        ann.click("Take them back")
        ann.sees("4 labelled", "#counts")
        ann.press("h")
        ann.sees("4 rows", "#tally")
        ann.looks("photo-history")
    assert pd.read_csv("photos/images.csv")["shape"].count() == 4
