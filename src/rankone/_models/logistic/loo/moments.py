"""Two classes' held-out gradients with no pass over the rows, which makes leave-one-out linear in their number.

To second order a gradient's change is Σⱼ Dⱼ·skewⱼ·δⱼ²·zⱼ, where δⱼ = zⱼ·u. That is the rows' third moments, applied
twice to the step u. docs/methods.md bounds what is left over.
"""

from functools import partial

import numpy as np

from rankone._core.matrix.threads import blocks, parallel_sum
from rankone._core.types import EPS, Array
from rankone._models.logistic.loo.removals import Optimum, Removals

TILE_CELLS = 500_000


def expected_errors(optimum: Optimum, lengths: Array) -> Array:
    """Roughly the error of `Moments` in the gradients at steps of these lengths."""
    return lengths**3 * np.sqrt(np.average(optimum.row_norms**4, weights=optimum.leverages)) / 6


class Moments:
    """σ(z + δ) − σ(z) − D·δ = D·skew·δ², to within D·e^|δ|·|δ|³/6."""

    def __init__(self, optimum: Optimum) -> None:
        matrix, (low, high) = optimum.problem.matrix, optimum.proba
        self._optimum, self._curvatures = optimum, optimum.problem.costs * low * high
        self._skews = self._curvatures * (low - high) / 2
        first, second = np.triu_indices(matrix.width)

        def visit(tile: slice) -> Array:
            whitened = matrix.rows(tile) @ optimum.whitener.matrix.T
            return _pair_products(whitened) @ (whitened * self._skews[tile, None])

        self._moments = parallel_sum(visit, blocks(matrix.n_rows, max(256, TILE_CELLS // len(first))))
        self._moments[first != second] *= 2
        # A sum of k terms is off by at most k roundings of their sizes, and each term has three whitened rows.
        rounding = (matrix.n_rows + len(first) + 16) * EPS + 3 * optimum.whitener.error
        self._rounding = rounding * (optimum.leverages @ optimum.row_norms)

    def __call__(self, removals: Removals, steps: Array) -> tuple[Array, Array]:
        """The gradients at `steps`, and a bound on the length of each one's error."""
        optimum, own_changes = self._optimum, removals.score_changes(steps)
        own_terms = own_changes * (self._curvatures[removals.rows] + self._skews[removals.rows] * own_changes)
        change = steps + _pair_products(steps).T @ self._moments - removals.summed(own_terms)
        squares = np.vecdot(steps, steps)
        lengths, tails = np.sqrt(squares), np.full(len(steps), np.inf)
        levels, error = optimum.shared.level(lengths), optimum.whitener.error
        for level in np.unique(levels[levels <= optimum.shared.max_level]):
            members, radius = levels == level, optimum.shared.radius(level)
            tails[members] = optimum.logit_changes(steps[members], ("tail", radius), partial(self._tail, radius))
        return removals.gradients + change, squares * (tails * (1 + error) / 6 + self._rounding) + error * lengths

    def _tail(self, radius: float) -> Array:
        norms = self._optimum.row_norms
        # A curvature that underflowed must not hide a row.
        return np.maximum(self._curvatures, 1e-300) * norms**4 * np.exp(2 * norms * radius)


def _pair_products(rows: Array) -> Array:
    """(pairs, rows): the product of every two entries of a row, in the order of `triu_indices`."""
    columns, width = np.ascontiguousarray(rows.T), rows.shape[1]
    products, start = np.empty((width * (width + 1) // 2, len(rows))), 0
    for first in range(width):
        np.multiply(columns[first], columns[first:], out=products[start : (start := start + width - first)])
    return products
