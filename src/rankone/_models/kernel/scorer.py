"""Leave-one-out for the kernel models: that of their linear model, on the features of all the rows.

The fit without a row lies in the span of the others, so it is the same whether or not that row is a landmark.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.fft import dct
from sklearn.base import clone, is_classifier

from rankone._core.labels import distinct_labels
from rankone._core.matrix.partitions import Part
from rankone._core.types import Array, Stored
from rankone._distributed.arrays.survey import Survey
from rankone._models.base.held_out import HeldOut
from rankone._models.base.kernel_choice import WITH_GAMMA, kernel_on
from rankone._models.base.partition_scorer import PartitionScorer
from rankone._models.base.scorer import Accuracy, Scored, Scorer, half_decades
from rankone._models.kernel.estimator import featured
from rankone._models.logistic.scorer import LogisticScorer, logistic_on_partitions
from rankone._models.regression.scorer import RegressionScorer, regression_on_partitions
from rankone.kernels._factor import KernelFactor


class _KernelScorer(Scorer):
    # Candidates share one factor, which scoring them side by side would repeat.
    scores_in_parallel = False
    penalty: str
    _shared: tuple[list[Any], Scorer] | None = None

    def score(self, params: dict[str, Any], accuracy: Accuracy, start: Any = None) -> Scored:
        model = clone(self.estimator).set_params(**clone(params, safe=False))
        linear = model.linear_model()
        key = [(name, id(value)) for name, value in params.items() if name != self.penalty]
        if self._shared is None or self._shared[0] != key:
            self._shared = None
            self._shared = key, self._on_features(linear, model.factor_for(self.X, self.weights, self._n_scores))
        warm = start[1] if start is not None and start[0] == key else None
        scored = self._shared[1].score({self.penalty: getattr(linear, self.penalty)}, accuracy, warm)
        return replace(scored, start=(key, scored.start))

    def _on_features(self, linear: Any, factor: KernelFactor) -> Scorer:
        if is_classifier(linear):
            return LogisticScorer(linear, factor(self.X), self.y, self.weights, self.groups)
        # A rotation changes no ridge fit. It evens out the columns' lengths, which spares the slow, careful SVD.
        features = dct(factor(self.X), axis=1, norm="ortho", overwrite_x=True)
        return RegressionScorer(linear, features, self.y, self.weights, self.groups)

    @property
    def _n_scores(self) -> int:
        return len(distinct_labels(self.y)[0]) - 1 if is_classifier(self.estimator) else 1

    def _spread(self) -> float:
        """Give the rows' variance in feature space, to which the penalty's effect is in proportion."""
        some = self.X[np.flatnonzero(self.weights)[:: len(self.y) // 200 + 1]]
        gram = self.estimator.kernel_for(self.X, self.weights)(some)
        return float(gram.diagonal().mean() - gram.mean()) or 1.0


class KernelLogisticScorer(_KernelScorer):
    unscored_reason = LogisticScorer.unscored_reason
    penalty = "C"

    def default_grid(self) -> dict[str, list[Any]]:
        spread = self._spread()
        return {"C": half_decades(0.1 / spread, 300 / spread)} | gamma_grid(self.estimator, self.X, self.weights)

    def work(self) -> float:
        n_rows = len(self.y)
        n_scores = max(1, self._n_scores)
        return float(n_rows**2 * (min(n_rows, self.estimator.landmark_count(n_rows, n_scores)) + 20) * n_scores)


class KernelRegressionScorer(_KernelScorer):
    unscored_reason = RegressionScorer.unscored_reason
    penalty = "alpha"

    def default_grid(self) -> dict[str, list[Any]]:
        spread = self._spread()
        return {"alpha": half_decades(1e-5 * spread, 100 * spread)} | gamma_grid(self.estimator, self.X, self.weights)

    def work(self) -> float:
        return 0.0


def gamma_grid(model: Any, X: Stored, weights: Array) -> dict[str, list[Any]]:
    """List widths worth trying, if the model's kernel has one and none was given."""
    if model.kernel == "poly" or model.kernel not in WITH_GAMMA or not isinstance(model.gamma, str):
        return {}
    gamma = kernel_on(model, X, weights).gamma
    return {"gamma": half_decades(gamma / 10, gamma * 3)}


def kernel_on_partitions(model: Any, found: Survey) -> PartitionScorer:
    mapped = model.start_survey(found)
    mapping = partial(featured, model.factor_)
    linear = (logistic_on_partitions if is_classifier(model) else regression_on_partitions)(model.linear_, mapped)
    if is_classifier(model):
        model.adopt_survey(found)

    def refit(rows: Part, numbers: Array) -> Iterator[HeldOut]:
        assert linear.refit is not None
        return linear.refit(mapping(rows), numbers)

    return PartitionScorer(partial(_after, mapping, linear.holder), linear.is_exact, linear.refit and refit)


def _after(mapping: Callable[[Part], Part], holder: Callable[[Part], HeldOut], part: Part) -> HeldOut:
    return holder(mapping(part))
