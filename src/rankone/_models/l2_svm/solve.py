"""Linear L2-loss support vector machines, by dual coordinate descent (Hsieh, Chang, Lin, Keerthi and Sundararajan).

    minimise  ‖w‖²/2 + Σ costᵢ·ξᵢ²,     ξᵢ = tᵢ − w·(xᵢ, 1)

With the hinge, a target t is ±1, and ξ is 0 for a row beyond it. The optimum is w = Σ βᵢ·(xᵢ, 1) with βᵢ = 2·costᵢ·ξᵢ.
A step takes one row's entries, so the width costs nothing, and the duality gap is a sum of one term for each row.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankone._core.compiled import compiled_sums
from rankone._core.matrix.threads import stop_if_abandoned
from rankone._core.types import EPS, Array, Stored
from rankone._models.base.solution import Certificate

MOST_ROUNDS = 2000
# Between two looks at all the rows, those that matter get from one to so many passes.
MOST_PASSES = 12


@dataclass(frozen=True)
class DualSolution:
    """`weights` end with the intercept, and `fitted` are the rows' scores."""

    beta: Array
    weights: Array
    fitted: Array
    certificate: Certificate


@dataclass(frozen=True)
class L2Problem:
    """Some rows of a CSR array, to which any number of targets can be fitted. A row with no cost takes no part."""

    X: Stored
    costs: Array
    has_hinge: bool

    @cached_property
    def squared_norms(self) -> Array:
        """With the intercept's 1."""
        return squared_norms(self.X) + 1

    def misses(self, targets: Array, fitted: Array) -> Array:
        """Each row's ξ."""
        misses = targets - fitted
        return misses * (misses * targets > 0) if self.has_hinge else misses

    def solve(self, targets: Array, tol: float, start: Array | None = None, kept: Array | None = None) -> DualSolution:
        """From the β of a similar problem, and with only the `kept` rows, if those are given."""
        X, costs, random = self.X, self.costs if kept is None else self.costs * kept, np.random.default_rng(0)
        beta, noise = np.zeros(len(costs)) if start is None else start * (costs > 0), 0.5 / costs.clip(1e-300)
        for n_rounds in range(MOST_ROUNDS + 1):
            stop_if_abandoned()
            support = np.flatnonzero(beta)
            weights = np.r_[beta[support] @ X[support] if 3 * len(support) < len(beta) else beta @ X, beta.sum()]
            misses = self.misses(targets, fitted := X @ weights[:-1] + weights[-1])
            objective = float(weights @ weights / 2 + costs @ misses**2)
            # Each term is a square, and for a row beyond its target also a product of two numbers of one sign.
            gap = float(costs @ (misses - beta * noise) ** 2 + beta @ (misses - targets + fitted))
            gap += EPS * np.sqrt(len(beta)) * objective
            if gap <= max(tol, 1e-13) * objective or n_rounds == MOST_ROUNDS:
                break
            rows = np.flatnonzero((costs > 0) & ((beta != 0) | (misses != 0)))
            n_passes = min(MOST_PASSES, 2 + 2 * n_rounds, 4 * len(beta) // len(rows))
            order = np.concatenate([random.permutation(rows) for _ in range(n_passes)])
            arrays = X.data, X.indices.astype(np.int32, copy=False).view(np.uint32), X.indptr.astype(np.int64)
            _descend(*arrays, order, targets, noise, self.squared_norms, self.has_hinge, beta, weights)
        certificate = Certificate("not_converged" if n_rounds == MOST_ROUNDS else "optimal", objective, gap, n_rounds)
        return DualSolution(beta, weights, fitted, certificate)


def squared_norms(X: Stored) -> Array:
    """Of the rows of a CSR array."""
    return type(X)((np.square(X.data), X.indices, X.indptr), shape=X.shape) @ np.ones(X.shape[1], X.dtype)


@compiled_sums
def _descend(
    values: Array,
    columns: Array,
    ends: Array,
    order: Array,
    targets: Array,
    noise: Array,
    norms: Array,
    has_hinge: bool,
    beta: Array,
    weights: Array,
) -> None:
    for i in order:
        score, entries = weights[-1], range(np.uint64(ends[i]), np.uint64(ends[i + 1]))
        for k in entries:
            score += values[k] * weights[columns[k]]
        step = (targets[i] - score - noise[i] * beta[i]) / (norms[i] + noise[i])
        if has_hinge and (beta[i] + step) * targets[i] < 0:
            step = -beta[i]
        if step != 0:
            beta[i] += step
            weights[-1] += step
            for k in entries:
                weights[columns[k]] += step * values[k]
