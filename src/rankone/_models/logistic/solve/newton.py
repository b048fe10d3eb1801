"""Damped Newton's method with the exact Hessian, for the problem in `problem.py`.

Each round factors the Hessian, tries to certify the point, and steps. Where a Hessian costs many
passes over the data, BFGS goes on from the same factor. It stops at `gap ≤ tol·objective`, at the
rounding floor, or on finding that the classes are separated.

`decrement` is gᵀH⁻¹g, the squared Newton decrement. Bach (2010), "Self-concordant analysis for
logistic regression", analyses the method on this loss.
"""

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.lazy import over_rows
from rankone._core.matrix.whitener import Whitener
from rankone._core.types import Array
from rankone._models.base.solution import Certificate, Solution, Status
from rankone._models.logistic.solve.descent import ROUNDING, bfgs, line_search
from rankone._models.logistic.solve.gaps import newton_gap
from rankone._models.logistic.solve.hessian_norms import gradient_noise, row_norms
from rankone._models.logistic.solve.problem import Point, Problem

# Separation is declared once the separated rows hold less than this share of the loss.
NEGLIGIBLE_LOSS = 1e-12
NEGLIGIBLE_EFFECT = 1e-7


def newton(problem: Problem, point: Point, *, tol: float, max_iter: int, n_iter: int = 0) -> Solution:
    """Minimise from `point`, which took `n_iter` steps to reach."""
    decrement_before = np.inf
    while True:
        proba = row_losses.probabilities(point.scores)
        whitener = problem.whitener(proba)
        step = whitener.solve(point.gradient)
        decrement = float(np.vdot(point.gradient, step))
        if not problem.is_penalised and (ray := _separating_ray(problem, point, step, decrement)) is not None:
            return Solution(point.weights, _certificate("separated", point, np.inf, n_iter), ray)

        # Near the optimum the decrement falls at every step, unless it is only rounding.
        at_floor = decrement > decrement_before / 4 and decrement <= max(
            ROUNDING**2 * point.objective,
            gradient_noise(problem, point, whitener) ** 2 if decrement < 1e-4 * point.objective else 0,
        )
        gap = np.inf
        if at_floor or decrement <= 2 * tol * point.objective or n_iter >= max_iter:
            gap = newton_gap(problem, proba, point.gradient, whitener)
        reached = gap <= tol * point.objective or (at_floor and gap < np.inf)
        if reached and optimum_is_finite(problem, point, whitener):
            # The step is already paid for, and doubles the correct digits. A lower point keeps the bound.
            lower = line_search(problem, point, step) if n_iter < max_iter else None
            if lower is not None:
                point, n_iter = lower, n_iter + 1
            return Solution(point.weights, _certificate("optimal", point, gap, n_iter))
        if reached:
            gap = np.inf
        if n_iter >= max_iter or at_floor:
            break
        if (max_steps := min(max_iter - n_iter, _steps_per_factor(problem))) == 1:
            lower, n_steps = line_search(problem, point, step), 1
        else:
            descent = bfgs(problem, point, whitener, tol=tol / 2, max_steps=max_steps)
            lower, n_steps = descent.point, descent.n_steps
        if lower is None or not n_steps:
            break
        point, n_iter, decrement_before = lower, n_iter + n_steps, decrement
    return Solution(point.weights, _certificate("not_converged", point, gap, n_iter))


def _steps_per_factor(problem: Problem) -> int:
    return 1 + int(problem.passes_per_hessian) if problem.is_penalised else 1


def _certificate(status: Status, point: Point, gap: float, n_iter: int) -> Certificate:
    # No loss is negative, so the objective itself bounds the gap.
    return Certificate(status, point.objective, min(gap, point.objective), n_iter)


def optimum_is_finite(problem: Problem, point: Point, whitener: Whitener) -> bool:
    """Whether a short Newton step can be believed: far out on an endless tail, it is short by rounding."""
    if problem.is_penalised:
        return True
    return bool(gradient_noise(problem, point, whitener) * _max_row_norm(problem, point, whitener) < 0.25)


@over_rows(np.maximum)
def _max_row_norm(problem: Problem, point: Point, whitener: Whitener) -> float:
    """The largest H⁻¹-norm among the rows whose class is not yet certain."""
    uncertain = np.count_nonzero(row_losses.probabilities(point.scores), axis=0) > 1
    return float(row_norms(problem, whitener)[uncertain].max(initial=0))


def _separating_ray(problem: Problem, point: Point, step: Array, decrement: float) -> Array | None:
    """A direction that raises some row's margin and lowers none, once the rest of the fit has settled."""
    if point.objective < NEGLIGIBLE_LOSS * problem.least_cost:
        return point.weights
    if not decrement < NEGLIGIBLE_LOSS * point.objective:
        return None
    effects = np.abs(step).max(axis=0) * problem.matrix.column_peaks()
    direction = np.where(effects > NEGLIGIBLE_EFFECT * effects.max(), -step, 0.0)
    best_gain, some_lose = _gains(problem, direction)
    return direction if best_gain > 0.5 and not some_lose else None


@over_rows(np.maximum)
def _gains(problem: Problem, direction: Array) -> Array:
    """The most that a row's margin rises along `direction`, and whether any falls."""
    logits = row_losses.logits_of(problem.matrix.dot(direction))
    gains = logits[problem.labels, np.arange(len(problem.labels))] - logits
    # Each row is judged on its own scale, or one far outlier would make every other look unmoved.
    sizes = np.concatenate(
        [np.abs(problem.matrix.rows(b)) @ np.abs(direction).max(axis=0) for b in problem.matrix.blocks]
    )
    return np.array([gains.max(), not (gains >= -NEGLIGIBLE_EFFECT * sizes).all()])
