"""What an active learner needs to know about an estimator."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import check_array

from rankone import _inputs
from rankone._models.decisions import logits_behind
from rankone._models.kernel_choice import WITH_GAMMA, kernel_on
from rankone._models.threshold import ThresholdClassifier
from rankone._solvers.dual_process import DualProcess
from rankone._solvers.gaussian_process import GaussianProcess
from rankone._types import Array, Stored
from rankone.kernels import Kernel, Linear
from rankone.kernels._factor import KernelFactor, landmark_rows

# A logit this far behind stands for any further, such as that of a class with the prior 0.
HOPELESS = 1e12
LANDMARKS = 200


@dataclass(frozen=True)
class Linearisation:
    """The `ridge` that a model adds to its information, in the space where it is linear. `apply` maps rows there."""

    ridge: float
    fit_intercept: bool = True
    apply: Callable[[Array], Array] = lambda rows: rows


class Picking(ABC):
    """`ranks_partitions` says that a row's logits depend on no other row, so that a pool can stay on Dask."""

    ranks_partitions = has_process = False

    @abstractmethod
    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation | None:
        """None if the model has no variances. What is learned from the pool is also fixed on the estimator.

        If `pool` is only a sample, `spreads` are the standard deviations of the whole.
        """

    def checked_pool(self, estimator: Any, pool: Any) -> Stored:
        return _inputs.unlabelled_data(clone(estimator), pool)

    def logits(self, fitted: Any, pool: Any) -> Array:
        """A score for each class and row, whose softmax says how sure the model is."""
        return _floored(fitted.decision_function(pool))

    def for_learner(self) -> "Picking":
        """The one that a single learner uses, which may remember things between its picks."""
        return self

    def refit(self, estimator: Any, numbers: Array, X: Any, y: Array) -> Any:
        """A copy of the estimator, fitted to the labels so far. `numbers` are their rows' places in the pool."""
        return clone(estimator).fit(X, y)

    def amounts(self, fitted: Any, pool: Any) -> Array:
        return fitted.predict(pool)

    def variances(self, fitted: Any, pool: Any) -> Array:
        """Those of its `process`."""
        return self.process(fitted).variances(self.rows(pool))

    def rows(self, pool: Any) -> Stored:
        """The pool as its `process` takes it."""
        return np.asarray(pool)

    def process(self, fitted: Any) -> GaussianProcess | DualProcess:
        """The model's own posterior, if it `has_process`. Otherwise its linearisation stands for that."""
        raise TypeError(f"{type(fitted).__name__} is not a Gaussian process.")


def nystrom_features(kernel: Kernel, pool: Stored, count: int = LANDMARKS) -> KernelFactor:
    """Features whose products are nearly the kernel's, from its values against some of the pool's rows."""
    rows, is_exact = landmark_rows(pool.__getitem__, pool.shape[0], count)
    return KernelFactor.of(kernel, rows, is_exact=is_exact, tolerance=1e-8)


def kernel_linearisation(estimator: Any, pool: Stored, ridge: float, *, fit_intercept: bool = True) -> Linearisation:
    """For an estimator with a `kernel`, whose gamma is fixed at what suits the pool."""
    if (kernel := kernel_on(estimator, pool, np.ones(pool.shape[0]))) is None:
        raise ValueError("ActiveLearner needs the pool's rows, so it cannot use kernel='precomputed'.")
    if estimator.kernel in WITH_GAMMA:
        estimator.set_params(gamma=kernel.gamma)
    if isinstance(kernel, Linear):
        return Linearisation(ridge, fit_intercept)
    return Linearisation(ridge, fit_intercept, nystrom_features(kernel, pool))


class _Threshold(Picking):
    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        return Linearisation(0.0)

    def logits(self, fitted: Any, pool: Any) -> Array:
        column = np.asarray(pool, dtype=np.float64)[:, fitted.feature_]
        return _floored(fitted.direction_ * (column - max(fitted.threshold_, column.min())) / (column.std() or 1.0))


class _AnyClassifier(Picking):
    """One that is known only by its probabilities, or else its decisions."""

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> None:
        return None

    def checked_pool(self, estimator: Any, pool: Any) -> Stored:
        rows = check_array(pool, accept_sparse="csr", ensure_all_finite=False)
        # These rows only tell copies apart, and NaN would not equal itself.
        return _inputs.canonical(rows) if sparse.issparse(rows) else np.nan_to_num(rows, nan=-1e38)

    def logits(self, fitted: Any, pool: Any) -> Array:
        if hasattr(fitted, "predict_proba"):
            return np.log(np.maximum(fitted.predict_proba(pool), 1e-300, dtype=np.float64)).T
        return super().logits(fitted, pool)


def picking_without_family(estimator: Any) -> Picking:
    if isinstance(estimator, ThresholdClassifier):
        return _Threshold()
    if is_classifier(estimator) and (hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")):
        return _AnyClassifier()
    raise TypeError(
        "ActiveLearner needs one of rankone's estimators, a classifier that gives probabilities, or a Pipeline that "
        f"ends in one; got {type(estimator).__module__}.{type(estimator).__name__}."
    )


def _floored(decision: Array) -> Array:
    logits = logits_behind(decision)
    return np.maximum(logits, logits.max(axis=0) - HOPELESS)
