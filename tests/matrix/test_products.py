import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from rankone import LogisticRegression
from rankone._core.matrix.dense import DenseMatrix, typical_row
from rankone._core.matrix.threads import parallel_map, stop_if_abandoned
from rankone._core.matrix.whitener import whiten

from twins import noisy_classes


@pytest.mark.parametrize("n_rows", [50, 60_000])
@pytest.mark.parametrize(
    ("dtype", "order", "offset"), [("f8", "C", 1), ("f8", "F", 1), ("f8", "C", 1e9), ("f4", "F", 9)]
)
def test_products_equal_those_of_the_explicit_matrix(n_rows, dtype, order, offset):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.normal(size=(n_rows, 20)) + offset, dtype=dtype, order=order)
    centre, weights, costs = typical_row(X), rng.normal(size=(2, 21)), rng.random(n_rows)
    matrix, A = DenseMatrix(X, ones=True, centre=centre), np.c_[X - centre, np.ones(n_rows)]
    np.testing.assert_allclose(matrix.dot(weights), weights @ A.T, atol=1e-12)
    np.testing.assert_allclose(matrix.gram(costs), A.T * costs @ A, atol=1e-8)
    trip = matrix.fused_product(weights, lambda block, scores: scores * costs[block])
    np.testing.assert_allclose(trip, weights @ A.T * costs @ A, atol=1e-8)
    np.testing.assert_array_equal(matrix.take(np.array([7, 3])).rows(slice(None)), A[[7, 3]])


@pytest.mark.parametrize("closeness", [1, 1e-4, 1e-10])
def test_a_whitener_is_within_its_stated_error(closeness):
    Y = np.random.default_rng(0).normal(size=(200, 4))
    Y[:, 1] = Y[:, 0] + closeness * Y[:, 1]
    Y *= [1e8, 1, 1e-8, 1]
    whitener = whiten(Y.T @ Y, lambda: [Y[:3], Y[3:]])
    white = Y.astype(np.longdouble) @ whitener.matrix.T
    assert np.linalg.norm((white.T @ white - np.eye(4)).astype(float), 2) <= whitener.error < 1e-3


def test_a_thread_limit_is_honoured():
    with threadpool_limits(1):
        assert set(parallel_map(lambda _: threading.get_ident(), range(50))) == {threading.get_ident()}


def test_an_error_in_a_task_reaches_the_caller_and_restores_blas():
    before = threadpool_info()
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda k: 1 / k, range(-20, 20))
    assert threadpool_info() == before


def test_a_task_on_another_thread_stops_when_its_caller_does():
    started, stopped = threading.Event(), threading.Event()

    def task(_):
        if threading.current_thread() is threading.main_thread():
            started.wait(5)
            raise KeyboardInterrupt
        started.set()
        try:
            while not stopped.wait(0.001):
                stop_if_abandoned()
        finally:
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        parallel_map(task, [0, 1])
    assert not started.is_set() or stopped.wait(30)


def objective(_):
    return LogisticRegression().fit(*noisy_classes(30_000, 20)).certificate_.objective


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fits_in_threads_and_forked_children():
    expected, before = objective(0), threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(objective, range(3))) == pytest.approx([expected] * 3)
    assert threadpool_info() == before
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(objective, [0]).get(60) == pytest.approx(expected)
