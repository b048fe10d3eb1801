import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.linalg import LinAlgWarning
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from rankone import BasisRegression, LogisticRegression, leave_one_out, load, save
from rankone.basis import Polynomial
from rankone.geometry import effective_choices

from twins import noisy_classes

NINE, NINE_LABELS = np.array([0.0] * 6 + [1] * 3)[:, None], np.array([0] * 4 + [1] * 5)


def test_the_heart_table(public_data):
    table = pd.read_csv(public_data / "esl/SAheart.csv")
    X = table[["tobacco", "ldl", "famhist", "age"]].assign(famhist=table.famhist.isin(["Present", 1]))
    summary = LogisticRegression(np.inf).fit(X, table.chd).summary()
    assert summary.index.tolist() == ["intercept", *X.columns]
    assert summary.coef.tolist() == pytest.approx([-4.204, 0.081, 0.168, 0.924, 0.044], abs=5e-4)
    assert summary.std_error.tolist() == pytest.approx([0.498, 0.026, 0.054, 0.223, 0.010], abs=5e-4)


def test_endometrial_separation_and_firths_estimate(public_data):
    table = pd.read_csv(public_data / "endometrial.csv")
    X = table[["NV", "PI", "EH"]]
    with pytest.warns(ConvergenceWarning, match="separated along column 'NV':.*firth=True"):
        summary = LogisticRegression(np.inf).fit(X, table.HG).summary()
    assert summary.coef.drop("NV").tolist() == pytest.approx([4.3045178, -0.0421834, -2.9026056], abs=1e-6)
    assert "separated" in summary.attrs["method"]
    # Heinze and Schemper (2002).
    assert LogisticRegression(np.inf, firth=True).fit(X, table.HG).coef_[0] == pytest.approx(
        [2.93, -0.03, -2.60], abs=5e-3
    )


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, lambda X: 1e9 + X, lambda X: np.c_[X, 0 * X + 1]])
def test_firth_adds_a_half_to_each_cell_of_a_two_way_table(form):
    model = LogisticRegression(np.inf, firth=True).fit(form(NINE), NINE_LABELS)
    assert (
        model.coef_[0, 0]
        == pytest.approx(math.log(3.5 / 0.5 * 4.5 / 2.5), abs=1e-6)
        == pytest.approx(2.53370, abs=1e-5)
    )
    assert model.certificate_.status == "optimal"


@given(st.integers(0, 2**31), st.sampled_from([np.inf, 2.0]))
def test_firth_solves_the_modified_score_equations(seed, C):
    X, y = noisy_classes(20, 1 + seed % 6, seed=seed, strength=8)
    y[:2], weights = [0, 1], 1.0 + np.arange(20) % 2
    model = LogisticRegression(C, firth=True).fit(X, y, weights)
    A, p = np.c_[X, np.ones(20)], expit(model.decision_function(X))
    curvatures = weights * p * (1 - p)
    leverages = curvatures * np.diag(A @ np.linalg.solve(A.T * curvatures @ A, A.T))
    scores = (weights * (y - p) + leverages * (0.5 - p)) @ A - np.r_[model.coef_[0], 0] / C
    np.testing.assert_allclose(scores, 0, atol=1e-5)


def test_what_firth_does_not_cover():
    with pytest.raises(ValueError, match="two classes, but y has 3"):
        LogisticRegression(firth=True).fit(*noisy_classes(30, 2, 3))
    with pytest.raises(ValueError, match="l1_ratio=0"):
        LogisticRegression(firth=True, l1_ratio=1).fit(NINE, NINE_LABELS)
    with pytest.raises(ValueError, match="not convex"):
        leave_one_out(LogisticRegression(firth=True), NINE, NINE_LABELS)


def test_an_unpenalised_summary_equals_statsmodels(tmp_path):
    X, y = noisy_classes(200, 3)
    X, weights = X * [1, 100, 0.01] + [0, 2000, 0], 1 + np.arange(200) % 3
    save(LogisticRegression(np.inf).fit(X, y, weights), tmp_path / "model")
    summary = load(tmp_path / "model").summary(level=0.9)
    peer = sm.GLM(y, sm.add_constant(X), sm.families.Binomial(), freq_weights=weights).fit(tol=1e-12)
    np.testing.assert_allclose(summary.std_error, peer.bse, rtol=1e-6)
    np.testing.assert_allclose(summary[["odds_lower", "odds_upper"]], np.exp(peer.conf_int(0.1)), rtol=1e-4)
    assert summary.attrs == {"method": "maximum likelihood", "level": 0.9, "effective_dof": 4}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("width", [3, 50])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_ridge_summary_inverts_the_posteriors_hessian(n_classes, width, form):
    X, y = noisy_classes(30, width, n_classes)
    X = (X + 500 * (np.arange(width) == 0)) * (np.arange(width) % 3 != 1)
    model = LogisticRegression(0.4).fit(form(X), y)
    A, proba = np.c_[np.ones(30), X], model.predict_proba(X)
    basis = np.array([[0], [1.0]]) if n_classes == 2 else np.linalg.eigh(np.eye(3) - 1 / 3)[1][:, 1:]
    information = sum(
        np.kron(basis.T @ (np.diag(p) - np.outer(p, p)) @ basis, np.outer(a, a)) for p, a in zip(proba, A, strict=True)
    )
    covariance = np.linalg.inv(information + np.diag(np.tile(np.arange(width + 1) > 0, n_classes - 1)) / 0.4)
    to_classes = np.kron(basis[-len(model.coef_) :], np.eye(width + 1))
    summary = model.summary()
    np.testing.assert_allclose(summary.std_error**2, np.diag(to_classes @ covariance @ to_classes.T), rtol=1e-6)
    assert summary.effective_dof.sum() == pytest.approx(np.trace(covariance @ information))
    assert "posterior approximation" in str(summary)


def test_coefficients_that_the_rows_leave_open_have_no_finite_error():
    X, y = noisy_classes(200, 2)
    alone = LogisticRegression(np.inf).fit(X, y).summary().std_error
    repeated = LogisticRegression(np.inf).fit(np.c_[X, X[:, 1]], y).summary()
    assert repeated.std_error.tolist() == pytest.approx([*alone[:2], np.inf, np.inf])
    assert repeated.effective_dof.sum() == pytest.approx(3)
    one_hot = LogisticRegression(np.inf).fit(np.c_[X, np.eye(2)[np.arange(200) % 2]], y).summary().std_error
    assert np.isinf(one_hot).tolist() == [True, False, False, True, True]


def test_l1_has_no_standard_errors_and_counts_its_columns():
    X, y = noisy_classes(60, 12)
    model = LogisticRegression(0.3, l1_ratio=1).fit(X, y)
    assert model.summary().columns.tolist() == ["coef", "odds_ratio", "effective_dof"]
    assert model.summary().effective_dof.sum() == 1 + np.count_nonzero(model.coef_)
    model.set_params(l1_ratio=0.5).fit(X, y)
    A, p = np.c_[np.ones(60), X[:, model.coef_[0] != 0]], model.predict_proba(X).prod(axis=1)
    hat = np.linalg.solve(A.T * p @ A + np.diag(np.arange(A.shape[1]) > 0) * 0.5 / 0.3, A.T * p @ A)
    assert model.summary().effective_dof.sum() == pytest.approx(np.trace(hat))


def test_a_large_fit_needs_its_rows_again(monkeypatch):
    X, y = noisy_classes(100, 3)
    exact = LogisticRegression().fit(X, y).summary()
    monkeypatch.setattr("rankone._models.logistic.estimator.SUMMARY_WORK", 0)
    model = LogisticRegression().fit(X, y)
    with pytest.raises(ValueError, match=r"summary\(X, y\)"):
        model.summary()
    pd.testing.assert_frame_equal(model.summary(X, y), exact)
    with pytest.raises(ValueError, match="not the rows"):
        model.summary(X[:50], y[:50])


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_regression_summary_equals_statsmodels(fit_intercept):
    rng = np.random.default_rng(0)
    X, y = rng.normal(3, 1, (30, 2)), rng.normal(size=30)
    model = BasisRegression(Polynomial(2), fit_intercept=fit_intercept).fit(pd.DataFrame(X, columns=["a", "b"]), y)
    features = Polynomial(2).fit_transform(X)
    peer, summary = sm.OLS(y, sm.add_constant(features) if fit_intercept else features).fit(), model.summary()
    np.testing.assert_allclose(summary[["std_error", "lower", "upper"]], np.c_[peer.bse, peer.conf_int()], rtol=1e-8)
    assert summary.index[-1] == "b^2"


def test_a_ridge_regression_summary_and_a_short_rank():
    rng = np.random.default_rng(0)
    X, y = rng.normal(3, 1, (30, 3)), rng.normal(size=30)
    model, A = BasisRegression(alpha=5).fit(X, y), np.c_[np.ones(30), X]
    inverse, summary = np.linalg.inv(A.T @ A + np.diag([0, 5, 5, 5])), model.summary()
    np.testing.assert_allclose(summary.std_error**2, model.noise_variance_ * inverse.diagonal())
    assert summary.effective_dof.sum() == pytest.approx(np.trace(inverse @ A.T @ A))
    with pytest.warns(LinAlgWarning):
        short = BasisRegression().fit(np.c_[X, X[:, 2]], y).summary()
    assert np.isinf(short.std_error).tolist() == [False, False, False, True, True]


def test_effective_choices():
    assert effective_choices(3, 0.1) == pytest.approx(math.pi * 9 / (2 * 0.01))
    assert effective_choices(3, 0.1, 1) == pytest.approx(30)
    assert effective_choices(1, 1, 3) == pytest.approx((4 * math.pi / 3) / (8 / 6))
    assert effective_choices(1, 0.01, 1000) == math.inf > effective_choices(1, 0.01, 1000, log=True) > 710
