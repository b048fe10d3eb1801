"""From a Gaussian classifier's settings and rows to its moments and its Gaussians. The scorer shares these steps."""

from typing import Any

import numpy as np

from rankone._core import inputs
from rankone._core.labels import Labels
from rankone._core.matrix.whitener import MAX_ORDER
from rankone._core.messages import list_of, plural
from rankone._core.types import Array
from rankone._distributed.arrays.survey import Survey
from rankone._models.gaussian.inputs import TooFewRowsError, checked_priors
from rankone._models.gaussian.moments import Moments
from rankone._models.gaussian.solve import DivisorError, Gaussians, Hyperparameters, SingularError, estimate

COVARIANCES = ["tied", "full", "diag"]


def checked_hyperparameters(model: Any, labels: Labels | Survey) -> Hyperparameters:
    """Check a model's settings against these labels' classes."""
    inputs.require_choice("covariance", model.covariance, COVARIANCES)
    inputs.require_flags(model, "unbiased")
    is_auto = isinstance(model.shrinkage, str) and model.shrinkage == "auto"
    if not is_auto:
        inputs.require_share("shrinkage", model.shrinkage, also="'auto' or ")
    named = np.asarray(labels.named)
    classes = np.asarray(labels.classes)
    priors = None
    has_weight = labels.counts > 0
    if model.priors is not None and np.size(model.priors) == has_weight.sum():
        # They may leave out the classes that have no weight.
        priors = np.zeros(len(classes))
        priors[has_weight] = checked_priors(model.priors, has_weight.sum())
    elif model.priors is not None:
        priors = checked_priors(model.priors, len(named))[np.isin(named, classes)]
    if priors is not None and len(classes) < len(named) and priors.any():
        priors = priors / priors.sum()
    return Hyperparameters(priors, None if is_auto else float(model.shrinkage), bool(model.unbiased))


def measured(model: Any, X: Array, labels: Labels) -> Moments:
    """Work out the moments of some rows."""
    if model.covariance != "diag" and min(X.shape) > MAX_ORDER:
        raise ValueError(
            f"X has {len(X):,} rows and {X.shape[1]:,} columns; one must be at most {MAX_ORDER:,}. "
            "Use covariance='diag'."
        )
    rows = np.flatnonzero(labels.weights)
    moments = Moments.of(model.covariance, len(labels.classes), X, labels.codes, labels.weights, rows)
    check_range(model, moments, X, rows)
    return moments


def check_range(model: Any, moments: Moments, X: Array, rows: Array) -> None:
    """Refuse a column that varies, but whose variance float64 cannot hold."""
    variances = moments.column_variances() if len(rows) else np.ones(1)
    for column in np.flatnonzero(~((variances > 1e-305) & (variances < np.inf))).tolist():
        if (X[rows, column] != X[rows[0], column]).any():
            raise ValueError(
                f"The variance of column {inputs.column_name(model, column)} is beyond float64's range. Rescale it."
            )


def estimated(
    model: Any, classes: Array, moments: Moments, hyperparameters: Hyperparameters, variances: Array | None = None
) -> Gaussians:
    """Estimate the Gaussians, or say in plain words why a covariance is singular."""
    try:
        return estimate(moments, hyperparameters, variances)
    except SingularError as error:
        is_tied = moments.kind == "tied"
        whose = f"{'classes' if is_tied else 'class'} {_named(classes if is_tied else classes[[error.place]])}"
        if isinstance(error, DivisorError):
            raise TooFewRowsError(
                f"unbiased=True needs a weight above 1 a class, and {whose} {'have' if is_tied else 'has'} less. "
                "Weights count rows: scale them up, or use unbiased=False."
            ) from None
        count = moments.counts.sum() if is_tied else moments.counts[error.place]
        cause = (
            f"its rows ({count:g}) are too few for its {model.n_features_in_} columns, or some columns repeat others"
        )
        if error.columns is not None and len(error.columns) and count != 1:
            cause = f"nothing varies in {_named_columns(model, error.columns)}"
        raise TooFewRowsError(
            f"The covariance of {whose} is singular: {cause}. "
            "Use shrinkage='auto' or above 0, drop columns, or add rows."
        ) from None


def _named_columns(model: Any, columns: Array) -> str:
    names = [inputs.column_name(model, column) for column in columns.tolist()]
    return f"{plural('column', len(names))} {list_of(names, 10, quoted=False)}"


def _named(classes: Array) -> str:
    return list_of(classes.tolist(), 10)
