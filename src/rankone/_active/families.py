"""What an active learner needs to know about each kind of estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from rankone import _inputs
from rankone._models.decisions import logits_behind
from rankone._models.feature_maps import apply_basis, fit_basis, polynomial_origin
from rankone._models.gaussian import GaussianClassifier
from rankone._models.logistic import LogisticRegression
from rankone._models.regression import BasisRegression
from rankone._models.svm import SVC
from rankone._models.svm_setup import resolve_gamma, resolve_kernel
from rankone._models.threshold import ThresholdClassifier
from rankone._solvers.svm.gram import Gram
from rankone._types import Array
from rankone.basis import Polynomial, Radial
from rankone.kernels import Linear

LANDMARKS = 200
# A logit this far behind stands for any further, such as that of a class with the prior 0.
HOPELESS = 1e12


@dataclass(frozen=True)
class FeatureMap:
    """From rows to the space where the model is linear, and the `ridge` that it adds to their information."""

    apply: Callable[[Array], Array]
    fit_intercept: bool
    ridge: float


def feature_map(estimator: Any, pool: Array, spreads: Array | None = None) -> FeatureMap:
    """A basis is fitted to the pool and fixed on the estimator, so that labels never move it.

    If `pool` is only a sample, `spreads` are the standard deviations of the whole.
    """
    if isinstance(estimator, BasisRegression):
        _inputs.require_number("alpha", estimator.alpha, minimum=0, inclusive=True)
        basis = fit_basis(estimator.basis, pool)
        estimator.set_params(basis=_fixed(basis))
        origin = polynomial_origin(basis, pool, shift_free=estimator.fit_intercept and not estimator.alpha)
        return FeatureMap(partial(apply_basis, basis, origin=origin), estimator.fit_intercept, estimator.alpha)
    if isinstance(estimator, LogisticRegression):
        _inputs.require_number("C", estimator.C, minimum=0, inclusive=False, infinite=True)
        return FeatureMap(_unchanged, estimator.fit_intercept, 1 / estimator.C)
    if isinstance(estimator, SVC):
        _inputs.require_number("C", estimator.C, minimum=0, inclusive=False, infinite=True)
        return FeatureMap(_kernel_features(estimator, pool), estimator.fit_intercept, 1 / min(estimator.C, 1e3))
    if isinstance(estimator, GaussianClassifier):
        # The model ignores units, so the prior that stands in for its shrinkage must too.
        spreads = pool.std(axis=0, dtype=np.float64) * (np.ptp(pool, axis=0) > 0) if spreads is None else spreads
        return FeatureMap(partial(np.multiply, 1 / np.where(spreads > 0, spreads, 1.0)), True, 1.0)
    if isinstance(estimator, ThresholdClassifier):
        return FeatureMap(_unchanged, True, 0.0)
    raise TypeError(
        "ActiveLearner needs one of rankone's estimators, or a Pipeline that ends in one; "
        f"got {type(estimator).__module__}.{type(estimator).__name__}."
    )


def _unchanged(rows: Array) -> Array:
    return rows


def _kernel_features(svc: SVC, pool: Array) -> Callable[[Array], Array]:
    """Features whose products are nearly the kernel's, from its values against some rows (Nyström's method)."""
    if svc.kernel in ("rbf", "poly"):
        svc.set_params(gamma=resolve_gamma(svc.gamma, pool, np.ones(pool.shape[0])))
    kernel = resolve_kernel(svc, pool, np.ones(pool.shape[0]))
    if kernel is None:
        raise ValueError("ActiveLearner needs the pool's rows, so it cannot use kernel='precomputed'.")
    if isinstance(kernel, Linear):
        return _unchanged
    landmarks = pool[np.random.default_rng(0).permutation(pool.shape[0])[:LANDMARKS]].astype(np.float64)
    values, vectors = np.linalg.eigh(kernel(landmarks))
    kept = values > 1e-8 * values[-1]
    return partial(Gram(landmarks, kernel._against).times, vectors[:, kept] / np.sqrt(values[kept]))


def _fixed(basis: Any) -> Any:
    if isinstance(basis, Radial):
        return Radial(basis.centers_, basis.spread_)
    if isinstance(basis, Polynomial) or not hasattr(basis, "fit"):
        return basis
    return basis.transform


def class_logits(model: Any, pool: Any) -> Array:
    """A score for each class and row, whose softmax says how sure the model is."""
    if isinstance(model, ThresholdClassifier):
        column = np.asarray(pool, dtype=np.float64)[:, model.feature_]
        decision = model.direction_ * (column - max(model.threshold_, column.min())) / (column.std() or 1.0)
    elif isinstance(model, SVC):
        return _svm_logits(model, pool)
    else:
        decision = model.decision_function(pool)
    logits = logits_behind(decision)
    return np.maximum(logits, logits.max(axis=0) - HOPELESS)


def _svm_logits(svc: SVC, pool: Any) -> Array:
    """Each class's score in its worst contest. Votes are too coarse to say how close a call is."""
    scores = svc._pair_scores(_inputs.new_data(svc, pool))
    logits = np.full((len(svc.classes_), len(scores)), np.inf)
    for contest, (first, second) in zip(scores.T, combinations(range(len(logits)), 2), strict=True):
        logits[first], logits[second] = np.minimum(logits[first], -contest), np.minimum(logits[second], contest)
    return logits
