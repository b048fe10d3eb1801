"""No gap is ever understated, by any solver, however early it is stopped."""

import warnings
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from rankone import LogisticRegression
from rankone._core import row_losses
from rankone._core.matrix import dense, few_vectors
from rankone._models.logistic.setup import prepare_problem
from rankone._models.logistic.solve import choose as logistic
from rankone._models.logistic.solve import curvature, gaps, sampled
from rankone._models.logistic.solve.curvature import Curvature
from rankone._models.logistic.solve.newton_cg import newton_cg

from twins import SlowLogistic, noisy_classes, random_case

seeds = st.integers(0, 2**31)


def problem_of(case):
    return prepare_problem(LogisticRegression(**case.params), case.X, case.y, case.weights).problem


@given(seeds)
def test_the_default_fit_is_optimal_and_reports_its_true_objective(seed):
    case = random_case(seed)
    model = LogisticRegression(**case.params).fit(case.X, case.y, case.weights)
    twin, certificate = SlowLogistic(case.X, case.y, case.weights, **case.params), model.certificate_
    assert certificate.status == "optimal"
    assert certificate.gap <= 1e-8 * certificate.objective
    assert certificate.objective == pytest.approx(twin.objective_of(model), rel=1e-8)
    assert certificate.objective - twin.optimum <= certificate.gap + 1e-11 * twin.optimum


@given(seeds, st.integers(0, 8), st.sampled_from([1e-1, 1e-3, 0.0]))
def test_the_gap_holds_when_stopped_early(seed, max_iter, tol):
    case = random_case(seed)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = LogisticRegression(**case.params, tol=tol, max_iter=max_iter).fit(case.X, case.y, case.weights)
    optimum = SlowLogistic(case.X, case.y, case.weights, **case.params).optimum
    assert model.certificate_.objective - optimum <= model.certificate_.gap + 1e-11 * optimum
    assert len(caught) == (model.certificate_.status != "optimal")


@given(seeds)
def test_each_bound_holds_around_the_optimum_and_on_any_subset_of_rows(seed):
    case, rng = random_case(seed), np.random.default_rng(seed)
    problem = problem_of(case)
    optimum = SlowLogistic(case.X, case.y, case.weights, **case.params).optimum
    best = logistic.solve(problem, tol=1e-12, max_iter=200).weights
    for distance in (0.5, 0.1, 1e-3):
        nudge = rng.normal(size=problem.shape)
        point = problem.evaluate(best + nudge * distance / np.abs(problem.matrix.dot(nudge)).max())
        proba = row_losses.probabilities(point.scores)
        rows = rng.permutation(len(case.y))[: rng.integers(2, len(case.y))]
        subset = problem.take(rows, problem.costs[rows])
        with np.errstate(all="ignore"):
            bounds = [
                gaps.newton_gap(problem, proba, point.gradient, problem.whitener(proba)),
                gaps.newton_gap(subset, proba[:, rows], point.gradient, subset.whitener(proba[:, rows])),
                gaps.penalty_gap(problem, point, proba),
            ]
        assert point.objective - optimum <= min(bounds) + 1e-11 * optimum


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("shape", [(300, 40), (30, 90)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_conjugate_gradients_reach_and_certify_the_optimum(shape, n_classes, fit_intercept):
    X, y = noisy_classes(*shape, n_classes)
    problem = prepare_problem(LogisticRegression(fit_intercept=fit_intercept), X + 3, y, np.ones(len(y))).problem
    start = problem.evaluate(problem.null_weights())
    certificate = newton_cg(problem, start, tol=1e-8, max_iter=50, max_products=2000).certificate
    assert certificate.status == "optimal"
    optimum = SlowLogistic(X + 3, y, fit_intercept=fit_intercept).optimum
    assert -1e-11 <= certificate.objective - optimum <= certificate.gap + 1e-11


def sorted_by_label(X, y):
    return X[np.argsort(y)], np.sort(y)


def with_rare_columns(X, y):
    X[:, :3] = 0
    X[[5, 900, 901, 20_001], [0, 1, 1, 2]] = 50
    return X, y


TALL = {
    "plain": lambda X, y: (X, y),
    "sorted": sorted_by_label,
    "rare columns": with_rare_columns,
    "rare class": lambda X, y: (X, np.arange(len(y)) == 777),
    "mixed units": lambda X, y: ((X + 1e4) * np.logspace(-3, 5, X.shape[1]), y),
    "float32 by column": lambda X, y: (np.asfortranarray(X + 5, dtype=np.float32), y),
    "strided": lambda X, y: (np.repeat(X, 2, axis=1)[:, ::2], y),
    "three classes": lambda X, y: (X, y + (X[:, 0] * X[:, 1] > 1)),
}


@pytest.mark.parametrize("change", TALL)
@pytest.mark.slow
def test_tall_data_is_certified_whatever_the_sample_misses(change):
    X, y = TALL[change](*noisy_classes(30_000, 36))
    model = LogisticRegression().fit(X, y)
    twin = SlowLogistic(X, y)
    assert model.certificate_.status == "optimal"
    assert twin.objective_of(model) - twin.optimum <= model.certificate_.gap + 1e-11 * twin.optimum
    assert model.certificate_.objective == pytest.approx(twin.optimum, rel=1e-8)


def test_tall_data_with_no_penalty_finds_separation_that_a_sample_misses():
    X, y = noisy_classes(30_000, 36)
    assert LogisticRegression(C=np.inf).fit(X, y).certificate_.status == "optimal"
    X[:, 7] = np.arange(len(y)) == 12_345
    with pytest.warns(UserWarning, match="separated along column 7:"):
        assert LogisticRegression(C=np.inf).fit(X, y).certificate_.status == "separated"


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_gradient_and_hessian_match_numerical_derivatives(n_classes):
    X, y = noisy_classes(25, 3, n_classes)
    problem = prepare_problem(LogisticRegression(), X, y, np.linspace(1, 2, 25)).problem
    point = problem.evaluate(np.random.default_rng(0).normal(size=problem.shape))
    proba = row_losses.probabilities(point.scores)
    hessian = problem.hessian(proba)
    for k, nudge in enumerate(1e-6 * np.eye(problem.n_unknowns)):
        up, down = (problem.evaluate(point.weights + sign * nudge.reshape(problem.shape)) for sign in (1, -1))
        assert (up.objective - down.objective) / 2e-6 == pytest.approx(point.gradient.flat[k], abs=1e-6)
        np.testing.assert_allclose((up.gradient - down.gradient).ravel() / 2e-6, hessian[k], atol=1e-6)


@given(seeds, st.integers(1, 60), st.booleans())
def test_gaps_hold_on_the_routes_of_large_data(seed, max_iter, is_tall):
    case = random_case(seed, max_rows=120)
    if is_tall:
        route = mock.patch.object(logistic, "is_tall", lambda problem: True)
    else:
        route = mock.patch.multiple(logistic, FEW_UNKNOWNS=0, FEW_FLOPS=0, MAX_ORDER=0)
    with (
        route,
        mock.patch.object(sampled, "_sample_size", lambda problem: max(problem.matrix.n_rows * 2 // 3, 1)),
        mock.patch.object(Curvature, "_repays_classes", property(lambda own: own._problem.n_classes > 2 and seed % 2)),
        mock.patch.multiple(dense, COPY_CELLS=0, BLOCK_CELLS=20, LONG_ROW=1),
        mock.patch.multiple(few_vectors, FEWEST_CELLS=1e9 * (seed % 3 == 0), SHORTEST_ROW=1),
        warnings.catch_warnings(action="ignore"),
    ):
        model = LogisticRegression(**case.params, max_iter=max_iter).fit(case.X, case.y, case.weights)
    twin, proof = SlowLogistic(case.X, case.y, case.weights, **case.params), model.certificate_
    assert proof.objective == pytest.approx(twin.objective_of(model), rel=1e-8)
    assert proof.objective - twin.optimum <= proof.gap + 1e-11 * twin.optimum


def test_a_factor_for_each_class_saves_products():
    X, y = load_digits(return_X_y=True)
    problem = prepare_problem(LogisticRegression(), X / 4, y, np.ones(len(y))).problem

    def products():
        with mock.patch.object(Curvature, "_times", autospec=True, side_effect=Curvature._times) as times:
            found = newton_cg(
                problem, problem.evaluate(problem.null_weights()), tol=1e-8, max_iter=50, max_products=900
            )
        assert found.certificate.status == "optimal"
        return times.call_count

    with mock.patch.object(curvature, "MOST_CELLS", 0):
        shared = products()
    assert products() < 0.7 * shared
