"""The automatic models: their parts against slow twins, and the honesty of their scores."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import rankdata
from sklearn.datasets import make_friedman1, make_moons
from sklearn.utils.estimator_checks import parametrize_with_checks

import rankone
from rankone import AutoClassifier, AutoRegressor, BasisRegression, LogisticRegression, leave_one_out
from rankone._models import family_of
from rankone._models.auto import evidence
from rankone._models.auto.members import Members
from rankone._models.auto.rows import weighted_rows
from rankone._models.auto.scorer import hold_fold_out
from rankone._models.auto.solve import GaussianProcess
from rankone._models.base.scorer import Accuracy
from rankone.kernels._mixture import Mixture, Scaling, Shape

from twins import slow_gaussian_process

RANDOM = np.random.default_rng(0)
X, NEW, WEIGHTS = RANDOM.normal(size=(36, 3)), RANDOM.normal(size=(6, 3)), RANDOM.uniform(0.5, 2, 36)
X[7] = X[8]
Y = np.column_stack([np.sin(2 * X[:, 0]), X[:, 1] * X[:, 2]]) + RANDOM.normal(size=(36, 2)) / 5
SCALING, SHAPE = Scaling.of(X, np.ones(36)), Shape(RANDOM.uniform(0.1, 0.5, (4, 3)), 0.6, 0.3, 0.8)
KERNEL = Mixture(tuple(SCALING), tuple(SHAPE))


@pytest.mark.slow
@parametrize_with_checks([AutoClassifier(), AutoRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_mixture_is_its_formula():
    z, ranks = (X - X.mean(axis=0)) / X.std(axis=0), 3 * (rankdata(X, axis=0) - 0.5) / len(X)
    gaps, (linear, additive, laplace, rbf) = np.abs(ranks[:, None] - ranks), SHAPE.weights
    expected = z * linear @ z.T + np.exp(-0.8 * gaps) @ additive + 0.6 * np.exp(-gaps @ laplace)
    expected += 0.3 * np.exp(-((z[:, None] - z) ** 2) @ rbf)
    np.testing.assert_allclose(KERNEL(X), expected, atol=1e-12)
    np.testing.assert_allclose(KERNEL.gram_diagonal(X), expected.diagonal())


@pytest.mark.parametrize("groups", [None, np.arange(36) // 3])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_evidence_has_its_gradient(n_classes, groups):
    y = Y[:, 0].argsort().argsort() * n_classes // 36 if n_classes else Y[:, 0]
    rows = weighted_rows(X, y, np.ceil(WEIGHTS), groups, np.ones(n_classes) if n_classes else None)
    objective, point = evidence.Evidence(rows, SCALING), np.random.default_rng(1).normal(size=len(evidence.CENTRE) + 15)
    np.testing.assert_allclose(
        objective(point)[1], approx_fprime(point, lambda own: objective(own)[0], 1e-7), atol=1e-4
    )


def test_the_process_and_its_updates_are_the_direct_solution():
    weights = np.r_[WEIGHTS[:5], np.ones(31)]
    means, covariances, objective = slow_gaussian_process(KERNEL, 0.1, X, Y, weights, NEW)
    whole, grown = (GaussianProcess.fit(KERNEL, 0.1, X[:n], Y[:n], weights[:n]) for n in (36, 5))
    for row, targets in zip(X[5:], Y[5:], strict=True):
        grown = grown.with_row(row, targets)
    assert (whole.certificate.status, whole.certificate.objective) == ("optimal", pytest.approx(objective))
    for process in (whole, grown):
        np.testing.assert_allclose(process.predict(NEW), means, atol=1e-10)
        np.testing.assert_allclose(process.variances(NEW), covariances.diagonal())
        np.testing.assert_allclose(process.covariances(NEW, 2)[0], covariances[:, :2], atol=1e-10)


@pytest.mark.parametrize("noise", [1e-5, 0.1])
@pytest.mark.parametrize("size", [1, 4, 30])
def test_the_processes_held_out_rows_are_refits(size, noise):
    process = GaussianProcess.fit(KERNEL, noise, X, Y, WEIGHTS)
    for out in np.array_split(np.arange(36), 36 // size)[:12] if size < 30 else [np.arange(30)]:
        method = process.leave_each_out if size == 1 else process.leave_group_out
        (found, variances, bounds), rest = method(X[out], Y[out], WEIGHTS[out]), np.setdiff1d(np.arange(36), out)
        means, covariances, _ = slow_gaussian_process(KERNEL, noise, X[rest], Y[rest], WEIGHTS[rest], X[out])
        assert (np.abs(found - means).max(axis=1) <= bounds).all()
        assert bounds.max() < (1e-7 if noise == 0.1 else np.inf)
        np.testing.assert_allclose(variances, covariances.diagonal(), rtol=1e-4)


@pytest.mark.parametrize("groups", [None, np.arange(36) // 2], ids=["rows", "groups"])
@pytest.mark.parametrize("kind", [AutoClassifier, AutoRegressor])
def test_a_label_has_no_part_in_its_own_prediction(kind, groups):
    y = (Y[:, 0] > 0) * 1.0 if kind is AutoClassifier else Y[:, 0]
    own = np.arange(36) // (1 if groups is None else 2) == 4
    before, after = (leave_one_out(kind(), X, labels, groups=groups) for labels in (y, np.where(own, 1 - y, y)))
    np.testing.assert_allclose(after.decision[own], before.decision[own], atol=1e-5)
    assert np.abs(after.decision - before.decision).max() > 0.01


def test_a_fold_is_held_out_as_refits_would_hold_it_out():
    rows, fold = weighted_rows(X, (Y[:, 0] + X[:, 0] / 2 > 0) * 1, WEIGHTS, None, np.ones(2)), np.arange(4)
    found, members = hold_fold_out(rows, SCALING, fold, None, Accuracy(1e-7)), Members.tuned(rows[4:], SCALING)
    assert members.blend.curved_share and members.blend.linear_share
    for row in fold:
        rest = rows[np.arange(36) != row]
        process = GaussianProcess.fit(
            members.process.factor.kernel, members.process.noise, rest.X, rest.targets, rest.weights
        )
        linear = LogisticRegression(members.C, tol=1e-14).fit(SCALING.standardised(rest.X), rest.y, rest.weights)
        expected = replace(members, process=process, linear=linear).outputs(X[[row]])[0]
        assert np.abs(found.values[row] - expected).max() <= found.bound[row] + 1e-9 < 1e-5


@pytest.mark.slow
def test_coin_flips_are_scored_as_coin_flips():
    draws = [
        (random.normal(size=(60, 8)), random.integers(0, 2, 60)) for random in map(np.random.default_rng, range(30))
    ]
    assert np.mean([leave_one_out(AutoClassifier(), rows, y).predicted != y for rows, y in draws]) > 0.47


def test_it_finds_curves_among_idle_columns_in_any_units():
    (rows, y), units = make_moons(700, noise=0.2, random_state=0), 10.0 ** np.array([-120, 150, 0, 3, -3, 9])
    rows = np.column_stack([rows, np.random.default_rng(0).normal(size=(700, 4))])
    model = AutoClassifier().fit(rows[:200], y[:200])
    assert model.score(rows[200:], y[200:]) > 0.93 > LogisticRegression().fit(rows, y).score(rows, y) + 0.04
    rescaled = AutoClassifier().fit(rows[:200] * units, y[:200])
    np.testing.assert_allclose(rescaled.predict_proba(rows * units), model.predict_proba(rows), atol=1e-3)
    assert {effect.column for effect in model.explain(rows)[:2]} == {"x0", "x1"}
    assert model.certificate_.status == "optimal"


def test_effects_are_those_of_the_true_function():
    rows, y = make_friedman1(300, 7, noise=0.5, random_state=0)
    model = AutoRegressor().fit(frame := pd.DataFrame(rows, columns=list("abcdefg")), y)
    effects = {effect.column: effect for effect in model.explain(frame)}
    assert sum(effect.importance for effect in effects.values()) == pytest.approx(1)
    assert effects["f"].importance + effects["g"].importance < 0.01
    for name, truth in (("c", lambda x: 20 * (x - 0.5) ** 2), ("d", lambda x: 10 * x)):
        assert np.ptp(effects[name].predictions[:, 0] - truth(np.array(effects[name].values))) < 1.2


def test_it_falls_back_to_the_linear_model():
    random = np.random.default_rng(0)
    rows = random.normal(size=(200, 4))
    y = rows @ [2, -1, 0.5, 1] + random.normal(size=200)
    model = AutoRegressor().fit(rows, y)
    assert model.shares_ == {"linear": 1, "curved": 0} == AutoClassifier().fit(rows, y > 0).shares_
    np.testing.assert_allclose(model.predict(rows), BasisRegression().fit(rows, y).predict(rows), atol=0.15)


def test_an_interaction_of_two_indicators_is_found_though_every_row_repeats():
    random = np.random.default_rng(0)
    rows = random.integers(0, 2, (300, 2))
    y = (rows[:, 0] ^ rows[:, 1]) ^ (random.random(300) < 0.1)
    chances = AutoClassifier().fit(rows, y).predict_proba([[0, 0], [0, 1], [1, 0], [1, 1]])[:, 1]
    np.testing.assert_allclose(chances, [0.1, 0.9, 0.9, 0.1], atol=0.06)


def test_many_classes_and_a_lone_one():
    random = np.random.default_rng(0)
    y = np.r_[np.arange(160) % 40, 40]
    rows = 3 * random.normal(size=(41, 20))[y] + random.normal(size=(161, 20))
    with pytest.warns(rankone.Note, match="infinite for row 160"):
        loo = leave_one_out(AutoClassifier(), rows, y)
    assert (loo.predicted == y).mean() > 0.98


def test_balanced_classes_recall_the_rare_one():
    random = np.random.default_rng(0)
    y = np.arange(1300) % 12 == 0
    rows = random.normal(size=(1300, 2)) + y[:, None]
    plain, balanced = (AutoClassifier(class_weight=own).fit(rows[:300], y[:300]) for own in (None, "balanced"))
    assert balanced.predict(rows[y]).mean() > 0.65 > 0.35 > plain.predict(rows[y]).mean()


@pytest.mark.parametrize(
    ("rows", "y"),
    [(X[:2], [0, 1]), (X[:3], [0, 1, 2]), (np.ones((9, 2)), np.arange(9) % 2), (X[:6] * 1e-310, np.arange(6) % 2)],
)
def test_tiny_and_empty_tables(rows, y):
    assert np.isfinite(AutoClassifier().fit(rows, y).predict_proba(1e6 * rows)).all()
    for amounts in (np.array(y) * 1e9, np.full(len(y), 3.0)):
        mean, std = AutoRegressor().fit(rows, amounts).predict(rows, return_std=True)
        assert (np.abs(mean - amounts.mean()) <= np.ptp(amounts) + 1e-9).all()
        assert (std > 0).all()


def test_landmarks_beyond_the_limit(monkeypatch):
    monkeypatch.setattr("rankone._models.auto.solve.landmark_count", lambda n_rows: 60)
    rows, y = make_friedman1(240, 5, noise=0.5, random_state=0)
    result = rankone.fit(pd.DataFrame(rows, columns=list("abcde")).assign(y=y), "y", model="auto")
    assert result.landmarks == 60
    assert "among the functions of 60 landmark rows" in repr(result)
    assert result.loo.rmse < 1.8


def test_a_fit_to_part_keeps_the_settings_only_where_they_cannot_flatter_it():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 3))
    y = (X[:, 0] * X[:, 1] + 0.2 * random.normal(size=300) > 0).astype(int)
    fitted = AutoClassifier().fit(X, y)
    before = fitted.decision_function(X)
    family = family_of(fitted)
    afresh = AutoClassifier().fit(X[:100], y[:100]).decision_function(X)
    np.testing.assert_allclose(family.fit_to_part(fitted, X[:100], y[:100], 300).decision_function(X), afresh)
    kept = family.fit_to_part(fitted, X[:100], y[:100], 10**6)
    assert kept.members_.blend is fitted.members_.blend and len(kept.landmarks_) <= 100
    np.testing.assert_allclose(family.fit_to_part(fitted, X, y, 10**6).decision_function(X), before, atol=1e-8)
    np.testing.assert_array_equal(fitted.decision_function(X), before)


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("seed", range(4))
def test_the_evidence_in_float32_is_that_in_float64(n_classes, seed, monkeypatch):
    random = np.random.default_rng(seed)
    table = random.standard_t(3, size=(400, 4))
    y = np.sin(table[:, 0]) + 0.1 * random.normal(size=400)
    y = y.argsort().argsort() * n_classes // 400 if n_classes else y
    rows = weighted_rows(table, y, np.ones(400), None, np.ones(n_classes) if n_classes else None)
    objective = evidence.Evidence(rows, Scaling.of(table, np.ones(400)))
    point = random.normal(size=len(evidence.CENTRE) + 20)
    value, gradient = objective(point)
    monkeypatch.setattr(evidence, "SINGLE_ROWS", 401)
    twin_value, twin_gradient = objective(point)
    assert 0 < abs(value - twin_value) < 0.02
    np.testing.assert_allclose(gradient, twin_gradient, atol=0.02)


@pytest.mark.parametrize("n_rows", [36, 600])
def test_the_rough_held_out_rows_are_the_bounded_ones(n_rows):
    random = np.random.default_rng(0)
    table, targets, weights = random.normal(size=(n_rows, 3)), random.normal(size=(n_rows, 2)), random.random(n_rows)
    process = GaussianProcess.fit(KERNEL, 0.1, table, targets, weights)
    rough, bounded = (own(table, targets, weights) for own in (process.leave_each_out_roughly, process.leave_each_out))
    for found, expected in zip(rough, bounded[:2], strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-8)


def test_the_order_of_the_columns_does_not_choose_the_rows_for_tuning(monkeypatch):
    monkeypatch.setattr("rankone._models.auto.evidence.MOST_ROWS", 60)
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 4))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * random.normal(size=200)
    forwards, backwards = (AutoRegressor().fit(rows, y).predict(rows) for rows in (X, X[:, ::-1]))
    np.testing.assert_allclose(forwards, backwards, atol=1e-6)
