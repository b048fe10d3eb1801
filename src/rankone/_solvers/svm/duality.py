"""The problem's limits, its best intercept, and the duality gap that certifies a solution."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from rankone._solvers.solution import Certificate, Status
from rankone._types import Array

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
        if not self.fit_intercept:
            return 0.0, 0.0
        residuals = self.signs - scores
        order = np.argsort(residuals)
        risen, needed = np.cumsum(self.costs[order]), self.costs[self.signs > 0].sum()
        ends = np.searchsorted(risen, [needed * (1 - TIE), needed * (1 + TIE)])
        low, high = residuals[order[np.minimum(ends, len(order) - 1)]]
        return float(low), float(high)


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
