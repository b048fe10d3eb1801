"""Proven bounds on `objective − optimum`, by duality. docs/methods.md derives them.

Any class probabilities q that balance the free columns give a lower bound on the optimum, and

    gap = Σᵢ costᵢ · KL(qᵢ ‖ pᵢ) + ½ ‖gradient, with q in place of p‖² / penalty.

Both bounds take q = p·(1 − t), where t is the relative change that a step would make to first
order. That q is a probability while t ≤ 1, and then KL ≤ ½·(1 + max t)·Σ p·t².
"""

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.lazy import over_rows
from rankone._core.matrix.whitener import Whitener
from rankone._core.types import Array
from rankone._models.logistic.solve.problem import Point, Problem

# Separated classes give t = 1 in the limit, so stay clear of it.
LARGEST_CHANGE = 0.5


def newton_gap(problem: Problem, proba: Array, gradient: Array, whitener: Whitener) -> float:
    """The bound from the Newton decrement; infinite if the step is too long to prove anything.

    `problem`, `proba` and `whitener` may cover any subset of the rows behind `gradient`.
    """
    whitened = whitener.matrix @ gradient.ravel()
    step = (whitened @ whitener.matrix).reshape(gradient.shape)
    change = _largest_change(proba, problem.matrix.dot(step))
    if not (change <= LARGEST_CHANGE and whitener.error < 0.5):
        return np.inf
    return float(whitened @ whitened) * (1 + max(change, 0)) / (2 * (1 - whitener.error))


@over_rows(np.maximum)
def _largest_change(proba: Array, score_changes: Array) -> float:
    return float(row_losses.centred_change(proba, score_changes)[proba > 0].max(initial=-np.inf))


def penalty_gap(problem: Problem, point: Point, proba: Array) -> float:
    """The bound from the penalty alone, which needs no factor. Only the intercept takes a step."""
    if not problem.is_penalised:
        return np.inf
    if not problem.free_intercept:
        return float((point.gradient**2 / problem.penalty).sum()) / 2
    pairs = (proba * problem.costs) @ proba.T
    np.fill_diagonal(pairs, 0.0)
    basis = row_losses.contrasts(problem.n_classes)
    curvature = basis.T @ (np.diag(pairs.sum(axis=1)) - pairs) @ basis
    extremes = np.linalg.eigvalsh(curvature)[[0, -1]]
    if not extremes[0] > 1e-12 * extremes[1]:
        return np.inf
    step = np.zeros(problem.shape)
    step[:, -1] = np.linalg.solve(curvature, point.gradient[:, -1])
    change = float(np.ptp(basis @ step[:, -1]))
    if not change <= LARGEST_CHANGE:
        return np.inf
    remaining = point.gradient - problem.matrix.fused_product(
        step, lambda block, scores: problem.costs[block] * row_losses.curvature_times(proba[:, block], scores)
    )
    divergence = (1 + change) * np.vdot(step, point.gradient)
    return float(divergence + (remaining[:, :-1] ** 2 / problem.penalty[:-1]).sum()) / 2
