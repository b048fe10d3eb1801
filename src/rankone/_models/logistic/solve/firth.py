"""Firth's (1993) bias reduction for two classes, whose estimate is finite even where the classes are separated.

    minimise  the logistic objective  −  (C/2)·log(det I / det I₀)

I is the Fisher information, and I₀ its largest value, where every probability is ½. The problem is not
convex, so the solver stops at a stationary point: once a Newton step would gain under tol·objective.

The penalty is Jeffreys' prior, and the steps are BFGS.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.threads import own_threads
from rankone._core.matrix.whitener import MAX_ORDER
from rankone._core.types import Array
from rankone._models.base.solution import Certificate, Solution, Status
from rankone._models.logistic.solve.choose import factored_order
from rankone._models.logistic.solve.descent import bfgs
from rankone._models.logistic.solve.hessian_norms import row_norms
from rankone._models.logistic.solve.problem import Point, Problem
from rankone._models.logistic.solve.span import reduce_to_span, used_columns

# The model of the Hessian is only rough, so the steps aim well below the tolerance.
MARGIN = 1e-6


@dataclass(frozen=True)
class _Firth(Problem):
    """The problem with Jeffreys' penalty. `information` is the unpenalised problem on independent columns."""

    information: Problem
    C: float
    largest_log_det: float

    def measure(self, proba: Array) -> tuple[float, Array]:
        """½·log det I, and each row's leverage."""
        whitener = self.information.whitener(proba)
        leverages = self.costs * proba[0] * proba[1] * row_norms(self.information, whitener) ** 2
        return -float(np.log(np.abs(whitener.matrix.diagonal())).sum()) if whitener.error < 1 else -np.inf, leverages

    def evaluate(self, weights: Array) -> Point:
        point = super().evaluate(weights)
        if not np.isfinite(point.objective):
            return point
        proba = row_losses.probabilities(point.scores)
        log_det, leverages = self.measure(proba)
        gradient = point.gradient + self.matrix.rmatvec(self.C * leverages * (proba[1:] - 0.5))
        return Point(weights, point.scores, point.objective + self.C * (self.largest_log_det - log_det), gradient)


def solve_firth(problem: Problem, C: float, *, tol: float, max_iter: int) -> Solution:
    """Find a stationary point. C is the factor in the costs: 1 if there is no penalty."""
    with own_threads(), np.errstate(all="ignore"):
        span = used_columns(problem)
        if (order := factored_order(span.problem)) > MAX_ORDER:
            raise ValueError(f"firth=True factors a matrix of order {order:,}; the limit is {MAX_ORDER:,}.")
        span = span.then(reduce_to_span)
        plain = replace(span.problem, penalty=np.zeros_like(span.problem.penalty))
        independent = reduce_to_span(plain)
        parts = {field.name: getattr(span.problem, field.name) for field in fields(Problem)}
        firth = _Firth(**parts, information=independent.problem if independent else plain, C=C, largest_log_det=0)
        firth = replace(firth, largest_log_det=firth.measure(np.full((2, plain.matrix.n_rows), 0.5))[0])
        point, n_iter = firth.evaluate(np.zeros(plain.shape)), 0
        while True:
            proba = row_losses.probabilities(point.scores)
            # As if each row had half its leverage more of either label.
            whitener = replace(span.problem, costs=plain.costs + C * firth.measure(proba)[1]).whitener(proba)
            gain = float(np.vdot(point.gradient, whitener.solve(point.gradient))) / 2
            if gain <= max(tol * MARGIN, 1e-24) * point.objective or n_iter >= max_iter:
                break
            descent = bfgs(firth, point, whitener, tol=tol * MARGIN, max_steps=min(20, max_iter - n_iter))
            if not descent.n_steps:
                break
            point, n_iter = descent.point, n_iter + descent.n_steps
    status: Status = "optimal" if gain <= max(tol, 1e-20) * point.objective else "not_converged"
    return Solution(span.expand(point.weights), Certificate(status, point.objective, gain, n_iter))
