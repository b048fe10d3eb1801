import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.api import OLS, add_constant

from rankone import SVC, BasisRegression, GaussianClassifier, LogisticRegression, LooSearchCV, audit, datasets
from rankone._evaluation.statistics.paired import paired_interval

CLASSIFIERS = [
    LogisticRegression(),
    LogisticRegression(l1_ratio=1),
    GaussianClassifier("full"),
    SVC(),
    make_pipeline(StandardScaler(), SVC(kernel="linear")),
    LooSearchCV(LogisticRegression()),
]


@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=repr)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_flipped_labels_come_first(estimator, n_classes):
    X, codes = datasets.make_gaussians(120, 7 * np.eye(3)[:n_classes], random_state=0)
    codes[[4, 40, 100]] = (codes[[4, 40, 100]] + 1) % n_classes
    y = np.array(["a", "b", "c"])[codes]
    rows = audit(estimator, pd.DataFrame(X, index=np.arange(120) + 500), pd.Series(y))
    assert set(rows.row[:3]) == {4, 40, 100}
    assert rows.contradicted[:3].all()
    assert (rows.contradicted == (rows.label != rows.predicted)).all()
    assert (rows.index == rows.row + 500).all()
    assert rows.loss.is_monotonic_decreasing
    assert rows.reason[504].startswith(f"Labelled '{y[4]}', but the other rows say '{rows.predicted[504]}'")
    assert ((rows.reason != "") == (rows.contradicted | rows.influential)).all()
    assert not hasattr(estimator, "classes_")


@pytest.mark.parametrize("estimator", [LogisticRegression(3), GaussianClassifier()], ids=repr)
def test_loss_and_influence_equal_refits(estimator):
    X, y = datasets.make_logistic(30, [2, -2], random_state=0)
    weights = np.arange(30) % 3
    rows = audit(estimator, X, y, sample_weight=weights).sort_index()

    def loss(row, weights):
        return -clone(estimator).fit(X, y, weights).predict_log_proba(X[[row]])[0, y[row]]

    held_out = np.array([loss(row, weights * (np.arange(30) != row)) for row in range(30)])
    np.testing.assert_allclose(rows.loss, held_out, atol=1e-3)
    np.testing.assert_allclose(rows.influence, held_out - [loss(row, weights) for row in range(30)], atol=1e-3)
    np.testing.assert_allclose(rows.probability, np.exp(-held_out), atol=1e-3)


def test_regression_tells_a_bad_label_from_a_lever():
    rng = np.random.default_rng(0)
    X = np.r_[[[0.0], [12.0]], rng.normal(size=(60, 1))]
    y = X[:, 0] + np.r_[4.0, 1.2, 0.5 * rng.normal(size=60)]
    rows = audit(BasisRegression(), X, y)
    assert rows.row[rows.contradicted].tolist() == [0]
    assert rows.influential[1]
    assert rows.reason[1].startswith("It moves the fit")
    cooks = OLS(y, add_constant(X)).fit().get_influence().cooks_distance[0]
    assert spearmanr(rows.sort_index().influence, cooks).statistic > 0.999


def test_an_exact_fit_has_no_suspects():
    X = np.arange(20.0)[:, None]
    assert (audit(BasisRegression(), X, 3 * X[:, 0] + 0.1).reason == "").all()
    assert (audit(LooSearchCV(BasisRegression()), X**3, X[:, 0] ** 3).reason == "").all()


@pytest.mark.parametrize("estimator", [LogisticRegression(), SVC(), GaussianClassifier()], ids=repr)
def test_a_class_of_one_row_is_first(estimator):
    X, y = datasets.make_gaussians(40, random_state=0)
    y[7] = 2
    with pytest.warns(UserWarning, match="infinite for row 7"):
        first = audit(estimator, X, y).iloc[0]
    assert (first.row, first.loss, first.influence) == (7, np.inf, 0)
    assert "No other row" in first.reason


@pytest.mark.parametrize(("n_rows", "group_size"), [(30, 1), (300, 1), (300, 10)])
def test_paired_intervals_cover(n_rows, group_size):
    rng, groups = np.random.default_rng(0), np.arange(n_rows) // group_size
    draws = rng.choice([-1.0, 0.0, 1.0], (1000, n_rows // group_size), p=[0.05, 0.85, 0.1])[:, groups]
    ends = np.array([paired_interval(draw, np.ones(n_rows), groups, 1, 1 / n_rows) for draw in draws])
    assert 0.92 < np.mean((ends[:, 0] <= 0.05) & (ends[:, 1] >= 0.05)) < 0.995
