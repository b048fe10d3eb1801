"""Truncated Newton (Newton-CG), for a Hessian too large to factor at every step.

Only the search direction is approximate: it comes from a float32 model of the Hessian. The
objective, the gradient and the duality gap that stops the solver are float64.

Lin, Weng and Keerthi (2008), "Trust region Newton method for large-scale logistic regression", use
the same inner iteration. Here damping and a line search take the place of their trust region.
"""

import numpy as np

from rankone._core import row_losses
from rankone._models.base.solution import Certificate, Solution, Status
from rankone._models.logistic.solve.curvature import Curvature
from rankone._models.logistic.solve.descent import line_search
from rankone._models.logistic.solve.gaps import penalty_gap
from rankone._models.logistic.solve.problem import Point, Problem

# A ridge of this times the gradient's length keeps steps out of the loss's flat directions, and fades with it.
DAMPING = 0.001
# Rows that together hold less than this share of the curvature are left out of the direction.
NEGLIGIBLE_CURVATURE = 2e-3


def newton_cg(problem: Problem, point: Point, *, tol: float, max_iter: int, max_products: int) -> Solution:
    """Minimise from `point`, giving up after `max_products` products with the Hessian."""
    curvature = Curvature(problem)
    n_iter, n_idle, negligible = 0, 0, NEGLIGIBLE_CURVATURE
    first_size = curvature.size_of(point.gradient)
    while True:
        proba = row_losses.probabilities(point.scores)
        target = tol * point.objective
        spent = n_iter >= max_iter or curvature.n_products >= max_products or n_idle >= 2
        if spent or (n_iter and np.vdot(point.gradient, point.gradient) <= 8 * target):
            gap = min(penalty_gap(problem, point, proba), point.objective)
            if spent or gap <= target:
                status: Status = "optimal" if gap <= target else "not_converged"
                return Solution(point.weights, Certificate(status, point.objective, gap, n_iter))
        size = curvature.size_of(point.gradient)
        curvature.move_to(proba, damping=DAMPING * size, negligible=negligible)
        accuracy = min(0.3, max((size / first_size) ** 0.25 / 2, 0.02))
        step = curvature.solve(point.gradient, accuracy, floor=np.sqrt(target))
        lower = line_search(problem, point, step) or point
        # Progress far below the tolerance, yet no proof: some huge column keeps this gap from closing.
        n_idle = n_idle + 1 if point.objective - lower.objective <= 1e-4 * target else 0
        if curvature.size_of(lower.gradient) > size / 2:
            # A poor step: the rows left out may be all that holds some rare column.
            negligible /= 10
        point, n_iter = lower, n_iter + 1
