"""What the kernel models share: each is a linear model on a factor of the Gram matrix."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from rankone._core import inputs
from rankone._core.matrix.partitions import Part
from rankone._core.matrix.whitener import MAX_ORDER
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array, Stored
from rankone._distributed.arrays.survey import Survey
from rankone._models.base.kernel_choice import cell_mean, cell_variance, kernel_on, resolve_kernel
from rankone.kernels import Kernel
from rankone.kernels._factor import EXACT_ROWS, KernelFactor, landmark_rows

# By default, a large table gets this many landmarks, or fewer if its features would have more cells.
USUAL_LANDMARKS = 1000
FEWEST_LANDMARKS = 100
MOST_CELLS = 1e8
# The rows of a Dask collection whose features are held in this process, to start the solver.
SAMPLE_ROWS = 10_000


class KernelModel(Stateful, BaseEstimator):  # type: ignore[misc]
    """A linear model on a kernel's features.

    A subclass says what its linear model is. `linear_` is that model, fitted to the features of `factor_`.
    """

    n_landmarks: int | str
    factor_: KernelFactor
    linear_: Any

    @abstractmethod
    def linear_model(self) -> Any:
        """Make the unfitted linear model.

        :meta private:
        """

    @property
    def kernel_(self) -> Kernel:
        return self.factor_.kernel

    @property
    def landmarks_(self) -> Stored:
        return self.factor_.landmarks

    @property
    def is_exact_(self) -> bool:
        return self.factor_.is_exact

    @property
    def dual_coef_(self) -> Array:
        return self.linear_.coef_ @ self.factor_.whitening

    @property
    def intercept_(self) -> Any:
        return self.linear_.intercept_

    def landmark_count(self, n_rows: int, n_scores: int) -> int:
        """Choose how many rows the function is built on.

        :meta private:
        """
        if not isinstance(self.n_landmarks, str):
            count = inputs.require_count("n_landmarks", self.n_landmarks, minimum=1)
            if min(count, n_rows) >= MAX_ORDER:
                raise ValueError(f"n_landmarks must be under {MAX_ORDER:,}; got {self.n_landmarks:,}.")
            return self.n_landmarks
        inputs.require_choice("n_landmarks", self.n_landmarks, ["auto"])
        if n_rows <= EXACT_ROWS and n_scores * (n_rows + 1) <= MAX_ORDER:
            return n_rows
        affordable = int(np.clip(MOST_CELLS // n_rows, FEWEST_LANDMARKS, USUAL_LANDMARKS))
        return max(1, min(affordable, MAX_ORDER // 2 // n_scores))

    def kernel_for(self, X: Stored, weights: Array) -> Kernel:
        """Make the kernel, with any gamma that is left to these rows.

        :meta private:
        """
        return _refuse_precomputed(kernel_on(self, X, weights))

    def factor_for(self, X: Stored, weights: Array, n_scores: int) -> KernelFactor:
        """Place the landmarks among these rows, and factor the kernel on them.

        :meta private:
        """
        kept = np.flatnonzero(weights)
        count = self.landmark_count(len(kept), max(1, n_scores))
        rows, is_exact = landmark_rows(lambda numbers: X[kept[numbers]], len(kept), count)
        return KernelFactor.of(self.kernel_for(X, weights), rows, is_exact=is_exact)

    def start_survey(self, found: Survey) -> Survey:
        """Place the landmarks as a fit in memory would, and give the same survey of the features.

        :meta private:
        """
        parts = found.fitted
        n_scores = 1 if found.classes is None else len(found.classes) - 1

        def variance() -> float:
            totals, means, variances = np.array(found.given.reduce(_cell_moments)).T
            return float(np.average(variances + (means - np.average(means, weights=totals)) ** 2, weights=totals))

        kernel = _refuse_precomputed(resolve_kernel(self, variance, self.n_features_in_))
        count = self.landmark_count(parts.n_rows, n_scores)
        rows, is_exact = landmark_rows(lambda numbers: parts.fetch(numbers).X, parts.n_rows, count)
        self.factor_ = KernelFactor.of(kernel, rows, is_exact=is_exact)
        self.linear_ = self.linear_model()
        self.linear_.n_features_in_ = len(self.factor_)
        mapping = partial(featured, self.factor_)
        mapped = found.parts.then(mapping)
        fitted = mapped if parts is found.parts else parts.then(mapping)
        return replace(found, parts=mapped, fitted=fitted, sample=mapping(thinned(found.sample)))

    def _fitted_state(self) -> State:
        return {"factor": self.factor_.to_state(), "linear_model": self.linear_}

    def _restore(self, fitted: Fields) -> None:
        self.factor_ = KernelFactor.restored(fitted.part("factor", optional=False))
        self.linear_ = fitted.take("linear_model", type(self.linear_model()))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "linear_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def featured(factor: KernelFactor, part: Part) -> Part:
    """Replace a partition's rows by their kernel features."""
    return replace(part, X=factor(part.X))


def thinned(part: Part) -> Part:
    """Keep at most about `SAMPLE_ROWS` rows, whose weights make them stand for the rest."""
    n_rows = len(part.weights)
    if n_rows <= SAMPLE_ROWS:
        return part
    kept = part[np.sort(np.random.default_rng(0).choice(n_rows, SAMPLE_ROWS, replace=False))]
    return replace(kept, weights=kept.weights * (part.weights.sum() / kept.weights.sum()))


def _cell_moments(part: Part) -> list[tuple[float, float, float]]:
    """Give a partition's weight, and the mean and variance of its cells, unless it has no weight."""
    X = part.X
    weights = part.weights
    return [(weights.sum(), cell_mean(X, weights), cell_variance(X, weights))] if weights.any() else []


def _refuse_precomputed(kernel: Kernel | None) -> Kernel:
    if kernel is None:
        raise ValueError("kernel='precomputed' is only for SVC. Give a function of X and Z in its place.")
    return kernel
