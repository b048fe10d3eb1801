"""The kernel models against their dual problems, solved directly."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import rankone
from rankone import SVC, KernelLogisticRegression, KernelRegression, LooSearchCV, kernels, leave_one_out

from chunks import chunked
from twins import SlowLogistic, noisy_classes, slow_gaussian_process

KERNELS = {
    "rbf": lambda gaps: np.exp(-0.4 * (gaps**2).sum(axis=2)),
    "laplace": lambda gaps: np.exp(-0.4 * np.abs(gaps).sum(axis=2)),
    "additive": lambda gaps: np.exp(-0.4 * np.abs(gaps)).mean(axis=2),
}
RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(40, 3)), 2 * RANDOM.normal(size=(7, 3))
X[5] = X[6]
Y, WEIGHTS, GROUPS = np.sin(2 * X[:, 0]) + RANDOM.normal(size=40) / 5, RANDOM.uniform(0.5, 2, 40), np.arange(40) % 13


def gram(name, rows, others):
    return KERNELS[name](rows[:, None] - others)


def slow_classifier(name, rows, labels, weights, C):
    """The fit on an eigenvector factor, and the features of any rows."""
    values, vectors = np.linalg.eigh(gram(name, rows, rows))
    mapping = vectors[:, values > 1e-12] / np.sqrt(values[values > 1e-12])
    return SlowLogistic(
        gram(name, rows, rows) @ mapping, labels, weights, C
    ), lambda new: gram(name, new, rows) @ mapping


def slow_decision(name, rows, labels, weights, C, new):
    fit, features = slow_classifier(name, rows, labels, weights, C)
    logits = (fit.design(features(new)) @ fit.W.T).astype(float)
    return logits[:, 0] if logits.shape[1] == 1 else logits - logits.mean(axis=1, keepdims=True)


@parametrize_with_checks([KernelLogisticRegression(), KernelRegression(0.1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["laplace", "additive"])
@pytest.mark.parametrize("unit", [1, 300, 1e6])
def test_the_new_kernels_are_their_formulas(name, unit):
    kernel, rows = getattr(kernels, name.title())(0.4), X * [1, 1, unit] + 1e4
    far = np.vstack([rows[:5], NEW * unit, rows[:2] + np.array([1e9, 0, 0])])
    for store in (np.array, sparse.csr_array):
        np.testing.assert_allclose(kernel(store(far), store(rows)), gram(name, far, rows), rtol=1e-9, atol=1e-90)
    assert SVC(kernel=name).fit(X, Y > 0).certificate_.status == "optimal"


@pytest.mark.parametrize("name", KERNELS)
def test_regression_is_the_gaussian_process(name):
    model = KernelRegression(0.2, kernel=name, gamma=0.4).fit(X, Y, WEIGHTS)
    means, covariances, objective = slow_gaussian_process(lambda *rows: gram(name, *rows), 0.2, X, Y, WEIGHTS, NEW)
    found, errors = model.predict(NEW, return_std=True)
    np.testing.assert_allclose(found, means, atol=1e-8)
    np.testing.assert_allclose(errors**2, model.noise_variance_ * covariances.diagonal(), rtol=1e-6)
    np.testing.assert_allclose(model.kernel_(NEW, model.landmarks_) @ model.dual_coef_ + model.intercept_, found)
    assert (model.is_exact_, model.certificate_.status) == (True, "optimal")
    assert model.certificate_.objective == pytest.approx(objective, rel=1e-9)


@pytest.mark.parametrize("groups", [None, GROUPS], ids=["rows", "groups"])
@pytest.mark.parametrize("name", KERNELS)
def test_held_out_amounts_are_those_of_refits(name, groups):
    weights = WEIGHTS * (np.arange(40) != 3)
    loo = leave_one_out(KernelRegression(0.2, kernel=name, gamma=0.4), X, Y, sample_weight=weights, groups=groups)
    for row, units in ((row, np.arange(40) if groups is None else groups) for row in range(40)):
        rest = (units != units[row]) & (weights > 0)
        expected = slow_gaussian_process(
            lambda *rows: gram(name, *rows), 0.2, X[rest], Y[rest], weights[rest], X[[row]]
        )
        assert loo.predicted[row] == pytest.approx(expected[0][0], abs=1e-8)


@pytest.mark.parametrize(
    ("name", "n_classes", "groups"), [("rbf", 2, None), ("laplace", 3, None), ("additive", 2, GROUPS)]
)
def test_the_classifier_is_certified_and_held_out(name, n_classes, groups):
    labels, model = Y.argsort().argsort() * n_classes // 40, KernelLogisticRegression(5, kernel=name, gamma=0.4)
    proof, optimum = model.fit(X, labels, WEIGHTS).certificate_, slow_classifier(name, X, labels, WEIGHTS, 5)[0].optimum
    assert proof.status == "optimal"
    assert -1e-9 < proof.objective - optimum <= proof.gap + 1e-9
    np.testing.assert_allclose(model.decision_function(NEW), slow_decision(name, X, labels, WEIGHTS, 5, NEW), atol=1e-4)
    loo, units = (
        leave_one_out(model, X, labels, sample_weight=WEIGHTS, groups=groups),
        np.arange(40) if groups is None else groups,
    )
    for row in (0, 5, 21):
        rest = units != units[row]
        expected = slow_decision(name, X[rest], labels[rest], WEIGHTS[rest], 5, X[[row]])[0]
        np.testing.assert_allclose(loo.decision[row], expected, atol=loo.error_bound[row] + 1e-7)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_classifiers_error_is_laplaces(n_classes):
    labels = Y.argsort().argsort() * n_classes // 40
    model = KernelLogisticRegression(5, gamma=0.4).fit(X, labels)
    # Each class has a function of its own, whose intercept has a nearly flat prior.
    count, proba = (1 if n_classes == 2 else n_classes), model.predict_proba(X)
    prior = np.kron(5 * gram("rbf", *[np.vstack([X, NEW])] * 2) + 1e6, np.eye(count))
    blocks = [(np.diag(p) - np.outer(p, p))[-count:, -count:] for p in proba]
    curvature = sparse.block_diag([*blocks, np.zeros((len(NEW) * count,) * 2)]).toarray()
    posterior = np.linalg.solve(np.eye(len(prior)) + prior @ curvature, prior)[40 * count :, 40 * count :]
    centring = np.kron(np.eye(len(NEW)), np.eye(count) - (count > 1) / count)
    np.testing.assert_allclose(
        model.decision_std(NEW).ravel() ** 2, (centring @ posterior @ centring).diagonal(), rtol=1e-4
    )


def test_landmarks_certify_the_problem_on_their_span():
    rows, labels = noisy_classes(300, 3)
    model = KernelLogisticRegression(5, gamma=0.4, n_landmarks=20).fit(rows, labels)
    values, vectors = np.linalg.eigh(gram("rbf", model.landmarks_, model.landmarks_))
    optimum = SlowLogistic(gram("rbf", rows, model.landmarks_) @ (vectors / np.sqrt(values)), labels, C=5).optimum
    assert (model.is_exact_, len(model.landmarks_)) == (False, 20)
    assert -1e-8 < model.certificate_.objective - optimum <= model.certificate_.gap + 1e-8


def test_many_rows_get_landmarks_unasked():
    rows = np.random.default_rng(1).uniform(-3, 3, (3001, 1))
    model = KernelRegression(0.01).fit(rows, np.sin(rows[:, 0]))
    assert not model.is_exact_
    assert model.score(rows, np.sin(rows[:, 0])) > 0.999


@pytest.mark.parametrize("kind", [KernelRegression, KernelLogisticRegression])
def test_dask_gives_the_fit_in_memory(kind):
    rows, labels = noisy_classes(400, 3)
    target, model = (rows[:, 0] ** 2 + labels if kind is KernelRegression else labels), kind(n_landmarks=15)
    weights = np.arange(400) % 3.0
    here, there = clone(model).fit(rows, target, weights), clone(model).fit(*chunked(rows, target, weights))
    assert there.certificate_.objective == pytest.approx(here.certificate_.objective, rel=1e-7)
    lazy = there.predict(*chunked(rows))
    assert isinstance(lazy, da.Array)
    np.testing.assert_allclose(lazy.compute(), here.predict(rows), atol=1e-7)
    exact, found = leave_one_out(model, rows, target), leave_one_out(model, *chunked(rows, target), tol=np.inf)
    assert (np.abs(found.decision.compute() - exact.decision) <= found.error_bound.compute() + 1e-6).all()


def test_a_search_an_audit_and_a_file(tmp_path):
    rows = np.random.default_rng(2).normal(size=(90, 2))
    labels = np.where((np.hypot(*rows.T) > 1.1) ^ (np.arange(90) == (slip := np.hypot(*rows.T).argmin())), "out", "in")
    search = LooSearchCV(KernelLogisticRegression()).fit(rows, labels)
    assert search.best_score_ == pytest.approx(-leave_one_out(search.best_estimator_, rows, labels).mean_loss, abs=1e-5)
    assert rankone.audit(search.best_estimator_, rows, labels).index[0] == slip
    rankone.save(search, tmp_path / "model")
    loaded = rankone.load(tmp_path / "model").best_estimator_
    np.testing.assert_allclose(loaded.decision_std(rows), search.best_estimator_.decision_std(rows))
    np.testing.assert_array_equal(loaded.predict_proba(rows), search.predict_proba(rows))
    assert LooSearchCV(KernelRegression()).fit(X, Y).best_score_ > -0.4 * Y.var()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (KernelRegression(0), "alpha must be"),
        (KernelLogisticRegression(np.inf), "C must be a finite"),
        (KernelRegression(kernel="precomputed"), "only for SVC"),
        (KernelRegression(n_landmarks=0), "n_landmarks must be"),
        (KernelRegression(kernel=lambda X, Z: np.sin(X @ Z.T)), "not symmetric and positive"),
    ],
)
def test_bad_settings_are_named(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, Y > 0)


@given(st.integers(0, 2**31), st.sampled_from(list(KERNELS)), st.booleans())
def test_random_classifiers_are_within_their_gaps_and_bounds(seed, name, grouped):
    random = np.random.default_rng(seed)
    rows, C = random.normal(size=(n_rows := random.integers(12, 18), 3)), 10 ** random.uniform(-2, 2)
    labels, weights = np.arange(n_rows) % random.integers(2, 4), random.uniform(0.5, 2, n_rows)
    model, groups = KernelLogisticRegression(C, kernel=name, gamma=0.4), np.arange(n_rows) // (1 + grouped)
    proof, optimum = (
        model.fit(rows, labels, weights).certificate_,
        slow_classifier(name, rows, labels, weights, C)[0].optimum,
    )
    assert proof.status == "optimal" and -1e-9 * optimum <= proof.objective - optimum <= proof.gap + 1e-9 * optimum
    result = leave_one_out(model, rows, labels, sample_weight=weights, groups=groups)
    for row in random.choice(n_rows, 2):
        kept = groups != groups[row]
        exact = slow_decision(name, rows[kept], labels[kept], weights[kept], C, rows[[row]])[0]
        assert np.abs(result.decision[row] - exact).max() <= result.error_bound[row] + 1e-8
