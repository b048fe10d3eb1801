from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.kernel_approximation import RBFSampler
from sklearn.metrics import log_loss
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from rankone import LogisticRegression, LooSearchCV, leave_one_out
from rankone._evaluation import pruning
from rankone._evaluation.optimism import optimism_of
from rankone._evaluation.statistics.measures import MEASURES
from rankone._models.base.scorer import Accuracy
from rankone._models.logistic.scorer import LogisticScorer

from twins import SlowLogistic, noisy_classes, random_case

LINE = np.arange(8.0)[:, None]


def test_scores_are_minus_the_losses_in_the_order_given():
    y = [0, 0, 0, 1, 0, 1, 1, 1]
    search = LooSearchCV(LogisticRegression(), {"C": [100, 0.01, 1]}).fit(LINE, y)
    results = pd.DataFrame(search.cv_results_)
    np.testing.assert_allclose(results.mean_test_score, [-2.185787, -0.793999, -0.541579], atol=2e-6)
    assert results.rank_test_score.tolist() == [3, 2, 1]
    assert (search.best_params_, search.best_index_, search.best_estimator_.C) == ({"C": 1}, 2, 1)
    assert results.mean_train_score[2] == pytest.approx(-log_loss(y, search.predict_proba(LINE)))


def test_a_class_of_one_row_does_not_stop_a_search():
    with pytest.warns(UserWarning, match="infinite for row 7"):
        search = LooSearchCV(LogisticRegression()).fit(LINE, [0, 0, 0, 1, 0, 1, 1, 2])
    assert np.isfinite([*search.cv_results_["mean_test_score"], search.corrected_score_]).all()


@pytest.mark.slow
def test_a_large_search_finds_the_exact_winner_and_proves_that_the_rest_lose():
    X, y = load_digits(return_X_y=True)
    grid = np.logspace(-4, 3, 12)
    search = LooSearchCV(LogisticRegression(), {"C": grid}).fit(X, y % 2)
    exact = -np.array([leave_one_out(LogisticRegression(C), X, y % 2).mean_loss for C in grid])
    ceilings = search.cv_results_["test_score_ceiling"]
    assert search.best_index_ == exact.argmax()
    assert search.best_score_ == pytest.approx(exact.max(), abs=2e-6)
    assert (exact <= ceilings + 1e-6).all()
    assert np.delete(ceilings, search.best_index_).max() < search.best_score_
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], exact, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_l1_search_on_dependent_columns_finds_the_exact_winner(n_classes):
    X, y = make_classification(800, 10, n_informative=5, n_classes=n_classes, flip_y=0.1, random_state=0)
    grid = [0.003, 0.01, 0.03, 0.1, 0.3, 1, 10]
    search = LooSearchCV(LogisticRegression(l1_ratio=1), {"C": grid}).fit(X, y)
    exact = -np.array([leave_one_out(LogisticRegression(C, l1_ratio=1), X, y).mean_loss for C in grid])
    assert search.best_index_ == exact.argmax()
    assert search.best_score_ == pytest.approx(exact.max(), abs=2e-6)
    assert (exact <= search.cv_results_["test_score_ceiling"] + 1e-6).all()
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], exact, atol=1e-3)


@pytest.mark.parametrize("scale", [1e-4, 1, 1e5])
def test_the_default_grid_follows_the_units(scale):
    X, y = load_breast_cancer(return_X_y=True)
    search = LooSearchCV(LogisticRegression()).fit(StandardScaler().fit_transform(X) * scale, y)
    assert 0.2 < search.best_params_["C"] * scale**2 < 2


def test_pipelines_search_their_preprocessing_too():
    X, y = noisy_classes(80, 6)
    X = pd.DataFrame(X * 100).add_prefix("x")
    pipeline = Pipeline([("scale", StandardScaler()), ("pca", PCA()), ("model", LogisticRegression())])
    grid = {
        "pca__n_components": np.array([1, 6]),
        "scale": [StandardScaler(), "passthrough"],
        "model__C": [0.1, 1],
    }
    search = LooSearchCV(pipeline, grid).fit(X, y)
    assert not hasattr(pipeline["pca"], "components_")
    for params, score in zip(search.cv_results_["params"], search.cv_results_["mean_test_score"], strict=True):
        assert score == pytest.approx(-leave_one_out(pipeline.set_params(**params), X, y).mean_loss, abs=2e-6)
    refitted = pipeline.set_params(**search.best_params_).fit(X, y)
    np.testing.assert_allclose(search.predict_proba(X), refitted.predict_proba(X), atol=1e-9)
    assert list(LooSearchCV(pipeline).fit(X, y).best_params_) == ["model__C"]


@pytest.mark.parametrize(
    "step",
    [
        SelectKBest(k=1),
        SelectFromModel(LogisticRegression()),
        make_column_transformer((TargetEncoder(), [0])),
    ],
)
def test_a_step_that_uses_the_labels_is_refused(step):
    with pytest.raises(ValueError, match=f"{type(step).__name__}.*uses the labels"):
        LooSearchCV(make_pipeline(step, LogisticRegression())).fit(*noisy_classes(40, 3))


def test_a_step_that_fails_anyway_shows_its_own_error():
    with pytest.raises(ValueError, match="n_components=9"):
        LooSearchCV(make_pipeline(PCA(9), LogisticRegression())).fit(*noisy_classes(40, 3))


def test_a_candidate_with_no_optimum_is_left_out():
    with pytest.warns(FitFailedWarning, match="separated"):
        search = LooSearchCV(LogisticRegression(), {"C": [np.inf, 1.0]}).fit(LINE, np.arange(8) > 3)
    assert search.cv_results_["rank_test_score"].tolist() == [2, 1]


def test_groups_and_weights_reach_the_score():
    X, y = noisy_classes(60, 3)
    options = {"sample_weight": np.linspace(1, 2, 60), "groups": np.arange(60) // 2}
    search = LooSearchCV(LogisticRegression(), {"C": [0.1, 1]}).fit(X, y, **options)
    assert search.best_score_ == pytest.approx(
        -leave_one_out(search.best_estimator_, X, y, **options).mean_loss, abs=2e-6
    )
    low, high = search.corrected_score_interval_
    assert low < search.corrected_score_ <= search.best_score_ < high


def test_one_hard_row_does_not_blow_up_the_correction():
    rng = np.random.default_rng(11)
    X = rng.normal(size=(4040, 3))
    y = 2 * X[:, 0] + rng.logistic(size=4040) > 0
    search = LooSearchCV(LogisticRegression()).fit(X[:40], y[:40])
    assert -search.corrected_score_ == pytest.approx(log_loss(y[40:], search.predict_proba(X[40:])), abs=0.25)


@pytest.mark.slow
def test_the_correction_removes_the_luck_of_the_winner():
    # Every candidate's true loss is 1, so whatever the winner gains is luck.
    random = np.random.RandomState(0)
    tables = random.exponential(size=(60, 30, 100))
    winners, ones = [table[table.mean(axis=1).argmin()] for table in tables], np.ones(100)
    gains = [optimism_of(table, ones, None, random) for table in tables]
    corrected = np.array(
        [MEASURES["mae"].expected(own, own, ones, None, gain) for own, gain in zip(winners, gains, strict=True)]
    )
    assert tables.mean(axis=2).min(axis=1).mean() < 0.85
    assert corrected[:, 0].mean() == pytest.approx(1, abs=0.03)


@pytest.mark.slow
def test_the_interval_allows_for_the_luck_of_the_winner():
    random, ones, holds = np.random.RandomState(0), np.ones(100), []
    for _ in range(1000):
        table = random.exponential(size=(30, 100))
        winner = table[table.mean(axis=1).argmin()]
        _, low, high = MEASURES["mae"].expected(winner, winner, ones, None, optimism_of(table, ones, None, random))
        holds.append(low < 1 < high)
    assert np.mean(holds) >= 0.95


@given(st.integers(0, 2**31))
def test_a_searchs_estimates_are_one_newton_step_without_each_row(seed):
    case = random_case(seed, offsets=False)
    case.weights[-1] *= len(case.y) < 12
    scorer = LogisticScorer(LogisticRegression(**case.params), case.X, case.y, case.weights, None)
    found = scorer.score({}, Accuracy(np.inf, "estimate")).result.decision
    twin = SlowLogistic(case.X, case.y, case.weights, **case.params)
    weights, costs = twin.W, twin.costs
    for row in (0, len(case.y) - 1):
        twin.W, twin.costs = weights, costs * (np.arange(len(costs)) != row)
        twin.W = weights - twin.newton_step()[0]
        np.testing.assert_allclose(found[row], twin.decision(case.X[[row]])[0], atol=1e-4, rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_search_that_proves_no_winner_is_near_the_exact_one(l1_ratio):
    X, y = noisy_classes(500, 12, 4)
    model, grid = LogisticRegression(l1_ratio=l1_ratio), {"C": [0.003, 0.01, 0.03, 0.1, 0.3, 1, 10]}
    with mock.patch.object(pruning, "SMALL_WORK", 0):
        quick = LooSearchCV(model, grid, tol=np.inf).fit(X, y)
    exact = -np.array([leave_one_out(model.set_params(C=C), X, y).mean_loss for C in grid["C"]])
    assert exact[quick.best_index_] > exact.max() - 1e-3
    assert (exact <= quick.cv_results_["test_score_ceiling"] + 1e-6).all()
    np.testing.assert_allclose(quick.cv_results_["mean_test_score"], exact, atol=5e-3)


def test_a_candidate_whose_random_preprocessing_is_fitted_again_is_solved_again():
    X = np.random.default_rng(0).normal(size=(150, 3))
    features = RBFSampler(n_components=20)
    model, grid = make_pipeline(features, LogisticRegression(10)), {"rbfsampler__gamma": [0.2, 0.3, 0.4]}
    with mock.patch.object(pruning, "SMALL_WORK", 0):
        search = LooSearchCV(model, grid).fit(X, (X**2).sum(axis=1) > 2.4)
    # Stale weights on other features do worse than guessing.
    assert (search.cv_results_["mean_train_score"] > -0.5).all()
