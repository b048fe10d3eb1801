"""Measures against scikit-learn's, the searches that use them, and thresholds."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics

import rankone as library
from rankone import BasisRegression, LogisticRegression, LooSearchCV
from rankone._evaluation.statistics.measures import MEASURES, HeldRows, against_the_rest

from twins import noisy_classes


def held_rows(logits, y, weights):
    odds = against_the_rest(logits)
    return HeldRows(y, logits.argmax(axis=0), weights, None, softmax(logits, axis=0).T, odds, odds)


def table_of(n_rows, *, offset=0.0, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 3))
    is_yes = 2 * X[:, 0] + offset + random.logistic(size=n_rows) > 0
    return pd.DataFrame(X, columns=list("abc")).assign(y=np.where(is_yes, "yes", "no"))


@given(st.integers(0, 10**6), st.sampled_from([2, 3]))
def test_values_are_scikit_learns_and_pseudo_values_are_derivatives(seed, n_classes):
    random = np.random.default_rng(seed)
    logits, y = random.normal(size=(n_classes, 12))[:, random.integers(12, size=30)], np.arange(30) % n_classes
    held = held_rows(logits, y, weights := random.uniform(0.5, 2, 30))
    truth, proba = (y, held.proba[:, 1]) if n_classes == 2 else (np.eye(3)[y], held.proba)
    expected = {
        "auc": metrics.roc_auc_score(truth, proba, sample_weight=weights),
        "average_precision": metrics.average_precision_score(truth, proba, sample_weight=weights),
        "brier": metrics.brier_score_loss(y, proba, sample_weight=weights, scale_by_half=True),
        "log_loss": metrics.log_loss(y, held.proba, sample_weight=weights),
        "balanced_error_rate": 1 - metrics.balanced_accuracy_score(y, held.predicted, sample_weight=weights),
    }
    for name, value in expected.items():
        measure, nudged = MEASURES[name], held_rows(logits, y, weights + 1e-6 * (np.arange(30) == 7))
        assert measure.value(held) == pytest.approx(value)
        slope = (measure.mean_loss(nudged) - measure.mean_loss(held)) * 1e6 * weights.sum()
        assert measure.losses(held)[7] - measure.mean_loss(held) == pytest.approx(slope, abs=1e-4)


@pytest.mark.slow
def test_the_auc_of_coin_flips_is_not_dragged_down():
    """With a strong penalty, the plain pooled value is near 0."""
    tables = [table_of(30, seed=seed).assign(a=np.random.default_rng(99 + seed).normal(size=30)) for seed in range(40)]
    assert np.mean([library.fit(table, "y", C=1e-3).loo.auc for table in tables]) == pytest.approx(0.5, abs=0.07)
    large = table_of(400).assign(a=np.random.default_rng(9).normal(size=400))
    assert library.fit(large, "y", C=1e-5).loo.auc == pytest.approx(0.5, abs=0.1)


def test_a_search_by_another_measure():
    X, y = noisy_classes(80, 6)
    grid = {"C": [0.01, 1, 100]}
    loos = [library.leave_one_out(LogisticRegression(C), X, y) for C in grid["C"]]
    for scoring, slow in {
        "accuracy": lambda loo: np.mean(loo.predicted == y),
        "neg_brier_score": lambda loo: -metrics.brier_score_loss(y, loo.proba[:, 1]),
    }.items():
        search = LooSearchCV(LogisticRegression(), grid, scoring=scoring).fit(X, y)
        np.testing.assert_allclose(search.cv_results_["mean_test_score"], list(map(slow, loos)), atol=1e-4)
    search = LooSearchCV(LogisticRegression(), grid, scoring="roc_auc").fit(X, y)
    low, high = search.corrected_score_interval_
    assert 0.5 < low < search.corrected_score_ <= search.best_score_ < high <= 1
    search = LooSearchCV(BasisRegression(), {"alpha": [1.0]}, scoring="mae").fit(X, X[:, 0] ** 2)
    misses = library.leave_one_out(search.best_estimator_, X, X[:, 0] ** 2).predicted - X[:, 0] ** 2
    assert search.best_score_ == pytest.approx(-np.abs(misses).mean())
    with pytest.raises(ValueError, match="For amounts, `scoring` must be rmse or mae"):
        LooSearchCV(BasisRegression(), scoring="auc").fit(X, y)


@pytest.mark.slow
def test_a_rare_class_is_compared_by_auc():
    table, only = table_of(400, offset=-4.5), "L2 logistic,LDA"
    ranking = library.compare(table, "y", only=only)
    assert ranking.measure == "auc" and ranking.models[0].score > 0.8 and not ranking.baseline["tied"]
    assert ranking.baseline["score"] == pytest.approx(0.5) and ranking.baseline["behind"] > 0.3
    for name in ("error", "brier", "average-precision", "log-loss", "balanced-error"):
        ranking = library.compare(table, "y", only=only, measure=name)
        assert ranking.models[1].behind >= 0 and ranking.models[0].options["measure"] == name


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_threshold_for_a_recall_is_saved_and_holds(positive, rankone):
    table_of(1000, offset=-2).to_csv("t.csv", index=False)
    (new := table_of(5000, offset=-2, seed=1)).to_csv("new.csv", index=False)
    said = rankone(
        "fit", "t.csv", "--target", "y", "--C", 1, "--recall", 0.9, "--positive", positive, "--out", "m", "--json"
    )
    record, predicted = json.loads(said.stdout), library.load("m").predict(new)
    assert record["loo"]["recall"][positive == "yes"] == pytest.approx(0.9, abs=0.01)
    assert np.mean(predicted[new["y"] == positive] == positive) == pytest.approx(0.9, abs=0.04)
    rankone("predict", "m", "new.csv", "--out", "p.csv")
    assert pd.read_csv("p.csv")["prediction"].tolist() == predicted.tolist()


def test_a_threshold_for_a_cost_allows_for_balanced_probabilities(rankone):
    table = table_of(2000, offset=-3)
    plain, balanced = (library.fit(table, "y", C=1, miss_cost=9, balanced=own, out="m") for own in (False, True))
    assert plain.threshold.value == pytest.approx(0.1, abs=0.01) and balanced.threshold.value > 0.3
    assert np.mean(plain.model.predict(table) == balanced.model.predict(table)) > 0.97
    table.to_csv("t.csv", index=False)
    assert "overstate the chance of a rare class" in rankone("predict", "m", "t.csv").stderr
    with pytest.raises(library.InputError, match="cannot vouch"):
        library.fit(table[:40], "y", recall=0.95)
