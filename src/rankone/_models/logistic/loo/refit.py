"""Leave out any set of rows by a warm refit: for large groups, huge Hessians, and rows that move the fit far."""

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.whitener import MAX_ORDER
from rankone._core.types import EPS, Array
from rankone._models.base.held_out import HeldOut
from rankone._models.logistic.loo.unfactored import solve_unfactored
from rankone._models.logistic.solve.choose import solve
from rankone._models.logistic.solve.descent import line_search
from rankone._models.logistic.solve.hessian_norms import gradient_noise, row_norms, whitened_rows
from rankone._models.logistic.solve.problem import Problem

MAX_ITER = 200


def refit_without(problem: Problem, weights: Array, left_out: Array, queries: Array, tol: float) -> HeldOut:
    """The logits of the rows `queries` (of the design matrix) under the fit without `left_out`.

    A class that loses all its rows leaves the model, and its logit is −∞.
    """
    rest, present = problem.without(left_out)
    logits = np.full((problem.n_classes, len(queries)), -np.inf)
    if present.sum() < 2:
        logits[present] = 0.0
        return HeldOut(logits, np.zeros(len(queries)))
    if not present.all():
        weights = row_losses.scores_of(row_losses.logits_of(weights)[present])
    if rest.n_unknowns > MAX_ORDER:
        weights, bound = solve_unfactored(rest, weights, queries, tol)
    elif (solution := solve(rest, weights, tol=1e-6, max_iter=MAX_ITER)).certificate.status == "optimal":
        weights, bound = _polish(rest, solution.weights, queries, tol)
    else:
        weights, bound = solution.weights, np.full(len(queries), np.inf)
    logits[present] = row_losses.logits_of(weights @ queries.T)
    if len(logits) > 2:
        logits -= logits[present].mean(axis=0)
    return HeldOut(logits, bound)


def _polish(problem: Problem, weights: Array, queries: Array, tol: float) -> tuple[Array, Array]:
    """Take Newton steps until the queries' logits are proved within `tol`, or rounding prevents it."""
    point = problem.evaluate(weights)
    basis = row_losses.contrasts(problem.n_classes)
    for steps_left in range(12, -1, -1):
        whitener = problem.whitener(row_losses.probabilities(point.scores))
        if not whitener.error < 0.1:
            return point.weights, np.full(len(queries), np.inf)
        size = float(np.linalg.norm(whitener.matrix @ point.gradient.ravel()))
        noise = gradient_noise(problem, point, whitener)
        distance = (size + noise) / (1 - whitener.error)
        change = max(distance * row_norms(problem, whitener).max(), EPS)
        own_norm = np.linalg.norm(basis @ whitened_rows(queries, whitener), axis=2).max(axis=1)
        bound = own_norm * distance * -np.log1p(-change) / change if change < 1 else np.full(len(queries), np.inf)
        if bound.max() <= tol or size <= noise or not steps_left:
            break
        lower = line_search(problem, point, whitener.solve(point.gradient))
        if lower is None:
            break
        point = lower
    return point.weights, bound
