"""Logistic fits for many values of C."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankone._core import inputs
from rankone._core.fit_warnings import PathWarning
from rankone._core.index_order import check_order
from rankone._core.matrix.threads import own_threads
from rankone._core.types import Array
from rankone._models.base.solution import Certificate
from rankone._models.logistic.estimator import LogisticRegression
from rankone._models.logistic.fits import fit_by_newton, step_limit
from rankone._models.logistic.setup import prepare_problem, shortfall
from rankone._models.logistic.solve.lasso.path import solve_path


@dataclass(frozen=True, eq=False)
class LogisticPath:
    """One fit for each value of C, in the order given.

    Attributes
    ----------
    Cs : ndarray of shape (n_values,)
    coefs, intercepts, certificates : the `coef_`, `intercept_` and `certificate_` at each of them
    classes : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from rankone import datasets, logistic_path
    >>> X, y = datasets.make_logistic(200, [4, -2, 0, 0], random_state=0)
    >>> path = logistic_path(X, y, [0.01, 0.05, 0.2])
    >>> path.coefs.shape, path.certificates[0].status
    ((3, 1, 4), 'optimal')
    """

    Cs: Array
    coefs: Array = field(repr=False)
    intercepts: Array = field(repr=False)
    certificates: list[Certificate] = field(repr=False)
    classes: Array


def logistic_path(
    X: ArrayLike,
    y: ArrayLike,
    Cs: ArrayLike,
    *,
    l1_ratio: float = 1.0,
    sample_weight: ArrayLike | None = None,
    fit_intercept: bool = True,
    penalize_intercept: bool = False,
    class_weight: dict[Any, float] | str | None = None,
    tol: float = 1e-8,
    max_iter: int | None = None,
) -> LogisticPath:
    """Fit and certify `LogisticRegression` at every C, far faster than one at a time.

    Parameters
    ----------
    X, y : the rows, dense or sparse, and their labels
    Cs : finite values of C, in any order
    l1_ratio : float, default=1.0
        The penalty's share of L1.
    sample_weight : array of shape (n_rows,), optional
    fit_intercept, penalize_intercept, class_weight, tol, max_iter : as for `LogisticRegression`

    Examples
    --------
    >>> from rankone import datasets, logistic_path
    >>> X, y = datasets.make_logistic(200, [4, -2, 0, 0], random_state=0)
    >>> path = logistic_path(X, y, [0.01, 0.05, 0.2])
    >>> (path.coefs != 0).sum(axis=(1, 2))
    array([0, 1, 3])
    """
    values = np.array(Cs, dtype=np.float64)
    if values.ndim != 1 or not len(values) or not (np.isfinite(values) & (values > 0)).all():
        raise ValueError(f"Cs must be a list of finite numbers above 0; got {Cs!r}.")
    model = LogisticRegression(l1_ratio=l1_ratio, fit_intercept=fit_intercept, penalize_intercept=penalize_intercept)
    model.set_params(class_weight=class_weight, tol=tol, max_iter=max_iter)
    rising, places = np.unique(values, return_inverse=True)
    check_order(X, y, sample_weight)
    with own_threads():
        rows, targets = inputs.training_data(model, X, y)
        prepared = prepare_problem(model, rows, targets, inputs.row_weights(sample_weight, len(targets)))
        limit = step_limit(model, prepared)
        solutions = solve_path(prepared.lasso(), rising, tol=tol, max_iter=limit) if l1_ratio else []
        for C in rising[len(solutions) :]:
            at_C = replace(prepared, problem=replace(prepared.problem, costs=C * prepared.problem.costs))
            solutions.append(fit_by_newton(at_C, solutions[-1].weights if solutions else None, tol=tol, max_iter=limit))
    for C, solution in zip(rising, solutions, strict=True):
        if warning := shortfall(model, prepared, solution, limit):
            warnings.warn(PathWarning(C, warning), stacklevel=2)
    coefs, intercepts = zip(*(prepared.parameters(solutions[place].weights) for place in places), strict=True)
    certificates = [prepared.certificate(solutions[place], rising[place]) for place in places]
    return LogisticPath(values, np.array(coefs), np.array(intercepts), certificates, prepared.labels.classes)
