"""The inverse triangular factor of a positive definite H = YᵀY.

Cholesky on H is quick, but forming H squares the condition number. Where that would leave too
few digits, the factor comes from a QR of Y itself.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, qr

from rankone._core.matrix.base import Matrix
from rankone._core.matrix.lazy import over_rows
from rankone._core.matrix.threads import blas_threads, blocks
from rankone._core.types import EPS, Array

# The largest matrix that is factored: 800 MB in float64.
MAX_ORDER = 10_000
THREADED_ORDER = 1_200
# Cholesky must leave about five digits in every direction.
CHOLESKY_CONDITION = 1e11


@dataclass(frozen=True)
class Whitener:
    """An inverse factor of H: `matrix · H · matrixᵀ` is the identity, to within `error` in norm.

    `condition` bounds the condition number of Y once its columns have unit length.
    """

    matrix: Array
    condition: float
    error: float

    def solve(self, vector: Array) -> Array:
        """H⁻¹ · vector, in the shape given."""
        solved = (self.matrix @ vector.ravel()) @ self.matrix
        return solved.reshape(vector.shape)


def whiten_gram(gram: Array) -> Whitener | None:
    """Factor H by Cholesky, or return None if it is too ill-conditioned. Overwrites `gram`."""
    lengths = np.sqrt(gram.diagonal())
    if not (lengths.min() > 1e-140 and lengths.max() < np.inf):
        return None
    gram /= lengths
    gram /= lengths[:, None]
    with blas_threads(when=len(gram) > THREADED_ORDER):
        lower, failed = lapack.dpotrf(gram.T, lower=True, overwrite_a=True)
        if failed:
            return None
        inverse, _ = lapack.dtrtri(lower, lower=True, overwrite_c=True)
    condition = float(np.vdot(inverse.T, inverse.T)) ** 0.5
    if not condition**2 < CHOLESKY_CONDITION:
        return None
    inverse /= lengths
    return Whitener(inverse, condition, 16 * EPS * condition**2)


def whiten(gram: Array, root_blocks: Callable[[], Iterable[Array]]) -> Whitener:
    """Factor H, given also the rows of Y. A singular H gets a usable factor with an `error` above 1."""
    if whitener := whiten_gram(gram):
        return whitener
    upper = triangular_factor(root_blocks())
    lengths = column_lengths(upper)
    upper /= lengths
    pivots = upper.diagonal()
    np.fill_diagonal(upper, np.where(np.abs(pivots) < EPS, EPS, pivots))
    inverse, _ = lapack.dtrtri(upper.T, lower=True)
    condition = float(np.linalg.norm(inverse))
    return Whitener(inverse / lengths, condition, 16 * EPS * condition)


def triangular_factor(row_blocks: Iterable[Array]) -> Array:
    """The square R of a QR factorisation of the stacked blocks, holding one block at a time."""
    upper = np.empty((0, 0))
    for rows in row_blocks:
        width = rows.shape[1]
        stacked = np.vstack([upper if upper.size else np.empty((0, width)), rows])
        with blas_threads(when=width > THREADED_ORDER):
            upper = qr(stacked, mode="raw", overwrite_a=True, check_finite=False)[1]
    return np.pad(upper, ((0, upper.shape[1] - len(upper)), (0, 0)))


def stacked(one: Array, other: Array) -> Array:
    """The factor of two factors' rows together."""
    return triangular_factor([np.vstack([one, other])])


@over_rows(stacked)
def factor_of(matrix: Matrix, centre: Array | float = 0.0) -> Array:
    """The triangular factor of a matrix's rows, less `centre`."""
    return triangular_factor(matrix.rows(b) - centre for b in blocks(matrix.n_rows, max(2000, 2 * matrix.width)))


def column_lengths(matrix: Array) -> Array:
    """Euclidean lengths that neither overflow nor underflow, with 1 for a column of zeros."""
    peaks = np.abs(matrix).max(axis=0, initial=0.0)
    peaks[peaks == 0] = 1.0
    return peaks * np.maximum(np.linalg.norm(matrix / peaks, axis=0), 1.0)
