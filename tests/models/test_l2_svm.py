"""L2-loss support vector machines, against LIBLINEAR and against refits."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import rankone
from rankone import L2SVC, L2SVR
from rankone._models.base.scorer import Accuracy
from rankone._models.l2_svm import loo as loo_module
from rankone._models.l2_svm.on_pool import PoolModel
from rankone._models.l2_svm.scorer import L2Scorer
from rankone._picking.learner import ActiveLearner
from rankone.kernels._products import inner_products, product


def problem(seed, n_classes):
    random = np.random.default_rng(seed)
    n_rows, width = random.integers(18, 40), random.integers(3, 60)
    X = sparse.random_array((n_rows, width), density=0.3, rng=random, format="csr")
    y = np.arange(n_rows) % n_classes if n_classes else X @ random.normal(size=width) + random.normal(size=n_rows) + 5
    weights = random.choice([0.5, 1, 3], n_rows) if seed % 2 else np.ones(n_rows)
    return X, y, weights, np.arange(n_rows) // 3 if seed % 3 == 0 else None, 10 ** random.uniform(-1.5, 1.5)


def refits(model, X, y, weights, groups):
    """Each row's scores, before any temperature."""
    groups, scores = np.arange(len(y)) if groups is None else groups, []
    for group in np.unique(groups):
        kept = groups != group
        scores.append(clone(model).set_params(tol=1e-13).fit(X[kept], y[kept], weights[kept])._scores(X[~kept]))
    return np.vstack(scores).T


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_fit_is_liblinears_and_its_gap_is_a_bound(n_classes):
    X, y, weights, _, C = problem(1, n_classes)
    peer = LinearSVC(C=C, tol=1e-8, dual=False).fit(X, y, weights)
    tight, loose = (L2SVC(C, tol=tol).fit(X, y, weights) for tol in (1e-12, 1e-2))
    np.testing.assert_allclose(tight.coef_ / tight.temperature_, peer.coef_, atol=1e-4)
    assert 0 <= loose.certificate_.objective - tight.certificate_.objective <= loose.certificate_.gap
    np.testing.assert_array_equal(tight.predict(X), tight.classes_[tight.predict_proba(X).argmax(axis=1)])


@pytest.mark.slow
@given(st.integers(0, 10**6), st.sampled_from([(2, "squared_hinge"), (3, "squared_hinge"), (2, "squared"), (0, None)]))
def test_held_out_scores_are_those_of_refits(seed, kind):
    X, y, weights, groups, C = problem(seed, kind[0])
    model = L2SVC(C, loss=kind[1]) if kind[0] else L2SVR(C)
    slow, fit = refits(model, X, y, weights, groups), model.solved(X, y, weights, 1e-10)
    for exact in (True, False):
        found, method, _ = fit.held_out(loo_module.L2Loo(X, groups), exact=exact)
        errors = np.abs(found.values + fit.centre - slow).max(axis=0)
        assert (errors <= found.bound + 1e-4).all()
        assert method == "one-step" or errors.max() < 1e-4


def test_with_many_support_rows_whole_folds_leave(monkeypatch):
    X, y, weights, _, C = problem(2, 2)
    monkeypatch.setattr(loo_module, "MOST_SUPPORT", 3)
    found, method, _ = L2SVC(C).solved(X, y, weights, 1e-10).held_out(loo_module.L2Loo(X, None), exact=False)
    folds = np.random.default_rng(0).permutation(len(y)) % 5
    slow = refits(L2SVC(C), X, y, weights, folds)
    np.testing.assert_allclose(found.values[:, np.argsort(folds, kind="stable")], slow, atol=0.02)
    assert method == L2Scorer(L2SVC(C), X, y, None, None).score({}, Accuracy(np.inf)).method == "5-fold"


def test_sparse_products_are_the_dense_ones():
    random = np.random.default_rng(0)
    dense = random.normal(size=(700, 90)) * (random.random((700, 90)) < np.geomspace(0.005, 1, 90))
    X = sparse.csr_array(dense)
    np.testing.assert_allclose(inner_products(X, X[:40]), dense @ dense[:40].T, atol=1e-12)
    np.testing.assert_allclose(product(X, dense[:3].T), dense @ dense[:3].T, atol=1e-12)


@pytest.mark.slow
def test_77_classes_of_wide_rows_are_scored_and_picked():
    random = np.random.default_rng(0)
    y = np.arange(385) % 77
    table = pd.DataFrame(random.normal(size=(77, 96))[y] + random.normal(size=(385, 96))).add_prefix("x")
    result = rankone.fit(table.assign(y=[f"c{own}" for own in y]), "y")
    assert (result.family, result.loo.method, result.loo.error_rate < 0.05) == ("l2-svm", "exact", True)
    campaign = rankone.Campaign(table, "y")
    campaign.tell(range(40), [f"c{own}" for own in y[:40]])
    # The classes that have no label yet are the ones in doubt.
    assert len(set(y[campaign.ask(20)]) - set(y[:40])) >= 16


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [L2SVC(), L2SVR()], ids=str)
def test_scikit_learns_conventions(model):
    failed = {own["check_name"] for own in check_estimator(model, on_fail=None) if own["status"] == "failed"}
    # The temperature is fitted to held-out rows, and a row leaves with all of its weight. And the check wants
    # predictions to 1e-7, which is finer than the solver's gap proves. The next test checks what does hold.
    assert failed <= {f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")}


@pytest.mark.parametrize("kind", [L2SVC, L2SVR])
def test_a_weight_equals_repeated_rows_to_the_solvers_accuracy(kind):
    random = np.random.default_rng(0)
    X = random.normal(size=(30, 4))
    y = np.arange(30) % 3
    counts = random.integers(0, 4, 30)
    repeated = kind().fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(kind().fit(X, y, counts).weights_, repeated.weights_, atol=1e-3)


def test_a_process_that_follows_changing_labels_is_the_one_solved_afresh():
    random = np.random.default_rng(0)
    dense = random.normal(size=(260, 60)) * (random.random((260, 60)) < np.linspace(0.01, 0.6, 60))
    model = PoolModel(sparse.csr_array(dense))
    kernel = dense @ dense.T + 1
    arrivals = random.permutation(260)
    growing = [np.sort(arrivals[:count]) for count in (1, 2, 70, 71, 72, 140, 141, 210, 211, 212)]
    with_one_gone, with_a_repeat = growing[-1][1:], np.r_[growing[-1], growing[-1][0]]
    steps = [(rows, 1.0) for rows in (*growing, with_one_gone, with_a_repeat, with_a_repeat)] + [(growing[-1], 3.0)]
    for rows, C in steps:
        weights = 1.0 + rows % 3
        process = model.process(rows, C, weights)
        inverse = np.linalg.inv(kernel[np.ix_(rows, rows)] + np.diag(0.5 / C / weights))
        targets = random.normal(size=(2, len(rows)))
        fitted, held_out = process.solve(targets)
        np.testing.assert_allclose(model.scores(fitted), kernel[:, rows] @ inverse @ targets.T, atol=1e-8)
        np.testing.assert_allclose(held_out, targets - targets @ inverse / np.diag(inverse), atol=1e-8)
        posterior = (kernel - kernel[:, rows] @ inverse @ kernel[rows]) * 2 * C
        covariances, variances = process.covariances(model.pool, 9)
        np.testing.assert_allclose(covariances, posterior[:, :9], atol=1e-8)
        np.testing.assert_allclose([variances, process.variances(model.pool)], [np.diag(posterior)] * 2, atol=1e-8)


@pytest.mark.parametrize(("dtype", "scale"), [(np.float64, 1e6), (np.float32, 1e3)])
def test_long_repeated_rows_told_one_at_a_time_are_fitted_as_well_as_all_at_once(dtype, scale):
    random = np.random.default_rng(0)
    X = sparse.csr_array(np.tile(random.random((60, 20)) * (random.random((60, 20)) < 0.3), (2, 1)))
    y = X @ random.normal(size=20)
    pool = (X * scale).astype(dtype)
    learner = ActiveLearner(L2SVR(), pool, random_state=0)
    for row in random.permutation(120)[:90]:
        learner.tell([row], [y[row]])
        model = learner.estimator_
    assert np.abs(model.predict(pool) - y).max() < 0.1
