"""A systematic review on the page, from its duplicates to its diagram."""

from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

from rankone import datasets, merge

from browsing import NEEDS_BROWSER
from served import serving

pytestmark = NEEDS_BROWSER


def test_a_review(visit):
    papers, included = datasets.make_papers(6, 2, random_state=0)
    papers = papers.assign(
        doi=[f"10.1000/{k}" for k in range(6)], authors=[f"{name}x, A." for name in "Bcdfgh"], year=2020
    )
    pd.concat([papers, papers[:1], papers[1:2].assign(doi="10.1000/again")]).to_csv("pubmed.csv", index=False)
    merge("pubmed.csv", out="r.csv")
    Path("criteria.md").write_text("# Include\n\n- Trials of **statins**\n- People over 65\n\n# Exclude\n\n- Animals")
    flags = ("--guide", "criteria.md", "--highlight", "month*,(n,-report", "--reasons", "wrong drug,too young")
    with serving("r.csv", *flags, command="screen") as server:
        ann = visit(server.address, "Ann")
        ann.sees("People over 65", ".criteria")
        expect(ann.page.locator("mark")).to_have_text(["report", "(n", "months"])
        ann.looks("screening")
        ann.goes_to("Review")
        ann.sees("10.1000/again", ".pair")
        ann.looks("pairs")
        ann.click("One paper")
        ann.sees("counted as one")
        ann.click("Removed duplicates", "link")
        ann.sees("From pubmed.csv: same DOI")
        ann.goes_to("Label")
        for _ in range(6):
            ann.gives(lambda row: "maybe" if included[row if row < 6 else 1] == "yes" else "exclude: wrong drug")
        ann.sees("Found 2 records for the full-text stage", "#headline")
        ann.goes_to("Progress")
        ann.sees("We removed 2 duplicates")
        ann.looks("progress-screening")
    with serving("r.csv", "--full-text", command="screen") as server:
        bo = visit(server.address, "Bo")
        bo.sees("People over 65", ".criteria")
        assert "maybe" not in bo.text("#row")
        bo.gives("include")
        with bo.moving_on():
            bo.enter("a letter")
            bo.click("Add 'exclude: a letter'")
        bo.click("See the results", "link")
        bo.sees("We assessed 2, excluded 1 and included 1.")
        bo.looks("progress-full-text")
        assert "a letter (n = 1)" in bo.downloads("Download the PRISMA").read_text()
        assert bo.downloads("Included reports").read_text().count("TI  - ") == 1
