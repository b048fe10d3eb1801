import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankone import datasets
from rankone._models import FAMILIES
from rankone._models.base.family import Candidate

from samples import clinic

ON_TABLE = ("t.csv", "--target", "y")


def record(rankone, *args):
    return json.loads(rankone(*args, "--json").stdout, parse_constant=pytest.fail)


def save(X, y, **more):
    pd.DataFrame(X).add_prefix("x").assign(y=y, **more).to_csv("t.csv", index=False)


def test_audit_names_a_flipped_label_by_its_spreadsheet_row(rankone):
    X, codes = datasets.make_gaussians(80, [(0, 0), (7, 0)], random_state=0)
    codes[20] = 1 - codes[20]
    y = np.array(["[bold]no", "yes"], dtype=object)[codes]
    y[[2, 3]] = ""
    table = pd.DataFrame(X, columns=["size", "noise"]).assign(y=y, code=[f"{k:03}" for k in range(80)])
    Path("t.csv").write_text("A title\n\n" + table.to_csv(index=False))
    found = record(rankone, "audit", *ON_TABLE, "--id", "code")
    assert (found["audited"], found["contradicted"]) == (78, 1)
    assert [found["rows"][0][key] for key in ("row", "id", "label")] == [24, "020", y[20]]
    assert found["rows"][0]["reason"].endswith("most at odds with 'size'.")
    assert "[bold]no" in rankone("audit", *ON_TABLE).stdout
    assert len(record(rankone, "audit", *ON_TABLE, "-n", 1000)["rows"]) == 78


@pytest.mark.parametrize(
    "flags",
    [
        ["--model", "svm"],
        ["--model", "qda"],
        ["--l1-ratio", 1, "--balanced"],
        ["--group", "city"],
        ["--target", "income"],
    ],
)
def test_audit_with_every_family(rankone, flags):
    table = clinic().rename(columns={"outcome": "y"})
    table.loc[0, "income"] = 1e6
    table.to_csv("t.csv", index=False)
    rows = record(rankone, "audit", *(["t.csv"] if "--target" in flags else ON_TABLE), *flags)["rows"]
    assert rows
    assert [row["loss"] for row in rows] == sorted((row["loss"] for row in rows), reverse=True)
    assert all(row["reason"] and (row["contradicted"] or row["influential"]) for row in rows)


def test_a_giveaway_is_flagged(rankone):
    X, y = datasets.make_gaussians(60, [(0, 0), (1, 0)], random_state=0)
    save(X, y, treated=np.where(y, "drug", "none"))
    assert "On its own, 'treated' gives 'y' away" in rankone("fit", *ON_TABLE).stderr
    assert "away" not in rankone("fit", *ON_TABLE, "--drop", "treated").stderr


@pytest.mark.slow
def test_a_curved_boundary_has_clear_winners(rankone):
    save(*datasets.make_gaussians(200, [(0, 0), (0, 0)], [np.eye(2), 25 * np.eye(2)], random_state=0))
    found = record(rankone, "compare", *ON_TABLE)
    lines = {line["name"]: line for line in found["models"]}
    assert {name for name, line in lines.items() if line["tied"]} == {"QDA", "naive Bayes", "RBF SVM", "auto"}
    assert (len(lines), found["advised"], found["baseline"]["tied"]) == (8, "naive Bayes", False)
    assert [line["score"] for line in lines.values()] == sorted(line["score"] for line in lines.values())
    for name in ("L1 logistic", "RBF SVM"):
        alone = record(rankone, "fit", *ON_TABLE, *lines[name]["flags"].split())
        assert lines[name]["loo_score"] == pytest.approx(alone["loo"]["error_rate"])
        assert lines[name]["score"] >= lines[name]["loo_score"]


def test_a_tie_reads_as_a_tie(rankone):
    rng = np.random.default_rng(0)
    save(rng.normal(size=(80, 3)), rng.integers(0, 2, 80))
    said = rankone("compare", *ON_TABLE).stdout
    assert "No family is clearly better than always" in said
    assert "in a tie with 7 others" in said
    assert not any(line.rstrip().endswith("worse") for line in said.splitlines())


@pytest.mark.slow
def test_a_family_that_fails_is_a_line(rankone, monkeypatch):
    save(*datasets.make_gaussians(40, random_state=0), site=np.arange(40) // 4, half=np.arange(40) % 2)
    monkeypatch.setattr(
        FAMILIES["svm"], "candidates", lambda: [Candidate("linear SVM", {"kernel": "delta", "gamma": 1.0})]
    )
    found = record(rankone, "compare", *ON_TABLE, "--group", "site", "--balanced")
    assert (found["measure"], found["models"][-1]["name"]) == ("balanced_error_rate", "linear SVM")
    assert "only 2 groups" in rankone("compare", *ON_TABLE, "--group", "half").stdout
    assert found["models"][-1].keys() == found["models"][0].keys()
    assert "linear SVM was not fitted: --gamma" in rankone("compare", *ON_TABLE).stdout


@pytest.mark.slow
def test_amounts_compare_regressions(rankone):
    X, y = datasets.make_wave(100, random_state=0)
    save(X, y)
    found = record(rankone, "compare", *ON_TABLE)
    assert (found["measure"], found["advised"]) == ("rmse", "radial")
    assert found["models"][0]["score"] == pytest.approx(0.2, abs=0.05)
    assert "The lowest RMS error is 0.2" in rankone("compare", *ON_TABLE, "--report", "r.html").stdout
    assert "--balanced is for classes" in rankone("compare", *ON_TABLE, "--balanced", status=2).stderr
    save(np.random.default_rng(0).normal(size=(100, 30)), np.arange(100) % 3)
    found = record(rankone, "compare", *ON_TABLE, "--kind", "amounts")
    assert "5,456 features" in found["models"][-1]["error"]
