"""A quicker sweep for two classes, where leaving a row out moves the scores only a little.

A gradient's change is a linear part, which M gives exactly, plus a remainder of second order. A
cubic in float32 gives that remainder with no exponential. Its truncation and its rounding are both
bounded, and join the error bound.
"""

import numpy as np

from rankone._core.matrix.threads import blocks
from rankone._core.types import Array
from rankone._models.logistic.loo.removals import Optimum, Removals

TILE_ROWS = 384
FLOAT32_ROUNDING = 2.0**-24


class Series:
    """The sigmoid's Taylor series: σ(z + δ) − σ(z) − D·δ = D·δ²·(quadratic + cubic·δ), to within D·e^|δ|·δ⁴/24."""

    def __init__(self, optimum: Optimum) -> None:
        problem, (low, high) = optimum.problem, optimum.proba
        self._optimum = optimum
        # In this unit no whitened row is longer than 1, which keeps float32 in range.
        self._unit = optimum.row_norms.max()
        self._curvatures = problem.costs * low * high
        self._quadratic = ((low - high) / 2).astype(np.float32)
        self._cubic = ((1 - 6 * low * high) / 6).astype(np.float32)
        self._rows = np.empty((problem.matrix.n_rows, problem.matrix.width), dtype=np.float32)
        self._curved_rows = np.empty_like(self._rows)
        for block in problem.matrix.blocks:
            whitened = problem.matrix.rows(block) @ optimum.whitener.matrix.T
            np.divide(whitened, self._unit, out=self._rows[block])
            np.multiply(whitened, self._curvatures[block, None] * self._unit, out=self._curved_rows[block])

    def __call__(self, removals: Removals, steps: Array) -> tuple[Array, Array]:
        """The gradients at `steps`, and a bound on the length of each one's error."""
        optimum, left_out = self._optimum, removals.rows
        lengths = np.sqrt(np.vecdot(steps, steps))
        radius = optimum.shared.radius(float(optimum.shared.level(lengths.max())))
        tail_weights = optimum.leverages / optimum.row_norms * np.exp(optimum.row_norms * lengths.max()) / 24
        tail_weights = np.where(optimum.row_norms > 0, tail_weights, 0.0)
        scaled_weights = (tail_weights * self._unit).astype(np.float32)
        scaled_steps = (steps * self._unit).astype(np.float32)
        remainders, tails = np.zeros_like(steps), np.zeros(len(steps))
        buffers = np.empty((2, len(steps) * TILE_ROWS), dtype=np.float32)
        for tile in blocks(len(self._rows), TILE_ROWS):
            change, square = buffers[:, : len(steps) * (tile.stop - tile.start)].reshape(2, len(steps), -1)
            np.matmul(scaled_steps, self._rows[tile].T, out=change)
            omitting = np.nonzero((tile.start <= left_out) & (left_out < tile.stop))
            change[omitting[0], left_out[omitting] - tile.start] = 0.0
            np.square(change, out=square)
            change *= self._cubic[tile]
            change += self._quadratic[tile]
            change *= square
            remainders += change @ self._curved_rows[tile]
            tails += np.square(square, out=square) @ scaled_weights[tile]

        linear = steps - removals.summed(self._curvatures[left_out] * removals.score_changes(steps))
        # A dot product of k terms is off by at most k roundings of the sum of their sizes.
        change_error = (steps.shape[1] + 3) * FLOAT32_ROUNDING * lengths
        sum_error = (TILE_ROWS + 16) * FLOAT32_ROUNDING
        tail_norm = (tail_weights @ optimum.row_norms**4) ** 0.25
        truncation = (((1 + sum_error) * tails / self._unit) ** 0.25 + change_error * tail_norm) ** 4
        hessian_changes = optimum.hessian_changes(steps, radius) + change_error * optimum.hessian_lipschitz(radius)
        rounding = hessian_changes * (change_error + sum_error * lengths) + optimum.whitener.error * lengths
        return removals.gradients + linear + remainders / self._unit, truncation + rounding
