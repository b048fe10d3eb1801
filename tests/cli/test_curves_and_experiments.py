"""`--model auto` and `kernel`, `--maximize`, and `design`."""

import io
import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankone import Campaign, compare, fit, optimal_design
from rankone.basis import Polynomial

ON_TABLE = "t.csv", "--target", "y"


def record(rankone, *args):
    return json.loads(rankone(*args, "--json").stdout)


def bowl(n_rows=120):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.uniform(-2, 2, n_rows).round(3), "idle": random.normal(size=n_rows).round(3)})
    table["site"] = random.choice(["<b>$a$", "north", "south"], n_rows)
    return table.assign(y=(table.x**2 + (table.site == "south") + random.normal(size=n_rows) / 5).round(3))


@pytest.fixture
def grid(rankone):
    """Experiments whose yield peaks at 60 degrees with the ligand C. A fifth of them are done."""
    table = pd.DataFrame(
        itertools.product("ABC", ["water", "oil"], range(20, 100, 10)), columns=["ligand", "solvent", "heat"]
    )
    truth = (80 + 10 * (table.ligand == "C") + 3 * (table.solvent == "oil") - (table.heat - 60) ** 2 / 25).round()
    table.assign(y=truth.where(table.index % 5 == 1)).to_csv("t.csv", index=False)
    return table, truth


def test_the_automatic_model_explains_itself_and_predicts_from_its_file(rankone):
    bowl().to_csv("t.csv", index=False)
    found = record(rankone, "fit", *ON_TABLE, "--model", "auto", "--out", "m", "--report", "r.html")
    x, site, idle = found["effects"]
    assert (found["model"], found["loo"]["method"], found["certificate"]["status"]) == ("auto", "nested", "optimal")
    assert 0.17 < found["loo"]["rmse"] < 0.3
    assert (x["column"], site["column"], idle["importance"] < 0.01) == ("x", "site", True)
    assert np.ptp(np.ravel(x["predictions"]) - np.square(x["values"])) < 0.5
    assert site["values"][int(np.argmax(site["predictions"]))] == "south"
    page = Path("r.html").read_text()
    assert "Effect of &#39;site&#39;" in page
    assert "Not drawn" not in page
    predicted = pd.read_csv(io.StringIO(rankone("predict", "m", "t.csv").stdout))
    assert (predicted.prediction - predicted.y).std() < 0.25


@pytest.mark.slow
def test_a_plain_fit_says_when_curves_are_better(rankone):
    table = bowl()
    said = {name: fit(table.assign(y=y), "y") for name, y in (("amounts", table.y), ("classes", table.y > 1.5))}
    for result in said.values():
        assert result.coefficients
        assert "`model='auto'` is clearly better here" in str(result.notes[-1])
        assert result.notes[-1].curved < result.notes[-1].linear / 2
    assert "clearly better" not in repr(fit(table, "y", model="regression"))
    assert "most for 'south'" in repr(fit(table.assign(y=table.y > 1.5), "y", model="auto", balanced=True))
    for seed in range(6):
        straight = table.x + np.random.default_rng(seed).normal(size=len(table))
        assert "clearly better" not in repr(fit(table.assign(y=straight > 0 if seed % 2 else straight), "y"))


def test_groups_are_not_mistaken_for_curves():
    random, patient = np.random.default_rng(0), np.arange(120) // 4
    table = pd.DataFrame(random.normal(size=(30, 3))[patient] + random.normal(size=(120, 3)) / 50, columns=list("abc"))
    table = table.assign(patient=patient, y=random.normal(size=30)[patient])
    assert "clearly better" not in repr(fit(table, "y", group="patient"))
    assert fit(table, "y", model="auto", group="patient").loo.r2 < 0.1


def test_kernel_models_take_either_target_and_name_their_landmarks(rankone):
    bowl().to_csv("t.csv", index=False)
    said = rankone("fit", *ON_TABLE, "--model", "kernel", "--kernel", "additive", "--landmarks", 25).stdout
    assert "Kernel regression with the additive kernel" in said
    assert "among the functions of 25 landmark rows" in said
    found = record(rankone, "fit", "t.csv", "--target", "site", "--model", "kernel", "--C", 1, "--gamma", 0.2)
    assert (len(found["classes"]), found["landmarks"], found["loo"]["method"]) == (3, None, "exact")
    assert (
        "--C is for" in rankone("fit", *ON_TABLE, "--model", "kernel", "--kind", "amounts", "--C", 1, status=2).stderr
    )


def test_compare_takes_only_and_skip(rankone):
    bowl(60).to_csv("t.csv", index=False)
    found = record(rankone, "compare", *ON_TABLE, "--only", "Linear, auto")
    assert ([line["name"] for line in found["models"]], found["advised"]) == (["auto", "linear"], "auto")
    assert {line.name for line in compare("t.csv", "y", skip=["auto", "cubic"]).models} == {
        "linear",
        "quadratic",
        "radial",
    }
    assert "--skip does not know 'forest'" in rankone("compare", *ON_TABLE, "--skip", "forest", status=2).stderr
    assert "no model for amounts" in rankone("compare", *ON_TABLE, "--only", "svm", status=2).stderr


@pytest.mark.parametrize(("aim", "sign"), [("maximize", 1), ("minimize", -1)])
def test_a_campaign_finds_the_best_run(grid, aim, sign):
    table, truth = grid
    campaign = Campaign(table, "y", **{aim: True})
    for _ in range(4):
        rows = campaign.ask(5)
        campaign.tell(rows, sign * truth[rows])
    assert truth.idxmax() in campaign.labels.index
    assert campaign.model.predict(table).dtype == float


def test_each_pick_has_its_prediction_and_interval(rankone, grid):
    found = record(rankone, "next", *ON_TABLE, "--maximize", "-n", 3)
    assert found == Campaign("t.csv", "y", maximize=True).picks(3).to_dict()
    for pick in found["rows"]:
        assert pick["low"] < pick["prediction"] < pick["high"]
        assert pick["low"] < grid[1][pick["row"] - 2] < pick["high"]
    assert "95% interval" in rankone("next", *ON_TABLE, "--minimize", "--new-setup").stdout
    assert "(95%: " in rankone("label", *ON_TABLE, input="q\n").stdout
    assert "too few" in rankone("next", "t.csv", "--target", "purity", "--maximize").stdout


def test_a_row_marked_pending_is_allowed_for(rankone, grid):
    first, second = (pick["row"] for pick in record(rankone, "next", *ON_TABLE, "--maximize", "-n", 2)["rows"])
    table = pd.read_csv("t.csv")
    table.assign(rankone_state=np.where(table.index == first - 2, "Pending", "")).to_csv("t.csv", index=False)
    assert record(rankone, "next", *ON_TABLE, "--maximize", "-n", 1)["rows"][0]["row"] == second


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--minimize", "takes no --minimize"),
        ("--strategy margin", "takes no --strategy"),
        ("--model svm", "is for amounts"),
    ],
)
def test_what_an_aim_does_not_go_with(rankone, grid, flags, cause):
    assert cause in rankone("next", *ON_TABLE, "--maximize", *flags.split(), status=2).stderr


def test_a_design_with_categories_is_the_one_with_indicators(grid):
    table = grid[0].assign(heat=grid[0].heat / 10)
    indicators = pd.get_dummies(table, drop_first=True).astype(float)
    products = (indicators[a] * indicators[b] for a, b in itertools.combinations(indicators, 2) if a[0] != b[0])
    terms = np.column_stack([np.ones(48), indicators, indicators.heat**2, *products])
    found, expected = (
        optimal_design(table, 16, basis=Polynomial(2), random_state=0),
        optimal_design(terms[:, 1:], 16, random_state=0),
    )
    volumes = [np.linalg.slogdet(terms[own.rows].T @ terms[own.rows])[1] / terms.shape[1] for own in (found, expected)]
    assert volumes[0] == pytest.approx(volumes[1], abs=0.02)
    assert found.efficiency == pytest.approx(expected.efficiency, abs=0.02)


def test_the_design_command(rankone, grid):
    found = record(rankone, "design", "t.csv", "-n", 12, "--drop", "y", "--out", "runs.csv")
    runs = pd.read_csv("runs.csv")
    assert found["efficiency"] > 0.99
    assert runs.row.tolist() == [run["row"] for run in found["rows"]]
    assert (runs.ligand.value_counts().tolist(), set(runs.heat)) == ([4, 4, 4], {20, 90})
    more = record(rankone, "design", *ON_TABLE, "-n", 5, "--degree", 2, "--no-repeats", "--criterion", "I")
    assert (more["existing"], more["candidates"]) == (10, 38)
    assert all((run["row"] - 2) % 5 != 1 for run in more["rows"])
    assert "proved to be at least" in rankone("design", *ON_TABLE, "-n", 30, "--out", "next.csv").stdout
    assert pd.read_csv("next.csv").y.isna().all()
    assert "5 coefficients" in rankone("design", "t.csv", "-n", 3, "--drop", "y", status=2).stderr
