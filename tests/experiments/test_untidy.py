"""Experiments with slips, several people, and files that are copied or edited half way."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import rankone as r

TOML = "[factors]\n" + "".join(f"{name} = {{ min = 0, max = 100, step = 0.5 }}\n" for name in "abcdef")
FLAGS = ("--space", "s.toml", "--goal", "y=max", "--goal", "cost=min")
GOALS = {"y": "max", "cost": "min"}


@pytest.fixture(autouse=True)
def space(rankone):
    Path("s.toml").write_text(TOML)


def test_a_result_is_not_taken_for_a_setting_that_was_not_run(rankone):
    rankone("next", "r.csv", *FLAGS, "-n", 3)
    pd.read_csv("r.csv").assign(remark="").to_csv("r.csv", index=False)
    rankone("next", "r.csv", "-n", 2, "--out", "b.csv")
    batch = pd.read_csv("b.csv").assign(y=[50, 60], cost=1, remark=["too cold", ""])
    batch.loc[0, "a"] += 1
    batch.to_csv("b.csv", index=False)
    result = rankone("label", "r.csv", "--from", "b.csv")
    assert "the setting that was run" in result.output and "under 'remark'" in result.output
    sheet = pd.read_csv("r.csv")
    assert sheet.y.dropna().tolist() == [60]

    sheet.loc[3, "a"] += 1
    sheet.to_csv("r.csv", index=False)
    rankone("label", "r.csv", "--from", "b.csv")
    assert pd.read_csv("r.csv").y[3:].tolist() == [50, 60]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ('[limit]\nsum = ["a", "b"]\nmax = 20', "'max', which is not known"),
        ("[[forbid]]\na = [80, 100]", "a range or two values"),
    ],
)
def test_a_misspelled_rule_is_never_passed_over(rule, cause):
    Path("s.toml").write_text(TOML + rule)
    with pytest.raises(r.InputError, match=cause):
        r.Campaign(None, "y", maximize=True, space="s.toml")


def test_a_copied_folder_follows_its_own_space_and_so_does_an_open_campaign():
    Path("one").mkdir()
    shutil.copy("s.toml", "one")
    r.Campaign("one/r.csv", goals=GOALS, space="one/s.toml").ask(2)
    shutil.copytree("one", "two")
    campaign = r.Campaign("two/r.csv")
    Path("two/s.toml").write_text(TOML + 'g = ["x", "z"]')
    with pytest.raises(r.InputError, match="has 'g'"):
        campaign.ask(1)
    assert campaign.status().unlabelled == 2
    Path("two/s.toml").write_text(TOML.replace("max = 100", "max = 5"))
    rows = campaign.ask(4)
    runs = campaign.table.loc[rows]
    assert runs[list("abcdef")].max(axis=None) <= 5
    Path("one/s.toml").unlink()
    assert "is gone" in str(r.Campaign("one/r.csv").notes)


def test_each_result_stays_with_whoever_gave_it():
    ann = r.Campaign("r.csv", goals=GOALS, space="s.toml", annotator="Ann")
    ann.tell(ann.ask(2), [{"y": 10}, {"y": 20}])
    bo = r.Campaign("r.csv", annotator="Bo")
    bo.tell([0, 1], [{"cost": 2}, {"cost": 3}])
    with pytest.warns(r.Note, match="Someone else"):
        bo.tell([0], [{"y": 99}])
    ann.tell([1], [{"y": 21}])
    bo.tell([1], [{"cost": 4}])
    with pytest.warns(r.Note, match="Someone else"):
        ann.tell([1], [{"cost": 5}])
    assert pd.read_csv("r.csv")[["y", "cost"]].to_numpy().tolist() == [[10, 2], [21, 4]]
    assert len(ann.conflicts()) == 2


@pytest.mark.parametrize(("slip", "cause"), [("27.160", "could be 27.16 or 27160"), ("27.16", "another decimal mark")])
def test_a_point_in_a_sheet_of_commas_is_named(slip, cause, rankone):
    rankone("next", "r.csv", *FLAGS, "--sep", ";", "--decimal", ",", "-n", 5)
    sheet = pd.read_csv("r.csv", sep=";", dtype=str)
    assert list(sheet) == [*"abcdef", "y", "cost"]
    sheet.assign(y=["25,3", "31,07", "12", slip, "8,5"]).to_csv("r.csv", sep=";", index=False)
    with pytest.raises(r.InputError, match=f"row 5.*{cause}"):
        r.Campaign("r.csv")
    sheet.assign(y=["250,3", "931,07", "12", "1.160", "8,5"]).to_csv("r.csv", sep=";", index=False)
    assert r.Campaign("r.csv").status().goals["y"].best == 1160


def test_a_run_beyond_a_limit_is_told_apart():
    campaign = r.Campaign(None, goals={"y": "max", "cost": "<=3"}, space="s.toml")
    campaign.tell(campaign.ask(3), {"y": [40, 90, 55], "cost": [1, 4, 3]})
    status = campaign.status()
    assert status.goals["y"].counts == [True, False, True] and "keep the limits count: cost <=3" in str(status)
    dots, crosses, line = r.plot.best_so_far(status.to_dict()).lines
    assert [list(drawn.get_ydata()) for drawn in (dots, crosses, line)] == [[40, 55], [90], [40, 40, 55]]


def test_an_impossible_result_is_refused_where_it_is_typed(rankone):
    rankone("next", "r.csv", "--space", "s.toml", "--goal", "y=max", "--bounds", "y=0..100", "-n", 2)
    assert "outside the bounds" in rankone("label", "r.csv", input="780\n78\n101\n").output
    assert pd.read_csv("r.csv").y.tolist() == [78, 101]


def test_a_goal_is_given_up_with_its_bounds(rankone):
    rankone("next", "r.csv", *FLAGS, "--bounds", "cost=0..50", "-n", 1)
    rankone("next", "r.csv", "--goal", "y=max", "-n", 1)
    assert list(r.Campaign("r.csv").status().goals) == ["y"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"goals": "y=max,cost=min"}, "once for each"),
        ({"goals": {"y": 150}, "bounds": {"y": (0, 100)}}, "cannot be met"),
    ],
)
def test_goals_that_cannot_be_meant_are_refused(options, cause):
    with pytest.raises(r.InputError, match=cause):
        r.Campaign(None, space="s.toml", **options)
