"""The L2 model with the squared loss, fitted again and again to a few rows of one large sparse pool.

It is the fit of `L2SVC(loss="squared")`. Working from the rows' inner products, which are kept, makes each refit quick.
"""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from rankone._core.types import Array, Stored
from rankone._models.l2_svm.dual_process import DualProcess, RowGram
from rankone._models.l2_svm.solve import L2Problem
from rankone.kernels._products import product

# With more rows, their Gram matrix costs more than it saves.
MOST_GRAM = 4000


class PoolModel:
    def __init__(self, pool: Stored) -> None:
        self.pool = pool
        self._gram = RowGram(pool)
        self.latest_process = DualProcess.empty(self._gram)
        self._last_solution = np.empty(0)

    def scores(self, weights: Array) -> Array:
        """Score the pool as (rows, scores), by weights (scores, columns + 1) that end with the intercepts."""
        return product(self.pool, weights[:, :-1].T) + weights[:, -1]

    def process(self, rows: Array, C: float, weights: Array) -> DualProcess:
        """Factor the problem on these rows. That gives variances, and a fit for any number of targets."""
        self.latest_process = self.latest_process.following(rows, 0.5 / C, weights)
        return self.latest_process

    def fitted_scores(self, targets: Array, costs: Array) -> Array:
        """Fit one target with no factoring, and score the pool. Rows with no cost take no part."""
        rows = np.flatnonzero(costs)
        if len(rows) > MOST_GRAM:
            problem = L2Problem(self.pool[rows].astype(np.float64), costs[rows], has_hinge=False)
            return self.scores(problem.solve(targets[rows], 1e-8).weights[None])[:, 0]
        rows, gram = self._gram.extend(rows)
        roots = np.sqrt(2 * costs[rows])

        def times(vector: Array) -> Array:
            return vector + roots * (gram @ (roots * vector) + roots @ vector)

        # Conjugate gradients on the dual, from the last solution.
        start = np.pad(self._last_solution, (0, len(rows) - len(self._last_solution)))
        system = LinearOperator(gram.shape, times, dtype=float)
        self._last_solution = cg(system, roots * targets[rows], start, rtol=1e-6)[0]
        beta = roots * self._last_solution
        weights = self._gram.combined(rows, beta[None].astype(self.pool.dtype))
        return product(self.pool, weights.T)[:, 0] + beta.sum()
