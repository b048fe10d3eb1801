"""A quick trial of whether the automatic model would beat a linear one.

A score test first asks if the linear model's held-out residuals have any pattern, which takes milliseconds. Only
then is the automatic model tuned on a few of the rows, and scored on others.
"""

import numpy as np

from rankone._core.types import Array
from rankone._models.auto.linear import ONE_STEP
from rankone._models.auto.rows import Rows
from rankone._models.auto.scorer import hold_fold_out
from rankone.kernels._mixture import RANK_RANGE, Scaling

FEWEST_ROWS = 60
TESTED_ROWS = 500
TRIED_ROWS = 900
TUNING_ROWS = 150
MOST_COLUMNS = 100
MOST_CLASSES = 20
# A pattern is worth a trial at this many standard deviations.
PATTERN = 2.5
BINS = 6


def quick_trial(rows: Rows, residuals: Array) -> tuple[Array, Array] | None:
    """Try the automatic model on some rows.

    Return their places and held-out outputs, or None if a trial would be slow, or is not worth making.
    """
    if len(rows) < FEWEST_ROWS or rows.X.shape[1] > MOST_COLUMNS or residuals.shape[1] > MOST_CLASSES:
        return None
    units = np.arange(len(rows)) if rows.groups is None else rows.groups
    # Shuffle the rows, with those of a group kept together.
    unit_keys = np.random.default_rng(0).random(units.max() + 1)
    order = np.argsort(unit_keys[units], kind="stable")[:TRIED_ROWS]
    tested = order[:TESTED_ROWS]
    if not _pattern_score(rows.X[tested], residuals[tested], units[tested]) > PATTERN:
        return None
    some = rows[order]
    units = units[order]
    tuning_units = units[: min(TUNING_ROWS, len(some) // 3)]
    fold = np.flatnonzero(~np.isin(units, tuning_units))
    if len(np.unique(units[fold])) < 2:
        return None
    if (pools := some.pools()) is not None:
        pools[: fold[0]] = -1
    return order[fold], hold_fold_out(some, Scaling.of(some.X, some.weights), fold, pools, ONE_STEP).values


def _pattern_score(X: Array, residuals: Array, units: Array) -> float:
    """Find the largest z-score of Σ k(xᵢ, xⱼ)·rᵢ·rⱼ over pairs from different units, for three kernels k."""
    ranks = Scaling.of(X, np.ones(len(X))).ranked(X) / RANK_RANGE
    steps = (ranks[:, :, None] > np.arange(1, BINS) / BINS).reshape(len(X), -1).astype(np.float64)
    products = (ranks - 0.5) @ (ranks - 0.5).T
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    linear = np.linalg.qr(np.column_stack([np.ones(len(X)), X]))[0]
    pairs = (residuals @ residuals.T) * (units[:, None] != units)
    scores = []
    for gram in (steps @ steps.T, products**2, np.exp(-3 * distances / (distances.mean() or 1.0))):
        # What a linear model could have fitted is no evidence against it.
        gram -= linear @ (linear.T @ gram)
        gram -= (gram @ linear) @ linear.T
        gram *= pairs
        scores.append(gram.sum() / (np.sqrt(2 * np.vdot(gram, gram)) or np.inf))
    return float(max(scores))
