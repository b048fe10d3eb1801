"""What a row's leaving takes from its held-out logits, merely by making its own class rarer.

Each function gives the (classes, rows) that put that back. The wrong kind for a model would give away the labels.
"""

import numpy as np

from rankone._core.labels import Labels
from rankone._core.types import Array


def logarithmic_shifts(labels: Labels, groups: Array | None) -> Array:
    """Work out the shifts for a model whose logits move by the logarithms of the classes' shares."""
    masses, leaving = _masses(labels, labels.weights, groups)
    left = 1 - leaving / masses.clip(1e-300)
    # A class with no other row cannot be predicted at all.
    return -np.log(np.where(left > 1e-9, left, 1.0))


def linear_shifts(labels: Labels, groups: Array | None) -> Array:
    """Work out how far each class's share falls. Least squares passes on some part of that, which the caller knows.

    Every row with weight counts once, since a close fit all but ignores the weights.
    """
    counts, leaving = _masses(labels, 1.0 * (labels.weights > 0), groups)
    left = counts - leaving
    return counts / counts.sum() - left / left.sum(axis=0).clip(1)


def _masses(labels: Labels, weights: Array, groups: Array | None) -> tuple[Array, Array]:
    """Give each class's weight as a column, and the (classes, rows) of it that leave with each row."""
    by_row = weights * (labels.codes == np.arange(len(labels.classes))[:, None])
    leaving = by_row if groups is None else np.array([np.bincount(groups, masses)[groups] for masses in by_row])
    return by_row.sum(axis=1, keepdims=True), leaving
