"""The working-set method: grow the set until the duality gap over all the entries is small."""

from dataclasses import replace

import numpy as np

from rankone._core.matrix.threads import own_threads
from rankone._core.types import Array
from rankone._models.base.solution import Certificate, Solution
from rankone._models.logistic.solve.lasso.duality import DualPoint, correlations_of, gap
from rankone._models.logistic.solve.lasso.problem import NEGLIGIBLE_NOISE, Lasso, settle_ties
from rankone._models.logistic.solve.lasso.working_set import WorkingSet

# While entries wait to join, the working set is solved only to this share of the objective.
ROUGH = 1e-2
FINEST = 1e-15


def solve_lasso(lasso: Lasso, start: Array | None = None, *, tol: float, max_iter: int) -> Solution:
    """Minimise, from `start` if it is given."""
    with own_threads(), np.errstate(all="ignore"):
        work = WorkingSet(lasso, lasso.null_weights() if start is None else start)
        if start is not None and not work.point.objective <= lasso.evaluate(lasso.null_weights()).objective:
            # A start far out on the loss's flat tail leaves no curvature to steer by.
            work = WorkingSet(lasso, lasso.null_weights())
        solution = converge(work, tol=tol, max_iter=max_iter, polish=True)[0]
    return settled(lasso, solution)


def settled(lasso: Lasso, solution: Solution) -> Solution:
    """The solution with ties among the classes settled, which can only lower the objective."""
    weights = settle_ties(lasso, solution.weights)
    objective = solution.certificate.objective + float(lasso.penalty(weights) - lasso.penalty(solution.weights))
    return Solution(weights, replace(solution.certificate, objective=objective))


def converge(work: WorkingSet, *, tol: float, max_iter: int, polish: bool) -> tuple[Solution, DualPoint, Array]:
    """The solution, the dual point that proves it, and the last correlations. `polish` asks for more digits."""
    lasso, n_futile, best = work.lasso, 0, None
    while True:
        dual, objective = work.dual(), work.point.objective
        correlations, noise = correlations_of(lasso, dual.responses), lasso.noise(dual.responses)
        bound = gap(lasso, work.weights, objective, dual.divergence, correlations, noise)
        # An earlier dual point still bounds the optimum.
        if best is None or bound <= best[1] - (best[2] - objective):
            best = dual, bound, objective
        bound, target = max(best[1] - (best[2] - objective), 0.0), max(tol, FINEST) * objective
        if bound <= target or work.n_iter >= max_iter or n_futile > 4:
            break
        joined, crowded = work.admit(correlations)
        n_futile += not joined and bool(work.step.any()) and (work.is_factored or bound < 100 * target)
        goal = target / (100 if polish and work.is_factored else 2) / 30**n_futile
        if crowded or (not work.is_factored and bound > 0.5 * objective and work.n_iter < 3):
            goal = max(goal, ROUGH * bound)
        before = work.point
        work.descend(goal, noise, max_iter, afresh=n_futile > 1)
        n_futile += not joined and work.point is before and not work.step.any()
    # The step is already paid for. A lower point keeps the bound.
    work.advance()
    optimal = bound <= target or (n_futile > 4 and bound <= 10 * NEGLIGIBLE_NOISE * objective)
    certificate = Certificate("optimal" if optimal else "not_converged", work.point.objective, bound, work.n_iter)
    return Solution(work.weights, certificate), best[0], correlations
