import json
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import LinAlgWarning
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from rankone import BasisRegression, LooSearchCV, leave_one_out, load, save
from rankone._models.regression import loo as ridge
from rankone.basis import Polynomial, Radial

from twins import exact_ridge, exact_ridge_refits


def noisy_plane(n_rows, width, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, width))
    return X, X @ rng.normal(size=width) + rng.normal(size=n_rows) + 3


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
@parametrize_with_checks(
    [BasisRegression(), BasisRegression(alpha=0.1), BasisRegression(Polynomial(2), alpha=0.1), Polynomial(), Radial(3)]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "degree"), [("norris", 1), ("pontius", 2), ("longley", 0), ("filip", 10), ("wampler1", 5), ("wampler5", 5)]
)
def test_nist_certified_values(public_data, name, degree):
    table = np.loadtxt(public_data / f"nist/{name}.csv", encoding="utf-8-sig", delimiter=",", skiprows=1)
    certified = json.loads((public_data / "nist/certified.json").read_text())[name]["coefficients"]
    model = BasisRegression(Polynomial(degree) if degree else None).fit(
        table[:, 1 : 2 if degree else None], table[:, 0]
    )
    np.testing.assert_allclose([model.intercept_, *model.coef_], np.array(certified, dtype=float), rtol=1e-9)


def test_a_large_residual_is_refined_away():
    x = np.arange(21.0)[:, None]
    features = x ** np.arange(1, 7)
    y = features.sum(axis=1) + 1e9 * np.diff(np.eye(21), 7, axis=0).sum(axis=0, where=np.arange(14)[:, None] % 2 == 0)
    model = BasisRegression().fit(features, y)
    np.testing.assert_allclose(model.coef_, np.ones(6), rtol=1e-12)


def test_prostate_test_error(public_data):
    prostate = pd.read_csv(public_data / "esl/prostate.csv")
    X, y, train = prostate.drop(columns=["id", "lpsa", "train"]), prostate.lpsa, prostate.train == "T"
    errors = BasisRegression().fit(X[train], y[train]).predict(X[~train]) - y[~train]
    assert np.mean(errors**2) == pytest.approx(0.521, abs=5e-4)


@pytest.mark.parametrize("as_columns", [False, True])
def test_an_ill_conditioned_basis(as_columns):
    x, y = np.arange(0.0, 120, 10)[:, None], [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8]
    model, X = (
        (BasisRegression(alpha=0.001), x ** np.arange(1, 7))
        if as_columns
        else (BasisRegression(Polynomial(6), alpha=0.001), x)
    )
    assert leave_one_out(model, X, y).mean_loss == pytest.approx(14.989653, abs=5e-7)


def test_a_polynomial_in_years():
    years = np.arange(2000.0, 2025)[:, None]
    y = np.sin(years[:, 0] / 3)
    expected = BasisRegression(Polynomial(8)).fit(years - 2012, y).predict(years - 2012)
    np.testing.assert_allclose(BasisRegression(Polynomial(8)).fit(years, y).predict(years), expected, atol=1e-12)


def test_polynomial_terms_and_coefficients_are_the_usual_ones():
    X, y = noisy_plane(60, 3)
    theirs, ours = PolynomialFeatures(3, include_bias=False).fit(X + 2), Polynomial(3).fit(X + 2)
    assert ours.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()
    model = BasisRegression(Polynomial(3)).fit(X + 2, y)
    expected = exact_ridge(theirs.transform(X + 2), y, np.ones(60), 0).astype(float)
    np.testing.assert_allclose([model.intercept_, *model.coef_], expected, rtol=1e-8)
    assert Polynomial(2, interactions=False).fit_transform([[2, 3]]).tolist() == [[2, 3, 4, 9]]


def test_radial_functions_and_their_placement():
    np.testing.assert_allclose(Radial([0, 2], 2).fit_transform([[1e-9]]), [[1, np.exp(-0.5)]])
    clusters = np.add.outer([0, 10, 20], [-1, 0, 1]).reshape(-1, 1) + 1e9
    placed = Radial(3).fit(clusters[::-1])
    assert ((placed.centers_[:, 0] - 1e9).tolist(), placed.spread_) == ([0, 10, 20], 10)


@pytest.mark.parametrize(
    "basis", [lambda X: np.c_[np.sin(X), np.cos(X)], SplineTransformer(8, include_bias=False), Radial(8)]
)
def test_any_callable_or_transformer(basis):
    x = np.linspace(0, 6, 50)[:, None]
    assert BasisRegression(basis).fit(x, np.sin(x[:, 0])).score(x, np.sin(x[:, 0])) > 0.999


def test_standard_errors_match_statsmodels():
    X, y = noisy_plane(30, 3)
    theirs, ours = sm.OLS(y, sm.add_constant(X)).fit(), BasisRegression().fit(X, y)
    np.testing.assert_allclose(
        ours.predict(X * 2, return_std=True)[1], theirs.get_prediction(sm.add_constant(X * 2)).se_mean
    )
    assert ours.noise_variance_ == pytest.approx(theirs.scale)


@pytest.mark.parametrize("shape", [(30, 4), (10, 40), (20, 1100), (9000, 30)])
def test_ridge_against_dense_algebra(shape):
    X, y = noisy_plane(*shape)
    weights, A = np.linspace(1, 3, len(y)), np.c_[np.ones(len(y)), X]
    inverse = np.linalg.inv(A.T * weights @ A + np.diag(np.r_[0, np.full(shape[1], 50)]))
    beta = inverse @ (A.T * weights @ y)
    noise = weights @ (y - A @ beta) ** 2 / (weights.sum() - np.sum(A @ inverse * A, axis=1) @ weights)
    model = BasisRegression(alpha=50).fit(X[:5], y[:5], weights[:5]).partial_fit(X[5:], y[5:], weights[5:])
    queries = np.c_[np.ones(5), noisy_plane(5, shape[1], seed=1)[0]]
    mean, std = model.predict(queries[:, 1:], return_std=True)
    np.testing.assert_allclose(mean, queries @ beta, atol=1e-9)
    np.testing.assert_allclose(std**2, noise * np.sum(queries @ inverse * queries, axis=1), rtol=1e-8)


@pytest.mark.slow
def test_ten_thousand_updates_do_not_drift_and_no_variance_rises():
    X, y = noisy_plane(10_010, 3)
    X = X * [1, 1e4, 1e-3] + [0, 1e9, 5]
    model, probes = BasisRegression().fit(X[:10], y[:10]), X[:20]
    design, before = model.frame_.design(probes)[:, :-1], np.inf
    for row in range(10, len(y)):
        variances = model.partial_fit(X[row : row + 1], y[row : row + 1]).factor_.variances(design)
        assert (variances <= before * (1 + 1e-12)).all()
        before = variances
    whole = BasisRegression().fit(X, y)
    np.testing.assert_allclose(model.coef_, whole.coef_, rtol=1e-11)
    np.testing.assert_allclose(
        model.predict(probes, return_std=True), whole.predict(probes, return_std=True), rtol=1e-11
    )


def test_a_rank_deficient_design_is_reported():
    X, y = noisy_plane(30, 2)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1] * 1e-9, "twice a": 2 * X[:, 0], "constant": 0.1})
    with pytest.warns(LinAlgWarning, match="rank 3, short of its 5.*columns 'a', 'twice a', 'constant'"):
        model = BasisRegression().fit(frame, y)
    expected = BasisRegression().fit(X, y).predict(X, return_std=True)
    np.testing.assert_allclose(model.predict(frame, return_std=True), expected)
    assert np.isinf(model.predict(frame.assign(a=1.0), return_std=True)[1]).all()


@given(st.integers(0, 2**31))
def test_held_out_predictions_equal_exact_refits_within_their_bounds(seed):
    rng = np.random.default_rng(seed)
    n_rows, width = int(rng.integers(7, 12)), int(rng.choice([1, 3, 9], p=[0.3, 0.55, 0.15]))
    X, y = noisy_plane(n_rows, width, seed)
    alpha, fit_intercept = 10 ** rng.uniform(-8, 3) if width > 3 or rng.random() < 0.6 else 0.0, rng.random() < 0.8
    if alpha and width > 1:
        X[:, 0] = [X[:, 0], X[:, 1], np.arange(n_rows) == 2, X[:, 1] + 1e-7 * X[:, 0]][rng.integers(4)]
    X = X * 10 ** rng.uniform(-4, 4, width) + 10 ** rng.uniform(0, 4, width) * rng.integers(2)
    weights = np.r_[rng.integers(2), rng.integers(1, 4, n_rows - 1)].astype(float)
    groups = np.arange(n_rows) // 2 if rng.random() < 0.3 else None
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = BasisRegression(alpha=alpha, fit_intercept=fit_intercept)
        result = leave_one_out(model, X, y, sample_weight=weights, groups=groups)
    exact = exact_ridge_refits(X, y, weights, alpha, fit_intercept, groups)
    assert (np.abs(result.decision - exact) <= result.error_bound).all()
    assert len(caught) == (result.error_bound.max() > 1e-6)
    np.testing.assert_allclose(result.decision, exact, rtol=1e-4, atol=1e-4)


def test_a_row_that_alone_holds_a_column_has_no_bound():
    X, y = noisy_plane(20, 2)
    with pytest.warns(UserWarning, match="row 3.*no single optimum"):
        result = leave_one_out(BasisRegression(), np.c_[X, np.arange(20) == 3], y)
    assert result.decision[3] == pytest.approx(leave_one_out(BasisRegression(), X, y).decision[3])


def test_an_alpha_grid_takes_one_factorisation(monkeypatch):
    calls, qr = [], ridge.qr
    monkeypatch.setattr(ridge, "qr", lambda *args, **options: calls.append(1) or qr(*args, **options))
    X, y = noisy_plane(30, 20)
    search = LooSearchCV(BasisRegression()).fit(X, y)
    assert len(calls) == 1
    assert 0 < search.best_index_ < len(search.cv_results_["params"]) - 1
    assert search.best_score_ == pytest.approx(-leave_one_out(search.best_estimator_, X, y).mean_loss)


def test_a_search_over_the_basis_finds_the_degree():
    x = np.linspace(-2, 2, 40)[:, None]
    y = x[:, 0] ** 3 + np.random.default_rng(1).normal(size=40) / 10
    search = LooSearchCV(BasisRegression(Polynomial()), {"basis__degree": [1, 2, 3, 12], "alpha": [0, 1e3]}).fit(x, y)
    assert search.best_params_ == {"basis__degree": 3, "alpha": 0}


@pytest.mark.parametrize("basis", [None, Polynomial(2), Radial(4)])
def test_a_saved_model_goes_on_learning(basis, tmp_path):
    X, y = noisy_plane(40, 2)
    save(model := BasisRegression(basis).fit(X[:20], y[:20]), tmp_path / "m")
    loaded = load(tmp_path / "m").partial_fit(X[20:], y[20:])
    np.testing.assert_array_equal(loaded.predict(X, True), model.partial_fit(X[20:], y[20:]).predict(X, True))


@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (BasisRegression(alpha=-1), [1, 2, 3], "alpha must be"),
        (BasisRegression("cubic"), [1, 2, 3], "basis must be"),
        (BasisRegression(lambda X: X[:1]), [1, 2, 3], "one row of features for each"),
        (BasisRegression(lambda X: X + np.inf), [1, 2, 3], "basis gives NaN or infinity"),
        (BasisRegression(Polynomial(500)), [1, 2, 3], "the limits are"),
        (BasisRegression(Radial([[0, 1]])), [1, 2, 3], "centers has shape"),
        (BasisRegression(), ["a", "b", "c"], "y must hold finite numbers"),
    ],
)
def test_bad_input(model, y, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit([[0], [1], [2]], y)
