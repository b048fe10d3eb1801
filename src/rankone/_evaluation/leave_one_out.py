"""Score an estimator by leaving out each row in turn, with no refit loop."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from rankone._core.fit_warnings import LooseBoundWarning, UnscoredRowsWarning
from rankone._core.index_order import order_checked
from rankone._core.inputs import is_dask, refuse_dask, require_number, row_weights
from rankone._core.matrix.threads import own_threads
from rankone._core.types import Array
from rankone._distributed.leave_one_out import leave_partitions_out
from rankone._evaluation.pipelines import make_scorer
from rankone._models.base.loo_result import LooResult
from rankone._models.base.scorer import RATIONED_WORK, Accuracy, Scorer


def leave_one_out(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    tol: float = 1e-6,
    one_copy: bool = False,
) -> LooResult:
    """Work out, for each row, what the estimator would say about it if fitted to optimality without it.

    Parameters
    ----------
    estimator : a rankone estimator, or a Pipeline that ends in one
        It is not changed, and need not be fitted. A Pipeline's earlier steps are fitted once, on all
        rows and with no labels. Balanced class weights also keep their full-data values.
    X, y : the rows and their labels
        For a Dask X, the result's arrays are lazy, and a logistic model's rows keep their one-step values.
    sample_weight : array of shape (n_rows,), optional
        A row leaves with its whole weight, unless `one_copy` is set.
    groups : array of shape (n_rows,), optional
        Rows with the same value leave together, such as all of one patient's.
    tol : float, default=1e-6
        The largest error allowed in any row's `decision`. With `numpy.inf` the time grows only
        linearly with the rows: they keep their one-step values, each with its bound.
        An SVM's scores are always solved tightly, and its bounds may be far above `tol`.
    one_copy : bool, default=False
        The weights count copies of each row, of which only one leaves. The result is that for the expanded table.

    Returns
    -------
    LooResult

    Examples
    --------
    >>> from rankone import LogisticRegression, leave_one_out, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> result = leave_one_out(LogisticRegression(), X, y)
    >>> round(result.mean_loss, 3), bool(result.error_bound.max() <= 1e-6)
    (0.204, True)
    """
    require_number("tol", tol, minimum=0, inclusive=False, infinite=True)
    if one_copy and sample_weight is not None and groups is None:
        return _one_copy_out(estimator, X, y, sample_weight, tol)
    if is_dask(X):
        return _on_partitions(estimator, X, y, sample_weight, groups, tol)
    with order_checked(X, y, sample_weight, groups), own_threads():
        scorer = make_scorer(clone(estimator), X, y, sample_weight, groups)
        result = scorer.score({}, Accuracy(tol, max_work=RATIONED_WORK if tol == np.inf else np.inf)).result
    warn_of_unscored_rows(scorer, result.unscored_rows)
    loose = np.flatnonzero(~(result.error_bound <= tol) & np.isfinite(result.loss))
    if len(loose) and scorer.bounds_meet_tol:
        worst = result.error_bound[loose].max()
        warnings.warn(LooseBoundWarning(loose.tolist(), tol, worst, scorer.loose_reason(worst)), stacklevel=2)
    return result


def _one_copy_out(estimator: Any, X: Any, y: Any, sample_weight: Any, tol: float) -> LooResult:
    """Leave out one copy of each weighted row.

    Each row is split into one copy, whose results are kept, and the rest.
    """
    refuse_dask("one_copy", X, y)
    with order_checked(X, y, sample_weight):
        counts = row_weights(sample_weight, len(y))
    if (counts % 1).any():
        raise ValueError("one_copy needs weights that are whole numbers.")
    rows = np.r_[np.arange(len(counts)), np.flatnonzero(counts > 1)]
    weights = np.r_[counts.clip(0, 1), counts[counts > 1] - 1]
    found = leave_one_out(estimator, _safe_indexing(X, rows), np.asarray(y)[rows], sample_weight=weights, tol=tol)
    names = "decision", "proba", "predicted", "loss", "error_bound"
    arrays = {name: values[: len(counts)] for name in names if (values := getattr(found, name)) is not None}
    scored = np.isfinite(arrays["loss"])
    # A copy's share of the mean grows by at most its count, and so does its share of the bound.
    mean_loss = np.average(arrays["loss"][scored], weights=counts[scored])
    bound = found.mean_loss_bound * counts.max()
    return replace(
        found, mean_loss=float(mean_loss), mean_loss_bound=float(bound), unscored_rows=np.flatnonzero(~scored), **arrays
    )


def _on_partitions(estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any, tol: float) -> LooResult:
    if groups is not None:
        raise ValueError("On a Dask collection, rows leave one at a time: each group would need passes of its own.")
    with own_threads():
        found = leave_partitions_out(estimator, X, y, sample_weight)
    if len(unscored := found.result.unscored_rows):
        warnings.warn(UnscoredRowsWarning(unscored.tolist(), "no other row can predict them"), stacklevel=3)
    if not found.worst_bound <= tol:
        reason = "On a Dask collection, rows keep their closed-form or one-step values; pass tol=numpy.inf."
        warnings.warn(LooseBoundWarning([], tol, found.worst_bound, reason), stacklevel=3)
    return found.result


def warn_of_unscored_rows(scorer: Scorer, rows: Array) -> None:
    rows = rows[scorer.weights[rows] > 0]
    if len(rows):
        apart = "" if scorer.groups is None else "outside its group, "
        warnings.warn(UnscoredRowsWarning(rows.tolist(), apart + scorer.unscored_reason), stacklevel=3)
