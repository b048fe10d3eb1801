"""The same problem on fewer columns, where the rows do not span them all.

Under an L2 penalty the optimum lies in the span of the rows (the representer theorem), so wide data needs
no more columns than it has rows. Without a penalty, dependent columns leave the optimum undetermined; the
reduction then picks the shortest one, with every column scaled to unit length.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular, svd

from rankone._core.matrix.base import Matrix
from rankone._core.matrix.dense import DenseMatrix
from rankone._core.matrix.lazy import over_rows
from rankone._core.matrix.sparse import SparseMatrix
from rankone._core.matrix.threads import blas_threads
from rankone._core.matrix.whitener import column_lengths, factor_of, whiten_gram
from rankone._core.types import Array
from rankone._models.logistic.solve.problem import Problem

# Directions thinner than this, relatively, are rounding.
RANK_TOLERANCE = 1e-13
# Beside the median column, one this large would drown the others in the rows' inner products.
HUGE_COLUMN = 100.0
# More weights than this overflow the processor's cache, so those in most use are brought together.
CACHED_WIDTH = 100_000


@dataclass(frozen=True)
class Span:
    """A reduced problem. Its weights `expand` to the original's, and rows of the original have `coordinates` in it."""

    problem: Problem
    expand: Callable[[Array], Array]
    project: Callable[[Array], Array]
    coordinates: Callable[[Matrix], Matrix]

    def then(self, reduce: Callable[[Problem], Span | None]) -> Span:
        if (inner := reduce(self.problem)) is None:
            return self
        return Span(
            inner.problem,
            lambda weights: self.expand(inner.expand(weights)),
            lambda weights: inner.project(self.project(weights)),
            lambda rows: inner.coordinates(self.coordinates(rows)),
        )


def used_columns(problem: Problem) -> Span:
    """The problem without a sparse matrix's empty columns, whose weights are zero. The rest may change order."""
    matrix, width = problem.matrix, problem.matrix.width
    if isinstance(matrix, SparseMatrix) and width > CACHED_WIDTH:
        used = matrix.columns_by_use()
    else:
        used = np.flatnonzero(matrix.column_peaks()) if matrix.is_sparse else np.arange(width)
        if len(used) >= 0.9 * width:
            return Span(problem, lambda weights: weights, lambda weights: weights, lambda rows: rows)
    used = used if len(used) else np.array([0])

    def expand(weights: Array) -> Array:
        expanded = np.zeros((len(weights), width))
        expanded[:, used] = weights
        return expanded

    return Span(problem.columns(used), expand, lambda weights: weights[:, used], lambda rows: rows.columns(used))


def reduce_to_span(problem: Problem) -> Span | None:
    """The reduced problem, or None if there is nothing to gain."""
    n_rows, width = problem.matrix.n_rows, problem.matrix.width - problem.free_intercept
    if problem.matrix.is_sparse and width > 1.2 * n_rows:
        span = _sparse_row_span(problem, width)
        return span if problem.is_penalised else span.then(reduce_to_span)
    if problem.is_penalised:
        return _row_span(problem, width) if width > 1.2 * n_rows and problem.parts is None else None
    return None if _has_full_rank(problem) else _independent_span(problem, width)


def _in_basis(problem: Problem, basis: Array, units: Array) -> Span:
    """The span of a `problem` whose penalised weights are coordinates in an orthonormal `basis`, over `units`."""
    width, rank = basis.shape

    def coordinates(matrix: Matrix) -> Matrix:
        padding = np.zeros((rank, matrix.width - width))
        return matrix.combined(np.hstack([basis.T / units, padding]), ones=matrix.width > width)

    return Span(
        problem,
        lambda weights: np.hstack([weights[:, :rank] @ basis.T / units, weights[:, rank:]]),
        lambda weights: np.hstack([(weights[:, :width] * units) @ basis, weights[:, width:]]),
        coordinates,
    )


def _sparse_row_span(problem: Problem, width: int) -> Span:
    """The span of sparse rows, from a pivoted Cholesky factor of their inner products. Huge columns are kept."""
    matrix, peaks = problem.matrix, problem.matrix.column_peaks()[:width]
    largest = np.argsort(-peaks)[: matrix.n_rows]
    huge = largest[peaks[largest] > HUGE_COLUMN * np.median(peaks)]
    rest, explicit = np.delete(np.arange(width), huge), np.r_[huge, width : matrix.width]
    rows = matrix.columns(rest).slab(slice(None))
    lengths = np.sqrt(rows.power(2).sum(axis=1))
    lengths[lengths == 0] = 1.0
    rows = (rows / lengths[:, None]).tocsr()
    with blas_threads(when=True):
        factor, pivots, rank, _ = lapack.dpstrf((rows @ rows.T).toarray(), lower=True, overwrite_a=True)
    factor, anchors = np.tril(factor[:, :rank]), rows[pivots[:rank] - 1]
    lower = factor[:rank] if rank else np.ones((0, 0))

    def within(products: Array) -> Array:
        return solve_triangular(lower, products, lower=True, check_finite=False).T

    def expand(weights: Array) -> Array:
        expanded = np.empty((len(weights), matrix.width))
        expanded[:, rest] = solve_triangular(lower, weights[:, :rank].T, lower=True, trans="T").T @ anchors
        expanded[:, explicit] = weights[:, rank:]
        return expanded

    def coordinates(other: Matrix) -> Matrix:
        products = (anchors @ other.columns(rest).slab(slice(None)).T).toarray()
        return DenseMatrix(np.hstack([within(products), other.columns(explicit).rows(slice(None))]))

    reduced_rows = np.hstack([factor[np.argsort(pivots)] * lengths[:, None], matrix.columns(huge).rows(slice(None))])
    return Span(
        _on_columns(problem, reduced_rows),
        expand,
        lambda weights: np.hstack([within(anchors @ weights[:, rest].T), weights[:, explicit]]),
        coordinates,
    )


def _row_span(problem: Problem, width: int) -> Span:
    rows = problem.matrix.rows(slice(None))
    peaks = problem.matrix.column_peaks()[:width]
    # Largest columns first, with pivoting, keeps a huge column's rounding out of the small ones.
    order = np.argsort(-peaks)
    mixed_units = peaks.max() > 1e4 * peaks[peaks > 0].min(initial=np.inf)
    with blas_threads(when=True):
        sorted_basis, upper, *pivots = qr(
            rows[:, order].T, mode="economic", pivoting=mixed_units, overwrite_a=True, check_finite=False
        )
    coordinates = upper.T[np.argsort(pivots[0])] if pivots else upper.T
    return _in_basis(_on_columns(problem, coordinates), sorted_basis[np.argsort(order)], np.ones(width))


def _has_full_rank(problem: Problem) -> bool:
    matrix = problem.matrix
    if matrix.n_rows < matrix.width:
        return False
    some = matrix.take(np.arange(0, matrix.n_rows, max(1, matrix.n_rows // (20 * matrix.width)) | 1))
    return any(whiten_gram(rows.gram(rows.ones())) for rows in (some, matrix))


def _independent_span(problem: Problem, width: int) -> Span | None:
    matrix = problem.matrix
    # With a free intercept, columns that add up to a constant are dependent too.
    mean: Array = np.zeros(matrix.width)
    if problem.free_intercept:
        mean = _column_sums(matrix) / matrix.n_rows
    upper = (factor_of(matrix, mean) if matrix.n_rows > width else matrix.rows(slice(None)) - mean)[:, :width]
    units = column_lengths(upper)
    _, singular_values, directions = svd(upper / units, full_matrices=False, lapack_driver="gesvd")
    rank = int((singular_values > RANK_TOLERANCE * np.sqrt(width)).sum())
    if rank == width:
        return None
    basis = directions[: max(rank, 1 - problem.free_intercept)].T
    if matrix.is_sparse and rank:
        return _independent_columns(problem, basis, units, mean[:width])
    to_coordinates = np.zeros((basis.shape[1], matrix.width))
    to_coordinates[:, :width] = basis.T / units
    return _in_basis(_on_matrix(problem, matrix.combined(to_coordinates, ones=problem.free_intercept)), basis, units)


@over_rows()
def _column_sums(matrix: Matrix) -> Array:
    return sum(matrix.rows(block).sum(axis=0) for block in matrix.blocks)


def _independent_columns(problem: Problem, basis: Array, units: Array, mean: Array) -> Span:
    """The same span from some of the columns themselves, which stay sparse."""
    width, rank = basis.shape
    chosen = np.sort(qr(basis.T, mode="r", pivoting=True)[1][:rank])
    span = _in_basis(problem.columns(np.r_[chosen, width : problem.matrix.width]), basis, units)
    change = np.eye(rank + problem.free_intercept)
    change[:rank, :rank] = basis[chosen] * units[chosen, None]
    change[:rank, rank:] = (mean[chosen] - change[:rank, :rank] @ ((mean / units) @ basis))[:, None]
    return Span(
        span.problem,
        lambda weights: span.expand(weights @ change),
        lambda weights: np.linalg.solve(change.T, span.project(weights).T).T,
        lambda rows: DenseMatrix(span.coordinates(rows).dot(change).T),
    )


def _on_columns(problem: Problem, coordinates: Array) -> Problem:
    return _on_matrix(problem, DenseMatrix(np.ascontiguousarray(coordinates), ones=problem.free_intercept))


def _on_matrix(problem: Problem, matrix: Matrix) -> Problem:
    penalty = np.zeros(matrix.width)
    penalty[: matrix.width - problem.free_intercept] = problem.penalty[0]
    return replace(problem, matrix=matrix, penalty=penalty)
