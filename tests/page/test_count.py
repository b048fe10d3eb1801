"""A count at the page, with a model's guesses."""

import numpy as np
import pandas as pd

import rankone

from browsing import HOSTILE, NEEDS_BROWSER
from served import serving

pytestmark = NEEDS_BROWSER


def test_guesses_are_hidden_and_the_count_ends_at_its_width(visit):
    random = np.random.default_rng(0)
    truth = random.choice(["civil", "rude"], 600, p=[0.7, 0.3])
    guess = np.where(random.random(600) < 0.1, "rude", truth)
    forum = random.choice(["news", "sport", HOSTILE], 600)
    table = pd.DataFrame({"forum": forum, "words": random.integers(3, 80, 600), "llm": guess, "llm_reason": "quokka"})
    table.to_csv("t.csv", index=False)
    campaign = rankone.Campaign("t.csv", "tone", count=True, guess="llm", by="forum", classes=["civil", "rude"])
    campaign.tell(rows := campaign.ask(90), truth[rows])

    with serving("t.csv", "--target", "tone", "--width", 0.2) as server:
        ann = visit(server.address, "Ann")
        ann.sees("Row", "#number")
        assert "words" in ann.text("#row") and "llm" not in ann.text("#row") and "quokka" not in ann.text()
        ann.gives(truth.item)
        ann.goes_to("Progress")
        ann.sees("'llm' is right on", "#results")
        ann.sees("more labels would make every interval of a share at most 20 points wide")
        ann.sees("The share of 'rude' by 'forum'")
        ann.looks("progress-guesses")
        ann.page.get_by_text("The share of 'rude' by 'forum'").first.scroll_into_view_if_needed()
        ann.looks("progress-groups")

        bo = rankone.Campaign("t.csv", "tone", annotator="Bo")
        while len(rows := bo.ask(20)):
            bo.tell(rows, truth[rows])
        ann.goes_to("Label")
        while ann.page.wait_for_selector("#number, .empty").get_attribute("id") == "number":
            ann.gives(truth.item)
        ann.sees("No more labels are needed")
        ann.looks("count-narrow-enough")
        ann.click("See the results", "link")
        assert "We labelled" in ann.downloads("Download the summary").read_text("utf-8")
    found = rankone.estimate("t.csv", "tone")
    assert found.widest <= 0.2 and found.sampled < 400
