"""The same problem on fewer columns, where the rows do not span them all.

Under an L2 penalty the optimum lies in the span of the rows, so wide data needs no more columns
than it has rows. Without a penalty, dependent columns leave the optimum undetermined; the
reduction then picks the shortest one, with every column scaled to unit length.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import qr, svd

from rankone._matrix.dense import DenseMatrix
from rankone._matrix.threads import blas_threads, blocks
from rankone._matrix.whitener import column_lengths, triangular_factor, whiten_gram
from rankone._solvers.problem import Problem
from rankone._types import Array

# Directions thinner than this, relatively, are rounding.
RANK_TOLERANCE = 1e-13


@dataclass(frozen=True)
class Span:
    """A reduced problem. Its penalised weights are coordinates in `basis`, divided by `units`."""

    problem: Problem
    basis: Array
    units: Array

    def expand(self, weights: Array) -> Array:
        rank = self.basis.shape[1]
        return np.hstack([weights[:, :rank] @ self.basis.T / self.units, weights[:, rank:]])

    def coordinates(self, rows: Array) -> Array:
        """Rows of the original matrix as rows of the reduced one."""
        width = len(self.basis)
        return np.hstack([(rows[:, :width] / self.units) @ self.basis, rows[:, width:]])

    def project(self, weights: Array) -> Array:
        width = len(self.basis)
        return np.hstack([(weights[:, :width] * self.units) @ self.basis, weights[:, width:]])


def reduce_to_span(problem: Problem) -> Span | None:
    """The reduced problem, or None if there is nothing to gain."""
    n_rows, width = problem.matrix.n_rows, problem.matrix.width - problem.free_intercept
    if problem.is_penalised:
        return _row_span(problem, width) if width > 1.2 * n_rows else None
    return None if _has_full_rank(problem) else _independent_span(problem, width)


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
    return Span(_on_columns(problem, coordinates), sorted_basis[np.argsort(order)], np.ones(width))


def _has_full_rank(problem: Problem) -> bool:
    matrix = problem.matrix
    if matrix.n_rows < matrix.width:
        return False
    some = matrix.take(np.arange(0, matrix.n_rows, max(1, matrix.n_rows // (20 * matrix.width)) | 1))
    return any(whiten_gram(rows.gram(np.ones(rows.n_rows))) for rows in (some, matrix))


def _independent_span(problem: Problem, width: int) -> Span | None:
    matrix = problem.matrix
    # With a free intercept, columns that add up to a constant are dependent too.
    mean: Array = np.zeros(matrix.width)
    if problem.free_intercept:
        mean = sum(matrix.rows(block).sum(axis=0) for block in matrix.blocks) / np.float64(matrix.n_rows)
    centred = ((matrix.rows(b) - mean)[:, :width] for b in blocks(matrix.n_rows, max(2000, 2 * width)))
    upper = triangular_factor(centred) if matrix.n_rows > width else next(centred)
    units = column_lengths(upper)
    _, singular_values, directions = svd(upper / units, full_matrices=False, lapack_driver="gesvd")
    rank = int((singular_values > RANK_TOLERANCE * np.sqrt(width)).sum())
    if rank == width:
        return None
    basis = directions[: max(rank, 1 - problem.free_intercept)].T
    to_coordinates = np.zeros((basis.shape[1], matrix.width))
    to_coordinates[:, :width] = basis.T / units
    coordinates = matrix.dot(to_coordinates).T if basis.size else np.empty((matrix.n_rows, 0))
    return Span(_on_columns(problem, coordinates), basis, units)


def _on_columns(problem: Problem, coordinates: Array) -> Problem:
    matrix = DenseMatrix(np.ascontiguousarray(coordinates), ones=problem.free_intercept)
    penalty = np.zeros(matrix.width)
    penalty[: coordinates.shape[1]] = problem.penalty[0]
    return replace(problem, matrix=matrix, penalty=penalty)
