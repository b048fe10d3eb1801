"""Leave-one-out for least squares and ridge: the held-out (PRESS) residual is r/(1 − h).

One factorisation serves every alpha. Both r and 1 − h are sums over the singular directions of
what the ridge takes away, so neither cancels when a wide fit nearly interpolates. The bounds cover
rounding alone: they are first-order perturbation bounds for the factorisation's backward error.
"""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import qr

from rankone._core.matrix.threads import blocks
from rankone._core.types import EPS, Array
from rankone._models.base.held_out import HeldOut
from rankone._models.regression.solve import Factor, stack
from rankone._models.regression.spectrum import Spectrum

# A group larger than this, and than the number of unknowns, is quicker to refit.
LARGEST_BLOCK = 100
# From a factor alone, 1 − h is a subtraction, and a row with less left than this is refitted.
LEAST_SLACK = 1e-4
BLOCK_ROWS = 2048


class RidgeLoo:
    """Held-out predictions at any alpha, from one factorisation.

    `data` has the rows (aᵢ, yᵢ) of `least_squares.py`, all with weight. They may stand for `n_rows` others.
    """

    def __init__(self, data: Array, weights: Array, n_free: int, n_rows: int = 0) -> None:
        self._data, self._roots, self._n_free = data, np.sqrt(weights), n_free
        self._upper = np.empty((0, data.shape[1]))
        self._backward_error = _backward_error(max(n_rows, len(data)), data.shape[1])
        self._directions: dict[bool, tuple[Spectrum, Array, Array, Array]] = {}

    def _directions_for(self, alpha: float) -> tuple[Spectrum, Array, Array, Array]:
        """The spectrum, its directions over the rows, and the y and 1 − h that lie outside them."""
        if (plain := alpha == 0) not in self._directions:
            # One copy of the rows becomes Q, and then the directions, in place.
            basis, n_free = np.multiply(self._data, self._roots[:, None], order="F"), self._n_free
            basis, self._upper = qr(basis, mode="economic", overwrite_a=True, check_finite=False)
            spectrum = Spectrum(self._upper, n_free, unit_columns=plain)
            rank = n_free + len(spectrum.values)
            for block in blocks(len(basis), BLOCK_ROWS):
                basis[block, n_free:rank] = basis[block, n_free:] @ spectrum.left
            basis, y = basis[:, :rank], self._data[:, -1] * self._roots
            # Directions that fill the space leave exactly nothing outside.
            leaves = float(basis.shape[1] < len(basis))
            y_outside, slack_outside = y - basis @ (y @ basis), 1 - np.einsum("ij,ij->i", basis, basis)
            self._directions[plain] = spectrum, basis, leaves * y_outside, leaves * slack_outside
        return self._directions[plain]

    def fit(self, alpha: float) -> tuple[Array, Array]:
        """The weighted residuals of the full fit, and each direction's share that the ridge takes."""
        spectrum, basis, y_outside, _ = self._directions_for(alpha)
        taken = alpha / (spectrum.values**2 + alpha) if alpha else np.zeros(len(spectrum.values))
        return y_outside + basis[:, self._n_free :] @ (taken * spectrum.targets), taken

    def leave_each_out(self, alpha: float) -> HeldOut:
        """The prediction for each row. A row of leverage 1 gets an infinite bound, and needs a refit."""
        _, basis, _, slack_outside = self._directions_for(alpha)
        residuals, taken = self.fit(alpha)
        parts = [basis[block, self._n_free :] ** 2 @ taken for block in blocks(len(basis), BLOCK_ROWS)]
        slack = slack_outside + np.concatenate(parts)
        errors = residuals / slack
        bounds = self._bounds(alpha, residuals, slack, np.abs(errors), np.abs(1 - slack))
        return HeldOut((self._data[:, -1] - errors / self._roots)[None], bounds / self._roots)

    def leave_group_out(self, alpha: float, rows: Array, residuals: Array, taken: Array) -> HeldOut | None:
        """The predictions for a group, whose leverage is a matrix; None if it needs a refit."""
        _, basis, _, slack_outside = self._directions_for(alpha)
        if len(rows) > max(LARGEST_BLOCK, basis.shape[1]):
            return None
        group_basis, penalised = basis[rows], basis[rows, self._n_free :]
        slack = (np.eye(len(rows)) - group_basis @ group_basis.T) * slack_outside.any() + (
            penalised * taken
        ) @ penalised.T
        values, vectors = np.linalg.eigh(slack)
        errors = vectors @ (residuals[rows] @ vectors / values)
        bound = self._bounds(alpha, residuals, values[:1], np.linalg.norm(errors), np.abs(1 - values[:1]))
        return HeldOut((self._data[rows, -1] - errors / self._roots[rows])[None], bound / self._roots[rows])

    def _bounds(self, alpha: float, residuals: Array, slack: Array, errors: Array, leverage: Array) -> Array:
        spectrum, _, _, slack_outside = self._directions_for(alpha)
        condition, subtracted = spectrum.condition(alpha), float(slack_outside.any())
        sizes = _sizes(self._upper, spectrum.solve(alpha))
        residual_error = sizes * (np.sqrt(np.abs(slack)) + subtracted) + np.sqrt(leverage) * condition * np.linalg.norm(
            residuals
        )
        backward_error = self._backward_error * spectrum.scale_ratio
        slack_error = backward_error * (2 * condition * np.sqrt(np.abs(slack) * leverage) + subtracted)
        bounds = (backward_error * residual_error + errors * slack_error) / (slack - slack_error)
        return np.where(slack > 2 * slack_error, bounds, np.inf)

    def refit_without(self, alpha: float, left_out: Array, queries: Array) -> HeldOut:
        """Predictions for rows of the design. One outside the other rows' span has no bound."""
        kept = np.delete(self._data, left_out, axis=0) * np.delete(self._roots, left_out)[:, None]
        upper = stack(np.empty((0, self._data.shape[1])), kept)
        spectrum = Spectrum(upper, self._n_free, unit_columns=alpha == 0)
        beta = spectrum.solve(alpha)
        residual = np.linalg.norm(upper @ np.r_[beta, -1.0])
        error = _sizes(upper, beta) + spectrum.condition(alpha) * residual
        bounds = np.sqrt(spectrum.variances(queries, alpha)) * max(error, 1e-300) + np.abs(queries) @ np.abs(beta)
        if len(spectrum.values) < len(spectrum.units):
            # Directions outside the span are accurate only in norm, and not column by column.
            slopes = slice(self._n_free, len(beta))
            sizes = np.abs(queries[:, slopes]) + spectrum.lengths / np.linalg.norm(self._roots)
            bounds += np.linalg.norm(sizes / spectrum.units, axis=1) * np.linalg.norm(beta[slopes] * spectrum.units)
        return HeldOut((queries @ beta)[None], self._backward_error * spectrum.scale_ratio * bounds)


def leave_each_out_of(
    factor: Factor, beta: Array, n_rows: int, parts: Iterable[tuple[Array, Array]]
) -> tuple[Array, Array]:
    """Predictions and bounds for some rows and weights, from the factor of all `n_rows`. NaN marks a need to refit."""
    spectrum, alpha = factor.spectrum()
    backward_error = _backward_error(n_rows, len(beta) + 1) * spectrum.scale_ratio
    condition = spectrum.condition(alpha)
    error = _sizes(factor.upper, beta) + condition * float(np.linalg.norm(factor.upper @ np.r_[beta, -1.0]))

    def visit(data: Array, weights: Array) -> tuple[Array, Array]:
        rows, variances = data[:, :-1], spectrum.variances(data[:, :-1], alpha)
        leverage = np.where(weights > 0, weights * variances, 0.0)
        misses, slack_error = (
            (data[:, -1] - rows @ beta) / (1 - leverage),
            backward_error * (2 * condition * leverage + 1),
        )
        fit_error = backward_error * (np.sqrt(variances) * max(error, 1e-300) + np.abs(data) @ np.abs(np.r_[beta, 1.0]))
        bounds = (fit_error + np.abs(misses) * slack_error) / (1 - leverage - slack_error)
        bounds = np.where(1 - leverage > 2 * slack_error, bounds, np.inf)
        return data[:, -1] - misses, np.where(1 - leverage > LEAST_SLACK, bounds, np.nan)

    values, bounds = zip(*(visit(*part) for part in parts), strict=True)
    return np.concatenate(values), np.concatenate(bounds)


def _backward_error(n_rows: int, width: int) -> float:
    return float(EPS * (8 + np.sqrt(n_rows * width) / 4))


def _sizes(upper: Array, beta: Array) -> float:
    """The total length of the terms that cancel in a residual."""
    return float(np.linalg.norm(upper * np.r_[beta, 1.0], axis=0).sum())
