import warnings

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from rankone import LogisticRegression, LooSearchCV, leave_one_out, logistic_path
from rankone._models.logistic.solve.lasso import working_set

from twins import noisy_classes, random_case, row_errors

seeds = st.integers(0, 2**31)
ratios = st.sampled_from([1.0, 1.0, 0.5, 0.01])


def objective_of(model, X, y, weights):
    losses = -model.predict_log_proba(X)[np.arange(len(y)), y]
    w = np.r_[model.coef_.ravel(), model.intercept_ * model.penalize_intercept]
    return model.C * weights @ losses + model.l1_ratio * np.abs(w).sum() + (1 - model.l1_ratio) / 2 * w @ w


def cvxpy_objective(model, X, y, weights):
    """The objective at CVXPY's solution, which no proven lower bound may exceed."""
    centre = X.mean(axis=0) * (model.fit_intercept and not model.penalize_intercept)
    units = np.maximum(np.abs(X - centre).max(axis=0), 1e-3)
    scaled, b = cp.Variable((len(model.coef_), X.shape[1])), cp.Variable((1, len(model.coef_)))
    logits = (X - centre) / units @ scaled.T + np.full((len(y), 1), float(model.fit_intercept)) @ b
    logits = cp.hstack([np.zeros((len(y), 1)), logits]) if len(model.coef_) == 1 else logits
    losses = cp.log_sum_exp(logits, axis=1) - cp.sum(cp.multiply(np.eye(y.max() + 1)[y], logits), axis=1)
    w = cp.hstack([scaled @ np.diag(1 / units), b.T * model.penalize_intercept])
    penalty = model.l1_ratio * cp.sum(cp.abs(w)) + (1 - model.l1_ratio) / 2 * cp.sum_squares(w)
    with warnings.catch_warnings(action="ignore"):
        cp.Problem(cp.Minimize(weights @ losses + penalty / model.C)).solve(cp.CLARABEL, canon_backend="SCIPY")
    coef = scaled.value / units
    peer = LogisticRegression.from_parameters(coef, b.value[0] * model.fit_intercept - coef @ centre)
    return objective_of(peer.set_params(**model.get_params()), X, y, weights)


def worst_violation(model, X, y):
    """Of the optimality conditions, as a share of the L1 weight."""
    residuals = (model.predict_proba(X) - np.eye(y.max() + 1)[y]).T[-len(model.coef_) :]
    slopes = model.C * residuals @ (X - X.mean(axis=0)) + (1 - model.l1_ratio) * model.coef_
    unmet = np.where(
        model.coef_, np.abs(slopes + model.l1_ratio * np.sign(model.coef_)), np.abs(slopes) - model.l1_ratio
    )
    return unmet.max() / model.l1_ratio


@parametrize_with_checks([LogisticRegression(l1_ratio=1.0), LogisticRegression(l1_ratio=0.5)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@given(seeds, ratios, st.sampled_from([0, 1, 3, None]))
@pytest.mark.filterwarnings("ignore:The fit is not proved optimal")
def test_random_problems_against_cvxpy(seed, l1_ratio, max_iter):
    case = random_case(seed, max_rows=25)
    model = LogisticRegression(l1_ratio=l1_ratio, max_iter=max_iter, **case.params).fit(case.X, case.y, case.weights)
    certificate, peer = model.certificate_, cvxpy_objective(model, case.X, case.y, case.weights)
    assert certificate.objective == pytest.approx(objective_of(model, case.X, case.y, case.weights), rel=1e-7)
    assert certificate.objective - certificate.gap <= peer * (1 + 1e-8)
    assert max_iter is not None or (certificate.status == "optimal" and certificate.objective <= peer * (1 + 2e-8))


@given(seeds, ratios)
def test_coordinate_descent_equals_the_factored_solver(seed, l1_ratio):
    X, y = noisy_classes(60, 30, 2 + seed % 2, seed=seed)
    model = LogisticRegression(10 ** (seed % 7 / 3 - 1.5), l1_ratio=l1_ratio)
    exact = model.fit(X, y).certificate_
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(working_set.WorkingSet, "is_factored", False)
        found = model.fit(X, y).certificate_
    assert found.status == "optimal"
    assert found.objective - found.gap - 1e-12 <= exact.objective == pytest.approx(found.objective, rel=2e-8)


@pytest.mark.parametrize("C", [1e-4, 1, 1e4])
def test_raw_columns_meet_the_optimality_conditions_with_exact_zeros(C):
    X, y = load_breast_cancer(return_X_y=True)
    model = LogisticRegression(C, l1_ratio=1).fit(X, y)
    assert worst_violation(model, X, y) < 1e-4
    assert np.count_nonzero(model.coef_) == {1e-4: 1, 1: 9, 1e4: 30}[C]
    shifted = LogisticRegression(C, l1_ratio=1).fit(X + 1e6 * (np.arange(30) == 3), y)
    np.testing.assert_allclose(shifted.coef_, model.coef_, rtol=1e-5)


@pytest.mark.parametrize("scale", [1e-100, 1e9, 1e100])
def test_scaling_the_columns_equals_scaling_c(scale):
    X, y = noisy_classes(80, 6)
    plain = LogisticRegression(0.2, l1_ratio=1).fit(X, y)
    np.testing.assert_allclose(
        LogisticRegression(0.2 / scale, l1_ratio=1).fit(X * scale, y).coef_ * scale, plain.coef_, atol=1e-7
    )


def test_a_far_outlier_does_not_excuse_a_loose_fit():
    X, y = noisy_classes(60, 3)
    exact = LogisticRegression(l1_ratio=1).fit(X, y)
    far = np.sign(exact.coef_) * 1e12
    model = LogisticRegression(l1_ratio=1).fit(np.r_[X, far], np.r_[y, 1])
    np.testing.assert_allclose(model.coef_, exact.coef_, atol=1e-4)


def test_a_warm_start_from_anywhere():
    X, y = noisy_classes(100, 8, 3)
    model = LogisticRegression(l1_ratio=1, warm_start=True).fit(X, y)
    exact = model.coef_.copy()
    assert model.fit(X, y).n_iter_[0] <= 1
    model.coef_ *= -1e4
    np.testing.assert_allclose(model.fit(X, y).coef_, exact, atol=1e-6)


@pytest.mark.parametrize(
    ("width", "n_classes", "l1_ratio"), [(900, 2, 1), (900, 2, 0.6), (600, 3, 1), (8, 4, 1), (8, 2, 0)]
)
def test_a_path_equals_single_fits_in_the_order_given(width, n_classes, l1_ratio):
    X, y = noisy_classes(70, width, n_classes)
    Cs = np.random.default_rng(0).permutation(np.r_[np.geomspace(0.01, 3, 30), 3, 1e3])
    path = logistic_path(X + 5, y, Cs, l1_ratio=l1_ratio)
    assert path.Cs.tolist() == Cs.tolist()
    for C, coef, intercept, certificate in zip(Cs, path.coefs, path.intercepts, path.certificates, strict=True):
        model = LogisticRegression(C, l1_ratio=l1_ratio).fit(X + 5, y)
        assert certificate.status == "optimal"
        assert certificate.objective - certificate.gap <= model.certificate_.objective * (1 + 1e-12)
        np.testing.assert_allclose(coef, model.coef_, atol=1e-3)
        model.coef_, model.intercept_ = coef, intercept
        assert objective_of(model, X + 5, y, np.ones(70)) == pytest.approx(certificate.objective, rel=1e-9)


@pytest.mark.parametrize("Cs", [[], [0], [np.nan], [[1]], 1, [np.inf]])
def test_a_path_needs_a_list_of_positive_numbers(Cs):
    with pytest.raises(ValueError, match="Cs must be"):
        logistic_path(*noisy_classes(10, 2), Cs)


def refits(model, X, y, weights, groups, rows):
    tight = LogisticRegression(**model.get_params() | {"tol": 1e-14})
    return np.array([tight.fit(X, y, weights * (groups != groups[row])).decision_function(X[[row]])[0] for row in rows])


@pytest.mark.slow
@given(seeds, ratios, st.sampled_from([1e-6, 1e-6, 1e-2, np.inf]), st.booleans())
@pytest.mark.filterwarnings("ignore:error_bound is above")
def test_leave_one_out_is_within_its_bounds_of_refits(seed, l1_ratio, tol, grouped):
    case = random_case(seed, max_rows=25)
    model, groups = LogisticRegression(l1_ratio=l1_ratio, **case.params), np.arange(len(case.y)) // (1 + grouped)
    result = leave_one_out(model, case.X, case.y, sample_weight=case.weights, groups=groups, tol=tol)
    exact = refits(model, case.X, case.y, case.weights, groups, range(len(groups)))
    assert (row_errors(result.decision, exact) <= result.error_bound + 1e-7 * (1 + np.abs(exact).max())).all()
    # Of several classes, one can be so well separated that rounding leaves its logit open.
    assert case.y.max() > 1 or np.isfinite(result.error_bound).all()


@pytest.mark.parametrize(("n_rows", "width", "n_classes", "C"), [(60, 400, 2, 1), (400, 12, 2, 0.1), (150, 10, 4, 0.3)])
def test_leave_one_out_meets_its_tolerance(n_rows, width, n_classes, C):
    X, y = noisy_classes(n_rows, width, n_classes)
    model, rows = LogisticRegression(C, l1_ratio=1), np.arange(0, n_rows, n_rows // 20)
    result = leave_one_out(model, X, y)
    assert result.error_bound.max() <= 1e-6
    assert row_errors(result.decision[rows], refits(model, X, y, np.ones(n_rows), np.arange(n_rows), rows)).max() < 1e-6


def test_one_step_bounds_on_a_large_table():
    X, y = noisy_classes(20_000, 8)
    X = np.c_[X, X[:, 0] > 0.3, X[:, 0] <= 0.3]
    model, rows = LogisticRegression(0.1, l1_ratio=1), np.arange(5)
    result = leave_one_out(model, X, y, tol=np.inf)
    exact = refits(model, X, y, np.ones(len(y)), np.arange(len(y)), rows)
    assert (row_errors(result.decision[rows], exact) <= result.error_bound[rows] + 1e-9).all()
    assert result.mean_loss_bound < 1e-4


def test_repeated_columns_leave_the_held_out_scores_unique():
    X, y = noisy_classes(50, 4)
    model = LogisticRegression(l1_ratio=1)
    repeated = leave_one_out(model, np.c_[X, X[:, :2], 3 - X[:, 0]], y)
    np.testing.assert_allclose(repeated.decision, leave_one_out(model, X, y).decision, atol=2e-6)


def test_a_row_that_alone_tells_two_columns_apart_gets_a_bound_that_covers_both():
    X, y = noisy_classes(50, 1, strength=4)
    X = np.c_[X, X]
    X[7, 1] += 1.0
    with pytest.warns(ConvergenceWarning, match="row 7, .* not unique"):
        result = leave_one_out(LogisticRegression(l1_ratio=1), X, y)
    alone = LogisticRegression(l1_ratio=1).fit(np.delete(X[:, :1], 7, 0), np.delete(y, 7))
    extremes = alone.decision_function(X[7][:, None])
    assert np.abs(extremes - result.decision[7]).max() <= result.error_bound[7] < 3 * np.ptp(extremes)


def test_a_row_alone_in_its_class_is_named():
    X, y = noisy_classes(30, 3)
    y[4] = 2
    with pytest.warns(UserWarning, match="infinite for row 4"):
        result = leave_one_out(LogisticRegression(l1_ratio=1), X, y)
    exact = LogisticRegression(l1_ratio=1).fit(np.delete(X, 4, 0), np.delete(y, 4)).predict_proba(X[[4]])[0]
    np.testing.assert_allclose(result.proba[4], [*exact, 0], atol=1e-6)


def test_a_search_spans_from_no_columns_to_many_and_finds_the_best():
    X, y = load_digits(n_class=2, return_X_y=True)
    y = np.where(np.arange(len(y)) % 9, y, 1 - y)[:120]
    search = LooSearchCV(LogisticRegression(l1_ratio=1)).fit(sparse.csr_array(X[:120]), y)
    Cs = search.cv_results_["param_C"].data
    assert np.count_nonzero(LogisticRegression(Cs[0] / 2, l1_ratio=1).fit(X[:120], y).coef_) == 0
    assert 0 < search.best_index_ < len(Cs) - 1
    near = [leave_one_out(LogisticRegression(C, l1_ratio=1), X[:120], y).mean_loss for C in Cs[:5]]
    assert -search.best_score_ == pytest.approx(min(near), abs=1e-6)
