import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_svmlight_file

from rankone import SVC, ActiveLearner, LogisticRegression, LooSearchCV, leave_one_out, load, logistic_path, save
from rankone._core.matrix.dense import DenseMatrix
from rankone._core.matrix.sparse import SparseMatrix
from rankone.kernels import RBF, Delta, FeatureMap, Linear, Polynomial

from twins import noisy_classes, random_case, row_errors

seeds = st.integers(0, 2**31)
FORMS = [sparse.csr_array, sparse.csc_array, sparse.csr_matrix, sparse.csc_matrix, sparse.coo_array]


def thinned(X, seed=0, share=0.3):
    """Mostly zeros, but for the first column."""
    return X * ((np.random.default_rng(seed).random(X.shape) < share) | (np.arange(X.shape[1]) == 0))


def wide_text(n_rows, width=3_000_000, n_entries=8):
    rng = np.random.default_rng(0)
    columns = (width ** rng.random(n_rows * n_entries)).astype(int) - 1
    X = sparse.csr_array((np.ones(len(columns)), (np.repeat(np.arange(n_rows), n_entries), columns)), (n_rows, width))
    return X, (X[:, :40] @ rng.normal(size=40) + rng.logistic(size=n_rows) / 3 > 0).astype(int)


@pytest.mark.parametrize("n_rows", [7, 30_000])
@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("ones", [False, True])
def test_every_product_of_both_storages(n_rows, n_outputs, ones):
    rng = np.random.default_rng(0)
    X, centre = thinned(rng.normal(size=(n_rows, 40))), np.r_[2.0, np.zeros(39)]
    A = np.c_[X - centre, np.ones((n_rows, int(ones)))]
    weights, shares = rng.normal(size=(n_outputs, A.shape[1])), rng.random(n_rows)
    rows, columns = np.array([5, 0, 5]), np.array([3, A.shape[1] - 1, 0])
    for matrix in (
        DenseMatrix(X, ones=ones, centre=centre),
        SparseMatrix(sparse.csr_array(X), ones=ones, centre=centre),
    ):
        for found, exact in [
            (matrix.dot(weights), weights @ A.T),
            (matrix.rmatvec(weights @ A.T), weights @ A.T @ A),
            (matrix.fused_product(weights, lambda block, scores: scores * shares[block]), weights @ A.T * shares @ A),
            (matrix.gram(shares), A.T * shares @ A),
            (matrix.column_squares(shares), shares @ A**2),
            (matrix.column_peaks(), np.abs(A).max(axis=0)),
            (matrix.take(rows).rows(slice(None)), A[rows]),
            (matrix.slab(rows) @ weights.T, A[rows] @ weights.T),
            (matrix.columns(columns).rows(rows), A[rows][:, columns]),
        ]:
            np.testing.assert_allclose(found, exact, atol=1e-9)


@pytest.mark.parametrize("form", FORMS[:4])
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_four_rows_in_every_form(form, index_type):
    X, y = form(np.array([[1, 0], [1, 0], [0, 1], [0, 1]])), [0, 0, 1, 1]
    X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
    assert SVC(kernel="linear").fit(X, y).coef_[0] == pytest.approx([-1, 1])
    assert LogisticRegression().fit(X, y).coef_[0] == pytest.approx([-0.674832, 0.674832], abs=1e-6)


def test_repeated_unsorted_and_zero_entries_count_as_scipy_counts_them_and_stay_as_they_are():
    values, columns = np.array([1.0, 2, 3, 0, -1, 4, 1, 1]), np.array([1, 0, 1, 0, 1, 0, 1, 1])
    X, y = sparse.csr_array((values.copy(), columns.copy(), [0, 3, 5, 6, 8]), (4, 2)), [0, 1, 1, 0]
    for model in (LogisticRegression(), SVC()):
        exact = model.fit(X.toarray(), y).decision_function(X.toarray())
        np.testing.assert_allclose(model.fit(X, y).decision_function(X), exact)
    assert (X.data.tolist(), X.indices.tolist()) == (values.tolist(), columns.tolist())


def test_bad_cells_are_named():
    X = sparse.csr_array(np.array([[0, 1.0], [0, 0], [0, np.nan]]))
    with pytest.raises(ValueError, match="NaN at row 2, column 1"):
        LogisticRegression().fit(X, [0, 1, 1])
    X.indices[0] = 9
    with pytest.raises(ValueError, match="ind"):
        LogisticRegression().fit(X, [0, 1, 1])


@pytest.mark.slow
@given(seeds, st.sampled_from([0, 0, 0.5, 1]))
@pytest.mark.filterwarnings("ignore:error_bound is above")
def test_logistic_fits_and_leave_one_out_equal_dense(seed, l1_ratio):
    case = random_case(seed)
    X, model = thinned(case.X, seed), LogisticRegression(l1_ratio=l1_ratio, **case.params)
    weights = case.weights * (np.arange(len(X)) < max(8, len(X) - 1))
    exact, stored = model.fit(X, case.y, weights).certificate_, FORMS[seed % 5](X)
    assert model.fit(stored, case.y, weights).certificate_.objective == pytest.approx(exact.objective, rel=2e-8)
    np.testing.assert_allclose(model.predict_proba(stored), model.predict_proba(X), atol=1e-7)
    one, other = (leave_one_out(model, rows, case.y, sample_weight=weights) for rows in (X, stored))
    slack = 1e-9 * (1 + np.abs(one.decision).max())
    assert (row_errors(one.decision, other.decision) <= one.error_bound + other.error_bound + slack).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_no_penalty_on_dependent_columns_gives_the_same_shortest_weights(n_classes):
    X, y = noisy_classes(300, 3, n_classes)
    X = np.c_[thinned(X), np.eye(4)[np.arange(300) % 4], np.zeros(300)]
    dense, stored = (LogisticRegression(np.inf).fit(rows, y) for rows in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(stored.coef_, dense.coef_, atol=1e-7)
    np.testing.assert_allclose(stored.summary().std_error, dense.summary().std_error, rtol=1e-6)
    groups = np.arange(300) // 30
    one, other = (leave_one_out(dense, rows, y, groups=groups).decision for rows in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(one, other, atol=2e-6)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_columns_reordered_for_the_cache_get_their_own_weights(n_classes, l1_ratio, fit_intercept):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(40, 12)) * (rng.random((40, 12)) < np.linspace(0.1, 1, 12))
    y, places = np.arange(40) % n_classes, np.r_[np.sort(rng.choice(150_000, 11, replace=False)), 199_999]
    narrow = sparse.csr_array(dense)
    X = sparse.csr_array((narrow.data, places[narrow.indices], narrow.indptr), shape=(40, 200_000))
    model = LogisticRegression(3, l1_ratio=l1_ratio, fit_intercept=fit_intercept, tol=1e-12, warm_start=True)
    twin = clone(model).fit(dense, y)
    for _ in ("cold", "warm"):
        model.fit(X, y)
        np.testing.assert_allclose(model.coef_[:, places], twin.coef_, atol=1e-5)
        np.testing.assert_allclose(model.intercept_, twin.intercept_, atol=1e-5)
        assert not np.delete(model.coef_, places, axis=1).any()
    for groups in (None, np.arange(40) // 4):
        found, expected = (leave_one_out(model, rows, y, groups=groups).loss for rows in (X, dense))
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("width", [5, 200_000])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_matrix_with_no_entry_gets_the_intercept_alone(width, l1_ratio):
    X, y = sparse.csr_array((4, width)), [0, 1, 1, 1]
    for fit_intercept, chance in ((True, 0.75), (False, 0.5)):
        model = LogisticRegression(l1_ratio=l1_ratio, fit_intercept=fit_intercept).fit(X, y)
        np.testing.assert_allclose(model.predict_proba(X)[:, 1], chance, atol=1e-6)


def test_a_timestamp_among_wide_sparse_columns():
    X, y = noisy_classes(40, 200)
    X = thinned(X, share=0.05)
    X[:, 0] = 1.7e9 + 1e7 * X[:, 0]
    one, other = (leave_one_out(LogisticRegression(), rows, y).decision for rows in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(one, other, atol=2e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.slow
def test_problems_too_large_to_factor_meet_the_optimality_conditions(n_classes, l1_ratio):
    X, y = wide_text(5_000, 50_000)
    y[::7] = n_classes - 1
    model = LogisticRegression(2, l1_ratio=l1_ratio).fit(X, y)
    slopes = (
        2 * (model.predict_proba(X) - np.eye(n_classes)[y]).T[-len(model.coef_) :] @ X + (1 - l1_ratio) * model.coef_
    )
    assert model.certificate_.gap <= 1e-8 * model.certificate_.objective
    assert np.linalg.norm(np.where(model.coef_, slopes + l1_ratio * np.sign(model.coef_), 0)) < 0.05
    assert np.abs(slopes[model.coef_ == 0]).max() <= l1_ratio + 0.01


def test_a9a(public_data):
    X, y = load_svmlight_file(public_data / "libsvm/a9a")
    assert LogisticRegression().fit(X, y).certificate_.objective == pytest.approx(10528.5724, abs=1e-4)


@pytest.mark.parametrize(
    "kernel", ["linear", "rbf", Polynomial(2, 0.1, 1), Delta(), 2 * RBF(0.3) + Linear(), FeatureMap(abs), RBF(3e3)]
)
@pytest.mark.parametrize(("width", "n_classes"), [(4, 3), (90, 2)])
def test_svm_equals_dense(kernel, width, n_classes, tmp_path):
    X, y = noisy_classes(45, width, n_classes)
    X = thinned(X) + 1e3 * (np.arange(width) == 0) * (kernel in ("linear", "rbf"))
    stored, model = sparse.csc_matrix(X), SVC(kernel=kernel, tol=1e-9)
    exact = model.fit(X, y).decision_function(X)
    np.testing.assert_allclose(model.decision_function(stored), exact, atol=1e-5)
    model.fit(stored, y)
    if not isinstance(kernel, FeatureMap):
        save(model, tmp_path / "model")
        model = load(tmp_path / "model")
    assert sparse.issparse(model.support_vectors_)
    for rows in (X, stored):
        np.testing.assert_allclose(model.decision_function(rows), exact, atol=1e-5)
    np.testing.assert_allclose(leave_one_out(model, stored, y).decision, leave_one_out(model, X, y).decision, atol=1e-4)


def test_a_tall_linear_svm_equals_dense():
    X, y = noisy_classes(12_000, 10)
    one, other = (SVC(kernel="linear").fit(rows, y).coef_ for rows in (thinned(X), sparse.csr_array(thinned(X))))
    np.testing.assert_allclose(one, other, atol=1e-5)


@pytest.mark.parametrize("estimator", [LogisticRegression(), LogisticRegression(l1_ratio=1), SVC()])
@pytest.mark.parametrize(
    ("strategy", "width"), [("auto", 6), ("margin", 6), ("variance", 150), ("variance_reduction", 6)]
)
def test_a_learner_picks_the_same_rows(estimator, strategy, width):
    X, y = noisy_classes(80, width)
    X, picks = np.tile(thinned(X), (2, 1))[:100], []
    for pool in (X, sparse.csr_matrix(X)):
        learner = ActiveLearner(estimator, pool, strategy=strategy, random_state=0)
        learner.tell(np.arange(20, 50), y[20:50])
        picks.append((learner.ask(8) % 80).tolist())
    assert picks[0] == picks[1]
    assert len(set(picks[1])) == 8


@pytest.mark.slow
def test_nothing_makes_wide_rows_dense():
    X, y = wide_text(300)
    tracemalloc.start()
    for model in (LogisticRegression(), LogisticRegression(l1_ratio=1), SVC(), SVC(kernel="linear")):
        assert model.fit(X, y).score(X, y) > 0.7
        learner = ActiveLearner(model, X)
        learner.tell(np.arange(30), y[:30])
        assert len(learner.ask(3)) == 3
        LooSearchCV(model, {"C": [0.3]}).fit(X, y)
    assert LogisticRegression(solver="sga", step_tol=0.2).fit(X, y).coef_.any()
    assert logistic_path(X, y, [0.5, 1]).coefs.any()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * np.prod(X.shape) / 10


def test_a_pool_too_large_to_factor_is_sketched():
    X, y = wide_text(2500, 50_000)
    learner = ActiveLearner(LogisticRegression(), X, random_state=0)
    for _ in range(10):
        rows = learner.ask(20)
        learner.tell(rows, y[rows])
    assert learner.estimator_.score(X, y) > LogisticRegression().fit(X[:200], y[:200]).score(X, y) - 0.01
