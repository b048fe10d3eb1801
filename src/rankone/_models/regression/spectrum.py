"""The singular values of a least-squares factor: every alpha at once, and any rank."""

import numpy as np
from scipy.linalg import lapack, svd

from rankone._core.matrix.whitener import column_lengths
from rankone._core.types import EPS, Array

# Directions thinner than this, with every column of unit length, are rounding.
RANK_TOLERANCE = 1e-14
# A row lies in the span if no more than this share of it sticks out.
SPAN_TOLERANCE = 1e-8


class Spectrum:
    """The singular value decomposition of the factor that `least_squares.py` builds.

    R = [[intercept's row], [0, U·diag(values)·Vᵀ·diag(units), Qᵀy]].

    With `unit_columns` the rank does not depend on the columns' units, and alpha must be 0.
    """

    def __init__(self, upper: Array, n_free: int, *, unit_columns: bool) -> None:
        self._top, self.n_free = upper[:n_free], n_free
        block, targets = upper[n_free:, n_free:-1], upper[n_free:, -1]
        # Lengths before centring: a column that centring leaves as rounding has no length of its own.
        self.lengths = column_lengths(upper[:, n_free:-1])
        self.units = np.ones(block.shape[1])
        if unit_columns:
            varies = np.abs(block).max(axis=0, initial=0) > RANK_TOLERANCE * self.lengths
            self.units = np.where(varies, column_lengths(block), self.lengths)
        self.left, self.values, self.right, self.scale_ratio = _decompose(block / self.units)
        thickness = self.values / np.linalg.norm(self.right * (self.lengths / self.units), axis=1)
        real = thickness > RANK_TOLERANCE * np.sqrt(block.shape[1])
        self.left, self.values, self.right = self.left[:, real], self.values[real], self.right[real]
        self.targets = targets @ self.left

    def kept(self, alpha: float) -> Array:
        """The filter factors: the share of each direction that the ridge leaves."""
        return 1 / (1 + alpha / self.values / self.values)

    def solve(self, alpha: float) -> Array:
        slopes = (self.kept(alpha) * self.targets / self.values) @ self.right / self.units
        intercept = (self._top[:, -1] - self._top[:, self.n_free : -1] @ slopes) / self._top[:, 0]
        return np.r_[intercept, slopes]

    def undetermined_columns(self) -> Array:
        return np.flatnonzero((self.right**2).sum(axis=0) < 1 - 1e-9)

    def condition(self, alpha: float) -> float:
        """A bound on the condition number, with unit columns, in the directions that the rows span."""
        scaled_inverse = self.right * (self.lengths / self.units) / np.hypot(self.values, np.sqrt(alpha))[:, None]
        return 1 + float(np.linalg.norm(scaled_inverse))

    def variances(self, rows: Array, alpha: float) -> Array:
        levels = rows[:, : self.n_free] / self._top[:, 0]
        centred = (rows[:, self.n_free :] - levels @ self._top[:, self.n_free : -1]) / self.units
        along = centred @ self.right.T
        inside = (levels**2).sum(axis=1) + (along / self.values) ** 2 @ self.kept(alpha)
        if len(self.values) == len(self.units):
            return inside
        outside = np.linalg.norm(centred - along @ self.right, axis=1)
        if alpha:
            return inside + outside**2 / alpha
        sizes = np.linalg.norm(rows[:, self.n_free :] / self.units, axis=1) + np.abs(levels).sum(axis=1)
        return np.where(outside <= (SPAN_TOLERANCE + EPS * self.condition(0)) * sizes, inside, np.inf)


def _decompose(matrix: Array) -> tuple[Array, Array, Array, float]:
    """U, s, Vᵀ, and the factor by which the smallest column's relative error may exceed rounding.

    Jacobi's method is accurate for every column, whatever its units, but slow on a large matrix.
    """
    if not matrix.any():
        return np.empty((len(matrix), 0)), np.empty(0), np.empty((0, matrix.shape[1])), 1.0
    lengths = column_lengths(matrix[:, matrix.any(axis=0)])
    scale_ratio = float(lengths.max() / lengths.min())
    if scale_ratio < (2 if min(matrix.shape) < 200 else 1000):
        left, values, right = svd(matrix, full_matrices=False, check_finite=False)
        return left, values, right, scale_ratio
    wide = len(matrix) < matrix.shape[1]
    values, left, right, scale, _, failed = lapack.dgejsv(matrix.T if wide else matrix, joba=2, jobr=0, jobp=0)
    if failed:
        raise np.linalg.LinAlgError("The singular value decomposition did not converge.")
    left, right = (right, left) if wide else (left, right)
    return left, values * (scale[0] / scale[1]), right.T, 1.0
