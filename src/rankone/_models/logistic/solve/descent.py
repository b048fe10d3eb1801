"""Steps that lower the objective: a backtracking (Armijo) line search, and BFGS from a factored Hessian."""

from dataclasses import dataclass

import numpy as np

from rankone._core.matrix.whitener import Whitener
from rankone._core.types import EPS, Array
from rankone._models.logistic.solve.problem import Point, Problem

# Objectives closer than this, relatively, cannot be told apart.
ROUNDING = 64 * EPS
SUFFICIENT_DECREASE = 1e-4


def line_search(problem: Problem, point: Point, step: Array) -> Point | None:
    """A point along `-step` that is lower, or level within rounding; None if there is none."""
    slope = float(np.vdot(point.gradient, step))
    if not 0 < slope < np.inf:
        return None
    length = 1.0
    for _ in range(60):
        trial = problem.evaluate(point.weights - length * step)
        fall = point.objective - trial.objective
        if fall >= SUFFICIENT_DECREASE * length * slope - ROUNDING * point.objective:
            break
        # The minimum of a parabola through what is known, kept within reason.
        shrink = length * slope / (2 * (length * slope - fall)) if np.isfinite(fall) else 0.0
        length *= min(0.5, max(0.1, shrink))
    else:
        return None
    # On the loss's exponential tail Newton's step falls short. Without a penalty the tail may have no end.
    while length >= 1 and problem.is_penalised and np.vdot(trial.gradient, step) > slope / 4:
        length *= 2
        further = problem.evaluate(point.weights - length * step)
        if not further.objective < trial.objective:
            break
        trial = further
    return trial


@dataclass(frozen=True)
class Descent:
    """The result of BFGS: where it ended, and whether it expects the gap to be within its target."""

    point: Point
    n_steps: int
    converged: bool


def bfgs(problem: Problem, point: Point, whitener: Whitener, *, tol: float, max_steps: int) -> Descent:
    """Take one step, and more for as long as each cuts the expected gap by a good factor."""
    history: list[tuple[Array, Array]] = []
    expected_before = np.inf
    for n_steps in range(max_steps + 1):
        step = _bfgs_step(point.gradient, history, whitener)
        expected = float(np.vdot(point.gradient, step)) / 2
        if n_steps and expected <= tol * point.objective:
            return Descent(point, n_steps, converged=True)
        if n_steps == max_steps or not expected < expected_before / 3:
            break
        lower = line_search(problem, point, step)
        if lower is None:
            break
        s, y = lower.weights - point.weights, lower.gradient - point.gradient
        if np.vdot(s, y) > 0:
            history.append((s, y))
        point, expected_before = lower, expected
    return Descent(point, n_steps, converged=False)


def _bfgs_step(gradient: Array, history: list[tuple[Array, Array]], whitener: Whitener) -> Array:
    """The two-loop recursion. `history` holds the changes s of the weights and y of the gradient."""
    if not history:
        return whitener.solve(gradient)
    s, y = history[-1]
    curvature = np.vdot(s, y)
    alpha = np.vdot(s, gradient) / curvature
    step = _bfgs_step(gradient - alpha * y, history[:-1], whitener)
    step += (alpha - np.vdot(y, step) / curvature) * s
    return step
