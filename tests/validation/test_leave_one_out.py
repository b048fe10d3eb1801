import numpy as np
import pytest
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from rankone import LogisticRegression, leave_one_out

from twins import SlowLogistic, noisy_classes, refit_decisions, row_errors

LINE = np.arange(8.0)[:, None]


@pytest.mark.parametrize(("C", "loss"), [(0.01, 0.793999), (1, 0.541579), (100, 2.185787)])
def test_log_loss_on_eight_rows(C, loss):
    result = leave_one_out(LogisticRegression(C), LINE, [0, 0, 0, 1, 0, 1, 1, 1])
    assert result.mean_loss == pytest.approx(loss, abs=1e-6)
    assert result.mean_loss_bound <= 1e-6


def test_the_fields_agree_with_each_other():
    X, y = noisy_classes(60, 3, 3)
    names, weights = np.array(["c", "a", "b"])[y], np.linspace(1, 3, 60)
    estimator = LogisticRegression()
    result = leave_one_out(estimator, X, names, sample_weight=weights)
    assert not hasattr(estimator, "n_features_in_")
    np.testing.assert_array_equal(result.predicted, result.classes[result.proba.argmax(axis=1)])
    np.testing.assert_allclose(result.loss, -np.log(result.proba[names[:, None] == result.classes]))
    assert result.mean_loss == pytest.approx(np.average(result.loss, weights=weights))


def test_a_class_of_one_row_is_named_and_spoils_no_other_row():
    y = np.array([0, 0, 0, 1, 0, 1, 1, 2])
    with pytest.warns(UserWarning, match="infinite for row 7"):
        result = leave_one_out(LogisticRegression(), LINE, y)
    assert result.unscored_rows.tolist() == [7]
    assert result.loss[7] == np.inf
    assert result.mean_loss == pytest.approx(result.loss[:7].mean())
    np.testing.assert_allclose(result.decision[:7], refit_decisions(LINE, y, rows=range(7)), atol=1e-6)
    without = LogisticRegression().fit(LINE[:7], y[:7]).predict_proba(LINE[7:])[0]
    np.testing.assert_allclose(result.proba[7], [*without, 0], atol=1e-6)


def test_a_lone_row_of_two_classes():
    with pytest.warns(UserWarning, match="infinite for row 2"):
        result = leave_one_out(LogisticRegression(), LINE, np.arange(8) == 2)
    assert result.proba[2].tolist() == [1, 0]
    assert np.isfinite(result.mean_loss)


@pytest.mark.parametrize(("width", "n_classes"), [(3, 2), (3, 3), (70, 2)])
def test_groups_and_weightless_rows(width, n_classes):
    X, y = noisy_classes(40, width, n_classes)
    groups = np.r_[np.arange(30) % 7, 7 + np.arange(10)]
    weights = np.where(np.isin(np.arange(40), [3, 35]), 0, np.linspace(1, 2, 40))
    result = leave_one_out(LogisticRegression(), X, y, sample_weight=weights, groups=[f"p{g}" for g in groups])
    errors = row_errors(result.decision, refit_decisions(X, y, weights, groups=groups))
    assert (errors <= result.error_bound + 1e-11).all()
    assert result.error_bound.max() <= 1e-6


def test_a_weightless_row_gets_the_full_fit():
    X, y = noisy_classes(30, 2)
    result = leave_one_out(LogisticRegression(), X, y, sample_weight=np.arange(30) > 0)
    assert result.decision[0] == pytest.approx(SlowLogistic(X[1:], y[1:]).decision(X[:1])[0], abs=1e-6)


def test_balanced_weights_keep_their_full_data_values():
    X, y = noisy_classes(30, 2, seed=3)
    result = leave_one_out(LogisticRegression(class_weight="balanced"), X, y)
    np.testing.assert_allclose(result.decision, refit_decisions(X, y, compute_sample_weight("balanced", y)), atol=1e-6)


def test_a_pipeline_is_preprocessed_once():
    X, y = noisy_classes(30, 2)
    result = leave_one_out(make_pipeline(StandardScaler(), LogisticRegression()), X * 100, y)
    np.testing.assert_allclose(result.decision, refit_decisions(StandardScaler().fit_transform(X), y), atol=1e-6)


def test_rows_whose_removal_separates_the_classes_get_no_bound():
    with pytest.warns(ConvergenceWarning, match="rows 3, 4.*no single optimum"):
        result = leave_one_out(LogisticRegression(np.inf), LINE, [0, 0, 0, 1, 0, 1, 1, 1])
    assert np.flatnonzero(np.isinf(result.error_bound)).tolist() == [3, 4]


def test_a_tolerance_below_rounding_is_reported():
    X, y = noisy_classes(30, 2)
    with pytest.warns(ConvergenceWarning, match="Rounding"):
        result = leave_one_out(LogisticRegression(), X, y, tol=1e-20)
    assert 1e-20 < result.error_bound.max() < 1e-11


@pytest.mark.parametrize(
    ("C", "options", "cause"),
    [
        (np.inf, {}, "separated"),
        (1, {"groups": [1] * 8}, "one group"),
        (1, {"groups": [1, 2]}, "groups has shape"),
        (1, {"groups": [1, None, *"abcdef"]}, "missing .* at row 1"),
        (1, {"tol": 0}, "tol must be"),
    ],
)
def test_bad_input(C, options, cause):
    with pytest.raises(ValueError, match=cause):
        leave_one_out(LogisticRegression(C), LINE, np.arange(8) > 3, **options)


def test_other_libraries_estimators_are_refused():
    with pytest.raises(TypeError, match="got sklearn"):
        leave_one_out(linear_model.LogisticRegression(), LINE, np.arange(8) > 3)


def test_a_hessian_past_the_limit_is_refused_where_it_must_be_factored():
    with pytest.raises(ValueError, match=r"the limit is 10,000\. Use a finite C"):
        leave_one_out(LogisticRegression(np.inf), np.eye(400, 120), np.arange(400) % 100)
    with pytest.raises(ValueError, match=r"the limit is 10,000, .* a finite tol"):
        leave_one_out(LogisticRegression(), np.eye(4000, 120), np.arange(4000) % 100, tol=np.inf)
