"""Leave-one-out and active learning on a Dask collection."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from rankone import ActiveLearner, BasisRegression, GaussianClassifier, LogisticRegression, leave_one_out
from rankone.basis import Polynomial

from chunks import chunked, uneven
from twins import noisy_classes, random_case, refit_decisions, row_errors

pytestmark = pytest.mark.slow


@settings(max_examples=settings().max_examples // 3)
@given(st.integers(0, 2**31))
def test_one_step_bounds_are_true(seed):
    case = random_case(seed, max_rows=26)
    X, y, weights = chunked(case.X, case.y, case.weights, lengths=uneven(len(case.y), seed, 1))
    result = leave_one_out(LogisticRegression(**case.params), X, y, sample_weight=weights, tol=np.inf)
    exact = refit_decisions(case.X, case.y, case.weights, **case.params)
    decision, bound = da.compute(result.decision, result.error_bound)
    assert (row_errors(decision, exact) <= bound + 1e-11 * (1 + np.abs(exact).max())).all()


@pytest.mark.parametrize(("C", "l1_ratio", "n_classes"), [(1, 0, 2), (300, 0, 3), (3, 0.5, 2), (3, 0.5, 3)])
def test_a_rare_category_leaves_every_bound_finite(C, l1_ratio, n_classes):
    X, y = noisy_classes(1000, 3, n_classes)
    X = np.column_stack([X, np.arange(1000) < 1, (np.arange(1000) > 0) & (np.arange(1000) < 4)])
    model = LogisticRegression(C, l1_ratio=l1_ratio)
    result, exact = leave_one_out(model, *chunked(X, y), tol=np.inf), leave_one_out(model, X, y)
    decision, bound = da.compute(result.decision, result.error_bound)
    if n_classes > 2:
        exact.decision[:] -= exact.decision.mean(axis=1, keepdims=True)
    assert np.isfinite(bound).all()
    assert (row_errors(decision, exact.decision) <= bound + 2e-6).all()
    assert abs(result.mean_loss - exact.mean_loss) <= min(0.01, result.mean_loss_bound)


def test_one_step_values_are_tight_on_tall_data_and_say_what_they_are(client):
    X, y = noisy_classes(20_000, 4)
    with pytest.warns(ConvergenceWarning, match="pass tol=numpy.inf"):
        result = leave_one_out(LogisticRegression(), *chunked(X, y, lengths=(15_000, 5000)), tol=1e-9)
    assert isinstance(result.proba, da.Array)
    assert result.mean_loss_bound < 1e-5
    assert result.mean_loss == pytest.approx(result.loss.mean().compute(), rel=1e-12)
    assert abs(result.mean_loss - leave_one_out(LogisticRegression(), X, y).mean_loss) < result.mean_loss_bound + 1e-6


@pytest.mark.parametrize(
    "model",
    [*(GaussianClassifier(kind) for kind in ("tied", "full", "diag")), BasisRegression(Polynomial(2), alpha=0.1)],
    ids=repr,
)
def test_closed_forms_are_those_in_memory(model):
    X, y = noisy_classes(300, 3, 3)
    X[17] *= 1e4
    weights = np.arange(300) % 3.0
    result = leave_one_out(model, *chunked(X, y), sample_weight=weights, tol=np.inf)
    exact = leave_one_out(model, X, y, sample_weight=weights, tol=np.inf)
    decision, bound, predicted = da.compute(result.decision, result.error_bound, result.predicted)
    assert (row_errors(decision, exact.decision) <= bound + exact.error_bound).all()
    assert np.median(bound) < 1e-6
    np.testing.assert_allclose(predicted, exact.predicted, rtol=1e-5, atol=1e-8)


def test_a_row_that_no_other_predicts_is_named():
    X, y = noisy_classes(200, 2)
    y[150] = 7
    with pytest.warns(UserWarning, match="infinite for row 150"):
        result = leave_one_out(LogisticRegression(), *chunked(X, y), tol=np.inf)
    assert result.unscored_rows.tolist() == [150]
    assert np.isfinite(result.mean_loss)


def test_a_row_with_no_closed_form_is_refitted():
    X, y = noisy_classes(200, 2)
    X = np.column_stack([X, np.arange(200) == 150])
    found, expected = (leave_one_out(BasisRegression(), *data, tol=np.inf) for data in (chunked(X, y), (X, y)))
    np.testing.assert_allclose(found.decision.compute(), expected.decision, atol=1e-9)


def assert_same_picks(model, strategy, n_classes, *, priced=False):
    X, y = noisy_classes(3000, 4, n_classes or 2)
    y, costs = y if n_classes else X.sum(axis=1), 1 + np.arange(3000) % 3.0 if priced else None
    near, far = (
        ActiveLearner(clone(model), pool, strategy=strategy, costs=costs, random_state=0) for pool in (X, *chunked(X))
    )
    for learner in (near, far):
        learner.tell(np.arange(0, 3000, 100), y[::100])
        learner.skip([5, 2999])
    for _ in range(2):
        rows = near.ask(4)
        np.testing.assert_array_equal(far.ask(4), rows)
        np.testing.assert_allclose(far.scores_, near.scores_, rtol=1e-6)
        np.testing.assert_allclose(far.variance_left_, near.variance_left_, rtol=1e-6)
        for learner in (near, far):
            learner.tell(rows[:3], y[rows[:3]])
    np.testing.assert_array_equal(far.ask_random(5), near.ask_random(5))


@pytest.mark.parametrize("strategy", ["auto", "variance", "variance_reduction", "margin", "random"])
@pytest.mark.parametrize(("model", "n_classes"), [(LogisticRegression(), 2), (GaussianClassifier(), 3)], ids=repr)
def test_picks_are_those_in_memory(model, n_classes, strategy):
    assert_same_picks(model, strategy, n_classes, priced=n_classes == 3)


def test_picks_for_regression():
    assert_same_picks(BasisRegression(Polynomial(2)), "auto", 0)


def test_picks_from_worker_processes(client):
    assert_same_picks(LogisticRegression(), "auto", 3)


def test_a_pool_runs_out_with_no_repeats():
    X = noisy_classes(12, 2)[0]
    learner = ActiveLearner(LogisticRegression(), *chunked(X))
    assert sorted([*learner.ask(5), *learner.ask(50)]) == list(range(12))
    assert not len(learner.ask(1))
