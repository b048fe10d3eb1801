"""The regularisation path: solutions for a rising sequence of C, with warm starts and screening.

A segment of the path is solved on the columns of largest correlation at its start, with one quadratic
model for several values. One product with the whole matrix then checks the KKT conditions of that segment.

Screening and then checking follows Tibshirani et al. (2012), "Strong rules for discarding predictors in
lasso-type problems". This screen keeps a number of columns, where theirs sets a threshold.
"""

from dataclasses import replace

import numpy as np

from rankone._core.matrix.threads import own_threads
from rankone._core.types import Array
from rankone._models.base.solution import Solution
from rankone._models.logistic.solve.lasso.duality import DualPoint, correlations_of
from rankone._models.logistic.solve.lasso.problem import NEGLIGIBLE_NOISE, Lasso
from rankone._models.logistic.solve.lasso.solve import converge, settled
from rankone._models.logistic.solve.lasso.working_set import WorkingSet

# A segment holds at most this many values, and spans at most this ratio of them.
SEGMENT, WIDEST_RATIO = 10, 2.0
# The screen keeps this many columns for each one in use, and some more.
KEPT_PER_USED, KEPT_BESIDES = 2.5, 400


def solve_path(lasso: Lasso, Cs: Array, *, tol: float, max_iter: int) -> list[Solution]:
    """The solution at each C.

    `lasso` has C = 1. Dividing its penalty by C gives the same solutions, and leaves the loss's Hessian as it is.
    """
    solved: list[Solution] = []
    with own_threads(), np.errstate(all="ignore"):
        correlations, screen = lasso.evaluate(lasso.null_weights()).gradient, True
        while len(solved) < len(Cs):
            left = Cs[len(solved) :]
            stop = len(solved) + (np.searchsorted(left[:SEGMENT], WIDEST_RATIO * left[0], "right") if screen else 1)
            kept = _screen(lasso, solved, correlations) if screen else np.arange(lasso.matrix.width)
            solutions, duals = _solve_segment(lasso, kept, Cs[:stop], solved, tol, max_iter)
            checks = correlations_of(lasso, np.array([dual.responses for dual in duals]))
            dropped = np.ones(lasso.matrix.width)
            dropped[kept] = 0.0
            # Columns whose correlation is under l1 add nothing to the gap.
            for solution, correlations in zip(solutions, checks, strict=True):
                if not (screen := bool((np.abs(correlations) * dropped).max() <= lasso.l1 / Cs[len(solved)])):
                    break
                solved.append(solution)
    return [
        settled(lasso, Solution(one.weights, replace(proof, objective=C * proof.objective, gap=C * proof.gap)))
        for C, one in zip(Cs.tolist(), solved, strict=True)
        for proof in [one.certificate]
    ]


def _screen(lasso: Lasso, solved: list[Solution], correlations: Array) -> Array:
    used = ~lasso.penalised | (solved[-1].weights.any(axis=0) if solved else False)
    count = int(KEPT_PER_USED * used.sum()) + KEPT_BESIDES
    if count > len(used) / 2:
        return np.arange(len(used))
    return np.sort(np.argpartition(np.where(used, -np.inf, -np.abs(correlations).max(axis=0)), count)[:count])


def _solve_segment(
    lasso: Lasso, kept: Array, Cs: Array, solved: list[Solution], tol: float, max_iter: int
) -> tuple[list[Solution], list[DualPoint]]:
    """The solutions after those `solved`, on the `kept` columns."""
    part = lasso if len(kept) == lasso.matrix.width else lasso.columns(kept)
    recent = [solution.weights[:, kept] for solution in solved[-2:]]
    solutions, duals, work, correlations = [], [], None, np.empty(0)
    for place in range(len(solved), len(Cs)):
        at_C = part.weakened(Cs[place])
        start = _predict(recent, Cs[: place + 1], part.penalised) if recent else part.null_weights()
        if work is None:
            work = WorkingSet(at_C, start)
        else:
            work.restart(at_C, start)
            # What had a large correlation at the last value is likely to join now. That saves a look at every column.
            if work.is_factored and tol > NEGLIGIBLE_NOISE:
                work.admit(correlations)
                work.descend(tol * work.point.objective / 2, np.zeros(len(kept)), max_iter, afresh=False)
        solution, dual, correlations = converge(work, tol=tol, max_iter=max_iter, polish=False)
        recent, weights = [*recent[-1:], solution.weights], np.zeros(lasso.shape)
        weights[:, kept] = solution.weights
        solutions.append(replace(solution, weights=weights))
        duals.append(dual)
    return solutions, duals


def _predict(recent: list[Array], Cs: Array, penalised: Array) -> Array:
    """Go on in a straight line in log C, for no further than the last step, and stop any weight at zero."""
    if len(recent) < 2 or Cs[-2] == Cs[-3]:
        return recent[-1]
    before, after = np.diff(np.log(Cs[-3:]))
    ahead = recent[-1] + min(after / before, 1.2) * (recent[-1] - recent[-2])
    return np.where((ahead * recent[-1] > 0) | ~penalised, ahead, 0.0)
