"""What an active learner needs to know about an estimator. This is an optional part of a family."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from rankone._core import inputs
from rankone._core.types import Array, Stored
from rankone._models.base.decisions import logits_behind
from rankone._models.base.kernel_choice import WITH_GAMMA, kernel_on
from rankone._models.base.limits import Options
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


class Picking:
    """Gives a learner its model's scores and variances on a pool. It may remember things between its picks.

    `ranks_partitions` says that a row's logits depend on no other row, so that a pool can stay on Dask. One that
    `has_process` has a posterior of its own, and otherwise its linearisation stands for that.
    """

    ranks_partitions = False
    has_process = False

    @classmethod
    def suit_to_pool(cls, estimator: Any, options: Options, pool: Any) -> None:
        """Set what is not among the user's `options` to values that suit picking from this pool."""

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation | None:
        """Give the space in which the model is linear, or None if it has no variances.

        What is learned from the pool is also fixed on the estimator. If `pool` is only a sample, `spreads` are the
        standard deviations of the whole. This default treats the model as linear in the columns.
        """
        return Linearisation(1.0)

    def checked_pool(self, estimator: Any, pool: Any) -> Stored:
        return inputs.unlabelled_data(clone(estimator), pool)

    def refit(self, estimator: Any, numbers: Array, X: Any, y: Array) -> Any:
        """Fit a copy of the estimator to the labels so far. `numbers` are their rows' places in the pool."""
        return clone(estimator).fit(X, y)

    def logits(self, fitted: Any, pool: Any) -> Array:
        """Score each class and row, so that the softmax of the scores says how sure the model is."""
        return floored_logits(fitted.decision_function(pool))

    def amounts(self, fitted: Any, pool: Any) -> Array:
        return fitted.predict(pool)

    def process(self, fitted: Any) -> Any:
        """Give the model's own posterior, which has `variances` and `covariances`."""
        raise TypeError(f"{type(fitted).__name__} is not a Gaussian process.")

    def rows(self, pool: Any) -> Stored:
        """Give the pool as the `process` takes it."""
        return np.asarray(pool)

    def variances(self, fitted: Any, pool: Any) -> Array:
        return self.process(fitted).variances(self.rows(pool))


def nystrom_features(kernel: Kernel, pool: Stored, count: int = LANDMARKS) -> KernelFactor:
    """Make features whose products are nearly the kernel's, from its values against some of the pool's rows."""
    rows, is_exact = landmark_rows(pool.__getitem__, pool.shape[0], count)
    return KernelFactor.of(kernel, rows, is_exact=is_exact, tolerance=1e-8)


def kernel_linearisation(estimator: Any, pool: Stored, ridge: float, *, fit_intercept: bool = True) -> Linearisation:
    """Linearise an estimator that has a `kernel`, and fix its gamma at what suits the pool."""
    if (kernel := kernel_on(estimator, pool, np.ones(pool.shape[0]))) is None:
        raise ValueError("ActiveLearner needs the pool's rows, so it cannot use kernel='precomputed'.")
    if estimator.kernel in WITH_GAMMA:
        estimator.set_params(gamma=kernel.gamma)
    if isinstance(kernel, Linear):
        return Linearisation(ridge, fit_intercept)
    return Linearisation(ridge, fit_intercept, nystrom_features(kernel, pool))


def floored_logits(decision: Array) -> Array:
    logits = logits_behind(decision)
    return np.maximum(logits, logits.max(axis=0) - HOPELESS)
