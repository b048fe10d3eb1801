"""The problem's limits, its best intercept, and the duality gap that certifies a solution."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from rankone._core.types import Array
from rankone._models.base.solution import Certificate, Status

# Sums of costs closer than this, relatively, are a tie.
TIE = 1e-12


@dataclass(frozen=True)
class Margins:
    """Signs y and costs: all of the problem but its kernel."""

    signs: Array
    costs: Array
    fit_intercept: bool

    def __getitem__(self, rows: Array | slice) -> Margins:
        return replace(self, signs=self.signs[rows], costs=self.costs[rows])

    def limits(self) -> tuple[Array, Array]:
        extremes = self.signs * self.costs
        return np.minimum(extremes, 0), np.maximum(extremes, 0)

    def feasible(self, beta: Array) -> Array:
        """A nearby β within the limits, whose classes balance."""
        beta = np.clip(beta, *self.limits())
        positive, negative = beta[beta > 0].sum(), -beta[beta < 0].sum()
        if self.fit_intercept and abs(positive - negative) > TIE * positive:
            beta = beta * np.where(
                beta * (positive - negative) > 0, min(positive, negative) / max(positive, negative), 1
            )
        return beta

    def intercept_range(self, scores: Array) -> tuple[float, float]:
        """The intercepts that minimise the hinge loss. Its slope rises by a row's cost at that row's residual."""
        low, high = self.intercept_ranges(scores)
        return float(low), float(high)

    def intercept_ranges(self, scores: Array) -> Array:
        """The same as (2, …), for any stack of problems of one size."""
        if not self.fit_intercept:
            return np.zeros((2, *scores.shape[:-1]))
        residuals = self.signs - scores
        order = np.argsort(residuals)
        risen = np.cumsum(np.take_along_axis(self.costs, order, -1), -1)
        needed = np.where(self.signs > 0, self.costs, 0.0).sum(axis=-1, keepdims=True)
        ends = np.stack([(risen[..., :-1] < needed * share).sum(axis=-1) for share in (1 - TIE, 1 + TIE)], axis=-1)
        return np.take_along_axis(residuals, np.take_along_axis(order, ends, -1), -1).T


@dataclass(frozen=True)
class SvmSolution:
    """A two-class SVM, with its certificate. `weights` is w, where the features are explicit."""

    beta: Array
    scores: Array
    intercept: float
    squared_norm: float
    certificate: Certificate
    weights: Array | None = None


def certify(
    margins: Margins,
    beta: Array,
    scores: Array,
    tol: float,
    n_iter: int,
    weights: Array | None = None,
    offset: Array | float = 0.0,
) -> SvmSolution:
    """The solution and its duality gap, for a feasible β and the scores of w = Σβφ + `offset`.

    The gap is a sum of terms that are never negative.
    """
    intercept = sum(margins.intercept_range(scores)) / 2
    shortfalls = 1 - margins.signs * (scores + intercept)
    alphas, squared_norm = np.abs(beta), max(float(beta @ scores if weights is None else weights @ weights), 0.0)
    objective = squared_norm / 2 + float(margins.costs @ np.maximum(shortfalls, 0))
    gap = float(np.where(shortfalls > 0, margins.costs - alphas, -alphas) @ shortfalls + np.sum(np.square(offset)) / 2)
    status: Status = "optimal" if gap <= tol * objective else "not_converged"
    return SvmSolution(
        beta, scores, intercept, squared_norm, Certificate(status, objective, min(gap, objective), n_iter), weights
    )
