"""A logistic fit's parameters, with and without the classes whose rows all have the weight 0.

scikit-learn's ensembles resample by weights, and expect every member to score every class of y.
"""

import numpy as np

from rankone._core.types import Array

# How far such a class's logit lies under the mean of the others: finite, but its probability is lost in rounding.
LOGIT_GAP = 40.0


def widened(values: Array, present: Array, fill: Array | float, *, signed: bool = False) -> Array:
    """Give a row for every class, from those of a fit on two or more. Two share their one row, in halves."""
    wide = np.full((len(present), *values.shape[1:]), fill)
    wide[present] = values if len(values) > 1 else [values[0] / (-2 if signed else 2), values[0] / 2]
    return wide


def widened_parameters(coef: Array, intercept: Array, present: Array) -> tuple[Array, Array]:
    slope, level = (coef.mean(axis=0), intercept.mean()) if len(coef) > 1 else (0.0, 0.0)
    return widened(coef, present, slope, signed=True), widened(intercept, present, level - LOGIT_GAP, signed=True)


def narrowed(values: Array, present: Array) -> Array:
    """Give the parameters for two or more of the classes alone."""
    if present.all():
        return values
    return np.diff(values[present], axis=0) if present.sum() == 2 else values[present]


def constant_parameters(present: Array, n_features: int) -> tuple[Array, Array]:
    """Give `coef_` and `intercept_` that always give the one class that is present."""
    logits = np.where(present, 0.0, -LOGIT_GAP)
    intercept = np.diff(logits) if len(logits) == 2 else logits
    return np.zeros((len(intercept), n_features)), intercept
