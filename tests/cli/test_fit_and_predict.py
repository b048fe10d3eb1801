import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

from rankone import Campaign, LogisticRegression, leave_one_out, load, save
from rankone._core import progress
from rankone._ui.cli import terminal

from samples import clinic

DEMO = Path(__file__).parents[2] / "examples/breast_cancer.csv"
FIT = ("fit", "t.csv", "--target", "outcome")


@pytest.fixture(autouse=True)
def table(rankone):
    clinic().to_csv("t.csv", index=False)


def fitted(rankone, *args):
    return json.loads(rankone(*args, "--json").stdout, parse_constant=pytest.fail)


def test_the_screen(rankone):
    screen = rankone("fit", DEMO, "--target", "diagnosis").stdout
    for words in ("569 rows", "The fit converged (proved).", "always 'benign'", "37.3%", "precision", "worst texture"):
        assert words in screen
    assert len(screen.splitlines()) <= 30
    assert max(map(len, screen.splitlines())) <= 80


def test_json_matches_the_library_in_the_tables_own_units(rankone):
    record = fitted(rankone, "fit", DEMO, "--target", "diagnosis", "--C", 0.5)
    X = pd.read_csv(DEMO)
    y = X.pop("diagnosis")
    scaled = StandardScaler().fit_transform(X)
    loo = leave_one_out(LogisticRegression(0.5), scaled, y)
    assert (record["rows"], record["model"], record["params"]["C"]) == (569, "logistic", 0.5)
    assert record["certificate"]["status"] == "optimal"
    assert record["loo"]["mean_loss"] == pytest.approx(loo.mean_loss, abs=1e-6)
    assert record["loo"]["error_rate"] == pytest.approx(np.mean(loo.predicted != y))
    by_hand = sum(X[entry["column"]] * entry["value"] for entry in record["coefficients"]) + record["intercept"][0]
    np.testing.assert_allclose(by_hand, LogisticRegression(0.5).fit(scaled, y).decision_function(scaled), atol=1e-6)


def test_notes_say_what_was_filled_in_and_left_out(rankone):
    notes = rankone(*FIT).stderr
    for words in ("2 missing numbers in 'change'", "no label in 'outcome': 2 rows", "identifiers: 'id'"):
        assert words in notes


def test_predict_keeps_every_cell_and_agrees_with_the_loaded_pipeline(rankone):
    rankone(*FIT, "--out", "m")
    out = pd.read_csv(io.StringIO(rankone("predict", "m", "t.csv").stdout), dtype=str, keep_default_na=False)
    pd.testing.assert_frame_equal(out.iloc[:, :-3], pd.read_csv("t.csv", dtype=str, keep_default_na=False))
    np.testing.assert_allclose(out[["p_sick", "p_well"]].astype(float), load("m").predict_proba(clinic()))
    assert out.prediction.tolist() == load("m").predict(clinic()).tolist()


def test_predict_matches_columns_by_name_and_copes_with_a_new_category(rankone):
    rankone(*FIT, "--out", "m")
    new = clinic().drop(columns="outcome").iloc[:, ::-1].rename(columns=str.upper)
    new.loc[0, "CITY"] = "=Paris()"
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    assert "never saw, in 1 row: '=Paris()'" in rankone("predict", "m", "new.csv", "--out", "p.csv").stderr
    out = pd.read_csv("p.csv", sep=";", decimal=",")
    assert out.CITY[0] == "'=Paris()"
    np.testing.assert_allclose(out.p_well[1:], load("m").predict_proba(clinic())[1:, 1])
    new.drop(columns="AGE").to_csv("new.csv", index=False)
    assert "lacks: 'age'" in rankone("predict", "m", "new.csv", status=2).stderr


def test_predict_takes_a_model_saved_from_python(rankone):
    X = clinic()[["age", "income"]]
    model = LogisticRegression().fit(X, X.age > 50)
    save(model, "m")
    out = pd.read_csv(io.StringIO(rankone("predict", "m", "t.csv").stdout))
    np.testing.assert_allclose(out.p_True, model.predict_proba(X)[:, 1])


def test_predict_keeps_rows_of_na_and_refuses_a_change_of_units(rankone):
    Path("t.csv").write_text("share,outcome\n10%,1.1\n20%,2.0\n30%,3.1\n40%,3.9\n")
    rankone(*FIT, "--out", "m")
    Path("new.csv").write_text("share\nNA\n0.3\n\nNA\n0.1\n")
    assert len(rankone("predict", "m", "new.csv").stdout.splitlines()) == 5
    Path("new.csv").write_text("share\n30\n")
    assert "typed with % in training" in rankone("predict", "m", "new.csv", status=2).stderr


def test_codes_that_are_equal_only_as_numbers_stay_apart(rankone):
    Path("t.csv").write_text("code,outcome\n" + "3.1,a\n3.10,b\n" * 4)
    assert fitted(rankone, *FIT, "--categorical", "code")["loo"]["error_rate"] == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", [["--model", "svm"], ["--kernel", "linear", "--balanced"], ["--kernel", "poly", "--C", 1]]
)
def test_an_svm(rankone, flags):
    record = fitted(rankone, *FIT, *flags, "--out", "m")
    assert (record["model"], record["certificate"]["status"]) == ("svm", "optimal")
    assert record["loo"]["mean_loss"] == pytest.approx(record["loo"]["error_rate"])
    assert record["loo"]["error_rate"] <= record["margin"]["loo_error_bound"]
    assert "support vectors" in rankone(*FIT, *flags).stdout
    out = pd.read_csv(io.StringIO(rankone("predict", "m", "t.csv").stdout))
    assert (out.prediction == np.where(out.p_well > 0.5, "well", "sick")).all()


@pytest.mark.parametrize(("model", "covariance"), [("lda", "tied"), ("qda", "full"), ("naive-bayes", "diag")])
def test_a_gaussian_model(rankone, model, covariance):
    record = fitted(rankone, *FIT, "--model", model, "--out", "m")
    assert (record["model"], record["certificate"]) == (model, None)
    assert record["loo"]["mean_loss"] < record["loo"]["baseline"]["mean_loss"]
    assert load("m")[-1].covariance == covariance
    out = pd.read_csv(io.StringIO(rankone("predict", "m", "t.csv").stdout))
    assert (out.prediction == np.where(out.p_well > 0.5, "well", "sick")).all()
    assert fitted(rankone, *FIT, "--model", model, "--shrinkage", 0.25)["params"]["shrinkage"] == 0.25


def test_a_threshold_moves_the_cut(rankone):
    rankone(*FIT, "--out", "m")
    out = pd.read_csv(io.StringIO(rankone("predict", "m", "t.csv", "--threshold", 0.9).stdout))
    assert out.p_well.between(0.5, 0.9).any()
    assert (out.prediction == np.where(out.p_well > 0.9, "well", "sick")).all()


def test_balancing_raises_the_rare_classes_recall(rankone):
    plain, balanced = (fitted(rankone, *FIT, "--C", 0.03, *flags) for flags in ([], ["--balanced"]))
    assert balanced["params"]["class_weight"] == "balanced"
    assert balanced["loo"]["recall"][0] > plain["loo"]["recall"][0]


def test_groups_stop_copies_of_a_row_from_vouching_for_each_other(rankone):
    rng = np.random.default_rng(0)
    patients = pd.DataFrame(rng.normal(size=(20, 15))).add_prefix("x").assign(outcome=[0, 1] * 10, patient=range(20))
    pd.concat([patients] * 3).to_csv("t.csv", index=False)
    assert fitted(rankone, *FIT, "--C", 10, "--drop", "patient", "--group", "")["loo"]["error_rate"] < 0.1
    grouped = fitted(rankone, *FIT, "--group", "patient")
    assert grouped["loo"]["error_rate"] > 0.3
    assert "patient" not in grouped["columns"]


@pytest.mark.slow
def test_a_lone_class_is_named_by_its_spreadsheet_row(rankone):
    clinic().assign(outcome=lambda t: t.outcome.mask(t.index == 10, "[red]odd")).to_csv("t.csv", index=False)
    assert fitted(rankone, *FIT)["loo"]["unscored_rows"] == [12]
    result = rankone(*FIT)
    assert "row 12 ('[red]odd')" in result.stderr
    assert "[red]odd" in result.stdout


def test_a_large_table_gets_bounded_one_step_values(rankone, monkeypatch):
    exact = fitted(rankone, *FIT, "--C", 0.01)["loo"]
    monkeypatch.setattr("rankone._evaluation.study.plan.LARGE_WORK", 0)
    rough = fitted(rankone, *FIT, "--C", 0.01)["loo"]
    assert (exact["method"], rough["method"]) == ("exact", "one-step")
    assert 0 < abs(rough["mean_loss"] - exact["mean_loss"]) <= rough["mean_loss_bound"]
    assert "one-step values" in rankone(*FIT).stdout


def test_long_work_shows_a_bar_on_stderr(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 0)
    with terminal.Terminal().stage("Working"), progress.part(0.5):
        subprocess.run([sys.executable, "-c", ""], check=True)
    shown = capsys.readouterr()
    assert "50%" in shown.err
    assert not shown.out


def test_the_learning_curve_reports_its_own_progress_from_nothing_to_the_whole():
    pieces = [[]]

    class Restarts(progress.Observer):
        def restart(self, description):
            pieces.append([])

    table = clinic()
    table.loc[len(table) // 2 :, "outcome"] = None
    token = progress.observer.set(Restarts())
    try:
        with progress.listening(lambda share: pieces[-1].append(share)):
            Campaign(table, "outcome").status()
    finally:
        progress.observer.reset(token)
    _, of_the_curve = pieces
    assert len(of_the_curve) > 3 and sum(of_the_curve) == pytest.approx(1)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("fit", "absent.csv", "--target", "y"), "absent.csv: No such file"),
        (
            ("fit", "t.csv", "--target", "outcom"),
            "t.csv: there is no column 'outcom' for --target. Did you mean",
        ),
        ((*FIT, "--drop", "zzz"), "no column 'zzz' for --drop"),
        ((*FIT, "--C", "0"), "must be above 0"),
        ((*FIT, "--alpha", "1"), "holds classes, but the options ask for regression"),
        ((*FIT, "--group", "change"), "row 5, column 'change': the group is missing"),
        ((*FIT, "--out", "t.csv"), "would replace the input"),
        ((*FIT, "--out", "nowhere/m"), "folder does not exist"),
        (("predict", "t.csv", "t.csv"), "not a rankone model file"),
        (("predict", "m", "t.csv", "--threshold", "2"), "from 0 to 1"),
    ],
)
def test_bad_input_exits_2_with_its_cause(rankone, args, cause):
    result = rankone(*args, status=2)
    assert cause in result.stderr
    assert not result.stdout


def test_help_imports_nothing_heavy():
    code = "import sys, rankone._ui.cli.app; print({'numpy', 'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"


def test_l1_drops_columns_and_says_how_many(rankone):
    demo = ("fit", DEMO, "--target", "diagnosis", "--l1-ratio", 1)
    record = fitted(rankone, *demo)
    n_used = sum(entry["value"] != 0 for entry in record["coefficients"])
    assert 5 < n_used < 25
    assert (record["certificate"]["status"], record["params"]["l1_ratio"]) == ("optimal", 1)
    assert record["loo"]["max_error_bound"] <= 1e-6
    assert f"keeps {n_used} of 30" in " ".join(rankone(*demo, "--C", record["params"]["C"]).stdout.split())
    assert "--l1-ratio is for --model logistic" in rankone(*demo, "--model", "lda", status=2).stderr
    assert "from 0 to 1" in rankone(*FIT, "--l1-ratio", "nan", status=2).stderr


def test_a_repeating_identifier_makes_groups(rankone):
    clinic().assign(patient_id=np.arange(60) // 3).to_csv("t.csv", index=False)
    assert "'patient_id' repeats, so" in rankone(*FIT, "--C", 1).stderr
    assert "--group" not in rankone(*FIT, "--C", 1, "--group", "patient_id").stderr


def test_a_model_replaces_only_another_model(rankone):
    clinic().to_excel("other.xlsx")
    clinic().to_csv("other.csv")
    for name in ("other.xlsx", "other.csv"):
        before = Path(name).read_bytes()
        assert "not a model file" in rankone(*FIT, "--out", name, status=2).stderr
        assert Path(name).read_bytes() == before
    for C in (1, 2):
        rankone(*FIT, "--C", C, "--out", "m")
    assert load("m")[-1].C == 2


def test_amounts_taken_as_classes_get_a_note(rankone):
    pd.DataFrame({"x": np.arange(40) % 7, "outcome": np.arange(40) % 25 / 4}).to_csv("t.csv", index=False)
    assert "looks like an amount" in rankone(*FIT, "--model", "logistic", "--C", 1).stderr


def test_long_work_prints_lines_where_there_is_no_terminal(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 0)
    with terminal.Terminal().stage("Working"):
        subprocess.run([sys.executable, "-c", "import time; time.sleep(0.2)"], check=True)
    assert "Working: 0% after" in capsys.readouterr().err


@pytest.mark.slow
def test_a_long_job_says_so_at_the_start_and_an_endless_one_is_refused(rankone, monkeypatch):
    many = pd.DataFrame(np.random.default_rng(0).normal(size=(2500, 5))).add_prefix("x")
    many.assign(outcome=[f"c{k % 500}" for k in range(2500)]).to_csv("many.csv", index=False)
    refusal = rankone("fit", "many.csv", "--target", "outcome", status=2).stderr
    assert "Giving --C skips the search. --model lda is far quicker" in refusal
    monkeypatch.setattr("rankone._evaluation.study.duration.LONG_SECONDS", 0)
    assert "may take long" in rankone("compare", "t.csv", "--target", "change").stderr
    monkeypatch.setattr("rankone._jobs.fit.run_study", lambda *_: sys.exit(3))
    assert "Giving --C and --gamma skips the search" in rankone(*FIT, "--model", "svm", status=3).stderr
