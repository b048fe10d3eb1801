"""Experiments from end to end: in Python, at the terminal, and in the user's own sheet."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.worksheet.table import Table

import rankone as r

SPACE = {"heat": (40, 120), "solvent": ["water", "ethanol", "toluene"]}
TOML = 'heat = { min = 40, max = 120, step = 0.5 }\nsolvent = ["water", "ethanol", "toluene"]\n'
GOALS = {"yield": "max", "cost": "min"}
FLAGS = ("--space", "s.toml", "--goal", "yield=max", "--goal", "cost=min")
GRID = pd.DataFrame(product(range(40, 121, 4), SPACE["solvent"]), columns=list(SPACE))


def bench(runs):
    peak = runs["solvent"].map({"water": 50, "ethanol": 95, "toluene": 75})
    cost = runs["heat"] / 40 + runs["solvent"].map({"water": 0, "ethanol": 2, "toluene": 3})
    return (
        pd.DataFrame({"yield": peak * np.exp(-(((runs["heat"] - 90) / 30) ** 2)), "cost": cost}).astype(float).round(2)
    )


def run(campaign, n_batches, results=bench, size=4):
    for _ in range(n_batches):
        rows = campaign.ask(size)
        campaign.tell(rows, results(campaign.table.loc[rows]))
    return campaign.table


@pytest.fixture
def sheet(rankone):
    Path("s.toml").write_text(TOML)
    return Path("runs.csv")


@pytest.mark.parametrize("table", [None, pd.DataFrame(), "runs.csv", "runs.xlsx"], ids=str)
def test_a_peak_is_found_from_no_table(table, rankone):
    campaign = r.Campaign(table, "yield", maximize=True, space=SPACE)
    assert campaign.status().labelled == 0 and len(campaign.table) == 0
    runs = run(campaign, 5, lambda runs: bench(runs)["yield"])
    assert len(runs.drop_duplicates(list(SPACE))) == 20 and runs.heat.between(40, 120).all()
    status = campaign.status()
    assert status.best.value == runs["yield"].max() > 94
    assert status.goals["yield"].best_so_far == runs["yield"].cummax().tolist()
    assert status.goals["yield"].gain < 3 and status.goals["yield"].most_gain >= 95 - status.best.value
    assert len(campaign.undo()) == 4 and len(campaign.labels) == 16


def test_the_front_is_listed_and_grows():
    campaign = r.Campaign(None, goals=GOALS, space=SPACE)
    runs = run(campaign, 6)
    status = campaign.status()
    merits = runs[list(GOALS)].to_numpy(float) * [1, -1]
    unbeaten = [k for k, run in enumerate(merits) if not ((merits >= run).all(1) & (merits > run).any(1)).any()]
    assert sorted(run.position for run in status.pareto) == unbeaten and len(unbeaten) >= 13
    assert [run["outcomes"] for run in status.to_dict()["pareto"]] == [
        campaign.labels.loc[run.position].to_dict() for run in status.pareto
    ]
    assert "Trade-offs" in status.to_html() and "best trade-offs so far" in str(status)


def test_a_value_to_hit_and_a_limit():
    campaign = r.Campaign(None, goals={"cost": "<=4.5", "yield": 70}, space=SPACE)
    runs = run(campaign, 6)
    best = campaign.status().best
    assert abs(best.value - 70) < 0.5 and runs.cost[best.position] <= 4.5
    assert (runs.cost[12:] <= 4.5).mean() > 0.7


def test_pending_runs_are_allowed_for():
    campaign = r.Campaign(None, "y", maximize=True, space={"a": (0, 1), "b": (0, 1)})
    run(campaign, 2, lambda runs: np.sin(5 * runs.a) * runs.b)
    asked = np.concatenate([campaign.ask(1) for _ in range(4)])
    points = campaign.table.loc[asked, ["a", "b"]].to_numpy()
    assert np.sort(np.linalg.norm(points[:, None] - points, axis=2), axis=1)[:, 1].min() > 0.03


def test_failed_runs_and_their_neighbourhood_are_avoided():
    campaign = r.Campaign(None, "y", maximize=True, space={"a": (0, 1), "b": (0, 1)})
    runs = run(campaign, 8, lambda runs: (runs.a + runs.b).astype(object).mask(runs.a > 0.6, "Failed"))
    status = campaign.status()
    assert status.failed == (runs.a > 0.6).sum() and status.best.value > 1.45
    assert (runs.a[8:] > 0.7).sum() <= 4
    assert campaign.fit().n_rows == len(runs) - status.failed


def test_a_failed_row_of_a_table_and_its_copies_are_never_offered():
    campaign = r.Campaign(pd.concat([GRID[:3]] * 2), "yield", maximize=True)
    campaign.tell([0], ["failed"])
    assert sorted(campaign.ask(9)) == [1, 2, 4, 5]
    with pytest.raises(r.InputError, match="'failed'"):
        campaign.tell([1], [np.nan])


def test_bounds_hold_for_every_interval_and_chance():
    campaign = r.Campaign(GRID, "yield", maximize=True, bounds={"yield": (0, 90)})
    campaign.tell(range(0, 63, 4), bench(GRID[::4])["yield"].clip(0, 90))
    picks = campaign.picks(50).rows
    assert (min(pick.low for pick in picks), max(pick.high for pick in picks)) == (0, 90)
    status = campaign.status()
    assert (status.best.value, status.best.chance_any, status.goals["yield"].most_gain) == (90, 0, 0)
    campaign.tell([picks[0].position], [780])
    assert "outside its bounds" in str(campaign.status())


def test_repeats_give_the_noise_and_count_by_their_mean():
    table = pd.DataFrame({"heat": [50, 50, 50, 90, 90, 70], "y": [10, 12, 14, 20, 30, 27]})
    status = r.Campaign(table, "y", maximize=True, space={"heat": (40, 120)}).status()
    assert (status.goals["y"].noise, status.goals["y"].repeats) == (pytest.approx(np.sqrt(58 / 3)), 3)
    assert (status.best.value, status.best.runs) == (27, 1)


def test_descriptors_reach_levels_that_were_not_tried():
    random = np.random.default_rng(0)
    ligands = pd.DataFrame({"ligand": [f"L{k}" for k in range(60)], "size": random.normal(size=60), "note": "x"})
    yields = (80 - 20 * (ligands["size"] - 0.7) ** 2).set_axis(ligands.ligand)
    for options in (
        {"table": ligands[["ligand"]].assign(heat=np.arange(60) % 2), "descriptors": ligands, "keep": "ligand"},
        {"table": None, "space": {"ligand": ligands}},
    ):
        campaign = r.Campaign(target="y", maximize=True, **options)
        run(campaign, 4, lambda runs: yields[runs.ligand].to_numpy(), size=3)
        assert (campaign.labels > 78).sum() >= 4


def test_a_goal_that_every_row_has_is_known_beforehand(rankone):
    GRID.assign(cost=bench(GRID).cost).to_csv("t.csv", index=False)
    campaign = r.Campaign("t.csv", goals={"cost": "<=3", "yield": "max"})
    assert "known before a run" in str(campaign.notes)
    runs = run(campaign, 3, lambda runs: bench(runs)["yield"])
    assert runs["yield"].count() == 12 and (runs.cost[campaign.labels.index] <= 3).all()
    assert json.loads(rankone("status", "t.csv", "--json").stdout)["best"]["setting"]["solvent"] == "water"


def test_results_may_come_one_at_a_time_and_from_two_people(sheet):
    ann = r.Campaign(sheet, goals=GOALS, space="s.toml", annotator="Ann")
    rows = ann.ask(3)
    ann.tell(rows, [{"yield": 50.5}, {"cost": 2, "yield": np.nan}, "failed"])
    bo = r.Campaign(sheet, annotator="Bo")
    bo.tell(rows[:2], pd.DataFrame({"Cost": [1.5, None], "yield": [None, 60]}))
    assert pd.read_csv(sheet, dtype=str, na_filter=False)[list(GOALS)].to_numpy().tolist() == [
        ["50.5", "1.5"],
        ["60", "2"],
        ["failed", ""],
    ]
    assert not len(bo.conflicts())
    bo.undo()
    assert pd.read_csv(sheet).cost.count() == 1
    with pytest.warns(r.Note, match="Someone else"):
        bo.tell([0], [{"yield": 5}])
    for slip in ([{"yeild": 3, "cost": 1}], [[1, 2]], [{"yield": "high"}], [{}], ["purity=3"]):
        with pytest.raises(r.InputError):
            ann.tell([0], slip)


def test_next_adds_to_a_sheet_as_it_was_typed(sheet, rankone):
    typed = "Run;Heat ;Solvent;Yield;remark\r\n1;130;water;12,5;too hot\r\n"
    typed += "2;60,5;DMSO;40;\r\n3;;water;30;\r\n4;80;Ethanol;FAILED;"
    sheet.write_bytes(typed.encode())
    said = rankone("next", sheet, *FLAGS, "-n", 2).stderr
    assert "Outside the space, and used all the same: rows 2, 3" in said and "gap in some factor: row 4" in said
    lines = sheet.read_bytes().decode().split("\r\n")
    assert [line.removesuffix(";") for line in lines[1:5]] == typed.split("\r\n")[1:] and lines[0].endswith(";cost")
    assert len(lines) == 8 and "." not in "".join(lines)

    Path("s.toml").write_text(TOML.replace('"water", ', "").replace("max = 120", "max = 50"))
    said = rankone("next", sheet, "-n", 6).stderr
    assert "The space has changed" in said and "count as under way" in said
    new = pd.read_csv(sheet, sep=";", decimal=",")[6:]
    assert len(new) == 6 and new["Heat "].max() <= 50 and "water" not in set(new.Solvent)


def test_a_workbook_keeps_its_other_cells_and_its_table_grows(sheet, rankone):
    book = openpyxl.Workbook()
    for row in (["heat", "solvent", "yield", "cost"], [50, "water", 10, 1], [60, "water", 20, 2]):
        book.active.append(row)
    book.active.add_table(Table(displayName="Runs", ref="A1:D3"))
    book.create_sheet("Notes")["A1"] = "keep"
    book.save("runs.xlsx")
    Path("~$runs.xlsx").touch()
    assert "has it open" in rankone("next", "runs.xlsx", *FLAGS, status=2).stderr
    Path("~$runs.xlsx").unlink()
    rankone("next", "runs.xlsx", *FLAGS, "-n", 3)
    rankone("label", "runs.xlsx", input="55\n3\nfailed\n\n4\n")
    book = openpyxl.load_workbook("runs.xlsx")
    assert (book.active.tables["Runs"].ref, book["Notes"]["A1"].value) == ("A1:D6", "keep")
    assert [row[2:] for row in book.active.values][3:] == [(55, 3), ("failed", None), (None, 4)]


def test_a_batch_may_come_back_twice_to_a_sorted_sheet(sheet, rankone):
    rankone("next", sheet, *FLAGS, "-n", 4, "--out", "b.csv")
    pd.read_csv(sheet).sort_values("heat").to_csv(sheet, index=False)
    batch = pd.read_csv("b.csv")
    for name in GOALS:
        batch[name] = bench(batch)[name]
        batch.to_csv("b.csv", index=False)
        assert json.loads(rankone("label", sheet, "--from", "b.csv", "--json").stdout)["taken"] == 4
    runs = pd.read_csv(sheet)
    assert runs[list(GOALS)].equals(bench(runs))


def test_a_goal_may_be_added_half_way(sheet, rankone):
    campaign = r.Campaign(sheet, goals={"yield": "max"}, space="s.toml")
    run(campaign, 1)
    later = r.Campaign(sheet, goals=GOALS)
    runs = run(later, 1)
    assert (runs["yield"].count(), runs.cost.count(), later.status().missing) == (8, 4, 0)


def test_a_small_space_is_used_up():
    campaign = r.Campaign(None, "y", minimize=True, space={"a": [1, 2, 3], "b": ["x", "y"]})
    campaign.skip(campaign.ask(1))
    assert len(run(campaign, 3, lambda runs: runs.a).drop_duplicates(["a", "b"])) == len(campaign.table) == 6


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"goals": {"yield": "best"}}, "max, min, a value to hit"),
        ({"goals": {"yield": ">=3"}}, "needs 1 to 5"),
        ({"goals": ["yield=max", "Yield=min"]}, "twice"),
        ({"goals": {"heat": "max"}}, "both a factor and a result"),
        ({"goals": GOALS, "bounds": {"purity": (0, 1)}}, "'purity'"),
        ({"goals": GOALS, "maximize": True}, "takes no"),
        ({"goals": GOALS, "model": "kernel"}, "model of its own"),
        ({"target": "y"}, "goes with"),
    ],
)
def test_options_that_cannot_work_are_named_and_start_no_sheet(options, named, sheet):
    with pytest.raises(r.InputError, match=named):
        r.Campaign(sheet, space=SPACE, **options)
    assert not sheet.exists()


def test_goals_are_replayed():
    result = r.simulate(pd.concat([GRID, bench(GRID)], axis=1), goals=GOALS, seeds=2, budget=20, batch=4)
    assert result.curve.picked[-1] < result.curve.random[-1] / 2 and "trade-offs" in str(result)
