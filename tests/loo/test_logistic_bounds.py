"""Held-out scores equal refits, within their bounds, on every route."""

import tracemalloc
import warnings
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.datasets import load_breast_cancer, load_digits

from rankone import LogisticRegression, leave_one_out
from rankone._core import row_losses
from rankone._models.logistic.loo import class_blocks, refit, unfactored
from rankone._models.logistic.loo import exact as logistic
from rankone._models.logistic.loo.moments import Moments
from rankone._models.logistic.loo.removals import Optimum
from rankone._models.logistic.loo.series import Series
from rankone._models.logistic.loo.sweep import Sweep
from rankone._models.logistic.loo.unfactored import hessian_floor
from rankone._models.logistic.setup import prepare_problem
from rankone._models.logistic.solve.choose import solve

from twins import noisy_classes, random_case, refit_decisions, row_errors

seeds = st.integers(0, 2**31)


def assert_within_bounds(result, exact, rows=slice(None)):
    own_rounding = 1e-11 * (1 + np.abs(exact).max())
    assert (row_errors(result.decision[rows], exact) <= result.error_bound[rows] + own_rounding).all()


@pytest.mark.slow
@given(seeds)
def test_random_problems_at_every_tolerance(seed):
    case = random_case(seed, max_rows=26)
    exact = refit_decisions(case.X, case.y, case.weights, **case.params)
    for tol in (np.inf, 1e-2, 1e-6):
        with warnings.catch_warnings(record=True, action="always") as caught:
            result = leave_one_out(
                LogisticRegression(**case.params), case.X, case.y, sample_weight=case.weights, tol=tol
            )
        assert_within_bounds(result, exact)
        assert len(caught) == (result.error_bound.max() > tol)
    assert result.error_bound.max() < 1e-3


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("C", [0.01, np.inf])
def test_many_rows_where_one_step_and_the_series_finish(n_classes, C):
    X, y = noisy_classes(1500, 5, n_classes)
    results = [leave_one_out(LogisticRegression(C), X, y, tol=tol) for tol in (np.inf, 1e-6, 1e-8)]
    rows = np.argsort(results[0].error_bound)[[0, 300, 700, 1100, 1400, -3, -2, -1]]
    exact = refit_decisions(X, y, rows=rows, C=C)
    for result in results:
        assert_within_bounds(result, exact, rows)
        assert (row_errors(result.decision, results[-1].decision) <= result.error_bound + 1e-8).all()


@pytest.mark.parametrize(
    ("load", "n_classes", "C"), [(load_breast_cancer, 2, 1), (load_digits, 2, 1e3), (load_digits, 3, 1)]
)
@pytest.mark.slow
def test_the_hardest_rows_of_real_tables(load, n_classes, C):
    X, y = load(return_X_y=True)
    X, y = X[:700], y[:700] % n_classes
    result = leave_one_out(LogisticRegression(C), X, y)
    rows = np.r_[np.argsort(result.loss)[-3:], result.error_bound.argmax(), 0]
    assert result.error_bound.max() <= 1e-6
    assert_within_bounds(result, refit_decisions(X, y, rows=rows, C=C), rows)


@given(seeds, st.sampled_from([1e-4, 0.03, 0.5]), st.booleans())
@example(17274, 0.03, False)
def test_sweeps_and_the_series_give_the_gradient_without_the_row(seed, logit_change, in_groups):
    case = random_case(seed)
    problem = prepare_problem(LogisticRegression(**case.params), case.X, case.y, case.weights).problem
    with np.errstate(all="ignore"):
        optimum = Optimum(problem, problem.evaluate(solve(problem, tol=1e-8, max_iter=200).weights))
        rows = np.array([[0, 1, 2], [3, 1, 3], [2, 2, 2], [4, 0, 3], [1, 4, 1]]) if in_groups else np.arange(5)
        removals = optimum.without(rows)
        steps = np.random.default_rng(seed).normal(size=(5, problem.n_unknowns))
        steps *= logit_change / optimum.row_norms.max() / np.linalg.norm(steps, axis=1, keepdims=True)
        swept, floors = Sweep(optimum, 0.01)(removals, steps, np.float64, watch=True)
        compiled, same_floors = Sweep(optimum, 0.01, n_problems=10**9)(removals, steps, np.float64, watch=True)
        np.testing.assert_allclose(same_floors, floors, rtol=1e-9, atol=1e-9)
        exact = []
        for row, change in zip(rows, optimum.weight_changes(steps), strict=True):
            others = np.delete(np.arange(len(case.y)), row)
            gradient = problem.take(others, problem.costs[others]).evaluate(optimum.point.weights + change).gradient
            exact.append(optimum.whitener.matrix @ gradient.ravel())
        # These steps can be far longer than real ones, and the twin's gradient then has its own last digit.
        last_digit = np.finfo(float).eps * np.linalg.norm(exact, axis=1)
        assert (np.linalg.norm(np.array([swept, compiled]) - exact, axis=2) <= 10 * optimum.noise + last_digit).all()
        for series in (Series, Moments) if problem.n_classes == 2 else (Moments,):
            summed, slack = series(optimum)(removals, steps)
            assert (np.linalg.norm(summed - exact, axis=1) <= slack + 10 * optimum.noise).all()


@pytest.mark.slow
@given(seeds)
def test_random_groups_at_every_tolerance(seed):
    case, random = random_case(seed, max_rows=40), np.random.default_rng(seed)
    groups = random.integers(len(case.y) // random.choice([1, 2]), size=len(case.y))
    with warnings.catch_warnings(action="ignore"):
        options = {"sample_weight": case.weights, "groups": groups}
        with mock.patch.object(logistic, "MOST_GROUP_SCORES", 0):
            refitted = leave_one_out(LogisticRegression(**case.params), case.X, case.y, tol=1e-9, **options)
        for tol in (np.inf, 1e-2, 1e-6):
            result = leave_one_out(LogisticRegression(**case.params), case.X, case.y, tol=tol, **options)
            assert (np.isfinite(result.decision) == np.isfinite(refitted.decision)).all()
            errors = row_errors(*(np.nan_to_num(own.decision, posinf=0, neginf=0) for own in (result, refitted)))
            assert (errors <= result.error_bound + refitted.error_bound + 1e-11).all()
    assert result.error_bound.max() <= max(1e-6, 100 * refitted.error_bound.max())


def test_a_tall_table_of_three_classes_needs_few_sweeps():
    X, y = noisy_classes(12_000, 4, 3)
    with mock.patch.object(logistic._Answers, "sweep", autospec=True, side_effect=logistic._Answers.sweep) as sweep:
        result = leave_one_out(LogisticRegression(), X, y)
    one_step = leave_one_out(LogisticRegression(), X, y, tol=np.inf).error_bound
    assert sum(len(call.args[1]) for call in sweep.call_args_list) < (one_step > 1e-6).sum() / 4
    rows = np.argsort(one_step)[[9000, -300, -30, -1]]
    assert result.error_bound.max() <= 1e-6
    assert_within_bounds(result, refit_decisions(X, y, rows=rows), rows)


@pytest.mark.parametrize(("size", "store"), [(1, np.asarray), (1, csr_array), (3, np.asarray)])
def test_a_tall_table_needs_few_sweeps(size, store):
    X, y = noisy_classes(12_000, 8)
    X[::1000] *= 3
    groups = np.arange(len(y)) // size
    with mock.patch.object(logistic._Answers, "sweep", autospec=True, side_effect=logistic._Answers.sweep) as sweep:
        result = leave_one_out(LogisticRegression(), store(X), y, groups=groups, tol=1e-7 * size**2)
    one_step = leave_one_out(LogisticRegression(), X, y, groups=groups, tol=np.inf).error_bound
    assert sum(len(call.args[1]) for call in sweep.call_args_list) * size < (one_step > 1e-7 * size**2).sum() / 4
    for row in np.argsort(result.error_bound)[[3000, 9000, -300, -2, -1]]:
        kept = groups != groups[row]
        exact = LogisticRegression(tol=1e-15).fit(X[kept], y[kept]).decision_function(X[[row]])
        assert abs(result.decision[row] - exact[0]) <= result.error_bound[row] + 1e-10 <= 1.01e-7 * size**2


@contextmanager
def nothing_factored():
    with mock.patch.object(refit, "MAX_ORDER", 0), mock.patch("rankone._models.logistic.scorer.MAX_ORDER", 0):
        yield


def test_the_inverse_from_class_blocks_is_that_of_the_whole_hessian():
    X, y = noisy_classes(60, 7, 5)
    problem = prepare_problem(LogisticRegression(2, fit_intercept=False), X, y, np.linspace(0.5, 2, 60)).problem
    random = np.random.default_rng(0)
    proba = random.dirichlet(np.ones(5), 60).T
    gradients = random.normal(size=(3, *problem.shape))
    basis = row_losses.contrasts(5)
    inverse = class_blocks.InverseHessian(X, problem.costs, problem.penalty, proba)
    expected = np.linalg.solve(problem.hessian(proba), gradients.reshape(3, -1).T).T.reshape(gradients.shape)
    np.testing.assert_allclose(inverse.times((basis @ gradients).astype(np.float32)), basis @ expected, atol=1e-5)


@pytest.mark.parametrize("size", [1, 3])
def test_class_blocks_leave_the_refits_nothing_to_do_but_prove(size):
    X, y = noisy_classes(90, 6, 6)
    groups = np.arange(90) // size
    with nothing_factored(), mock.patch.object(unfactored, "Curvature", wraps=unfactored.Curvature) as further:
        result = leave_one_out(LogisticRegression(), X, y, groups=groups)
    assert further.call_count <= 3 and result.error_bound.max() <= 1e-6
    assert_within_bounds(result, refit_decisions(X, y, groups=groups))


@pytest.mark.slow
@given(seeds)
def test_bounds_hold_where_the_hessian_is_too_large_to_factor(seed):
    case = random_case(seed, max_rows=14)
    params = case.params | {"C": min(case.params["C"], 100)}
    exact = refit_decisions(case.X, case.y, case.weights, **params)
    with nothing_factored(), mock.patch.object(class_blocks, "FEWEST_PROBLEMS", 1 + 99 * (seed % 2)):
        for tol in (np.inf, 1e-3, 1e-6):
            with warnings.catch_warnings(action="ignore"):
                result = leave_one_out(
                    LogisticRegression(**params), case.X, case.y, sample_weight=case.weights, tol=tol
                )
            assert_within_bounds(result, exact)


@given(seeds)
def test_the_hessian_is_at_least_its_floor(seed):
    case = random_case(seed)
    params = case.params | {"C": min(case.params["C"], 1e4)}
    problem = prepare_problem(LogisticRegression(**params), case.X, case.y, case.weights).problem
    proba = np.random.default_rng(seed).dirichlet(np.full(problem.n_classes, 0.3), len(problem.labels)).T
    scales = np.tile(hessian_floor(problem, proba), problem.n_classes - 1) ** -0.5
    values = np.linalg.eigvalsh(problem.hessian(proba) * scales * scales[:, None])
    assert values[0] >= 1 - 1e-13 * values[-1]


def test_over_ten_thousand_unknowns_are_exact():
    X, y = np.random.default_rng(0).normal(size=(250, 140)) / 12, np.arange(250) % 75
    groups = np.arange(250) // 50
    result = leave_one_out(LogisticRegression(), X, y, groups=groups)
    exact = LogisticRegression(tol=1e-14).fit(X[50:], y[50:]).decision_function(X[:50])
    assert result.error_bound.max() <= 1e-6 and np.abs(result.decision[:50] - exact).max() <= 2e-6


def test_memory_does_not_grow_with_the_square_of_the_rows():
    X, y = noisy_classes(8000, 10)
    tracemalloc.start()
    leave_one_out(LogisticRegression(), X, y, tol=1e-8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(y) ** 2


@pytest.mark.parametrize("share", [0.3, 0.13])
def test_bounds_at_the_rounding_floor_hold_for_many_like_sparse_rows_sorted_by_class(share):
    rows = np.arange(100_000)
    x, y, groups = (rows % 50 < 2).astype(int), (rows > share * len(rows)).astype(int), rows % 2
    counts, positives = np.bincount(x[groups == 1]), np.bincount(x[groups == 1], y[groups == 1])
    design, penalty = np.array([[0, 1], [1, 1]], np.longdouble), np.array([1.0, 0.0])
    weights = np.zeros(2, np.longdouble)
    for _ in range(30):
        chances = 1 / (1 + np.exp(-design @ weights))
        hessian = (design.T * counts * chances * (1 - chances)) @ design + np.diag(penalty)
        gradient = design.T @ (counts * chances - positives) + penalty * weights
        weights -= np.linalg.solve(hessian.astype(float), gradient.astype(float))
    result = leave_one_out(LogisticRegression(), csr_array(x[:, None] * 1.0), y, groups=groups, tol=1e-12)
    assert (np.abs(result.decision - (design @ weights)[x]) <= result.error_bound)[groups == 0].all()
