"""A refit with proven logits where the Hessian is too large to factor.

The curvature bound needs only a matrix that the Hessian is at least. The penalty gives a diagonal one, and Newton-CG
drives the gradient low enough to pay for its looseness. docs/methods.md derives it.
"""

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.threads import stop_if_abandoned
from rankone._core.types import EPS, Array
from rankone._models.logistic.solve.curvature import Curvature
from rankone._models.logistic.solve.descent import line_search
from rankone._models.logistic.solve.hessian_norms import scaled_noise
from rankone._models.logistic.solve.newton_cg import DAMPING
from rankone._models.logistic.solve.problem import Problem

MAX_STEPS = 60


def hessian_floor(problem: Problem, proba: Array) -> Array:
    """For each column a value m, such that the Hessian is at least diag(m) for every score."""
    if not problem.free_intercept:
        return problem.penalty
    traces = problem.costs * row_losses.mean_curvature(proba) * (problem.n_classes - 1)
    coupling = float((problem.matrix.column_squares(traces)[:-1] / problem.penalty[:-1]).sum())
    intercepts = np.linalg.eigvalsh(problem.columns(np.array([problem.matrix.width - 1])).hessian(proba))
    least = max(intercepts[0] - 4 * EPS * (len(traces) + len(proba)) * traces.sum(), 0.0)
    return np.r_[problem.penalty[:-1], least / max(1.0, 2 * coupling)] / 2


def solve_unfactored(problem: Problem, weights: Array, queries: Array, tol: float) -> tuple[Array, Array]:
    """Weights at which the queries' logits are proved within `tol`, unless rounding prevents it; and their bounds."""
    point, peaks = problem.evaluate(weights), problem.matrix.column_peaks()
    curvature = None
    for steps_left in range(MAX_STEPS, -1, -1):
        stop_if_abandoned()
        proba = row_losses.probabilities(point.scores)
        scales = 1 / np.sqrt(hessian_floor(problem, proba))
        size, own_norms = float(np.linalg.norm(point.gradient * scales)), np.linalg.norm(queries * scales, axis=1)
        # The range of a row's logits is at most √2 times their length.
        row_norm = np.sqrt(2) * np.linalg.norm(peaks * scales)
        goal, bound = min(0.7 * tol / own_norms.max(), 0.5 / row_norm), np.full(len(queries), np.inf)
        if size <= goal or size < 1e-9 or not steps_left:
            noise = scaled_noise(problem, point, np.tile(scales, len(weights)))
            if (change := max((size + noise) * row_norm, EPS)) < 1:
                bound = own_norms * (size + noise) * -np.log1p(-change) / change
            if bound.max() <= tol or size <= noise or not steps_left:
                break
        curvature = curvature or Curvature(problem)
        curvature.move_to(proba, damping=DAMPING * curvature.size_of(point.gradient), negligible=0.0)
        step = curvature.solve(point.gradient, float(np.clip(max(goal / size / 4, min(size, 0.1)), 1e-4, 0.1)), 0.0)
        if (lower := line_search(problem, point, step)) is None:
            break
        point = lower
    return point.weights, bound
