"""Held-out gradients with no pass over the rows, which makes leave-one-out linear in their number.

To second order a gradient's change is Σ skew·(z·u)²·z, over some vectors z of each row. That is their third moments,
applied twice to the step u. docs/methods.md bounds what is left over.
"""

from functools import partial

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.threads import blocks, parallel_sum
from rankone._core.types import EPS, Array
from rankone._models.logistic.loo.removals import Optimum, Removals
from rankone._models.logistic.solve.hessian_norms import whitened_rows

TILE_CELLS = 500_000


def expected_errors(optimum: Optimum, lengths: Array) -> Array:
    """Roughly the error of `Moments` in the gradients at steps of these lengths."""
    return lengths**3 * np.sqrt(np.average(optimum.row_norms**4, weights=optimum.leverages)) / 6


class Moments:
    """With two classes, σ(z + δ) − σ(z) − D·δ = D·skew·δ², to within D·e^|δ|·|δ|³/6. More have a term for each."""

    def __init__(self, optimum: Optimum) -> None:
        problem = optimum.problem
        self._optimum = optimum
        # The cost, times the sum of pₖ·pₗ over the pairs of classes.
        self._curvatures = problem.costs * row_losses.mean_curvature(optimum.proba)
        self._curvatures *= 1 if problem.n_classes == 2 else (problem.n_classes - 1) / 2
        first, second = np.triu_indices(problem.n_unknowns)

        def visit(tile: slice) -> Array:
            vectors, skews = self._cubed(tile)
            return _pair_products(vectors) @ (vectors * skews).T

        tile_rows = max(256, TILE_CELLS // len(first)) // (problem.n_classes - 1) + 1
        self._moments = parallel_sum(visit, blocks(problem.matrix.n_rows, tile_rows))
        self._moments[first != second] *= 2
        # A sum of k terms is off by at most k roundings of their sizes, and each term has three whitened rows.
        rounding = (problem.matrix.n_rows * problem.n_classes + len(first) + 16) * EPS + 3 * optimum.whitener.error
        self._rounding = rounding * (optimum.leverages @ optimum.row_norms)

    def _cubed(self, tile: slice) -> tuple[Array, Array]:
        """Give some rows' vectors z as columns, and their skews. Two classes' are parallel, and count as one."""
        optimum = self._optimum
        whitened = whitened_rows(optimum.problem.matrix.rows(tile), optimum.whitener)
        proba = optimum.proba[:, tile]
        if len(proba) == 2:
            return np.ascontiguousarray(whitened[:, 0].T), self._curvatures[tile] * (proba[0] - proba[1]) / 2
        by_class = np.tensordot(whitened, row_losses.contrasts(len(proba)), (1, 1)).transpose(1, 2, 0).copy()
        by_class -= np.einsum("pki,ki->pi", by_class, proba)[:, None]
        return by_class.reshape(len(by_class), -1), (optimum.problem.costs[tile] * proba).ravel() / 2

    def __call__(self, removals: Removals, steps: Array) -> tuple[Array, Array]:
        """The gradients at `steps`, and a bound on the length of each one's error."""
        optimum = self._optimum
        curve = _pair_products(np.ascontiguousarray(steps.T)).T @ self._moments
        change = steps + curve - removals.summed(self._own_terms(removals, steps))
        squares = np.vecdot(steps, steps)
        lengths, tails = np.sqrt(squares), np.full(len(steps), np.inf)
        levels, error = optimum.shared.level(lengths), optimum.whitener.error
        for level in np.unique(levels[levels <= optimum.shared.max_level]):
            members, radius = levels == level, optimum.shared.radius(level)
            tails[members] = optimum.logit_changes(steps[members], ("tail", radius), partial(self._tail, radius))
        return removals.gradients + change, squares * (tails * (1 + error) / 6 + self._rounding) + error * lengths

    def _own_terms(self, removals: Removals, steps: Array) -> Array:
        """Give the change in the slopes of each problem's own rows, to second order, as (problems, size × scores)."""
        rows = removals.rows.ravel()
        proba = self._optimum.proba[:, rows]
        first = row_losses.centred_change(proba, removals.score_changes(steps).reshape(len(rows), -1).T)
        second = (first**2 - (proba * first**2).sum(axis=0)) / 2
        slopes = row_losses.contrasts(len(proba)).T @ (proba * (first + second))
        return (slopes * self._optimum.problem.costs[rows]).T.reshape(len(steps), -1)

    def _tail(self, radius: float) -> Array:
        norms = self._optimum.row_norms
        # A curvature that underflowed must not hide a row.
        return np.maximum(self._curvatures, 1e-300) * norms**4 * np.exp(2 * norms * radius)


def _pair_products(columns: Array) -> Array:
    """(pairs, columns): the product of every two entries of a column, in the order of `triu_indices`."""
    height = len(columns)
    products, start = np.empty((height * (height + 1) // 2, columns.shape[1])), 0
    for first in range(height):
        np.multiply(columns[first], columns[first:], out=products[start : (start := start + height - first)])
    return products
