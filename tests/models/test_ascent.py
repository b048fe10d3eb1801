import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from rankone import LogisticRegression, load, save

from twins import noisy_classes

unsettled = pytest.mark.filterwarnings("ignore:The fit is not proved optimal")


def slow_epoch(W, A, y, weights, batches, rate, C, l1_ratio, penalised):
    for rows in batches:
        logits, share = A[rows] @ W.T, rate * len(rows) / (C * len(y)) * penalised
        proba = expit(logits) if len(W) == 1 else softmax(logits, axis=1)
        misses = np.eye(y.max() + 1)[y[rows]][:, -len(W) :] - proba
        W = (1 - share * (1 - l1_ratio)) * W + rate * (misses.T * weights[rows]) @ A[rows]
        W = np.sign(W) * np.maximum(np.abs(W) - share * l1_ratio, 0)
    return W


def threes_and_fives():
    X, y = load_digits(return_X_y=True)
    rows = np.flatnonzero((y == 3) | (y == 5))[:100]
    return (X[rows] > 7).astype(float), (y[rows] == 5).astype(int)


@unsettled
@parametrize_with_checks([LogisticRegression(solver="gradient")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@unsettled
@pytest.mark.parametrize("solver", ["gradient", "sga"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("l1_ratio", "penalize_intercept"), [(0, False), (0, True), (0.5, True), (1, False)])
@pytest.mark.parametrize("form", [np.asfortranarray, sparse.csr_array])
def test_each_epoch_is_the_textbook_rule(solver, n_classes, l1_ratio, penalize_intercept, form):
    X, y = noisy_classes(40, 6, n_classes)
    X, weights = X * (np.abs(X) > 0.8), 1.0 + np.arange(40) % 3
    model = LogisticRegression(0.3, l1_ratio=l1_ratio, penalize_intercept=penalize_intercept, solver=solver, max_iter=4)
    model.set_params(learning_rate=0.02, decay=0.5, random_state=1).fit(form(X), y, weights)
    W, penalised = np.zeros((len(model.coef_), 7)), np.r_[np.ones(6), penalize_intercept]
    for epoch in range(4):
        order = np.random.default_rng([np.random.RandomState(1).randint(2**31), epoch]).permutation(40)
        batches = order[:, None] if solver == "sga" else [order]
        W = slow_epoch(W, np.c_[X, np.ones(40)], y, weights, batches, 0.02 / (1 + epoch / 2), 0.3, l1_ratio, penalised)
    np.testing.assert_allclose(np.c_[model.coef_, model.intercept_], W, atol=1e-12)
    assert model.history_["learning_rate"] == pytest.approx(0.02 / (1 + np.arange(4) / 2))
    assert model.history_["objective"][-1] == model.certificate_.objective


@unsettled
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_delta_rule_is_the_log_likelihoods_derivative(n_classes):
    X, y = noisy_classes(30, 3, n_classes)
    model = LogisticRegression(np.inf, solver="gradient", learning_rate=0.01, max_iter=1, warm_start=True).fit(X, y)
    coef, intercept = model.coef_.copy(), model.intercept_.copy()

    def likelihood(change):
        return LogisticRegression.from_parameters(coef + change, intercept).predict_log_proba(X)[range(30), y].sum()

    numerical = [(likelihood(h) - likelihood(-h)) / 2e-6 for h in 1e-6 * np.eye(coef.size).reshape(-1, *coef.shape)]
    np.testing.assert_allclose((model.fit(X, y).coef_ - coef).ravel() / 0.01, numerical, atol=1e-6)


@pytest.mark.parametrize("solver", ["gradient", "sga"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.slow
def test_a_smaller_threshold_comes_nearer_to_newton_and_the_gap_says_how_near(solver, l1_ratio):
    X, y = threes_and_fives()
    model = LogisticRegression(l1_ratio=l1_ratio, penalize_intercept=True, random_state=0)
    optimum, excesses = model.fit(X, y).certificate_.objective, []
    for step_tol in (1e-2, 1e-3, 1e-4):
        certificate = model.set_params(solver=solver, step_tol=step_tol).fit(X, y).certificate_
        assert certificate.status == "stopped_early"
        assert model.history_["step"][-1] < step_tol <= model.history_["step"][:-1].min()
        excesses.append(certificate.objective - optimum)
        assert certificate.gap == pytest.approx(excesses[-1], abs=1e-6)
    assert excesses[0] > excesses[1] > excesses[2] > 0
    assert excesses[2] < 0.02 * optimum


@unsettled
def test_the_default_rate_and_the_seed():
    X, y = threes_and_fives()
    model = LogisticRegression(solver="sga", fit_intercept=False, max_iter=2, random_state=0).fit(X, y)
    assert model.history_["learning_rate"] == pytest.approx(0.1 / np.sqrt(100 * X.sum(axis=1).mean()))
    first = model.coef_
    assert (model.fit(X, y).coef_ == first).all()
    assert (model.set_params(random_state=1).fit(X, y).coef_ != first).any()


def test_noisy_data_settles_only_with_a_decay():
    X, y = noisy_classes(500, 5, strength=0.5)
    model = LogisticRegression(solver="sga", learning_rate=0.1, max_iter=300, random_state=0)
    with pytest.warns(ConvergenceWarning, match="set a decay"):
        model.fit(X, y)
    assert model.set_params(decay=3).fit(X, y).certificate_.status == "stopped_early"


@pytest.mark.parametrize("solver", ["gradient", "sga"])
@pytest.mark.parametrize(("C", "rate"), [(1, 1e3), (np.inf, 1e3), (1, 1e300)])
def test_a_rate_that_diverges(solver, C, rate):
    with pytest.raises(ValueError, match=r"diverged at learning_rate=1e\+.*Lower learning_rate"):
        LogisticRegression(C, solver=solver, learning_rate=rate).fit(*noisy_classes(100, 3))


@unsettled
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_quick_gap_of_a_short_run_on_large_data_is_true(l1_ratio, n_classes):
    X, y = noisy_classes(60_000, 40, n_classes)
    model = LogisticRegression(1e-3, l1_ratio=l1_ratio)
    optimum = model.fit(X, y).certificate_.objective
    certificate = model.set_params(solver="gradient", max_iter=8).fit(X, y).certificate_
    assert 0 < certificate.objective - optimum <= certificate.gap < certificate.objective


@pytest.mark.parametrize("solver", ["gradient", "sga"])
def test_a_stream_nears_the_fit_to_all_its_rows_and_survives_saving(solver, tmp_path):
    X, y = noisy_classes(6000, 4, 3)
    model = LogisticRegression(solver=solver, random_state=0)
    model.partial_fit(X[y == 0][:2], [0, 0], classes=[0, 1, 2])
    for rows in np.split(np.arange(6000), 100):
        model.partial_fit(X[rows], y[rows])
    assert model.score(X, y) > LogisticRegression().fit(X, y).score(X, y) - 0.01
    assert (len(model.history_["step"]), model.certificate_.status) == (101, "stopped_early")
    save(model, tmp_path / "model")
    assert (load(tmp_path / "model").partial_fit(X, y).coef_ == model.partial_fit(X, y).coef_).all()
    with pytest.raises(ValueError, match=r"lacked \[7\]"):
        model.partial_fit(X[:1], [7])
    assert not hasattr(LogisticRegression(), "partial_fit")


def test_an_ascent_on_separated_classes_says_so():
    with pytest.warns(ConvergenceWarning, match="separated along column 0"):
        model = LogisticRegression(np.inf, solver="gradient").fit([[-1], [-2], [1], [2]], [0, 0, 1, 1])
    assert model.certificate_.status == "separated"
