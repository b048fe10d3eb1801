"""BFGS from a subsampled Hessian, for tall data: a few passes over the rows, and no full Hessian.

A sample of the rows gives the starting point and the curvature, BFGS on the whole data corrects
both, and the rows nearest the boundary certify the result. The samples decide only the speed: where
they mislead, as with a column that few rows use, Newton's method takes over.

Byrd, Chin, Neveitt and Nocedal (2010), "On the use of stochastic Hessian information in unconstrained
optimization", pair a sampled Hessian with full gradients in this way.
"""

from dataclasses import replace

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.lazy import row_wise
from rankone._core.matrix.whitener import whiten_gram
from rankone._core.types import Array
from rankone._models.base.solution import Certificate, Solution
from rankone._models.logistic.solve.descent import Descent, bfgs
from rankone._models.logistic.solve.gaps import newton_gap
from rankone._models.logistic.solve.newton import newton, optimum_is_finite
from rankone._models.logistic.solve.problem import Point, Problem

# A sample holds one row in THINNING, and at least ROWS_PER_UNKNOWN rows for each unknown.
THINNING = 16
ROWS_PER_UNKNOWN = 20
# A sample's optimum is only a start, so it is solved roughly.
START_TOL = 1e-3


def is_tall(problem: Problem) -> bool:
    n_rows = problem.matrix.n_rows
    return n_rows >= 4 * _sample_size(problem) and n_rows * problem.n_unknowns**2 > 2e7


def _sample_size(problem: Problem) -> int:
    return max(problem.matrix.n_rows // THINNING, ROWS_PER_UNKNOWN * problem.n_unknowns, 2000)


def sampled_newton(problem: Problem, start: Array | None, *, tol: float, max_iter: int) -> Solution:
    if start is None and problem.parts is not None:
        start = problem.null_weights()
    point = _first_point(problem) if start is None else problem.evaluate(start)
    # The certifying rows hold only part of the curvature, so their bound is looser by about this much.
    looseness = problem.matrix.n_rows / _sample_size(problem)
    n_iter = 0
    # A sample that is at hand saves the pass that would draw one.
    at_hand = problem.sample if problem.sample and problem.sample.shape == problem.shape else None
    if at_hand and at_hand.matrix.n_rows < 5 * ROWS_PER_UNKNOWN * problem.n_unknowns:
        at_hand = None
    for attempt in range(3):
        sample, rows = (at_hand, None) if at_hand and not attempt else _curved_rows(problem, point)
        descent = _descend(problem, point, tol / looseness, max_iter - n_iter, sample, rows)
        point, n_iter = descent.point, n_iter + descent.n_steps
        if descent.converged and (gap := _subset_gap(problem, point, sample, rows)) <= tol * point.objective:
            return Solution(point.weights, Certificate("optimal", point.objective, gap, n_iter))
        if not descent.converged and (descent.n_steps < 2 or _misses_rare_columns(problem)):
            break
        looseness *= 10 if descent.converged else 1
    return newton(problem, point, tol=tol, max_iter=max_iter, n_iter=n_iter)


def _misses_rare_columns(problem: Problem) -> bool:
    """The likely cause of a stall on sparse rows. Short ones have a Hessian that costs less than another try."""
    return problem.matrix.is_sparse and problem.passes_per_hessian < 4


def _first_point(problem: Problem) -> Point:
    """The optimum of a sample, unless it is worse than ignoring the columns."""
    totals = problem.class_totals
    # Half of the sample is shared equally among the classes, so that a rare one is not missed.
    importance = problem.costs * (1 / totals.sum() + 1 / (problem.n_classes * totals))[problem.labels]
    sample = _draw(problem, importance)[0]
    if is_tall(sample):
        start = _first_point(sample)
        weights = _descend(sample, start, START_TOL, 10, *_curved_rows(sample, start)).point.weights
    else:
        weights = newton(sample, sample.evaluate(sample.null_weights()), tol=START_TOL, max_iter=12).weights
    point = problem.evaluate(weights)
    if point.objective <= -totals @ np.log(totals / totals.sum()):
        return point
    return problem.evaluate(problem.null_weights())


def _curved_rows(problem: Problem, point: Point) -> tuple[Problem, Array]:
    return _draw(problem, problem.costs * row_losses.mean_curvature(row_losses.probabilities(point.scores)))


def _descend(
    problem: Problem, point: Point, tol: float, max_steps: int, sample: Problem, rows: Array | None
) -> Descent:
    proba = row_losses.probabilities(sample.matrix.dot(point.weights) if rows is None else point.scores[:, rows])
    whitener = whiten_gram(sample.hessian(proba))
    if whitener is None:
        return Descent(point, 0, converged=False)
    return bfgs(problem, point, whitener, tol=tol, max_steps=max_steps)


def _draw(problem: Problem, importance: Array) -> tuple[Problem, Array]:
    """Rows drawn in proportion to their importance, and weighted to stand for all rows."""
    drawn = _poisson_sample(importance, _sample_size(problem) / problem.matrix.n_rows)
    rows, chances = drawn[0], drawn[1]
    return problem.take(rows, problem.costs[rows] / chances), rows


@row_wise
def _poisson_sample(importance: Array, share: float) -> tuple[Array, Array]:
    """About this share of the rows, and the chance that each had. A partition draws from its own."""
    chances = np.minimum(1.0, importance * (share * len(importance) / importance.sum()))
    rows = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
    return rows, chances[rows]


def _subset_gap(problem: Problem, point: Point, sample: Problem, rows: Array | None) -> float:
    """The sample's rows certify with their own costs. One that was at hand does not know its `rows`."""
    if rows is None:
        sample, rows = _curved_rows(problem, point)
    subset, proba = replace(sample, costs=problem.costs[rows]), row_losses.probabilities(point.scores[:, rows])
    whitener = whiten_gram(subset.hessian(proba))
    if whitener is None:
        return np.inf
    gap = newton_gap(subset, proba, point.gradient, whitener)
    on_subset = Point(point.weights, point.scores[:, rows], point.objective, point.gradient)
    return gap if optimum_is_finite(subset, on_subset, whitener) else np.inf
