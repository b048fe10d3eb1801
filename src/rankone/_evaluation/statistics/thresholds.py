"""Where to draw the line between two classes, from held-out probabilities."""

import numpy as np
from scipy.special import expit, logit

from rankone._core.messages import OptionError
from rankone._evaluation.statistics.measures import HeldRows
from rankone._models.logistic.estimator import LogisticRegression


def threshold_for_recall(held: HeldRows, recall: float) -> float:
    """Find the highest probability above which a new positive row lies with at least this chance."""
    held = held[(held.y == held.positive) & (held.weights > 0)]
    order = np.argsort(chances := held.proba[:, held.positive])
    masses = held.weights if held.groups is None else held.weights / np.bincount(held.groups, held.weights)[held.groups]
    one_more = masses @ masses / masses.sum() if held.groups is None and len(masses) else 1.0
    missed = (np.cumsum(masses[order]) - masses[order] + one_more) / (masses.sum() + one_more)
    if not (count := np.searchsorted(missed, 1 - recall + 1e-9)):
        template = "{count:#{noun}} of the positive class cannot vouch for a {option} of {recall:g}. Label more."
        raise OptionError(
            "recall", template, count=held.n_units, noun="row" if held.groups is None else "group", recall=recall
        )
    return float(np.nextafter(chances[order[count - 1]], -1))


def threshold_for_cost(held: HeldRows, miss_cost: float) -> float:
    """Find the probability past which a miss would cost more than a false alarm, once Platt's method has
    calibrated it.
    """
    odds = logit(held.proba[:, held.positive].clip(1e-12, 1 - 1e-12))
    is_positive = held.y == held.positive
    if len(np.unique(is_positive)) < 2:
        raise OptionError("miss_cost", "{option} needs both classes among the rows that measure the model.")
    line = LogisticRegression(100.0).fit(odds[:, None], is_positive, held.weights / held.weights.mean())
    slope = line.coef_[0, 0]
    offset = line.intercept_[0]
    if slope <= 0:
        # The model tells nothing, so every row gets the one answer that costs less.
        return -1.0 if miss_cost * held.weights[is_positive].sum() > held.weights[~is_positive].sum() else 1.0
    return float(expit((-np.log(miss_cost) - offset) / slope))
