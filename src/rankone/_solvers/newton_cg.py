"""Newton's method with conjugate gradients, for a Hessian too large to factor at every step.

Only the search direction is approximate: it comes from a float32 copy of the rows that have
curvature. The objective, the gradient and the duality gap that stops the solver are float64.

The preconditioner is the Hessian with each row's curvature averaged over the classes: one matrix
of the width's size, whatever the number of classes. Wide data gets its diagonal.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from rankone import _losses
from rankone._matrix.threads import blocks, own_threads, parallel_map, parallel_sum
from rankone._solvers.descent import line_search
from rankone._solvers.gaps import penalty_gap
from rankone._solvers.problem import Point, Problem
from rankone._solvers.solution import Certificate, Solution, Status
from rankone._types import Array

MAX_PRECONDITIONER_WIDTH = 3000
# A ridge of this times the gradient's length keeps steps out of the loss's flat directions, and fades with it.
DAMPING = 0.001
# Rows that together hold less than this share of the curvature are left out of the direction.
NEGLIGIBLE_CURVATURE = 2e-3


def newton_cg(problem: Problem, point: Point, *, tol: float, max_iter: int, max_products: int) -> Solution:
    """Minimise from `point`, giving up after `max_products` products with the Hessian."""
    curvature = _Curvature(problem)
    n_iter, n_idle, negligible = 0, 0, NEGLIGIBLE_CURVATURE
    first_size = curvature.size_of(point.gradient)
    while True:
        proba = _losses.probabilities(point.scores)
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


class _Curvature:
    """A float32 model of the Hessian, in units where every column and the largest cost are near 1."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._cost_unit = float(problem.costs.max())
        peaks = problem.matrix.column_peaks()
        self._units = np.maximum(peaks, np.sqrt(problem.penalty / self._cost_unit))
        self._units[self._units == 0] = 1.0
        self._ridge = self._penalty = (problem.penalty / self._cost_unit / self._units / self._units).astype(np.float32)
        self._rows = np.empty((problem.matrix.n_rows, problem.matrix.width), dtype=np.float32)
        parallel_map(
            lambda block: np.divide(problem.matrix.rows(block), self._units, out=self._rows[block]),
            problem.matrix.blocks,
        )
        self._basis = _losses.contrasts(problem.n_classes).astype(np.float32)
        self._parts: list[tuple[Array, Array, Array]] = []
        self._precondition: Callable[[Array], Array] | None = None
        self._factored_weights = np.zeros(problem.matrix.n_rows)
        self._factored_ridge = 0.0
        self.n_products = 0

    def size_of(self, gradient: Array) -> float:
        return float(np.linalg.norm(gradient / self._units / self._cost_unit)) or 1e-300

    def move_to(self, proba: Array, damping: float, negligible: float) -> None:
        self._ridge = self._penalty + np.float32(damping)
        costs = self._problem.costs / self._cost_unit
        weights = costs * _losses.mean_curvature(proba)
        order = np.argsort(weights)
        kept = np.sort(order[np.cumsum(weights[order]) >= negligible * weights.sum()])
        # Probabilities below float32's normal range would slow every product.
        proba = np.maximum(proba, 1e-20).astype(np.float32)
        with own_threads() as count:
            shares = [kept[block] for block in blocks(len(kept), -(-len(kept) // count))]
        self._parts = []  # frees the old copy before the new one is made
        self._parts = parallel_map(
            lambda rows: (self._rows[rows], proba[:, rows], costs[rows].astype(np.float32)), shares
        )
        drift = np.abs(weights - self._factored_weights).sum() / weights.sum()
        ridge = float(np.median(self._ridge))
        if self._precondition is None or not drift < 1.0 or ridge < self._factored_ridge / 10:
            self._factored_ridge = ridge
            self._precondition = self._preconditioner([weights[rows].astype(np.float32) for rows in shares])
            self._factored_weights = weights

    def _preconditioner(self, weights: list[Array]) -> Callable[[Array], Array]:
        parts = [(rows, share) for (rows, _, _), share in zip(self._parts, weights, strict=True)]
        n_rows, width = self._rows.shape
        diagonal = self._ridge + sum(np.einsum("i,ij,ij->j", share, rows, rows) for rows, share in parts)
        diagonal = np.maximum(diagonal, 1e-30)
        if width <= min(MAX_PRECONDITIONER_WIDTH, 2 * n_rows):

            def gram_of(part: tuple[Array, Array]) -> Array:
                scaled = part[0] * np.sqrt(part[1])[:, None]
                return scaled.T @ scaled

            gram = parallel_sum(gram_of, parts)
            np.fill_diagonal(gram, diagonal * (1 + 1e-5))
            lower, failed = lapack.spotrf(gram.T, lower=True, overwrite_a=True)
            if not failed:
                inverse = lapack.strtri(lower, lower=True, overwrite_c=True)[0]
                return lambda residual: (residual @ inverse.T) @ inverse
        return lambda residual: residual / diagonal

    def _times(self, direction: Array) -> Array:
        logit_weights = self._basis @ direction

        def visit(part: tuple[Array, Array, Array]) -> Array:
            rows, proba, costs = part
            if len(direction) == 1:
                return (costs * proba[0] * proba[1] * (direction @ rows.T)) @ rows
            change = np.ascontiguousarray((rows @ logit_weights.T).T)
            change -= (proba * change).sum(axis=0)
            return (self._basis.T @ (change * proba * costs)) @ rows

        self.n_products += 1
        return parallel_sum(visit, self._parts) + self._ridge * direction

    def solve(self, gradient: Array, accuracy: float, floor: float) -> Array:
        """Newton's step, until its residual falls by `accuracy` or under `floor`."""
        assert self._precondition is not None
        scaled = gradient / self._units
        unit = float(np.abs(scaled).max()) or 1.0
        residual = (scaled / unit).astype(np.float32)
        step = np.zeros_like(residual)
        direction = self._precondition(residual)
        energy = first_energy = float(np.vdot(residual, direction))
        for _ in range(250):
            product = self._times(direction)
            bend = float(np.vdot(direction, product))
            if not bend > 0:
                break
            step += energy / bend * direction
            residual -= energy / bend * product
            preconditioned = self._precondition(residual)
            energy, energy_before = float(np.vdot(residual, preconditioned)), energy
            if energy <= accuracy**2 * first_energy or unit * np.linalg.norm(residual * self._units) < floor:
                break
            direction = preconditioned + energy / energy_before * direction
        return step / self._units * (unit / self._cost_unit)
