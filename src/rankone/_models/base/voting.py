"""One against one: the pairs' scores as one decision, and that as probabilities."""

from itertools import combinations

import numpy as np
from scipy.optimize import brentq

from rankone._core.types import Array
from rankone._models.base.decisions import class_probabilities


def decide(pair_scores: Array, n_classes: int) -> Array:
    """Turn the pairs' scores into each class's votes, plus under 1/3 to break ties.

    The scores are (rows, pairs), and positive for the second class.
    """
    if n_classes == 2:
        return pair_scores[:, 0]
    votes, leads = np.zeros((2, len(pair_scores), n_classes))
    for scores, (first, second) in zip(pair_scores.T, combinations(range(n_classes), 2), strict=True):
        votes[:, first] += scores <= 0
        votes[:, second] += scores > 0
        leads[:, first] -= scores
        leads[:, second] += scores
    return votes + leads / (3 * (np.abs(leads) + 1))


def calibrate(decision: Array, codes: Array, weights: Array) -> float:
    """Find the positive factor on held-out decisions that gives the best log-loss.

    An offset would fit better, but would let the probabilities disagree with the prediction. As in
    Platt's method, the labels are smoothed by one imagined row, so the factor stays finite.
    """
    logits = np.column_stack([np.zeros(len(decision)), decision]) if decision.ndim == 1 else decision
    n_classes = logits.shape[1]
    smoothing = 1 / (np.bincount(codes, weights)[codes] + 2)
    label_logits = logits[np.arange(len(codes)), codes]
    expected = (1 - smoothing) * label_logits + smoothing * (logits.sum(axis=1) - label_logits) / (n_classes - 1)

    def slope(log_factor: float) -> float:
        return float(weights @ (np.vecdot(class_probabilities(np.exp(log_factor) * logits), logits) - expected))

    low = np.log(1e-3)
    high = np.log(1e6)
    return float(np.exp(low if slope(low) >= 0 else high if slope(high) <= 0 else brentq(slope, low, high)))
