"""Per-row formulas of the logistic and softmax losses.

K classes have K − 1 free scores a row, and `contrasts · scores` gives the K logits. For two
classes those are (0, z). For more, the contrasts are an orthonormal basis of the vectors that sum
to zero: the L2 penalty keeps its value, and the Hessian loses its null space.

Arrays are (scores or classes, rows). Small probabilities keep their relative accuracy, because a
large C multiplies them.
"""

import functools

import numpy as np
from scipy.linalg import helmert

from rankone._core.matrix.lazy import row_wise
from rankone._core.types import Array


@functools.cache
def contrasts(n_classes: int) -> Array:
    """Give the (classes, scores) matrix that maps scores to logits."""
    matrix = np.array([[0.0], [1.0]]) if n_classes == 2 else np.ascontiguousarray(helmert(n_classes).T)
    matrix.flags.writeable = False
    return matrix


def logits_of(scores: Array) -> Array:
    return contrasts(len(scores) + 1) @ scores


def scores_of(logits: Array) -> Array:
    """Invert `logits_of`, up to a shift that all classes share."""
    return logits[1:] - logits[:1] if len(logits) == 2 else contrasts(len(logits)).T @ logits


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds


@row_wise
def probabilities(scores: Array) -> Array:
    """Give the probability of every class."""
    if len(scores) > 1:
        return softmax(logits_of(scores))
    with np.errstate(over="ignore"):
        proba = np.exp(np.concatenate([scores, -scores]))
    proba += 1
    return np.divide(1, proba, out=proba)


def loss_and_slope(scores: Array, labels: Array) -> tuple[Array, Array]:
    """Give each row's log-loss, and its derivative with respect to the scores."""
    if len(scores) == 1:
        against = 1.0 - 2.0 * labels
        negative_margin = against * scores[0]
        odds = np.exp(-np.abs(negative_margin))
        # The odds where the row is right, and 1 where it is wrong. `where` would mispredict its branch.
        miss = np.maximum(odds, negative_margin >= 0) / (1 + odds)
        return np.log1p(odds) + np.maximum(negative_margin, 0), (against * miss)[None]
    logits = logits_of(scores)
    logits -= logits.max(axis=0)
    at_label = labels, np.arange(len(labels))
    odds = np.exp(logits)
    label_odds = odds[at_label]
    # Sum the rivals apart: 1 − p would round a confident row's miss to zero.
    odds[at_label] = 0.0
    rivals = odds.sum(axis=0)
    odds[at_label] = -rivals
    odds /= label_odds + rivals
    return np.log1p(rivals + (label_odds - 1)) - logits[at_label], contrasts(len(logits)).T @ odds


def variances(proba: Array) -> Array:
    """Give p(1 − p) for each class, or one row for two. Summing the other classes avoids the cancellation."""
    return proba[:1] * proba[1:] if len(proba) == 2 else proba * ((1 - np.eye(len(proba))) @ proba)


def centred_change(proba: Array, score_change: Array) -> Array:
    """Give the relative change of each probability when the scores change, to first order."""
    change = logits_of(score_change)
    change -= (proba * change).sum(axis=0)
    return change


def curvature_times(proba: Array, score_change: Array) -> Array:
    """Multiply each row's second derivative by its change of scores."""
    if len(proba) == 2:
        return proba[0] * proba[1] * score_change
    return contrasts(len(proba)).T @ (proba * centred_change(proba, score_change))


def curvature_roots(proba: Array) -> Array:
    """Give each row a matrix F whose FᵀF is its second derivative. The result is (rows, any, scores)."""
    if len(proba) == 2:
        return np.sqrt(proba[0] * proba[1])[:, None, None]
    basis = contrasts(len(proba))
    return np.sqrt(proba.T)[:, :, None] * (basis - (proba.T @ basis)[:, None, :])


@row_wise
def mean_curvature(proba: Array) -> Array:
    """Give the mean eigenvalue of each row's second derivative."""
    if len(proba) == 2:
        return proba[0] * proba[1]
    # Σ p(1 − p) as a sum over pairs of classes, which does not cancel.
    return 2 * (proba[1:] * np.cumsum(proba[:-1], axis=0)).sum(axis=0) / (len(proba) - 1)
