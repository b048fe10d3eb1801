"""Rank texts by how likely each is to be the class that is sought."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from rankone._core.matrix.threads import own_threads
from rankone._core.types import Array, Stored
from rankone._models.l2_svm.dual_process import RowGram
from rankone._models.l2_svm.solve import L2Problem
from rankone.kernels._products import product

# For rows of length 1. The found rows weigh this many times the others in all.
C = 0.1
FOUND_WEIGHT = 20.0
# With more labels, their Gram matrix costs more than it saves.
MOST_GRAM = 4000


class TextRanker:
    """Heavily penalised least squares on ±1, for sparse rows. Any `query` rows count as found.

    The found rows' weight lifts every score, so the classes are parted at the `midpoint` of their scores, and not at 0.
    """

    midpoint = np.inf

    def __init__(self, pool: Stored, query: Stored | None) -> None:
        self._n_rows = pool.shape[0]
        self._pool = pool if query is None else sparse.vstack([pool, query], format="csr")
        self._gram = RowGram(self._pool)
        self._solution = np.empty(0)

    def scores(self, labelled: Array, is_found: Array) -> Array | None:
        """Score every row, or give None while there is nothing to look for more of."""
        targets = np.zeros(self._pool.shape[0])
        targets[labelled], targets[self._n_rows :] = 2.0 * is_found - 1, 1
        n_found = int((targets > 0).sum())
        n_others = int((targets < 0).sum())
        if not n_found:
            return None
        share = FOUND_WEIGHT / (FOUND_WEIGHT + 1) if n_others else 1.0
        costs = (
            C * (n_found + n_others) * np.where(targets > 0, share / n_found, (1 - share) / max(n_others, 1) * -targets)
        )
        with own_threads():
            weights, intercept = self._solved(np.flatnonzero(targets), targets, costs)
            scores = product(self._pool, weights[:, None])[:, 0] + intercept
        self.midpoint = float(scores[targets > 0].mean() + scores[targets < 0 if n_others else slice(None)].mean()) / 2
        return scores[: self._n_rows]

    def _solved(self, rows: Array, targets: Array, costs: Array) -> tuple[Array, float]:
        if len(rows) > MOST_GRAM:
            problem = L2Problem(self._pool[rows].astype(np.float64), costs[rows], has_hinge=False)
            weights = problem.solve(targets[rows], 1e-8).weights
            return weights[:-1], weights[-1]
        rows, gram = self._gram.extend(rows)
        roots = np.sqrt(2 * costs[rows])

        def times(vector: Array) -> Array:
            return vector + roots * (gram @ (roots * vector) + roots @ vector)

        start = np.pad(self._solution, (0, len(rows) - len(self._solution)))
        self._solution = cg(LinearOperator(gram.shape, times, dtype=float), roots * targets[rows], start, rtol=1e-6)[0]
        beta = roots * self._solution
        return self._gram.combined(beta), beta.sum()
