"""One epoch of stochastic proximal gradient ascent, with lazy updates.

On sparse rows a weight catches up with the prior when it is next used.
"""

import numpy as np

from rankone._core.compiled import compiled_sums, prefetch
from rankone._core.matrix.threads import blocks
from rankone._core.types import Array, Stored
from rankone._models.logistic.solve.lasso.problem import Lasso

# Multiplications in one compiled call, which keeps Ctrl-C prompt.
CALL_WORK = 100_000_000
# A row is asked for this many turns early, so that its load from memory overlaps with work.
AHEAD = 4


def stochastic_epoch(lasso: Lasso, X: Stored, weights: Array, order: Array, rate: float, prior_rate: float) -> Array:
    """The weights after the rows in `order`. Each steps by `rate` times its cost, and the prior by `prior_rate`."""
    (n_rows, width), penalised = X.shape, lasso.penalised
    slopes, intercepts = weights[:, :width].copy(), weights[:, width:].copy()
    keep, cut = 1 - prior_rate * lasso.l2 * penalised, prior_rate * lasso.l1 * penalised
    if isinstance(X, np.ndarray):
        stored, n_waits = (X.reshape(-1), np.empty(0, dtype=np.uint32), np.empty(0, dtype=np.int64)), 1
    else:
        stored, n_waits = (X.data, X.indices.astype(np.uint32), X.indptr.astype(np.int64)), n_rows
    # What the prior does over any number of rows.
    keeps = keep[0] ** np.arange(n_waits + 1)
    cuts, updated = cut[0] * np.r_[0.0, np.cumsum(keeps[:-1])], np.zeros(width, dtype=np.int64)
    steps, labels = (rate * lasso.loss.costs)[order], lasso.loss.labels[order]
    prior = keeps, cuts, keep[-1], cut[-1]
    for block in blocks(n_rows, int(CALL_WORK * n_rows / (lasso.matrix.pass_cost * len(weights)))):
        _visit(*stored, order, labels, steps, block.start, block.stop, *prior, updated, slopes, intercepts)
    if not isinstance(X, np.ndarray):
        slopes *= keeps[n_rows - updated]
        slopes -= np.clip(slopes, -cuts[n_rows - updated], cuts[n_rows - updated])
    return np.hstack([slopes, intercepts])


@compiled_sums
def _visit(
    values: Array,
    columns: Array,
    ends: Array,
    order: Array,
    labels: Array,
    steps: Array,
    start: int,
    stop: int,
    keeps: Array,
    cuts: Array,
    intercept_keep: float,
    intercept_cut: float,
    updated: Array,
    slopes: Array,
    intercepts: Array,
) -> None:
    """Take the steps from `start` to `stop`, in place. Dense rows have no `ends`."""
    (n_scores, width), dense, keep, cut = slopes.shape, len(ends) == 0, keeps[1], cuts[1]
    scores = np.empty(n_scores)
    for time in range(start, stop):
        ahead = order[min(time + AHEAD, stop - 1)]
        for at in range(ahead * width, (ahead + dense) * width, 8):
            prefetch(values, at)
        i = order[time]
        first, last = (i * width, (i + 1) * width) if dense else (ends[i], ends[i + 1])
        row, places = values[first:last], columns[first:last]
        for k in range(n_scores):
            class_slopes, score = slopes[k], intercepts[k, 0] if intercepts.shape[1] else 0.0
            for j in range(width if dense else 0):
                score += class_slopes[j] * row[j]
            for j in range(len(places)):
                waited = time - updated[places[j]]
                weight = class_slopes[places[j]] * keeps[waited]
                class_slopes[places[j]] = weight = weight - min(max(weight, -cuts[waited]), cuts[waited])
                score += weight * row[j]
            scores[k] = score
        # Scores become the loss's derivatives: probability minus label.
        if n_scores == 1:
            sign = 2.0 * labels[time] - 1
            scores[0] = -sign / (1 + np.exp(sign * scores[0]))
        else:
            top, total = -np.inf, 0.0
            for k in range(n_scores):
                top = max(top, scores[k])
            for k in range(n_scores):
                scores[k] = np.exp(scores[k] - top)
                total += scores[k]
            for k in range(n_scores):
                scores[k] = scores[k] / total - (k == labels[time])
        for k in range(n_scores):
            class_slopes, step = slopes[k], -steps[time] * scores[k]
            for j in range(width if dense else 0):
                weight = keep * class_slopes[j] + step * row[j]
                class_slopes[j] = weight - min(max(weight, -cut), cut)
            for j in range(len(places)):
                weight = keep * class_slopes[places[j]] + step * row[j]
                class_slopes[places[j]], updated[places[j]] = weight - min(max(weight, -cut), cut), time + 1
            for j in range(intercepts.shape[1]):
                weight = intercept_keep * intercepts[k, j] + step
                intercepts[k, j] = weight - min(max(weight, -intercept_cut), intercept_cut)
