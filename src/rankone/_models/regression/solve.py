"""Least squares and ridge, by a Householder QR factor that is updated one block of rows at a time.

    minimise  Σᵢ weightᵢ·(yᵢ − aᵢ·β)²  +  alpha·‖β without its intercept‖²

A row of data is (aᵢ, yᵢ), with the intercept's column first. R is the factor of those rows, times
the roots of their weights, so its last column holds Qᵀy and ends with the residual's length.
Orthogonal updates do not drift, however many there are. Iterative refinement, with residuals in
twice the precision, then corrects β.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from rankone._core.matrix.compensated import accurate_dot, accurate_sum, two_product
from rankone._core.matrix.threads import own_threads, parallel_map
from rankone._core.matrix.whitener import column_lengths
from rankone._core.types import EPS, Array
from rankone._models.base.solution import Certificate
from rankone._models.regression.spectrum import RANK_TOLERANCE, Spectrum

# A wider factor stays a trapezoid, with its ridge kept apart, until it has as many rows as columns; with a
# ridge, half as many.
WIDEST_SQUARE = 1000
# A small fit is always refined, and a large one if its relative error could be above this.
REFINE_ABOVE = 1e-11

# Some rows of data, and their weights.
Block = Callable[[], tuple[Array, Array]]


@dataclass(frozen=True)
class Factor:
    """The triangular factor R, with the part of alpha that is `folded` into it as extra rows."""

    upper: Array
    n_free: int
    alpha: float
    folded: bool = False
    total_weight: float = 0.0

    @classmethod
    def empty(cls, n_unknowns: int, n_free: int, alpha: float) -> Factor:
        return cls(np.empty((0, n_unknowns + 1)), n_free, alpha).squared_if_affordable()

    def with_rows(self, rows: Array, weights: Array) -> Factor:
        """Add rows of data, at O(unknowns²) each."""
        upper = stack(self.upper, rows * np.sqrt(weights)[:, None])
        return replace(self, upper=upper, total_weight=self.total_weight + float(weights.sum())).squared_if_affordable()

    def with_blocks(self, blocks: Sequence[Block]) -> Factor:
        """Add many rows: each thread factors its own share, and the factors are stacked."""

        def factor_lane(lane: Sequence[Block]) -> Factor:
            factor = Factor.empty(self.upper.shape[1] - 1, self.n_free, 0.0)
            for block in lane:
                factor = factor.with_rows(*block())
            return factor

        if len(blocks) == 1:
            return self.with_rows(*blocks[0]())
        with own_threads() as count:
            lanes = parallel_map(factor_lane, [blocks[first::count] for first in range(min(count, len(blocks)))])
        return self.with_factors(*lanes)

    def with_factors(self, *lanes: Factor) -> Factor:
        """Add the rows of other factors, which have no ridge."""
        upper = stack(self.upper, np.vstack([lane.upper for lane in lanes]))
        weight = self.total_weight + sum(lane.total_weight for lane in lanes)
        return replace(self, upper=upper, total_weight=weight).squared_if_affordable()

    def squared_if_affordable(self) -> Factor:
        n_rows, width = self.upper.shape
        is_wide = width > WIDEST_SQUARE and width > n_rows * (2 if self.alpha else 1)
        return self if self.folded or is_wide else self._squared()

    def _squared(self) -> Factor:
        n_rows, width = self.upper.shape
        upper = np.diag(np.r_[np.zeros(self.n_free), np.full(width - 1 - self.n_free, np.sqrt(self.alpha)), 0.0])
        return replace(self, upper=stack(upper, self.upper) if n_rows else upper, folded=True)

    def condition(self) -> float:
        """An estimate of the condition number with unit columns; infinite if R is not square."""
        if not self.folded:
            return np.inf
        triangle = self.upper[:-1, :-1]
        reciprocal = float(lapack.dtrcon(triangle / column_lengths(triangle))[0])
        return 1 / reciprocal if reciprocal > 0 else np.inf

    def is_regular(self) -> bool:
        return bool(self.condition() * RANK_TOLERANCE * self.upper.shape[1] < 1)

    def spectrum(self) -> tuple[Spectrum, float]:
        """The factor's singular values, and the ridge that is still to be added to them."""
        apart = 0.0 if self.folded else self.alpha
        return Spectrum(self.upper, self.n_free, unit_columns=apart == 0), apart

    def solve(self) -> tuple[Array, Array]:
        """β, and the columns that the rows leave undetermined."""
        if self.is_regular():
            return solve_triangular(self.upper[:-1, :-1], self.upper[:-1, -1], check_finite=False), np.empty(0, int)
        spectrum, alpha = self.spectrum()
        return spectrum.solve(alpha), np.empty(0, int) if alpha else spectrum.undetermined_columns()

    def variances(self, rows: Array) -> Array:
        """aᵀ(RᵀR)⁻¹a for each row; infinite outside the span of the rows so far."""
        if not self.is_regular():
            spectrum, alpha = self.spectrum()
            return spectrum.variances(rows, alpha)
        whitened = solve_triangular(self.upper[:-1, :-1], rows.T, trans="T", check_finite=False)
        return np.einsum("ij,ij->j", whitened, whitened)

    def noise_variance(self, beta: Array) -> float:
        """The residuals' sum of squares over their degrees of freedom; infinite if there are none."""
        squares = float(np.sum((self.upper @ np.r_[beta, -1.0]) ** 2))
        if self.folded:
            squares -= self.alpha * float(beta[self.n_free :] @ beta[self.n_free :])
        freedom = self.total_weight - self.effective_parameters()
        return max(squares, 0.0) / freedom if freedom > 1e-9 else np.inf

    def certificate(self, beta: Array) -> Certificate:
        """The objective is a sum of squares, of which all but the factor's last row could be made zero."""
        residuals = (self if self.folded else self._squared()).upper @ np.r_[beta, -1.0]
        objective, gap = float(residuals @ residuals), float(residuals[:-1] @ residuals[:-1])
        at_floor = gap <= (1e3 * EPS * np.linalg.norm(self.upper[:, -1])) ** 2
        return Certificate("optimal" if gap <= 1e-8 * objective or at_floor else "not_converged", objective, gap, 1)

    def effective_parameters(self) -> float:
        """The trace of the hat matrix."""
        return float(self.parameter_shares().sum())

    def parameter_shares(self) -> Array:
        """Each unknown's part of the hat matrix's trace."""
        shares = np.ones(self.upper.shape[1] - 1)
        if not self.is_regular():
            spectrum, alpha = self.spectrum()
            shares[self.n_free :] = spectrum.kept(alpha) @ spectrum.right**2
        elif self.alpha:
            shares[self.n_free :] -= self.alpha * self.variances(np.eye(len(shares))[self.n_free :])
        return shares


def stack(upper: Array, rows: Array) -> Array:
    """The factor of `upper` with more rows under it."""
    if len(upper) == upper.shape[1]:
        return lapack.dtpqrt(0, min(len(upper), 16), upper, rows)[0]
    return qr(np.vstack([upper, rows]), mode="raw", overwrite_a=True, check_finite=False)[1]


def refined(factor: Factor, beta: Array, gradient_at: Callable[[Array], Array], *, is_small: bool) -> Array:
    """β after iterative refinement in twice the precision, where rounding could have cost it digits.

    A large residual multiplies the error of any float64 factorisation by the condition number again.
    `gradient_at` gives the `negative_gradient` of all the rows.
    """
    condition, triangle = factor.condition(), factor.upper[:-1, :-1]
    fitted = float(np.abs(factor.upper[:-1, -1]).max())
    accurate = EPS * condition * (fitted + condition * abs(factor.upper[-1, -1])) <= REFINE_ABOVE * fitted
    if not factor.is_regular() or (accurate and not is_small):
        return beta
    size_before = fitted
    for _ in range(4):
        ridge = two_product(np.r_[np.zeros(factor.n_free), -beta[factor.n_free :]], np.float64(factor.alpha))
        residual = sum(accurate_sum(np.vstack([gradient_at(beta), ridge])))
        whitened = solve_triangular(triangle, residual, trans="T", check_finite=False)
        size = float(np.abs(whitened).max())
        if not size < size_before / 2:
            break
        beta, size_before = beta + solve_triangular(triangle, whitened, check_finite=False), size
        if size * condition**2 <= 1e-3 * fitted:
            break
    return beta


def negative_gradient(blocks: Sequence[Block], beta: Array) -> Array:
    """The negative gradient Σ weight·residual·a, as two rows whose sum has twice the precision."""

    def visit(block: Block) -> list[Array]:
        rows, weights = block()
        residuals, small = accurate_dot(np.r_[-beta, 1.0], rows.T)
        weighted, lost = two_product(weights, residuals)
        return [*accurate_dot(weighted, rows[:, :-1]), (lost + weights * small) @ rows[:, :-1]]

    return summed_gradients(*parallel_map(visit, blocks))


def summed_gradients(*parts: Any) -> Array:
    return np.array(accurate_sum(np.vstack(parts)))
