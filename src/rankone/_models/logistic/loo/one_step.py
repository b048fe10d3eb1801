"""Approximate leave-one-out (ALO) with no bound, for a search's first look at its candidates.

One Newton step from the full fit needs only the covariance Σ of each row's scores: with the row's curvature N and
slope g, they change by (I − ΣN)⁻¹·Σ·g. Under L1 the step keeps the weights' signs, so one factor serves every row.
Rahnama Rad and Maleki (2020) give both.
"""

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.base import BLOCK_CELLS
from rankone._core.matrix.threads import blocks, own_threads, parallel_map
from rankone._core.matrix.whitener import Whitener, whiten_gram
from rankone._core.types import EPS, Array
from rankone._models.base.held_out import HeldOut
from rankone._models.logistic.solve.hessian_norms import score_covariances, whitened_rows
from rankone._models.logistic.solve.lasso.problem import Lasso, by_score
from rankone._models.logistic.solve.problem import Problem

# A row whose leverage is above this alone holds some direction, and has no step worth taking.
MOST_LEVERAGE = 1 - 1e-10


def one_step_changes(problem: Problem, scores: Array, whitener: Whitener) -> Array:
    """The change of every row's `scores`, given the inverse factor of the Hessian there."""
    n_scores = len(scores)

    def visit(block: slice) -> Array:
        covariances = score_covariances(whitened_rows(problem.matrix.slab(block), whitener))
        covariances *= problem.costs[block, None, None]
        roots = row_losses.curvature_roots(row_losses.probabilities(scores[:, block]))
        moves = covariances @ row_losses.loss_and_slope(scores[:, block], problem.labels[block])[1].T[:, :, None]
        remaining = np.eye(n_scores) * (1 + 4 * EPS) - covariances @ (roots.transpose(0, 2, 1) @ roots)
        changes = (moves / remaining if n_scores == 1 else np.linalg.solve(remaining, moves))[:, :, 0].T
        return np.where(
            np.abs(changes).max(axis=0) * (1 - MOST_LEVERAGE) <= np.abs(moves).max(axis=(1, 2)), changes, 0.0
        )

    size = max(128, 3 * BLOCK_CELLS // (problem.n_unknowns * n_scores))
    with own_threads(), np.errstate(all="ignore"):
        return np.hstack(parallel_map(visit, blocks(problem.matrix.n_rows, size)))


def estimate_each_out(problem: Problem, scores: Array, whitener: Whitener) -> HeldOut:
    """The logits of every row. The only row of a class gets −∞ for its own."""
    logits = row_losses.logits_of(scores + one_step_changes(problem, scores, whitener))
    alone = np.flatnonzero(np.bincount(problem.labels)[problem.labels] == 1)
    logits[problem.labels[alone], alone] = -np.inf
    return HeldOut(logits, np.full(problem.matrix.n_rows, np.inf))


def face_whitener(lasso: Lasso, weights: Array, scores: Array) -> Whitener:
    """The inverse factor of the Hessian, in the weights of the free scores, as if only those in use could move."""
    entries = np.flatnonzero((weights != 0) & lasso.penalised | lasso.free_entries())
    if not len(entries):
        return Whitener(np.zeros((1, lasso.loss.n_unknowns)), 1.0, 1e-12)
    hessian = lasso.hessian(row_losses.probabilities(scores), lasso.loss.costs, entries)
    if (whitener := whiten_gram(hessian.copy())) is not None:
        root = whitener.matrix
    else:
        units = np.sqrt(hessian.diagonal()).clip(1e-150)
        values, vectors = np.linalg.eigh(hessian / units / units[:, None])
        kept = values > 1e-12 * values[-1]
        root = (vectors[:, kept] / np.sqrt(values[kept])).T / units
    moves = np.zeros((len(root), weights.size))
    moves[:, entries] = root
    return Whitener(by_score(moves.reshape(-1, *weights.shape)).reshape(len(root), -1), 1.0, 1e-12)
