"""The compiled pass, and LAPACK without the GIL, against their plain twins."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from rankone import LogisticRegression
from rankone._core.matrix import factors, few_vectors
from rankone._core.matrix.dense import DenseMatrix
from rankone._core.matrix.sparse import SparseMatrix
from rankone._models.logistic.solve import fused
from rankone._models.logistic.solve.problem import Problem
from rankone.kernels import _columnwise as columnwise

from twins import noisy_classes


@given(st.integers(0, 2**31), st.booleans(), st.booleans(), st.sampled_from([np.float64, np.float32]))
def test_the_compiled_pass_equals_the_plain_one(seed, ones, is_centred, dtype):
    random = np.random.default_rng(seed)
    n_rows, width = random.integers(1, 70, 2)
    offsets = is_centred * 10.0 ** random.integers(-3, 9, width)
    X = (random.normal(size=(n_rows, width)) + offsets).astype(dtype)
    matrix = DenseMatrix(X, ones=ones, centre=offsets if is_centred else None, is_brief=True)
    labels, costs = random.integers(2, size=n_rows), random.lognormal(size=n_rows)
    weights = random.normal(size=(1, matrix.width)) * 10.0 ** random.integers(-3, 4)
    plain = Problem(matrix, labels, costs, np.zeros(matrix.width), 2, ones).evaluate(weights)
    loss, gradient, scores = fused.fused_pass(matrix, weights, labels, costs)
    size = np.abs(matrix.rows(slice(None))).max()
    np.testing.assert_allclose(scores, plain.scores, rtol=0, atol=1e-11 * size * np.abs(weights).max())
    np.testing.assert_allclose(gradient, plain.gradient, rtol=1e-8, atol=1e-9 * size)
    assert loss == pytest.approx(plain.objective, rel=1e-9)


@given(st.integers(0, 2**31), st.booleans())
def test_the_compiled_pass_over_sparse_rows_equals_the_plain_one(seed, ones):
    random = np.random.default_rng(seed)
    n_rows, width = random.integers(1, 200, 2)
    X = random.normal(size=(n_rows, width)) * (random.random((n_rows, width)) < random.random() ** 2)
    labels, costs = random.integers(2, size=n_rows), random.lognormal(size=n_rows)
    weights = random.normal(size=(1, width + ones)) * 10.0 ** random.integers(-3, 4)
    plain = Problem(DenseMatrix(X, ones=ones), labels, costs, np.zeros(width + ones), 2, ones).evaluate(weights)
    loss, gradient, scores = fused.fused_pass(SparseMatrix(sparse.csr_array(X), ones=ones), weights, labels, costs)
    np.testing.assert_allclose(scores, plain.scores, rtol=0, atol=1e-11 * np.abs(weights).max())
    np.testing.assert_allclose(gradient, plain.gradient, rtol=1e-8, atol=1e-8)
    assert loss == pytest.approx(plain.objective, rel=1e-9)


@pytest.mark.parametrize("margin", [1e-9, 0.3, 17.77, 300.1, 699.0])
def test_a_confident_rows_loss_and_pull_keep_their_digits(margin):
    matrix = DenseMatrix(np.ones((16, 1)), is_brief=True)
    loss, gradient, _ = fused.fused_pass(matrix, np.array([[margin]]), np.ones(16, int), np.ones(16))
    expected = np.log1p(np.exp(-margin)), -1 / (1 + np.exp(margin))
    np.testing.assert_allclose([loss / 16, gradient[0, 0] / 16], expected, rtol=2e-15)


@pytest.mark.parametrize("score", [0.1, 0.77, -1.3])
def test_a_long_sum_of_like_rows_gathers_no_more_rounding_than_the_bounds_allow(score):
    n_rows = 200_003
    X = np.full((n_rows, 1), 0.3)
    matrix = DenseMatrix(X, ones=True, is_brief=True)
    weights, labels, costs = np.array([[0.0, score]]), np.zeros(n_rows, int), np.ones(n_rows)
    one_row = fused.fused_pass(DenseMatrix(X[:1], ones=True, is_brief=True), weights, labels[:1], costs[:1])[1]
    gradient = fused.fused_pass(matrix, weights, labels, costs)[1]
    np.testing.assert_allclose(gradient, n_rows * one_row, rtol=4 * np.finfo(float).eps)


def test_a_fit_through_it_is_the_same(monkeypatch):
    X, y = noisy_classes(3001, 7)
    plain = LogisticRegression().fit(X + 1e4, y)
    monkeypatch.setattr(fused, "FEWEST_CELLS", 0)
    model = LogisticRegression().fit(X + 1e4, y)
    assert model.certificate_.status == "optimal"
    np.testing.assert_allclose(model.coef_, plain.coef_, atol=1e-9)


@pytest.mark.parametrize("order", [1, 5, 64, 131])
def test_factors_and_inverses_equal_numpys(order):
    root = np.random.default_rng(order).normal(size=(order, order + 3))
    matrix = root @ root.T + np.eye(order)
    lower = factors.factor(matrix.copy(order="F"))
    np.testing.assert_allclose(np.tril(lower), np.linalg.cholesky(matrix), atol=1e-11)
    inverse_root = np.tril(factors.invert_lower(lower.copy(order="F")))
    np.testing.assert_allclose(inverse_root, np.linalg.inv(np.tril(lower)), atol=1e-11)
    np.testing.assert_allclose(factors.mirrored(factors.invert_factored(lower)), np.linalg.inv(matrix), atol=1e-11)
    with pytest.raises(np.linalg.LinAlgError):
        factors.factor(-matrix.T)


@given(st.integers(0, 2**31))
def test_sums_over_columns_are_the_same_before_and_after_their_loops_are_loaded(seed):
    random = np.random.default_rng(seed)
    n_rows, n_others, width = random.integers(1, 40), random.integers(1, 600), random.integers(1, 9)
    rate = 10.0 ** random.uniform(-2, 1.5)
    rows, others = (columnwise.Coordinates.of(random.uniform(-2, 2, (n, width)), rate) for n in (n_rows, n_others))
    scales, weights = random.lognormal(size=(2, width))
    slopes = random.normal(size=(2, n_rows, n_rows))
    found = []
    for limit in (np.inf, -1):
        with mock.patch.multiple(columnwise, TERMS_WORTH_LOADING=limit, FEW_TERMS=limit):
            found.append((columnwise.pair_sums(rows, others, scales, weights), columnwise.column_sums(rows, *slopes)))
    np.testing.assert_array_equal(found[0][0], found[1][0])
    np.testing.assert_allclose(found[0][1], found[1][1], atol=1e-10)


def test_careful_sums_over_sparse_rows_gather_no_rounding():
    n_rows = 200_003
    responses = np.array([0.1, 0.77, -1.3])
    matrix = SparseMatrix(sparse.csr_array(np.full((n_rows, 1), 0.3)), ones=True).careful()
    found = matrix.take(np.arange(n_rows)).rmatvec(np.repeat(responses[:, None], n_rows, axis=1))
    np.testing.assert_allclose(found, n_rows * np.outer(responses, [0.3, 1.0]), rtol=4 * np.finfo(float).eps)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n_rows", "width", "n_vectors"), [(1, 1, 2), (7, 50, 3), (258, 67, 10), (1030, 5, 4)])
def test_products_with_a_few_vectors_are_those_of_blas(n_rows, width, n_vectors, dtype):
    random = np.random.default_rng(n_rows)
    rows = random.normal(size=(n_rows, width)).astype(dtype)
    vectors, responses = random.normal(size=(n_vectors, width)), random.normal(size=(n_vectors, n_rows))
    tolerance = 1000 * np.finfo(dtype).eps
    np.testing.assert_allclose(few_vectors.dot(vectors, rows), vectors @ rows.T, atol=tolerance)
    np.testing.assert_allclose(few_vectors.rmatvec(responses, rows), responses @ rows, atol=tolerance)


def test_pair_sums_in_float32_do_not_depend_on_what_has_run_before():
    random = np.random.default_rng(0)
    rows, others = (columnwise.Coordinates.of(random.uniform(0, 3, (n, 7)), 1.3, np.float32) for n in (9, 600))
    scales, weights = random.random((2, 7), np.float32)
    found = []
    for threshold in (0, np.inf):
        with mock.patch.object(columnwise, "TERMS_WORTH_LOADING", threshold):
            found.append(columnwise.pair_sums(rows, others, scales, weights))
    np.testing.assert_array_equal(*found)
