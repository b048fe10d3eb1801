"""The kernel solver, a decomposition method: SMO on working sets of the most violating rows, with shrinking.

Each round solves a few hundred rows in cache, then updates every residual from a batch of kernel
rows. Rows that are well clear of the margin are set aside, and checked again once the rest are
solved. It stops on the duality gap. No compiled call runs for long, so Ctrl-C is prompt.

The inner steps, in `smo.py`, are those of Fan, Chen and Lin (2005).
"""

from dataclasses import dataclass

import numpy as np

from rankone._core.matrix.threads import stop_if_abandoned
from rankone._core.types import Array
from rankone._models.svm.solve import smo
from rankone._models.svm.solve.duality import Margins, SvmSolution, certify
from rankone._models.svm.solve.gram import Gram, RowCache

# A working set grows with the number of free rows, between these sizes.
FEWEST_ROWS, WORKING_ROWS = 160, 512
# Smaller problems are not worth shrinking.
SHRINK_ABOVE = 6000
# Steps in one compiled call, for each row of its working set.
STEPS_A_ROW = 20
# A problem this small is one working set, and is solved to rounding, which costs little.
SMALL, WHOLE_STEPS_A_ROW = 300, 200
# A working set is solved until its violation is this share of the whole problem's.
LOCAL_SHARE = 0.01
FINEST = 1e-13


@dataclass
class DualState:
    """The dual variables β, with their residuals and limits. The steps update the arrays in place."""

    beta: Array
    residuals: Array
    low: Array
    high: Array
    fit_intercept: bool

    def __getitem__(self, rows: Array) -> "DualState":
        return DualState(self.beta[rows], self.residuals[rows], self.low[rows], self.high[rows], self.fit_intercept)

    def violations(self) -> tuple[Array, Array, float]:
        """Each β's KKT violation upwards and downwards (−∞ if it cannot move that way), and the worst of all."""
        up = np.where(self.beta < self.high, self.residuals, -np.inf)
        down = np.where(self.beta > self.low, -self.residuals, -np.inf)
        top, bottom = float(up.max()), float(down.max())
        if not self.fit_intercept:
            return up, down, 2 * max(top, bottom)
        level = (top - bottom) / 2 if np.isfinite(top + bottom) else 0.0
        return up - level, down + level, top + bottom

    def step(self, square: Array, eps: float, max_steps: int) -> int:
        state = square[None], self.beta[None], self.residuals[None], self.low[None], self.high[None], eps, max_steps
        return int((smo.pair_steps(*state, False) if self.fit_intercept else smo.single_steps(*state))[0])


class Decomposition:
    """The loop over working sets. `memory` holds the cache; a shrunken problem takes it over, so it never grows."""

    def __init__(self, gram: Gram, memory: Array, max_steps: int) -> None:
        self._gram, self._memory, self._max_steps = gram, memory, max_steps
        self._cache: RowCache | None = None
        self.n_steps = 0

    @property
    def cache(self) -> RowCache:
        self._cache = self._cache or RowCache(self._gram, self._memory)
        return self._cache

    def descend(self, dual: DualState, eps: float) -> None:
        """Bring the violation under `eps`."""
        n, recent, n_rounds = len(dual.beta), np.empty(0, dtype=np.intp), 0
        while self.n_steps < self._max_steps:
            stop_if_abandoned()
            up, down, violation = dual.violations()
            if not violation > eps:
                return
            n_rounds += 1
            if n > SHRINK_ABOVE and n_rounds % 4 == 0 and self._gram.matrix is None:
                near = np.flatnonzero(np.maximum(up, down) > -max(violation / 2, 0.02))
                if len(near) < 0.6 * n:
                    self._descend_on(near, dual, eps)
                    recent = recent[:0]
                    continue
            n_free = np.count_nonzero(np.minimum(up, down) > -np.inf)
            size = min(max(int(n_free), n // 40, FEWEST_ROWS), WORKING_ROWS)
            rows = _working_set(up, down, recent[: size // 2], size)
            part = dual[rows]
            n_steps = part.step(
                self.cache.square(rows),
                0.9 * max(eps, violation * LOCAL_SHARE),
                min(STEPS_A_ROW * WORKING_ROWS, self._max_steps - self.n_steps),
            )
            changes = part.beta - dual.beta[rows]
            self.n_steps += n_steps
            if not len(moved := np.flatnonzero(changes)):
                return
            dual.beta[rows] = part.beta
            self.cache.subtract(rows[moved], changes[moved], dual.residuals)
            free = moved[(part.beta[moved] > part.low[moved]) & (part.beta[moved] < part.high[moved])]
            recent = rows[free[np.argsort(-np.abs(changes[free]))]]

    def _descend_on(self, near: Array, dual: DualState, eps: float) -> None:
        self._cache, part = None, dual[near]
        inner = Decomposition(self._gram[near], self._memory, self._max_steps - self.n_steps)
        inner.descend(part, eps)
        self.n_steps += inner.n_steps
        changes, far = part.beta - dual.beta[near], np.delete(np.arange(len(dual.beta)), near)
        dual.beta[near], dual.residuals[near] = part.beta, part.residuals
        moved = np.flatnonzero(changes)
        dual.residuals[far] -= self._gram[near[moved]].times(changes[moved], self._gram.points[far])


def _working_set(up: Array, down: Array, recent: Array, size: int) -> Array:
    """The rows that moved most and are still free, which stops zigzags, and the worst violators each way."""
    count = min(len(up), (size - len(recent)) // 2)
    chosen = np.zeros(len(up), dtype=bool)
    chosen[recent] = True
    for violations in (up, down):
        violations = np.where(chosen, -np.inf, violations)
        best = np.argpartition(violations, -count)[-count:]
        chosen[best[violations[best] > -np.inf]] = True
    return np.flatnonzero(chosen)


def solve_by_smo(
    gram: Gram, margins: Margins, start: Array | None, *, tol: float, max_steps: int, cache_bytes: float
) -> SvmSolution:
    n = len(gram)
    beta = np.zeros(n) if start is None else margins.feasible(start)
    dual = DualState(beta, margins.signs.copy(), *margins.limits(), margins.fit_intercept)
    if n <= SMALL:
        square = gram.against(gram.points)(gram.points) if gram.matrix is None else gram.matrix
        return _solve_whole(np.ascontiguousarray(square), margins, dual, tol, max_steps)
    # Pages that are never touched take no memory.
    solver = Decomposition(gram, np.empty(int(min(n * n, max(cache_bytes / 8, 2 * n)))), max_steps)
    solver.cache.subtract(np.flatnonzero(beta), beta[beta != 0], dual.residuals)
    eps = float(np.clip(100 * tol, FINEST, 1e-2))
    while True:
        solver.descend(dual, eps)
        solution = certify(margins, dual.beta.copy(), margins.signs - dual.residuals, tol, solver.n_steps)
        certificate = solution.certificate
        if certificate.status == "optimal" or eps <= FINEST or solver.n_steps >= max_steps:
            return solution
        eps = max(FINEST, eps * float(np.clip(0.7 * tol * certificate.objective / certificate.gap, 0.01, 0.5)))


def _solve_whole(square: Array, margins: Margins, dual: DualState, tol: float, max_steps: int) -> SvmSolution:
    scores, n_steps = square @ dual.beta, 0
    while True:
        stop_if_abandoned()
        dual.residuals, allowed = margins.signs - scores, min(WHOLE_STEPS_A_ROW * len(square), max_steps - n_steps)
        taken = dual.step(square, FINEST, allowed)
        scores, n_steps = square @ dual.beta, n_steps + taken
        solution = certify(margins, dual.beta, scores, tol, n_steps)
        if solution.certificate.status == "optimal" or taken < allowed or n_steps >= max_steps:
            return solution
