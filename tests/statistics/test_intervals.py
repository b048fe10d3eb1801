"""Intervals cover, and statements are true. `make bench ONLY=coverage` has the full simulation."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import rankone as library
from rankone import SVC, BasisRegression, Campaign, Conformal, GaussianClassifier, LogisticRegression, leave_one_out
from rankone._evaluation.statistics.intervals import share_of
from rankone._evaluation.statistics.measures import MEASURES
from rankone._evaluation.survey.means import SHARE, Domain, Survey
from rankone._evaluation.survey.predictions import predictions

from twins import gaussian_refits, noisy_classes


def table_of(n_rows, seed=0, *, numeric=False):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 3))
    scores = 4 * X[:, 0] + random.logistic(size=n_rows)
    return pd.DataFrame(X, columns=list("abc")).assign(y=scores if numeric else np.where(scores > 2, "yes", "no"))


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_a_share_has_clopper_and_pearsons_interval(hits):
    found = share_of(np.arange(20) < hits, np.ones(20))
    assert (found.low, found.high) == pytest.approx(tuple(binomtest(hits, 20).proportion_ci()))


def test_the_mean_of_skewed_squares_is_covered():
    draws = (np.random.default_rng(0).lognormal(size=(400, 50)) - np.exp(0.5)) ** 2
    ends = np.array([MEASURES["rmse"].expected(own, own, np.ones(50), None, 0.0)[1:] for own in draws])
    assert np.mean((ends[:, 0] <= np.e**2 - np.e) & (np.e**2 - np.e <= ends[:, 1])) >= 0.92


@pytest.mark.parametrize(("share", "skill"), [(0.03, 0), (0.3, 0), (0.3, -0.9), (0.1, 0.97), (0.3, 0.8)])
def test_a_share_is_covered_however_bad_the_model(share, skill):
    random = np.random.default_rng(0)
    y = 1.0 * (random.random((2000, 1)) < share)
    guesses = np.where(random.random(y.shape) < abs(skill), y if skill > 0 else 1 - y, random.random(y.shape) < 0.5)
    found = []
    for _ in range(300):
        is_drawn = random.permutation(2000) < 80
        labelled = np.flatnonzero(is_drawn)
        predicted = predictions(None, [np.c_[guesses, 1 - guesses]], labelled, np.c_[y, 1 - y], are_classes=True)
        survey = Survey(np.full(2000, 0.04), is_drawn, is_drawn & False, optimism=predicted.optimism)
        found.append(Domain(survey, np.arange(2000)).mean(y[:, 0], predicted.values[:, 0], SHARE).interval(SHARE))
    assert np.mean([own.low <= y.mean() <= own.high for own in found]) >= 0.92
    assert np.mean([own.high - own.low for own in found]) < (0.12 if skill > 0.9 else 0.23)


def test_twenty_rows_get_no_interval_for_the_search():
    result = library.fit(table_of(20), "y")
    assert result.to_dict()["search"]["corrected_loss_interval"] == [None, None] and "no interval can be" in repr(
        result
    )


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"C": 1}, {"alpha": 10, "kind": "amounts"}])
def test_an_outlier_is_scored_as_a_fit_without_it_would(options):
    table = table_of(24).assign(y=lambda own: 1 * (own["y"] == "yes"))
    table.loc[table["y"].idxmin(), "a"] = 100
    models = [library.fit(table.drop(row), "y", **options).model for row in table.index]
    if "C" in options:
        losses = [-own.predict_log_proba(table[row:][:1])[0, table["y"][row]] for row, own in enumerate(models)]
    else:
        losses = [(own.predict(table[row:][:1])[0] - table["y"][row]) ** 2 for row, own in enumerate(models)]
    found = library.fit(table, "y", **options).loo
    assert found.mean_loss == pytest.approx(np.mean(losses), rel=0.01) and table["y"].idxmin() in found.refitted_rows


def labelled(table, n_random=150, **options):
    campaign = Campaign(table.drop(columns="y"), "y", **options)
    for ask, count in (*[(campaign.ask, 20)] * 4, (campaign.ask_random, n_random)):
        campaign.tell(rows := ask(count), table["y"][rows])
    return campaign


@pytest.mark.slow
def test_the_status_of_classes():
    table = table_of(2000)
    status = (campaign := labelled(table, C=1)).status()
    said, share = campaign.model.predict(table), status.prevalence["yes"]
    assert status.error.low < np.mean(said != table["y"]) < status.error.high < campaign.fit().loo.error_rate + 0.05
    assert share.low < np.mean(table["y"] == "yes") < share.high < share.low + 0.12
    assert share.estimate + status.prevalence["no"].estimate == pytest.approx(1)
    assert (
        status.classes["yes"].recall.low
        < np.mean(said[table["y"] == "yes"] == "yes")
        < status.classes["yes"].recall.high
    )
    assert status.learning_curve.labels == [28, 57, 115, 230] and status.learning_curve.error[-1] == pytest.approx(
        status.error.estimate
    )
    assert 300 < status.labels_to_halve["totals"] < status.labels_to_halve["error"] < 500
    assert "Learning curve" in status.to_html() and json.loads(json.dumps(status.to_dict())) == status.to_dict()
    assert campaign.fit().to_html().split('id="verdict">')[1].lstrip().startswith("<p>Whole table, from")


def test_the_status_before_and_after_a_sample_can_be_had():
    table = table_of(60, numeric=True)
    campaign = Campaign(table.drop(columns="y"), "y", alpha=1)
    record = campaign.status().to_dict()
    assert (record["labelled"], record["unlabelled"], record["error"], record["mean"]) == (0, 60, None, None)
    campaign.tell(rows := campaign.ask_random(12)[:5], table["y"][rows])
    assert "rest of the random sample: 7 rows" in repr(campaign.status())
    campaign.tell(range(60), table["y"])
    assert vars(campaign.status().mean) == pytest.approx(dict.fromkeys(["estimate", "low", "high"], table["y"].mean()))


def test_the_best_run_and_the_chance_of_a_better():
    table = table_of(200, numeric=True)
    order, chances = np.argsort(table["y"].to_numpy()), []
    for rows in (order[:150:5], np.r_[order[:150:5], order[-15:]]):
        campaign = Campaign(table.drop(columns="y"), "y", maximize=True)
        campaign.tell(rows, table["y"][rows])
        best = campaign.status().best
        assert (best.position, best.value) == (rows[-1], table["y"][rows[-1]]) and best.chance_next <= best.chance_any
        chances.append(best.chance_any)
    assert chances[0] > 0.9 and f"is row {rows[-1]}," in repr(campaign.status())
    left = campaign.status().goals["y"]
    assert left.gain == 0 and left.most_gain < table["y"].std() and "probably not improve" in repr(campaign.status())


def test_a_sample_speaks_for_the_rows_that_it_was_drawn_from(rankone):
    table = table_of(900)
    table[:600].assign(y="").to_csv("t.csv", index=False)
    campaign = Campaign("t.csv", "y", C=1)
    campaign.tell(rows := campaign.ask_random(60), table["y"][rows])
    pd.concat([saved := pd.read_csv("t.csv"), table[600:].drop(columns="y")]).to_csv("t.csv", index=False)
    for reach in (600, rows.max() + 1):
        said = rankone("fit", "t.csv", "--target", "y", "--C", 1)
        assert "Whole table" not in said.stdout and f"The {reach} rows that were sampled from" in said.stdout
        Path("t.csv.rankone.sqlite").unlink(missing_ok=True)
    campaign = Campaign("t.csv", "y", C=1)
    assert not campaign.status().covers_table
    n_sampled_from = campaign.status().drawn_from
    rows = campaign.ask_random(20)
    campaign.tell(rows, table["y"][rows])
    # The added rows come first, and are covered only once they are sampled as densely as the others.
    assert (rows >= n_sampled_from).all() and not campaign.status().covers_table
    rows = campaign.ask_random(30)
    campaign.tell(rows, table["y"][rows])
    assert campaign.status().covers_table
    assert Campaign(saved.sort_values("y"), "y", C=1).status().drawn_from == 600


@pytest.mark.parametrize("model", ["logistic", "lda", "svm", "auto", "regression"])
def test_predictions_cover(model, rankone):
    table, new = (table_of(*size, numeric=model == "regression") for size in ((250, 0), (3000, 1)))
    new.to_csv("new.csv", index=False)
    library.fit(table, "y", model=model, out="m", **({"C": 1, "gamma": 0.1} if model == "svm" else {}))
    for _ in range(2):
        rankone("predict", "m", "new.csv", "--coverage", 0.95, "--out", "p.csv")
    found = pd.read_csv("p.csv", keep_default_na=False)
    holds = (
        found["y"].between(found["low"], found["high"])
        if model == "regression"
        else list(map(str.__contains__, found["possible"], found["y"]))
    )
    assert np.mean(holds) == pytest.approx(0.95, abs=0.03)
    own = library.load("m").predict(new, coverage=0.95)
    pd.testing.assert_frame_equal(own, found[own.columns], check_dtype=False)


def test_coverage_counts_groups_and_needs_typical_rows(tmp_path):
    table = table_of(40, numeric=True).assign(g=np.arange(40) // 5)
    X, y = table[list("abc")], table["y"]
    library.save(Conformal(BasisRegression()).fit(X, y), tmp_path / "m")
    found = library.load(tmp_path / "m").predict(X, coverage=0.9)
    assert found["high"][0] - found["prediction"][0] == pytest.approx(
        np.sort(leave_one_out(BasisRegression(), X, y).loss)[36] ** 0.5
    )
    with pytest.raises(library.InputError, match=r"8 groups.*at most 0.888"):
        library.fit(table, "y", group="g").model.predict(table, coverage=0.9)
    with pytest.warns(library.Note, match="label a random sample"):
        library.fit(table.assign(y=y[:30]), "y").model.predict(table, coverage=0.9)
    table = table_of(3000)
    sets = labelled(table, C=1).model.predict(table, coverage=0.9)["possible"]
    assert np.mean(list(map(str.__contains__, sets, table["y"]))) == pytest.approx(0.9, abs=0.05)


def test_repeated_subjects_are_noticed():
    table = table_of(120, numeric=True)
    subjects, sexes = np.arange(120) // 4, np.random.default_rng(0).choice(["f", "m"], 30)
    cases = {"Subject": {}, "id": {}, "ewe": {"sex": sexes[subjects]}, "batch": {}}
    for name, others in cases.items():
        scores = library.fit(table.assign(**{name: subjects}, **others), "y", alpha=1).loo
        assert scores.group == (None if name == "batch" else name)
    assert "group='g'" in repr(library.compare(table.assign(g=subjects), "y", group="g", only="linear"))


def test_an_audit_blames_the_column_that_decides_and_says_what_to_expect():
    table = table_of(1500)
    audit = library.fit(table, "y", C=1).audit()
    assert audit.contradicted == pytest.approx(audit.expected, rel=0.2)
    assert all(row.reason.endswith("at odds with 'a'.") for row in audit.rows[:20])
    assert not any(
        "say little" in str(note) for note in library.fit(table[:80].assign(a=table["y"]), "y", kernel="linear").notes
    )


def test_one_copy_of_a_counted_row_leaves():
    X, y = noisy_classes(25, 3)
    counts = np.arange(25) % 4
    ours, slow = (
        leave_one_out(LogisticRegression(), X, y, sample_weight=counts, one_copy=True),
        leave_one_out(LogisticRegression(), X.repeat(counts, axis=0), y.repeat(counts)),
    )
    np.testing.assert_allclose(ours.decision.repeat(counts), slow.decision, atol=1e-5)
    assert ours.mean_loss == pytest.approx(slow.mean_loss, abs=1e-5)


@pytest.mark.parametrize("seed", [48, 63, 102, 103, 108])
@pytest.mark.parametrize("covariance", ["full", "tied"])
def test_gaussian_bounds_hold_under_extreme_weights(seed, covariance):
    random = np.random.default_rng(seed)
    X = random.normal(size=(random.integers(12, 30), random.integers(1, 4)))
    y, weights = np.arange(len(X)) % 2, 10 ** random.uniform(-6, 6, len(X))
    found = leave_one_out(GaussianClassifier(covariance), X, y, sample_weight=weights, tol=np.inf)
    assert (np.abs(found.decision - gaussian_refits(X, y, weights, covariance=covariance)) <= found.error_bound).all()


@pytest.mark.parametrize("offset", [1e7, 1e10, 1e12])
@pytest.mark.parametrize("model", [LogisticRegression(30), SVC(1e6, kernel="linear")], ids=["logistic", "svm"])
def test_a_gap_holds_for_the_coefficients_that_are_returned(model, offset):
    X, y = noisy_classes(50, 3)
    X, signs = X + offset, 2 * y - 1
    best = model.fit(X - offset, y).certificate_.objective
    weights = [Fraction(own) for own in (*model.fit(X, y).coef_[0], model.intercept_[0])]
    margins = signs * np.array(
        [float(sum(Fraction(a) * b for a, b in zip([*row, 1], weights, strict=True))) for row in X]
    )
    losses = np.maximum(1 - margins, 0) if isinstance(model, SVC) else np.logaddexp(0, -margins)
    assert np.square(model.coef_).sum() / 2 + model.C * losses.sum() - best <= model.certificate_.gap


def test_the_status_command(rankone):
    table_of(200).to_csv("t.csv", index=False)
    record = json.loads(rankone("status", "t.csv", "--target", "y", "--C", 1, "--json", "--report", "r.html").stdout)
    assert record["prevalence"]["yes"]["low"] == record["prevalence"]["yes"]["high"] and record["recall"] is None
    assert "On the whole table, the model is wrong" in Path("r.html").read_text()


def test_a_measure_by_which_the_table_is_sorted_is_no_subject():
    ages, noise = np.repeat(np.arange(15, 45), 10), np.random.default_rng(0).normal(size=300)
    table = pd.DataFrame({"age": ages, "band": np.where(ages > 30, "older", "younger"), "y": noise})
    assert not any("repeats" in str(note) for note in library.fit(table, "y", alpha=1).notes)


def test_copies_of_rows_do_not_let_a_learning_curve_keep_settings_that_saw_them_all(monkeypatch):
    monkeypatch.setattr("rankone._models.auto.family.tuning_rows", lambda width: 20)
    monkeypatch.setattr("rankone._models.auto.members.Members.refitted", None)
    table = table_of(40, numeric=True)
    copies = table.loc[table.index.repeat(8)].reset_index(drop=True)
    assert Campaign(copies, "y").status().learning_curve.labels == [40, 80, 160, 320]


def test_a_fit_that_is_close_to_its_own_rows_gets_wider_intervals():
    random = np.random.default_rng(0)
    X = random.normal(size=(120, 100))
    table = pd.DataFrame(X).add_prefix("x").assign(y=X[:, :3].sum(axis=1) * 3 + random.normal(size=120) > 0)
    narrow, wide = (library.fit(part, "y", C=1).study for part in (table[["x0", "x1", "x2", "y"]], table))
    seen = np.logaddexp(0, (1 - 2 * table["y"]) * wide.estimator.decision_function(wide.data.features.X))
    assert wide.held.closeness == pytest.approx(1 - seen.mean() / wide.loo.mean_loss)
    assert narrow.held.closeness < 0.2 < 0.8 < wide.held.closeness
    held = wide.held
    for name, least in (("log_loss", 1.3), ("error_rate", 1.05), ("auc", 1.02)):
        rows = MEASURES[name].losses(held), held.y, held.weights, None
        loose, close = (np.ptp(MEASURES[name].interval(*rows, closeness)) for closeness in (0.0, held.closeness))
        assert least < close / loose < 1.7
