"""The updates against dense algebra, and what the picks are for."""

import numpy as np
import pytest
from sklearn import linear_model

from rankone import ActiveLearner, BasisRegression, LogisticRegression
from rankone._picking.strategies.information import UNDETERMINED, Information, Tracker
from rankone._picking.strategies.space import Space
from rankone.basis import Polynomial, Radial

from twins import noisy_classes


def dense_variances(design, weights, ridge):
    inverse = np.linalg.inv(design.T * weights @ design + np.diag(np.r_[np.full(design.shape[1] - 1, ridge), 0]))
    return design @ inverse @ design.T


@pytest.mark.parametrize("ridge", [0.0, 0.5])
@pytest.mark.slow
def test_every_update_matches_dense_algebra_after_ten_thousand(ridge):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4)) * [1, 10, 0.1, 1]
    design, counts = np.c_[X, np.ones(60)], np.zeros(60)
    tracker = Tracker(Information(Space(X + 1e3, fit_intercept=True, ridge=ridge), np.arange(0), np.ones(0)))
    for step in range(10_000):
        before, _, _ = tracker.variances.copy(), tracker.influences, tracker.total
        row, weight = step % 60, rng.uniform(0.1, 2)
        tracker.add(row, weight)
        counts[row] += weight
        assert (tracker.variances <= np.where(before.max() < UNDETERMINED, before, np.inf)).all()
        if step in (5, 100, 9999):
            covariances = dense_variances(design, counts, ridge)
            np.testing.assert_allclose(tracker.variances, covariances.diagonal(), rtol=1e-8)
            np.testing.assert_allclose(tracker.influences, (covariances**2).mean(axis=0), rtol=1e-7)
            assert tracker.total == pytest.approx(covariances.diagonal().mean(), rel=1e-8)
            assert tracker.variances[row] == pytest.approx(before[row] / (1 + weight * before[row]), rel=1e-7)


@pytest.mark.parametrize("strategy", ["variance", "variance_reduction"])
@pytest.mark.parametrize("model", [BasisRegression(), BasisRegression(alpha=2.0), LogisticRegression(0.5)])
def test_a_batch_equals_trying_every_row(strategy, model):
    X, y = noisy_classes(50, 3)
    learner = ActiveLearner(model, X, strategy=strategy)
    learner.tell(range(10), y[:10])
    design, chosen = np.c_[X, np.ones(50)], np.arange(50) < 10
    weights = learner.estimator_.predict_proba(X).prod(axis=1) if hasattr(model, "C") else np.ones(50)

    def variances(counted):
        return dense_variances(design, weights * counted, getattr(model, "alpha", 2.0)).diagonal()

    for row, score, left in zip(learner.ask(8), learner.scores_, learner.variance_left_, strict=True):
        falls = [(variances(chosen) - variances(chosen | (np.arange(50) == k))).mean() for k in range(50)]
        gains = np.where(chosen, 0, weights * variances(chosen) if strategy == "variance" else falls)
        chosen[row] = True
        assert (row, score, left) == pytest.approx((gains.argmax(), gains.max(), variances(chosen).mean()))


@pytest.mark.parametrize("strategy", ["auto", "variance", "variance_reduction"])
def test_the_first_picks_span_the_basis(strategy):
    years = np.linspace(2000, 2024, 500)[:, None]
    learner = ActiveLearner(BasisRegression(Polynomial(6)), years, strategy=strategy)
    learner.tell(rows := learner.ask(7), np.cos(rows / 100))
    assert np.isinf(learner.variance_left_).tolist() == [True] * 6 + [False]
    assert learner.variance_left_[-1] < 3
    assert learner.estimator_.rank_ == 7


def test_a_direction_that_only_skipped_rows_hold_does_not_spoil_the_picks():
    X = np.c_[noisy_classes(50, 3)[0], np.arange(50) == 49]
    learner, plain = (ActiveLearner(BasisRegression(), pool, strategy="variance") for pool in (X, X[:49, :3]))
    learner.skip([49])
    for each in (learner, plain):
        each.tell(range(6), range(6))
    np.testing.assert_array_equal(learner.ask(10), plain.ask(10))


def test_repeated_variance_picks_approach_the_cubics_optimal_design():
    x = np.linspace(-1, 1, 201)
    picks = np.abs(
        x[ActiveLearner(BasisRegression(Polynomial(3)), x[:, None], strategy="variance", repeats=True).ask(400)]
    )
    assert np.mean(picks == 1) == pytest.approx(0.5, abs=0.01)
    assert np.median(picks[picks < 1]) == pytest.approx(0.4472, abs=0.01)


def test_radial_centres_come_from_the_pool_and_stay_put():
    x = np.linspace(0, 10, 100)[:, None]
    learner = ActiveLearner(BasisRegression(Radial(5), alpha=0.1), x)
    learner.tell([0, 1, 2], [1, 2, 3])
    np.testing.assert_array_equal(learner.estimator_.basis_.centers_, Radial(5).fit(x).centers_)


def test_margin_takes_the_closest_calls():
    X, y = noisy_classes(200, 3, 3)
    learner = ActiveLearner(LogisticRegression(), X, strategy="margin")
    learner.tell(range(30), y[:30])
    proba = np.sort(learner.estimator_.predict_proba(X[30:]), axis=1)
    np.testing.assert_array_equal(learner.ask(5), 30 + np.argsort(proba[:, -1] - proba[:, -2])[:5])


def test_auto_does_not_chase_outliers():
    X, y = noisy_classes(1000, 5)
    X[-30:] *= 30
    asked = {}
    for strategy in ("auto", "variance"):
        learner = ActiveLearner(LogisticRegression(), X, strategy=strategy, random_state=0)
        learner.tell(range(10), y[:10])
        for _ in range(6):
            learner.tell(rows := learner.ask(5), y[rows])
        asked[strategy] = (learner.labelled_ >= 970).sum()
    # Its few random picks may land on one, as 3% of the pool is outliers.
    assert asked["auto"] <= 1
    assert asked["variance"] >= 5


def test_telling_a_row_again_corrects_it():
    learner = ActiveLearner(BasisRegression(), [[0], [1], [2]])
    learner.tell([0, 1], [0, 5])
    learner.tell(1, 1)
    assert learner.estimator_.predict([[2]]) == pytest.approx([2])


def test_only_a_random_sample_estimates_the_pools_error():
    X, y = noisy_classes(1500, 4, strength=5)
    learner = ActiveLearner(LogisticRegression(), X, random_state=0)
    for _ in range(10):
        learner.tell(rows := learner.ask(30), y[rows])
    with pytest.raises(ValueError, match="does not estimate the pool's error"):
        learner.pool_error()
    active = set(learner.labelled_)
    rows = learner.ask_random(300)
    with pytest.raises(ValueError, match="biased until"):
        learner.pool_error()
    learner.tell(rows, y[rows])
    assert len(set(rows) - active) == 300
    assert len(active & set(learner.random_rows_)) > 40
    estimate = learner.pool_error()
    assert estimate.interval[0] < 1 - learner.estimator_.score(X, y) < estimate.interval[1] < estimate.error + 0.05


@pytest.mark.parametrize(
    ("estimator", "options", "cause"),
    [
        (BasisRegression(), {"strategy": "margin"}, "needs a classifier"),
        (BasisRegression(), {"strategy": "best"}, "strategy must be"),
        (BasisRegression(), {"costs": [1, 0]}, "row 1 costs 0"),
        (linear_model.Ridge(), {}, "one of rankone's estimators"),
    ],
)
def test_bad_input(estimator, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        ActiveLearner(estimator, [[0], [1]], **options)
