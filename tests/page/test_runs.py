"""An experiment with a space and several goals, at the page."""

from pathlib import Path

import pandas as pd

from browsing import NEEDS_BROWSER
from served import serving

pytestmark = NEEDS_BROWSER
FLAGS = ("runs.csv", "--space", "s.toml", "--goal", "yield=max", "--goal", "cost=min")


def test_runs_are_added_and_all_their_results_entered(visit):
    Path("s.toml").write_text('heat = { min = 40, max = 120, step = 5 }\nsolvent = ["water", "ethanol"]\n')
    with serving(*FLAGS) as server:
        ann = visit(server.address, "Ann")
        ann.sees("There is no run yet")
        ann.looks("runs-none")
        ann.page.get_by_label("Runs to add").click()
        ann.keyboard.press("ControlOrMeta+a")
        ann.keyboard.type("13")
        ann.click("Add runs")
        ann.sees("Added 13 runs to runs.csv")
        runs = pd.read_csv("runs.csv")
        results = pd.DataFrame(
            {"yield": 90 - (runs.heat - 95).abs() - 9 * (runs.solvent == "water"), "cost": runs.heat // 5}
        )
        for _ in range(10):
            with ann.moving_on() as row:
                ann.enter(str(results["yield"][row]))
                ann.enter(str(results["cost"][row]))
        with ann.moving_on() as half:
            ann.enter("lots")
            ann.enter("3")
            ann.sees("For 'yield', type a number")
            ann.looks("runs-results")
            ann.page.get_by_label("yield").click()
            ann.keyboard.press("ControlOrMeta+a")
            ann.keyboard.press("Backspace")
            ann.click("Save")
        with ann.moving_on() as failed:
            ann.click("Failed")
        ann.enter("failed")
        ann.sees("No run is waiting for a result")
        ann.goes_to("Progress")
        ann.sees("What matters for yield")
        ann.sees("Failed, and not offered again: 2 runs")
        ann.looks("progress-front")
        ann.goes_to("History")
        ann.page.get_by_role("link").filter(has_text="cost=3").first.click()
        ann.enter("44")
        ann.press("Enter")
        ann.sees("yield=44; cost=3")
    found = pd.read_csv("runs.csv", dtype=str, na_filter=False)[["yield", "cost"]]
    assert found[:10].equals(results[:10].astype(str))
    assert (found.loc[half].tolist(), found.loc[failed].tolist()) == (["44", "3"], ["failed", ""])


def test_limits_bounds_and_an_edited_space(visit):
    Path("s.toml").write_text("heat = { min = 40, max = 120, step = 5 }\n")
    runs = {"heat": [40, 60, 80, 100], "yield": [20, 50, 90, 70], "cost": [1, 2, 5, 4], "haze": [1, 2, 9, 3]}
    pd.DataFrame(runs).to_csv("runs.csv", index=False)
    with serving(*FLAGS, "--goal", "haze<=3", "--bounds", "yield=0..100") as server:
        ann = visit(server.address, "Ann")
        ann.goes_to("Progress")
        ann.sees("Only the runs that keep the limits count: haze <=3")
        ann.looks("progress-limits")
        ann.goes_to("Label")
        Path("s.toml").write_text("heat = { min = 101, max = 120, step = 1 }\n")
        ann.click("Add runs")
        ann.sees("The space has changed")
        for result in ("865", "3", "2"):
            ann.enter(result)
        ann.sees("865 is outside the bounds of 'yield'")
        ann.looks("runs-bounds")
    added = pd.read_csv("runs.csv")[4:]
    assert len(added) and added.heat.min() > 100 and added["yield"].isna().all()
