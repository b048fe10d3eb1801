"""Held-out scores for Firth's fit, by refits. Its objective is not convex, so they have no bound."""

import numpy as np
from scipy.sparse import issparse

from rankone._core import progress
from rankone._core.labels import encode_labels
from rankone._core.types import Array
from rankone._models.base.held_out import HeldOut, lone_rows
from rankone._models.base.logits import logit_result
from rankone._models.base.scorer import Scored, Scorer
from rankone._models.base.shares import logarithmic_shifts
from rankone._models.logistic.solve.firth_profile import DenseFirth, independent_axes

# Multiplications for one step of every refit. Past this, rows leave in folds.
MOST_WORK = 1e9
N_FOLDS = 5


def firth_scored(scorer: Scorer) -> Scored:
    model = scorer.estimator
    if np.isfinite(model.C) or issparse(scorer.X):
        raise ValueError("Firth's fit is scored only on dense columns, with no other penalty.")
    labels = encode_labels(scorer.y, scorer.weights, model.class_weight)
    n_rows = len(scorer.y)
    X = np.column_stack([scorer.X, np.ones((n_rows, int(model.fit_intercept)))])
    units = np.arange(n_rows) if scorer.groups is None else scorer.groups
    method = "refits"
    if (units.max() + 1) * X.size * X.shape[1] > MOST_WORK:
        units = np.random.default_rng(0).permutation(units.max() + 1)[units] % N_FOLDS
        method = f"{N_FOLDS}-fold"

    def fitted(rows: Array, start: Array) -> Array:
        axes = independent_axes(X[rows])
        return axes @ DenseFirth(X[rows] @ axes, labels.codes[rows], labels.weights[rows]).fit(start @ axes)[0]

    has_weight = labels.weights > 0
    whole = fitted(has_weight, np.zeros(X.shape[1]))
    logits = np.zeros((2, n_rows))
    for unit in range(units.max() + 1):
        is_out = units == unit
        logits[1, is_out] = X[is_out] @ fitted(has_weight & ~is_out, whole)
        progress.advance(is_out.mean())
    lone = np.flatnonzero(lone_rows(labels.codes, labels.weights, scorer.groups))
    logits[labels.codes[lone], lone] = -np.inf
    shifts = logarithmic_shifts(labels, scorer.groups) if model.fit_intercept else None
    result = logit_result(scorer, labels, HeldOut(logits, np.full(n_rows, np.inf)), shifts)
    return Scored(result, 0.0, np.nan, method=method)
