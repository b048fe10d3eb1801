"""Results that would mislead: each has the right value here."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import rankone
from rankone import Campaign, InputError, LogisticRegression, datasets, fit, load
from rankone._evaluation.leave_one_out import leave_one_out
from rankone._evaluation.statistics.measures import MEASURES, HeldRows
from rankone._evaluation.study.copies import LIKE_TEXTS
from rankone._models.gaussian.estimator import GaussianClassifier
from rankone._models.l2_svm.estimator import L2SVC


def ward(n_rows=300, seed=0):
    """Few die, and a high marker is harmful."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"marker": random.normal(size=n_rows), "age": random.normal(60, 9, n_rows)})
    died = random.random(n_rows) < expit(table["marker"] - 3)
    return table.assign(outcome=np.where(died, "died", "survived"))


def said(result):
    return " ".join(map(str, result.notes))


@pytest.mark.parametrize("C", [np.inf, 0.05])
def test_terms_are_for_the_positive_class_and_each_interval_is_around_its_own_estimate(C):
    table = ward()
    result = fit(table, "outcome", positive="died", C=C)
    peer = sm.Logit(table["outcome"] == "died", sm.add_constant(table[["marker", "age"]])).fit(disp=0)
    marker = result.terms[0]
    assert (marker.label, marker.odds_ratio > 1) == ("died", True)
    expected = [peer.params["marker"], *peer.conf_int().loc["marker"]]
    np.testing.assert_allclose([marker.value, marker.low, marker.high], expected, rtol=1e-5)
    weights = {entry.column: entry.value for entry in result.coefficients if entry.label == "died"}
    chances = expit(table[list(weights)] @ list(weights.values()) + result.intercept[0])
    np.testing.assert_allclose(chances, result.model.predict_proba(table)[:, 0])
    assert "log-odds of died" in repr(result) and "few events" in repr(result)


def test_a_saved_model_keeps_its_positive_class_for_a_threshold(rankone):
    ward().to_csv("t.csv", index=False)
    rankone("fit", "t.csv", "--target", "outcome", "--positive", "died", "--C", 1, "--out", "m")
    rankone("predict", "m", "t.csv", "--threshold", 0.1, "--out", "p.csv")
    found = pd.read_csv("p.csv")
    assert ((found["prediction"] == "died") == (found["p_died"] > 0.1)).all()


def test_a_rare_class_heads_the_result_and_is_not_suspect_for_being_rare():
    table = ward()
    table.loc[0, ["marker", "outcome"]] = -3.0, "died"
    result = fit(table, "outcome", C=1)
    n_deaths = (table["outcome"] == "died").sum()
    assert f"Of the {n_deaths} labelled rows of 'died', the model finds {result.loo.confusion[0, 0]}" in repr(result)
    audit = result.audit()
    assert audit.rows[0].position == 0 and audit.contradicted <= n_deaths / 4
    assert audit.expected == pytest.approx(audit.contradicted, abs=3)


def test_the_calibration_line_and_the_interval_for_auc():
    table = ward(1500)
    result = fit(table, "outcome", C=0.03, positive="died")
    died, odds = table["outcome"] == "died", -result.study.loo.decision
    slope = sm.Logit(died, sm.add_constant(odds)).fit(disp=0).params.iloc[1]
    shift = sm.GLM(died, np.ones(len(odds)), sm.families.Binomial(), offset=odds).fit().params.iloc[0]
    assert result.loo.calibration_slope.estimate == pytest.approx(slope, rel=0.06) and slope > 1.2
    assert result.loo.calibration_intercept.estimate == pytest.approx(shift, abs=0.01)
    new = ward(20_000, seed=1)
    low, high = result.loo.auc_interval
    assert low < roc_auc_score(new["outcome"] == "died", -result.model.decision_function(new)) < high < low + 0.13


def test_firth_is_suggested_and_scored_by_refits(rankone):
    table = ward(60).assign(flag=lambda rows: (rows["outcome"] == "died") & (rows["age"] > 60))
    table.to_csv("t.csv", index=False)
    assert "--firth" in rankone("fit", "t.csv", "--target", "outcome", "--C", "inf", status=2).stderr
    result = fit(table, "outcome", firth=True, positive="died")
    X, y = result.model[0].transform(table), table["outcome"].to_numpy()
    for row in (0, *np.flatnonzero(y == "died")[:2]):
        refit = LogisticRegression(np.inf, firth=True).fit(np.delete(X, row, 0), np.delete(y, row))
        assert result.study.loo.decision[row] == pytest.approx(refit.decision_function(X[[row]])[0], abs=1e-4)
    flag = result.terms[2]
    assert result.plan.method == "refits" and 0 < flag.low < flag.value < flag.high < np.inf
    assert flag.value == pytest.approx(-result.model[-1].coef_[0, 2], abs=1e-4)
    with pytest.raises(InputError, match="place of a penalty"):
        fit(table, "outcome", firth=True, C=1)


def test_firths_profile_intervals_are_heinze_and_schempers(public_data):
    terms = {term.column: term for term in fit(public_data / "endometrial.csv", "HG", firth=True).terms}
    found = [[terms[name].value, terms[name].low, terms[name].high] for name in ("NV", "PI", "EH")]
    published = [[2.93, 0.61, 7.85], [-0.03, -0.12, 0.04], [-2.60, -4.37, -1.23]]
    np.testing.assert_allclose(found, published, atol=0.006)


def coin_flips(kind):
    random = np.random.default_rng(0)
    if kind in ("texts", "forwarded"):
        words = ["".join(random.choice(list("abcdefghiklmnoprstu"), 5)) for _ in range(500)]
        table = pd.DataFrame({"text": [" ".join(random.choice(words, 15)) for _ in range(60)]})
        twins = table.assign(text="Fwd: " + table["text"]) if kind == "forwarded" else table
    else:
        table = pd.DataFrame(random.normal(size=(60, 40))).add_prefix("c")
        twins = {"rounded": table.round(2), "edited": table.assign(c0=random.normal(size=60))}.get(kind, table)
    return pd.concat([table, twins], ignore_index=True).assign(y=np.tile(random.choice(["p", "q"], 60), 2))


@pytest.mark.parametrize("kind", ["texts", "forwarded", "numbers", "rounded", "edited"])
def test_copies_leave_together(kind):
    table = coin_flips(kind)
    result = fit(table, "y", C=10)
    by_hand = fit(table.assign(pair=np.arange(120) % 60), "y", C=10, group="pair")
    assert result.loo.mean_loss == pytest.approx(by_hand.loo.mean_loss) and "120 rows" in said(result)
    assert result.loo.error_rate > 0.3 > 0.15 > fit(table, "y", C=10, group="").loo.error_rate


def test_like_texts_are_those_that_comparing_every_pair_finds():
    papers, included = datasets.make_papers(150, 60, random_state=0)
    again = papers[:30].assign(abstract=papers["abstract"][:30] + " Copyright the authors.")
    study = fit(pd.concat([papers, again]).assign(y=[*included, *included[:30]]), "y", C=1).study
    bag = study.data.features.encoding.others[0].bags[0]
    words = study.data.features.X[:, : len(bag.terms)]
    slow = sparse.csgraph.connected_components(words @ words.T >= LIKE_TEXTS * bag.weight)[1]
    assert study.data.groups.tolist() == slow.tolist() and slow.max() == 149


def test_repeats_in_an_experiment_and_in_a_few_categories_are_no_copies():
    random = np.random.default_rng(0)
    grid = pd.DataFrame(np.tile(np.indices((3, 3, 4)).reshape(3, -1).T, (3, 1)), columns=list("abc"))
    assert fit(grid.assign(y=grid.sum(axis=1) + random.normal(0, 0.01, 108)), "y", alpha=1).study.data.groups is None
    survey = pd.DataFrame(random.choice(["yes", "no"], (300, 6)), columns=list("abcdef"))
    assert fit(survey.assign(y=survey["a"] == survey["b"]), "y", C=1).study.data.groups is None


def test_the_whole_tables_error_allows_for_copies_of_labelled_rows():
    table = coin_flips("texts")
    campaign = Campaign(table[["text"]], "y", C=10)
    campaign.tell(rows := campaign.ask_random(90), table["y"][rows])
    error = campaign.status().error
    # Three in four unlabelled rows have a labelled copy. The rest are coin flips.
    assert error.low < 0.25 / 2 < error.high < campaign.fit().loo.error_rate


def test_a_subjects_rows_leave_together():
    table = coin_flips("numbers").assign(patient=[f"p{row % 60}" for row in range(120)])
    table.iloc[:, :40] += np.random.default_rng(1).normal(0, 0.2, (120, 40))
    result = fit(table, "y", C=10, drop="patient")
    assert result.loo.mean_loss == pytest.approx(fit(table, "y", C=10, group="patient").loo.mean_loss)
    assert result.loo.group == "patient"


def test_a_column_that_only_labelled_rows_have_is_left_out():
    table = ward(80).assign(remark=None)
    table.loc[:11, "remark"] = np.where(table["outcome"][:12] == "died", "sad", "fine")
    table.loc[30:, "outcome"] = None
    table.loc[:2, "outcome"] = "died"
    assert fit(table, "outcome", C=1).columns == ["marker", "age"]
    assert "remark" in fit(table, "outcome", C=1, keep="remark").columns


def test_a_usual_code_for_a_gap_is_not_used_as_a_number():
    table = ward(80)
    coded = table.assign(age=table["age"].mask(table.index % 10 == 0, -999))
    clean = fit(coded.replace(-999, np.nan), "marker", alpha=1, drop="outcome")
    result = fit(coded, "marker", alpha=1, drop="outcome")
    np.testing.assert_allclose(result.model.predict(coded), clean.model.predict(coded.replace(-999, np.nan)))
    assert fit(coded, "marker", alpha=1, missing="").model[0].columns_[0].low == -999
    with pytest.raises(InputError, match=r"-999 stands far.*missing"):
        fit(coded, "age", alpha=1)
    assert fit(coded, "age", alpha=1, missing="age=").n_rows == 80


def counts():
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    return pd.DataFrame({"x": x, "visits": [*np.minimum(random.poisson(np.exp(0.7 * x[:197] - 0.5)), 2), 3, 4, 5]})


def test_a_class_of_one_row_does_not_drag_the_auc_down():
    result = fit(counts(), "visits", C=1)
    ranks, y = result.study.held.ranks, result.study.held.y
    assert result.loo.auc == pytest.approx(np.mean([roc_auc_score(y == k, ranks[k]) for k in range(3)]))
    assert result.loo.auc > 0.55


@pytest.mark.parametrize(("shift", "has_floor"), [(0, True), (-1, False)])
def test_an_amount_that_is_never_negative_gets_no_negative_limit(tmp_path, shift, has_floor):
    table = counts().assign(visits=lambda rows: rows["visits"] + shift)
    fit(table, "visits", kind="amounts", out=tmp_path / "m")
    lows = load(tmp_path / "m").predict(table, coverage=0.9)["low"]
    assert lows.min() == 0 if has_floor else lows.min() < -1


@pytest.mark.slow
def test_a_tuned_svm_ranks_coin_flips_at_about_a_half():
    def auc(seed):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(random.normal(size=(30, 5))).add_prefix("x").assign(y=np.arange(30) % 2)
        return fit(table, "y", model="svm").loo.auc

    assert np.mean([auc(seed) for seed in range(30)]) == pytest.approx(0.5, abs=0.05)


def test_what_cannot_be_scored_fairly_or_at_all_is_declined_at_once():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(12_000, 3)), columns=list("abc")).assign(y="p")
    table.loc[:3, "y"] = "q"
    with pytest.raises(InputError, match=r"flatter.*shrinkage"):
        fit(table[:40], "y", model="qda")
    with pytest.raises(InputError, match="at most 11,585 rows"):
        fit(table, "y", model="svm")


def test_with_no_signal_the_error_is_about_a_half():
    table = pd.DataFrame({"x": np.random.default_rng(3).normal(size=60), "y": ["p", "q"] * 30})
    result = fit(table, "y", C=1e-4)
    assert result.loo.error_rate == 1 and 0.35 < result.loo.expected_error_rate < 0.7
    assert 0.35 < Campaign(table, "y", C=1e-4).status().error.estimate < 0.7


@pytest.mark.parametrize("options", [{"text": ["note"]}, {"text": ["note"], "model": "vectors"}])
@pytest.mark.parametrize("sizes", [(4, 2, 3), (10, 10)])
def test_noise_makes_a_model_of_text_look_neither_better_nor_worse_than_chance(options, sizes):
    words = ["".join(letters) for letters in product("bcdfghk", ["ata", "emo", "ilu", "osa"], "lmnprst")]
    errors = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        y = random.permutation(np.repeat(list("abc")[: len(sizes)], sizes))
        table = pd.DataFrame({"note": [" ".join(random.choice(words, 12)) for _ in y], "y": y})
        errors.append(fit(table, "y", **options).loo.expected_error_rate)
    assert -0.07 < np.mean(errors) - (1 - max(sizes) / sum(sizes)) < 0.15


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(1e-4),
        LogisticRegression(1e-4, fit_intercept=False),
        L2SVC(1e-4),
        L2SVC(0.01),
        L2SVC(1, loss="squared"),
        GaussianClassifier(),
        GaussianClassifier(priors=[0.5, 0.5]),
    ],
    ids=repr,
)
def test_the_correction_for_shares_leaves_noise_ranked_by_chance(model):
    y = np.arange(60) % 2
    areas = []
    for seed in range(30):
        X = sparse.random_array((60, 400), density=0.02, rng=seed).toarray()
        X = X.reshape(60, 4, 100).sum(axis=2) if isinstance(model, GaussianClassifier) else X
        areas.append(MEASURES["auc"].value(HeldRows.of(leave_one_out(model, X, y), y, np.ones(60), None)))
    assert 0.4 < np.mean(areas) < 0.55


def test_the_best_setting_is_by_all_its_runs_and_is_given_in_full():
    name = "the temperature of the bath in which the flask stands while the reagents are added to it, slowly"
    heats = [40, 40, 40, 40, *range(50, 140, 10), 45, 55]
    table = pd.DataFrame({name: heats, "yield": [88, 50, 48, 52, 61, 66, 72, 64, 55, 41, 33, 20, 12, None, None]})
    status = Campaign(table, "yield", maximize=True).status()
    assert (status.best.position, status.best.value, status.best.runs) == (6, 72, 1)
    assert f"{name} 70" in " ".join(repr(status).split()) and "%" not in repr(status) and status.best.chance_any > 0.01
    best = Campaign(table.replace({50: 90.0, 48: 86.0}), "yield", maximize=True).status().best
    assert (best.position, best.value, best.runs) == (0, 79, 4)


@pytest.mark.slow
def test_status_and_fit_each_say_which_model_they_mean(rankone):
    table = ward(120).assign(outcome=lambda rows: np.where(rows["marker"] + rows["age"] / 9 > 7, "high", "low"))
    table.drop(columns="outcome").to_csv("t.csv", index=False)
    campaign = Campaign("t.csv", "outcome")
    campaign.tell(rows := campaign.ask_random(35), table["outcome"][rows])
    status = campaign.status()
    assert (status.model, status.model_options) == ("Automatic model", {"model": "auto"})
    assert "model='auto'" in repr(status) and "model='auto'" in said(fit("t.csv", "outcome"))
    saved = rankone("fit", "t.csv", "--target", "outcome", "--model", "auto", "--json").stdout
    assert json.loads(saved)["pool_error"]["error"] == pytest.approx(status.error.estimate)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--out", "m.onnx"], "own format"),
        (["--report", "r.pdf"], "web page"),
        (["--target", "age"], "more than once"),
    ],
)
def test_flags_that_cannot_do_what_they_say_are_refused(rankone, flags, words):
    ward(40).to_csv("t.csv", index=False)
    assert words in rankone("fit", "t.csv", "--target", "outcome", *flags, status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_a_wild_value_is_named_and_a_nine_beside_a_scale_is_a_gap():
    table = ward(80).assign(smokes=np.resize([0, 1, 0, 0, 1, 9, 1, 0], 80))
    table.loc[5, "age"] = 520
    result = fit(table, "outcome", C=1)
    assert "In 'age', 520 in row 5 is far" in said(result)
    assert result.loo.mean_loss == pytest.approx(fit(table.replace(9, np.nan), "outcome", C=1).loo.mean_loss)


@pytest.mark.parametrize("name", ["USUBJID", "MRN", "NHS number", "case_no"])
def test_a_subjects_number_makes_groups_and_is_no_predictor(name):
    table = ward(120).assign(**{name: 10_000 + 37 * (np.arange(120) * 7 % 40)})
    result = fit(table, "outcome", C=1)
    assert (result.loo.group, result.columns) == (name, ["marker", "age"])


def test_a_new_class_in_a_batch_is_a_slip_once_the_classes_are_plain(rankone):
    ward(50).assign(outcome=[*"01" * 20, *[""] * 10]).to_csv("t.csv", index=False)
    on_table = ("t.csv", "--target", "outcome")
    rankone("next", *on_table, "--C", 1, "-n", 4, "--out", "b.csv")
    pd.read_csv("b.csv").assign(outcome=["11", "0", "unsure", "1"]).to_csv("b.csv", index=False)
    taken = json.loads(rankone("label", *on_table, "--from", "b.csv", "--json").stdout)
    assert (taken["taken"], [answer["label"] for answer in taken["refused"]]) == (2, ["11", "unsure"])


def test_predict_names_a_negative_code(rankone):
    ward().to_csv("t.csv", index=False)
    rankone("fit", "t.csv", "--target", "outcome", "--C", 1, "--out", "m")
    Path("new.csv").write_text("marker,age\n-1,50\n0.5,-1\n")
    notes = rankone("predict", "m", "new.csv").stderr
    assert "In 'age', -1 stands far" in notes and "marker" not in notes


def test_near_copies_are_found_in_a_long_table():
    rng = np.random.default_rng(0)
    once = pd.DataFrame(rng.normal(size=(1500, 12))).add_prefix("x").assign(y=rng.choice(["a", "b"], 1500))
    table = pd.concat([once, once.assign(x0=once["x0"] + 0.01)])
    assert "near copies of each other: 3,000 rows" in said(rankone.fit(table, "y", model="lda", shrinkage=0.1))
