import tracemalloc
from unittest import mock

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.linalg import lapack
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from rankone import SVC, ActiveLearner, LooSearchCV, ThresholdClassifier, leave_one_out, load, save
from rankone._core.matrix.dense import DenseMatrix
from rankone._models.svm import decremental
from rankone._models.svm.loo import PairLoo
from rankone._models.svm.solve import decomposition
from rankone._models.svm.solve.duality import Margins
from rankone._models.svm.solve.gram import Gram
from rankone._models.svm.solve.interior_point import _absorb, solve_by_interior_point
from rankone.kernels import RBF, FeatureMap, Linear, Polynomial

from twins import noisy_classes

seeds = st.integers(0, 2**31)
FOUR, FOUR_LABELS = np.array([[1.0], [-1], [2], [-2]]), [-1, -1, 1, 1]


@parametrize_with_checks([SVC(), SVC(kernel="linear"), ThresholdClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_intercept_is_free():
    model = SVC(kernel="linear").fit(np.c_[[2001, 2002, 2003, 2007, 2008, 2009]], [0, 0, 0, 1, 1, 1])
    assert (model.coef_[0, 0], model.intercept_[0], model.margin_) == pytest.approx((0.5, -1002.5, 2), rel=1e-9)
    assert model.position_.tolist() == ["outside", "outside", "on", "on", "outside", "outside"]


@pytest.mark.parametrize("scale", [2e4, 1e9])
def test_unscaled_columns(scale):
    rng = np.random.default_rng(6)
    z = rng.normal(size=(40, 2))
    y = z.sum(axis=1) + rng.normal(size=40) > 0
    certificate = SVC(kernel="linear").fit(z * [scale, 1] + [5e4, 0], y).certificate_
    assert certificate.objective == pytest.approx(19.84515, abs=5e-6)
    assert certificate.n_iter < 50


@given(seeds)
@example(42)
@example(1253)
def test_the_vanishing_columns_of_a_factored_kernel_do_not_spoil_the_proof(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(10, 60)
    x = rng.normal(size=n)
    signs = np.r_[1, -1, np.sign(x + rng.normal(size=n) * rng.choice([0.1, 1]))[2:]]
    rows = np.r_[:n, rng.integers(n // 2, size=n * rng.integers(2))]
    margins = Margins(signs[rows], np.full(len(rows), 10 ** rng.uniform(-3, 4)), bool(rng.integers(2)))
    factor, pivots, rank, _ = lapack.dpstrf(np.exp(-((x[rows, None] - x[rows]) ** 2)), lower=True)
    features = DenseMatrix(np.tril(factor)[np.argsort(pivots), :rank], ones=margins.fit_intercept)
    assert solve_by_interior_point(features, margins, tol=1e-8).certificate.status == "optimal"


@given(seeds)
def test_nearly_dependent_rows_never_enlarge_the_residual_that_they_absorb(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(8, 2)) @ rng.normal(size=(2, 5)) + 1e-11 * rng.normal(size=(8, 5))
    alphas, residual = rng.uniform(0.1, 0.9, 8), 1e-4 * rows[0] + 1e-8 * rng.normal(size=5)
    change = _absorb(residual, rows, alphas, np.ones(8)) - alphas
    assert np.linalg.norm(residual - change @ rows) < 1e-7


def test_weights_are_repeats_and_rows_keep_their_numbers():
    model = SVC().fit(np.c_[[40, 0, 1, 2, 3, 4, 5]], [1, 0, 0, 1, 1, 0, 0], [0, 1, 2, 3, 1, 2, 1])
    np.testing.assert_allclose(model.decision_function([[0], [2], [5]]), [-1.418234, 1, -1.28271], atol=1e-6)
    np.testing.assert_array_equal(model.support_vectors_[:, 0], model.support_ - 1)


def test_heart_scale(public_data):
    X, y = load_svmlight_file(public_data / "libsvm/heart_scale")
    model = SVC(gamma=1 / 13).fit(X.toarray(), y)
    assert (model.certificate_.objective, model.intercept_[0]) == pytest.approx((100.87729, -0.42451), abs=1e-5)
    assert len(model.support_) == 132


# The guide prints 3,846 for the second. One test row scores 2e-4, and LIBSVM too gets 3,845 at a tight tolerance.
@pytest.mark.parametrize(
    ("scaled", "C", "gamma", "right"), [(False, 1, 0.25, 2677), (True, 1, 0.25, 3845), (True, 2, 2, 3875)]
)
@pytest.mark.slow
def test_svmguide1(public_data, scaled, C, gamma, right):
    train, test = (
        np.loadtxt(public_data / f"libsvm/svmguide1{end}.csv", delimiter=",", skiprows=1) for end in ("", ".t")
    )
    scale = MinMaxScaler((-1, 1)).fit(train[:, 1:]).transform if scaled else np.asarray
    for model in (SVC(C, gamma=gamma, tol=1e-9), svm.SVC(C=C, gamma=gamma, tol=1e-9)):
        assert (model.fit(scale(train[:, 1:]), train[:, 0]).predict(scale(test[:, 1:])) == test[:, 0]).sum() == right


@pytest.mark.parametrize(
    "kernel", [FeatureMap(lambda X: np.c_[X, X**2]), Linear() + Polynomial(2), lambda X, Z: X @ Z.T + (X @ Z.T) ** 2]
)
def test_four_points_that_a_square_separates(kernel):
    model = SVC(np.inf, kernel=kernel).fit(FOUR, FOUR_LABELS)
    assert model.margin_ == pytest.approx(1.5)
    assert model.decision_function([[np.sqrt(2.5)], [2]]) == pytest.approx([0, 1], abs=1e-7)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_a_hard_margin_that_does_not_exist(kernel):
    X, y = noisy_classes(200, 2)
    with pytest.raises(ValueError, match="classes 0 and 1 cannot be separated"):
        SVC(np.inf, kernel=kernel).fit(np.r_[X, X[:1]], np.r_[y, 1 - y[0]])


def test_the_delta_kernel_memorises_and_leave_one_out_shows_it():
    X, y = noisy_classes(40, 2)
    model = SVC(np.inf, kernel="delta").fit(X, y)
    assert model.score(X, y) == 1
    assert np.ptp(model.decision_function(X + 1)) == 0
    assert leave_one_out(model, X, y).mean_loss >= min(y.mean(), 1 - y.mean())


def random_machine(seed, n_classes=2):
    rng = np.random.default_rng(seed)
    X, y = noisy_classes(int(rng.integers(10, 30)), int(rng.choice([1, 3, 40])), n_classes, seed=seed)
    X[-1], y[: 3 * n_classes] = X[rng.integers(-2, 0)], np.arange(3 * n_classes) % n_classes
    kernel = [Linear(), RBF(1 / X.shape[1]), Polynomial(2, 1 / X.shape[1], 1)][rng.integers(3)]
    weights = rng.integers(1, 4, len(y)) if rng.random() < 0.5 else np.ones(len(y))
    return SVC(10 ** rng.uniform(-2, 2), kernel=kernel, fit_intercept=bool(rng.random() < 0.75)), X, y, weights


@given(seeds, st.sampled_from([-1, 3, 20]))
@pytest.mark.filterwarnings("ignore:The fit is not proved optimal", "ignore:Solution may be inaccurate")
def test_random_problems_against_cvxpy(seed, max_iter):
    model, X, y, weights = random_machine(seed)
    certificate, signs = model.set_params(max_iter=max_iter).fit(X, y, weights).certificate_, 2 * y - 1
    values, vectors = np.linalg.eigh(model.kernel(X))
    w, b = cp.Variable(len(y)), cp.Variable()
    scores = vectors * np.sqrt(values.clip(0)) @ w + b * model.fit_intercept
    optimum = cp.Problem(
        cp.Minimize(cp.sum_squares(w) / 2 + model.C * weights @ cp.pos(1 - cp.multiply(signs, scores)))
    ).solve(cp.CLARABEL)
    slack = np.maximum(0, 1 - signs * model.decision_function(X))
    assert certificate.objective == pytest.approx(0.5 / model.margin_**2 + model.C * weights @ slack, rel=1e-7)
    assert -1e-6 * (1 + optimum) <= certificate.objective - optimum <= certificate.gap + 1e-6 * (1 + optimum)
    if max_iter < 0:
        assert certificate.status == "optimal"
        np.testing.assert_allclose(model.slack_, slack, atol=1e-5)
        assert weights @ (model.predict(X) != y) <= model.training_error_bound_ + 1e-6


@pytest.mark.slow
@given(seeds, st.sampled_from([2, 2, 3]), st.booleans())
@example(82597, 2, False)  # Fewer rows lie on the margin than there are weights.
def test_leave_one_out_equals_refits(seed, n_classes, grouped):
    model, X, y, weights = random_machine(seed, n_classes)
    groups = np.arange(len(y)) // (1 + grouped)
    result = leave_one_out(model, X, y, sample_weight=weights, groups=groups)
    model.set_params(tol=1e-9)
    exact = np.array(
        [model.fit(X, y, weights * (groups != g)).decision_function(X[[row]])[0] for row, g in enumerate(groups)]
    )
    errors = np.abs(result.decision - exact).reshape(len(y), -1).max(axis=1)
    assert (errors <= result.error_bound + 1e-6).all()
    # A score of exactly zero is a vote that rounding decides.
    assert errors[(result.error_bound < 1) | (n_classes == 2)].max(initial=0) < 1e-4


@given(seeds, st.integers(2, 3), st.booleans())
@example(1100, 2, True)
@example(820, 3, False)
@example(3489, 2, False)
def test_one_of_several_copies_leaves_as_any_row_does(seed, n_classes, by_paths):
    model, X, y, weights = random_machine(seed, n_classes)
    rows = np.r_[np.arange(len(y)), np.random.default_rng(seed).integers(len(y) // 2, size=len(y))]
    X, y, weights = X[rows], y[rows], weights[rows]
    with mock.patch.object(decremental, "MAX_ROWS", 1000 * by_paths):
        merged = leave_one_out(model, X, y, sample_weight=weights)
    # Groups are never merged.
    apart = leave_one_out(model, X, y, sample_weight=weights, groups=np.arange(len(y)))
    errors, bounds = (
        np.abs(merged.decision - apart.decision).reshape(len(y), -1).max(axis=1),
        merged.error_bound + apart.error_bound,
    )
    assert (errors <= bounds + 1e-9).all() and errors[(bounds < 1) | (n_classes == 2)].max(initial=0) < 1e-4


@given(seeds)
@example(143851)
def test_small_pairs_in_batches_equal_pairs_one_by_one(seed):
    model, X, y, weights = random_machine(seed)
    y, weights[-1] = np.random.default_rng(seed).permutation(np.arange(len(y)) % 4), 0
    batched = clone(model).fit(X, y, weights)
    with mock.patch("rankone._models.svm.estimator.MANY_PAIRS", 99):
        single = model.set_params(tol=1e-8).fit(X, y, weights)
    ours, theirs = batched.certificate_, single.certificate_
    assert ours.status == "optimal" and -theirs.gap <= ours.objective - theirs.objective <= ours.gap
    np.testing.assert_allclose(batched.pair_scores(X), single.pair_scores(X), atol=5e-3)
    np.testing.assert_allclose(batched.slack_, single.slack_, atol=1e-2)


@given(seeds, st.booleans())
def test_paths_on_a_band_of_rows_equal_paths_on_all(seed, is_small):
    model, X, y, weights = random_machine(seed)
    whole = leave_one_out(model, X, y, sample_weight=weights)
    with (
        mock.patch.multiple("rankone._models.svm.loo", NEAR_ROWS=seed % 5, VISITING_ROWS=3),
        mock.patch.object(decomposition, "SMALL", 300 * is_small),
    ):
        banded = leave_one_out(model, X, y, sample_weight=weights)
    assert (np.abs(banded.decision - whole.decision) <= banded.error_bound + whole.error_bound + 1e-9).all()


@given(seeds, st.booleans())
def test_leave_one_out_from_strips_of_the_gram_matrix_equals_that_from_all_of_it(seed, by_group):
    model, X, y, weights = random_machine(seed)
    given = {"sample_weight": weights, "groups": np.arange(len(y)) // 3 if by_group and len(y) > 3 else None}
    whole = leave_one_out(model, X, y, **given)
    with (
        mock.patch.multiple("rankone._models.svm.loo", NEAR_ROWS=seed % 5, VISITING_ROWS=3),
        mock.patch("rankone._models.svm.solve.gram.KEPT_ROWS", seed % 7),
    ):
        strips = leave_one_out(model, X, y, **given)
    assert (np.abs(strips.decision - whole.decision) <= strips.error_bound + whole.error_bound + 1e-9).all()


def test_a_narrow_table_is_left_out_in_less_memory_than_its_gram_matrix():
    X, y = noisy_classes(1200, 3)
    whole = leave_one_out(SVC(), X, y)
    with (
        mock.patch.multiple("rankone._models.svm.loo", NEAR_ROWS=150, VISITING_ROWS=100),
        mock.patch("rankone._models.svm.solve.gram.KEPT_ROWS", 1000),
        mock.patch.object(Gram, "strip", autospec=True, side_effect=Gram.strip) as strip,
    ):
        strips = leave_one_out(SVC(), X, y)
    assert max(len(call.args[0]) * len(call.args[1]) for call in strip.call_args_list) < 1200**2 / 3
    np.testing.assert_allclose(strips.decision, whole.decision, atol=1e-5)


def test_constant_columns_change_no_rbf_fit():
    X, y = noisy_classes(400, 3)
    padded, model = np.c_[np.full(400, 7.0), X, np.zeros(400)], SVC(gamma=0.3, tol=1e-9)
    plain = model.fit(X, y).decision_function(X)
    np.testing.assert_allclose(model.fit(padded, y).decision_function(padded), plain, atol=1e-6)
    assert model.fit(np.ones((400, 2)), y).certificate_.status == "optimal"


def test_most_paths_end_within_their_band():
    X, y = noisy_classes(500, 3)
    whole = leave_one_out(SVC(), X, y)
    with (
        mock.patch.multiple("rankone._models.svm.loo", NEAR_ROWS=100, VISITING_ROWS=50),
        mock.patch.object(PairLoo, "_without_row", autospec=True, side_effect=PairLoo._without_row) as slow,
    ):
        banded = leave_one_out(SVC(), X, y)
    assert slow.call_count < 25
    np.testing.assert_allclose(banded.decision, whole.decision, atol=1e-5)


def test_leave_one_out_on_many_rows_and_the_support_vector_bound():
    X, y = noisy_classes(700, 5)
    model = SVC(3, gamma=0.2, tol=1e-10).fit(X, y)
    result = leave_one_out(model, X, y)
    assert result.mean_loss <= model.loo_error_bound_ == len(model.support_) / 700
    spare, whole = np.flatnonzero(model.position_ == "outside")[0], model.decision_function(X)
    np.testing.assert_allclose(
        model.fit(np.delete(X, spare, 0), np.delete(y, spare)).decision_function(X), whole, atol=1e-6
    )
    for row in np.argsort(np.abs(result.decision - whole))[[-1, -2, -50, -200]]:
        assert model.fit(X, y, np.arange(700) != row).decision_function(X[[row]])[0] == pytest.approx(
            result.decision[row], abs=1e-4
        )


def test_a_search_scores_as_leave_one_out_does():
    X, y = noisy_classes(90, 2, 3)
    search = LooSearchCV(SVC(kernel=RBF()), {"C": [0.3, 10], "kernel__gamma": [0.1, 3]}).fit(X, y)
    for params, score in zip(search.cv_results_["params"], search.cv_results_["mean_test_score"], strict=True):
        assert -score == leave_one_out(SVC(kernel=RBF()).set_params(**params), X, y).mean_loss
    assert set(LooSearchCV(SVC()).fit(X, y > 0).best_params_) == {"C", "gamma"}


def test_a_lone_class_is_named():
    X, y = noisy_classes(20, 2)
    with pytest.warns(UserWarning, match="infinite for row 19"):
        assert leave_one_out(SVC(), X, np.r_[y[:-1], 2]).predicted[19] != 2


def test_an_ill_conditioned_kernel_is_factored():
    assert SVC(1e6).fit(*noisy_classes(500, 2)).certificate_.status == "optimal"


def test_the_limits_of_C():
    X, y = noisy_classes(60, 2, strength=1e3)
    hard, large = (SVC(C, kernel="linear").fit(X, y) for C in (np.inf, 1e9))
    np.testing.assert_allclose(hard.coef_, large.coef_, rtol=1e-7)
    assert hard.training_error_bound_ == 0
    tiny = SVC(1e-9, kernel="linear", fit_intercept=False).fit(X, y)
    np.testing.assert_allclose(tiny.coef_[0], 1e-9 * (2 * y - 1) @ X, rtol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "precomputed"])
def test_attributes_mean_what_they_do_in_scikit_learn(kernel, n_classes):
    X, y = noisy_classes(100, 6, n_classes, seed=1)
    X, options = RBF()(X) if kernel == "precomputed" else X, {"kernel": kernel, "class_weight": {0: 1.7}}
    ours, theirs = SVC(**options).fit(X, y), svm.SVC(**options, tol=1e-6).fit(X, y)
    for name in ("support_", "n_support_", "dual_coef_", "intercept_", *["coef_"] * (kernel == "linear")):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-3)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_shrinking_and_a_small_cache_change_nothing(monkeypatch, fit_intercept):
    X, y = noisy_classes(3000, 4)
    plain = SVC(10, fit_intercept=fit_intercept).fit(X, y).certificate_
    monkeypatch.setattr(decomposition, "SHRINK_ABOVE", 600)
    tracemalloc.start()
    model = SVC(10, fit_intercept=fit_intercept, cache_size=2).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    slack = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X))
    assert 0.5 / model.margin_**2 + 10 * slack.sum() == pytest.approx(plain.objective, rel=1e-5)
    assert peak < 8 * 3000**2 / 3


def test_tall_linear_data_is_solved_on_a_band():
    X, y = noisy_classes(20_000, 5)
    X, y = X[np.argsort(y)] * [1, 1e3, 1e-2, 1, 1], np.sort(y)
    model = SVC(kernel="linear").fit(X, y)
    w, beta = model.coef_[0], model.dual_coef_[0]
    primal = w @ w / 2 + np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X)).sum()
    assert abs(beta.sum()) < 1e-7
    assert np.abs(beta).max() <= 1
    assert primal == pytest.approx(np.abs(beta).sum() - np.sum((beta @ model.support_vectors_) ** 2) / 2, rel=1e-8)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_warm_start_and_probabilities(n_classes):
    X, y = noisy_classes(600, 3, n_classes)
    model = SVC(warm_start=True, probability=True).fit(X[:400], y[:400])
    cold = model.certificate_.n_iter
    proba = model.predict_proba(X[400:])
    np.testing.assert_array_equal(proba.argmax(axis=1), model.predict(X[400:]))
    assert proba.max(axis=1).mean() == pytest.approx(model.score(X[400:], y[400:]), abs=0.07)
    assert model.fit(X[:400], y[:400]).certificate_.n_iter < cold / 3


@pytest.mark.parametrize(
    "model",
    [
        SVC(probability=True),
        SVC(kernel="linear"),
        SVC(kernel=2 * RBF() + Polynomial(2) * Linear()),
        ThresholdClassifier(),
    ],
)
def test_saving_and_active_learning(model, tmp_path):
    X, y = noisy_classes(60, 2)
    save(model.fit(X, y), tmp_path / "m")
    np.testing.assert_array_equal(load(tmp_path / "m").predict(X), model.predict(X))
    learner = ActiveLearner(model, X)
    learner.tell(range(20), y[:20])
    assert learner.ask(3).min() >= 20


def test_a_function_is_refused_by_name_and_so_is_an_indefinite_kernel(tmp_path):
    with pytest.raises(TypeError, match="square"):
        save(SVC(kernel=FeatureMap(np.square)).fit(FOUR, FOUR_LABELS), tmp_path / "m")
    with pytest.raises(ValueError, match="positive semi-definite"):
        SVC(kernel=lambda X, Z: -X @ Z.T).fit(FOUR, FOUR_LABELS)


@given(seeds)
def test_the_best_threshold_equals_trying_them_all(seed):
    rng = np.random.default_rng(seed)
    X, y, weights = rng.integers(0, 6, (15, 2)), np.r_[0, 1, rng.integers(0, 2, 13)], rng.integers(1, 4, 15)
    fewest = min(
        weights @ (((column >= cut) ^ flip) != y) for column in X.T for cut in range(7) for flip in (False, True)
    )
    model = ThresholdClassifier().fit(X, y, weights)
    assert model.error_ == weights @ (model.predict(X) != y) == fewest
    assert ThresholdClassifier().fit(FOUR, FOUR_LABELS).error_ == 1


@pytest.mark.parametrize("C", [0.003, 1, 100])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("n_repeated", [0, 10])
@pytest.mark.slow
def test_walks_end_where_smo_does_and_seldom_need_it(monkeypatch, C, kernel, fit_intercept, n_repeated):
    X, y = noisy_classes(150, 4)
    X[150 - n_repeated :] = X[:n_repeated]
    model, resolved, by_smo = SVC(C, kernel=kernel, fit_intercept=fit_intercept), [], PairLoo._without_row
    monkeypatch.setattr(PairLoo, "_without_row", lambda *args: resolved.append(args[1]) or by_smo(*args))
    walked = leave_one_out(model, X, y)
    # A repeated free row makes the tableau nearly singular.
    assert len(resolved) <= (50 if n_repeated else 5)
    monkeypatch.setattr(decremental, "MAX_ROWS", 0)
    np.testing.assert_allclose(walked.decision, leave_one_out(model, X, y).decision, atol=1e-4)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_slow_pairs_are_solved_for_and_stay_feasible(fit_intercept, monkeypatch):
    random = np.random.default_rng(0)
    y = random.integers(12, size=500)
    X = 0.5 * random.normal(size=(12, 8))[y] + random.normal(size=(500, 8))
    model = SVC(kernel="linear", fit_intercept=fit_intercept).fit(X, y)
    monkeypatch.setattr("rankone._models.svm.solve.pairs.SLOW_STEPS_A_ROW", np.inf)
    plain = SVC(kernel="linear", fit_intercept=fit_intercept).fit(X, y)
    assert model.certificate_.status == "optimal" and model.n_iter_.sum() < 0.8 * plain.n_iter_.sum()
    assert np.abs(model.dual_coef_).max() <= 1
    np.testing.assert_allclose(model.coef_, plain.coef_, atol=1e-4)
