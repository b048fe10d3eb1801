"""What an active learner needs to know about each kind of estimator."""

from typing import Any

import numpy as np

from rankone import _inputs
from rankone._active.space import Space
from rankone._models.feature_maps import apply_basis, fit_basis, polynomial_origin
from rankone._models.logistic import LogisticRegression
from rankone._models.regression import BasisRegression
from rankone._types import Array
from rankone.basis import Polynomial, Radial


def model_space(estimator: Any, pool: Array) -> Space:
    """The pool's features. A basis is fitted to the pool and fixed on the estimator, so that labels never move it."""
    if isinstance(estimator, BasisRegression):
        _inputs.require_number("alpha", estimator.alpha, minimum=0, inclusive=True)
        basis = fit_basis(estimator.basis, pool)
        estimator.set_params(basis=_fixed(basis))
        origin = polynomial_origin(basis, pool, shift_free=estimator.fit_intercept and not estimator.alpha)
        return Space(apply_basis(basis, pool, origin), fit_intercept=estimator.fit_intercept, ridge=estimator.alpha)
    if isinstance(estimator, LogisticRegression):
        _inputs.require_number("C", estimator.C, minimum=0, inclusive=False, infinite=True)
        return Space(pool, fit_intercept=estimator.fit_intercept, ridge=1 / estimator.C)
    raise TypeError(
        "ActiveLearner needs one of rankone's estimators, or a Pipeline that ends in one; "
        f"got {type(estimator).__module__}.{type(estimator).__name__}."
    )


def _fixed(basis: Any) -> Any:
    if isinstance(basis, Radial):
        return Radial(basis.centers_, basis.spread_)
    if isinstance(basis, Polynomial) or not hasattr(basis, "fit"):
        return basis
    return basis.transform


def class_logits(model: Any, pool: Any) -> Array:
    """A score for each class and row, whose softmax says how sure the model is."""
    decision = model.decision_function(pool)
    return np.array([np.zeros(len(decision)), decision]) if decision.ndim == 1 else decision.T
