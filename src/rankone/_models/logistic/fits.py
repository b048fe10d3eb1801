"""Run the solver that a `LogisticRegression`'s settings ask for. Weights have a row for each class, or one for two."""

from dataclasses import replace
from typing import Any

import numpy as np

from rankone._core import row_losses
from rankone._core.types import Array
from rankone._models.base.solution import Certificate, Solution, Status
from rankone._models.logistic.setup import NEWTON_STEPS, PreparedProblem
from rankone._models.logistic.solve.ascent import AscentResult, Schedule, ascend
from rankone._models.logistic.solve.choose import solve
from rankone._models.logistic.solve.firth import solve_firth
from rankone._models.logistic.solve.gaps import penalty_gap
from rankone._models.logistic.solve.lasso.duality import correlations_of, dual_point, gap
from rankone._models.logistic.solve.lasso.problem import Lasso, by_class, by_score
from rankone._models.logistic.solve.lasso.solve import solve_lasso
from rankone._models.logistic.solve.sampled import ROWS_PER_UNKNOWN, START_TOL
from rankone._models.logistic.solve.span import used_columns

# A close bound on an ascent's gap takes a Newton fit, which is spent on small data, or after this many epochs.
SMALL_PASS = 2e6
EARNED_EPOCHS = 10


def step_limit(model: Any, prepared: PreparedProblem) -> int:
    if model.max_iter is not None:
        return int(model.max_iter)
    return (
        NEWTON_STEPS if model.solver == "newton" else int(np.clip(2e9 / prepared.problem.matrix.pass_cost, 200, 10_000))
    )


def fit_by_newton(
    prepared: PreparedProblem, start: Array | None, *, tol: float, max_iter: int, firth: bool = False
) -> Solution:
    if firth:
        return solve_firth(prepared.problem, prepared.C, tol=tol, max_iter=max_iter)
    if (
        start is None
        and prepared.sample is not None
        and len(prepared.rows) >= ROWS_PER_UNKNOWN * prepared.problem.n_unknowns
    ):
        rough = fit_by_newton(prepared.sample, None, tol=START_TOL / 100, max_iter=30)
        start = rough.weights if rough.certificate.status == "optimal" else None
    if prepared.l1_ratio:
        span = used_columns(prepared.problem)
        start = None if start is None else span.project(start)
        solution = solve_lasso(Lasso.of(span.problem, prepared.l1_ratio), start, tol=tol, max_iter=max_iter)
        return replace(solution, weights=span.expand(solution.weights))
    solution = solve(prepared.problem, None if start is None else by_score(start), tol=tol, max_iter=max_iter)
    return replace(solution, weights=by_class(solution.weights))


def fit_by_ascent(
    prepared: PreparedProblem, start: Array | None, schedule: Schedule, *, tol: float, whole: bool
) -> tuple[Solution, Array]:
    """Give the solution and the history. Unless the rows are the `whole` data, one epoch is the ascent's own rule."""
    problem = prepared.problem
    lasso = prepared.lasso()
    with np.errstate(all="ignore"):
        ascent = ascend(lasso, prepared.X, prepared.C, np.zeros(lasso.shape) if start is None else start, schedule)
        point = ascent.point
        n_epochs = len(ascent.history)
        ray = None
        if whole and (n_epochs >= EARNED_EPOCHS or problem.matrix.pass_cost <= SMALL_PASS):
            best = fit_by_newton(prepared, None, tol=min(tol, 1e-8) / 10, max_iter=NEWTON_STEPS)
            bound = point.objective - best.certificate.objective + best.certificate.gap
            ray = best.ray
        else:
            bound = _quick_gap(prepared, ascent)
    bound = float(np.clip(np.fmin(bound, point.objective), 0, None))
    status: Status = "stopped_early" if ascent.settled or not whole else "not_converged"
    status = "separated" if ray is not None else "optimal" if bound <= tol * point.objective else status
    return Solution(point.weights, Certificate(status, point.objective, bound, n_epochs), ray), ascent.history


def _quick_gap(prepared: PreparedProblem, ascent: AscentResult) -> float:
    problem = prepared.problem
    point = ascent.point
    if prepared.l1_ratio:
        lasso = prepared.lasso()
        dual = dual_point(lasso, point)
        correlations = correlations_of(lasso, dual.responses)
        return gap(lasso, point.weights, point.objective, dual.divergence, correlations, lasso.noise(dual.responses))
    gradient = by_score(point.gradient + problem.penalty * point.weights)
    # With a gradient this long, the bound would be no better than the objective itself.
    if np.vdot(gradient, gradient) > 20 * point.objective:
        return np.inf
    shared = np.square(problem.penalty * (point.weights - by_class(by_score(point.weights)))).sum() / 2
    return float(shared) + penalty_gap(
        problem, replace(point, gradient=gradient), row_losses.probabilities(point.scores)
    )
