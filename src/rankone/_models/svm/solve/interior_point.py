"""The solver for explicit features: a primal-dual interior-point method, with Mehrotra's predictor-corrector.

Each step solves one system of the features' size, so the columns' scales do not matter. The
variables are w, α, its room c − α, the slack ξ and the surplus t = y·score + ξ − 1, driven towards
α·t = (c − α)·ξ = 0. Tall data is solved on a band of rows near the margin, and checked on the rest.

Ferris and Munson (2000), "Interior point methods for massive support vector machines", reduce the
system to that size by the same low-rank structure.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.linalg import svd

from rankone._core.matrix.base import Matrix
from rankone._core.matrix.design import design_matrix
from rankone._core.matrix.threads import blocks, stop_if_abandoned
from rankone._core.matrix.whitener import whiten
from rankone._core.types import Array, Stored
from rankone._models.svm.solve.duality import Margins, SvmSolution, certify

MAX_STEPS = 150
FINEST = 1e-13
# Above this many rows, and this many for each feature, a sample finds the band first.
TALL_ROWS, TALL_RATIO = 8000, 60


def solve_by_interior_point(matrix: Matrix, margins: Margins, *, tol: float) -> SvmSolution:
    """Solve on explicit features. `matrix` has the intercept's column last, if there is one."""
    if _is_tall(matrix):
        weights, alphas, n_steps = _solve_tall(matrix, margins, min(tol, 1e-9))
    else:
        weights, alphas, n_steps = _follow_path(matrix.slab(slice(None)), margins, FINEST)
    return _certify(matrix, margins, weights, alphas, tol, n_steps)


def _is_tall(matrix: Matrix) -> bool:
    return matrix.n_rows > max(TALL_ROWS, TALL_RATIO * matrix.width)


def _certify(matrix: Matrix, margins: Margins, weights: Array, alphas: Array, tol: float, n_steps: int) -> SvmSolution:
    """The solution with the primal's own w, as Σβφ loses digits to a large column. Their difference joins the gap."""
    slopes = slice(matrix.width - margins.fit_intercept)
    beta, weights = margins.feasible(alphas * margins.signs), weights.copy()
    weights[slopes.stop :] = 0.0
    scores = matrix.dot(weights[None])[0]
    implied = matrix.rmatvec(beta[None])[0]
    return certify(margins, beta, scores, tol, n_steps, weights[slopes], (weights - implied)[slopes])


def _follow_path(rows: Stored, margins: Margins, tol: float, *, finish: bool = True) -> tuple[Array, Array, int]:
    signed, costs = rows * margins.signs[:, None], margins.costs
    signed = signed.tocsr() if sparse.issparse(signed) else signed
    matrix, (n, width) = design_matrix(signed), signed.shape
    penalty = np.r_[np.ones(width - margins.fit_intercept), [0.0] if margins.fit_intercept else []]
    weights, shares = np.zeros(width), costs / costs.sum()
    # α and its room, over the surplus and the slack.
    duals, primals = np.array([costs, costs]) / 2, np.ones((2, n))
    best, n_steps, since_best = (np.inf, weights, duals, primals), 0, 0
    while n_steps < MAX_STEPS and since_best < 15:
        shortfalls, residual = 1 - signed @ weights, duals[0] @ signed - penalty * weights
        objective = weights @ (penalty * weights) / 2 + costs @ np.maximum(shortfalls, 0)
        duality_gap = float(np.vdot(duals, primals))
        error = (duality_gap + residual @ (penalty * residual) + abs(residual @ weights)) / objective
        best, since_best = (
            ((error, weights, duals, primals), 0) if error < best[0] else (best, since_best + (best[0] < 1e-6))
        )
        if not error > tol or duality_gap < 1e-3 * FINEST * objective:
            break
        stop_if_abandoned()
        n_steps += 1
        ratios = primals / duals
        scaling = 1 / ratios.sum(axis=0)
        gram = matrix.gram(scaling) + np.diag(penalty)
        whitener = whiten(gram, partial(_root_blocks, matrix, scaling, penalty))
        targets = np.zeros((2, n))
        for corrected in (False, True):
            aims = targets / duals
            rhs = scaling * (shortfalls + aims[0] - aims[1])
            move = whitener.solve(residual + rhs @ signed)
            alpha_move = rhs - scaling * (signed @ move)
            dual_moves = np.array([alpha_move, -alpha_move])
            primal_moves = aims - primals - ratios * dual_moves
            length = 1 / max(1.0, -(dual_moves / duals).min() / 0.995, -(primal_moves / primals).min() / 0.995)
            if not corrected:
                reached = np.vdot(duals + length * dual_moves, primals + length * primal_moves)
                targets = (reached / duality_gap) ** 3 * duality_gap / 2 * shares - length * dual_moves * primal_moves
        weights, duals, primals = weights + length * move, duals + length * dual_moves, primals + length * primal_moves
    _, weights, duals, primals = best
    return weights, _snap(matrix, costs, penalty, weights, duals, primals) if finish else duals[0], n_steps


def _root_blocks(matrix: Matrix, scaling: Array, penalty: Array) -> Iterator[Array]:
    for block in blocks(matrix.n_rows, max(10_000, 2 * matrix.width)):
        yield matrix.rows(block) * np.sqrt(scaling[block, None])
    yield np.diag(penalty)


def _snap(signed: Matrix, costs: Array, penalty: Array, weights: Array, duals: Array, primals: Array) -> Array:
    """Put each α that is nearly at a limit on it, and let the rows on the margin absorb the change."""
    at_zero, at_cost = duals[0] / duals[0].max() < primals[0], duals[1] / costs < primals[1]
    alphas = np.where(at_cost, costs, np.where(at_zero, 0.0, duals[0]))
    free, lengths = np.flatnonzero(~at_zero & ~at_cost), signed.column_peaks()
    # Too few free rows cannot absorb it all. The classes' balance comes first: it alone costs the gap to first order.
    lengths = np.where(lengths > 0, lengths, 1.0) * np.where(penalty > 0, 1.0, 1e-4)
    for _ in range(2 if len(free) else 0):
        residual = penalty * weights - signed.rmatvec(alphas[None])[0]
        alphas[free] = _absorb(residual / lengths, signed.rows(free) / lengths, alphas[free], costs[free])
    return alphas


def _absorb(residual: Array, rows: Array, alphas: Array, costs: Array) -> Array:
    """The α, within their limits, whose change takes up most of `residual`, by a truncated SVD.

    Nearly dependent rows ask for a change far past the limits. So each rank is tried, from none, and clipped first.
    """
    freedom = np.minimum(alphas, costs - alphas)[:, None]
    left, values, right = svd(rows * freedom, full_matrices=False, check_finite=False)
    rank = np.count_nonzero(values > FINEST * values[0])
    steps = freedom * left[:, :rank] * (right[:rank] @ residual / values[:rank])
    trials = np.clip(np.vstack([alphas, steps.T]).cumsum(axis=0), 0, costs)
    return trials[np.linalg.norm(residual - (trials - alphas) @ rows, axis=1).argmin()]


def _rough_weights(matrix: Matrix, margins: Margins) -> tuple[Array, int]:
    """The optimum of a sample, half of it from each class, and the sample's size."""
    sides = (margins.signs > 0).astype(np.intp)
    importance = margins.costs * (1 / margins.costs.sum() + 0.5 / np.bincount(sides, margins.costs)[sides])
    chances = np.minimum(1.0, importance * max(matrix.n_rows / 6, 10 * matrix.width) / importance.sum())
    rows = np.flatnonzero(np.random.default_rng(0).random(matrix.n_rows) < chances)
    sample, part = matrix.take(rows), replace(margins[rows], costs=margins.costs[rows] / chances[rows])
    if _is_tall(sample):
        return _solve_tall(sample, part, 1e-4, max_rounds=1)[0], len(rows)
    return _follow_path(sample.slab(slice(None)), part, 1e-4, finish=False)[0], len(rows)


def _solve_tall(matrix: Matrix, margins: Margins, tol: float, max_rounds: int = 50) -> tuple[Array, Array, int]:
    """Solve on a band of rows near the margin.

    Rows far outside the margin are dropped. Those far inside merge into one a class, as their loss is linear.
    """
    weights, n_sampled = _rough_weights(matrix, margins)
    shortfalls = 1 - margins.signs * matrix.dot(weights[None])[0]
    n, n_steps = matrix.n_rows, 0
    band = np.zeros(n, dtype=bool)
    share, rough, n_rounds = 2.5 * np.sqrt(matrix.width / n_sampled), True, 0
    while True:
        for side in (margins.signs > 0, margins.signs < 0):
            rows = np.flatnonzero(side)
            count = min(len(rows), max(int(share * len(rows)), 5 * matrix.width))
            band[rows[np.argpartition(np.abs(shortfalls[rows]), count - 1)[:count]]] = True
        inside = ~band & (shortfalls > 0)
        merged = np.array([inside & (margins.signs == sign) for sign in (1, -1)]) * margins.costs
        signs, totals = np.array([1.0, -1.0])[merged.any(axis=1)], merged.sum(axis=1)[merged.any(axis=1)]
        merged = merged[merged.any(axis=1)] / totals[:, None]
        means = matrix.rmatvec(merged)
        part = Margins(np.r_[margins.signs[band], signs], np.r_[margins.costs[band], totals], margins.fit_intercept)
        rows = matrix.slab(np.flatnonzero(band))
        rows = sparse.vstack([rows, sparse.csr_array(means)], "csr") if matrix.is_sparse else np.vstack([rows, means])
        trial, found, steps = _follow_path(rows, part, 1e-5 if rough else tol, finish=not rough)
        n_steps += steps
        trial_shortfalls = 1 - margins.signs * matrix.dot(trial[None])[0]
        misplaced = ~band & ((trial_shortfalls > 0) != inside)
        if misplaced.sum() > band.sum() / 3:
            # The band was too narrow to hold the solution, which then says nothing.
            share *= 2
            continue
        weights, shortfalls, n_rounds = trial, trial_shortfalls, n_rounds + 1
        if n_rounds == max_rounds or not (rough or misplaced.any()):
            alphas = found[band.sum() :] @ merged
            alphas[band] = found[: band.sum()]
            return weights, alphas, n_steps
        # A rough round centres the band, so that the exact ones can be narrow.
        band, share, rough = misplaced if rough else band | misplaced, share / 3 if rough else share, False
