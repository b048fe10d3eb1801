"""Predictions on a Dask collection stay lazy."""

import copy
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from rankone._core import inputs
from rankone._core.index_order import check_order
from rankone._core.matrix.partitions import Part
from rankone._core.types import Array

Method = TypeVar("Method", bound=Callable[..., Any])


def lazily(method: Method) -> Method:
    """Let a method take a Dask collection.

    Given a Dask collection, the method returns Dask arrays with the same partitions.
    """

    @functools.wraps(method)
    def call(model: Any, X: Any, *args: Any, **options: Any) -> Any:
        if not inputs.is_dask(X):
            return method(model, X, *args, **options)
        from rankone._distributed.arrays.survey import partitions_of, stand_in

        check_is_fitted(model)
        parts = partitions_of(model, X, reset=False)
        # A later fit must not change these results.
        task = functools.partial(_outputs, unnamed(model), method.__name__, args, options)
        like = task(Part(0, 0, np.asarray(stand_in(X))))
        arrays = parts.arrays(task, like)
        return arrays[0] if len(arrays) == 1 else tuple(arrays)

    return cast(Method, call)


def unnamed(model: Any) -> Any:
    """Make a copy that takes arrays, for columns whose names are already checked."""
    twin = copy.deepcopy(model)
    vars(twin).pop("feature_names_in_", None)
    return twin


def _outputs(model: Any, name: str, args: Any, options: Any, part: Part) -> tuple[Array, ...]:
    """Call the model's method of this `name` on one partition. Give its result as a tuple of arrays."""
    try:
        result = getattr(model, name)(part.X, *args, **options)
    except ValueError as error:
        raise ValueError(f"In partition {part.number}: {error}") from None
    return result if isinstance(result, tuple) else (result,)


def _sum_over_partitions(model: Any, X: Any, y: Any, sample_weight: Any, task: Callable[[Any, Part], Any]) -> Any:
    from rankone._distributed.arrays.survey import partitions_of

    check_is_fitted(model)
    parts = partitions_of(model, X, y, sample_weight, reset=False, labelled=True)
    on_part = functools.partial(task, unnamed(model))
    if (sums := parts.reduce(on_part)) is None:
        raise ValueError("X has no rows.")
    return sums


def _hits(model: Any, part: Part) -> tuple[float, float]:
    """Give the weight of a partition's correct predictions, and that of all its rows."""
    weights = part.weights
    predicted = _outputs(model, "predict", (), {}, part)[0]
    return weights @ (predicted == part.y), weights.sum()


def _squares(model: Any, part: Part) -> list[tuple[float, ...]]:
    """Give a partition's sums of squared errors and of squares about its mean, then its weight and its mean."""
    y = inputs.amounts(part.y)
    weights = part.weights
    mean = weights @ y / (weights.sum() or 1.0)
    predicted = _outputs(model, "predict", (), {}, part)[0]
    return [(weights @ (y - predicted) ** 2, weights @ (y - mean) ** 2, weights.sum(), mean)]


class Classifier(ClassifierMixin):  # type: ignore[misc]
    """A classifier whose `score` also takes Dask collections."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of rows that are predicted correctly."""
        check_order(X, y, sample_weight)
        if not inputs.is_dask(X):
            return float(super().score(X, y, sample_weight))
        hits, total = _sum_over_partitions(self, X, y, sample_weight, _hits)
        return float(hits / total)


class Regressor(RegressorMixin):  # type: ignore[misc]
    """A regressor whose `score` also takes Dask collections."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give R², the share of the variance that the predictions explain."""
        check_order(X, y, sample_weight)
        if not inputs.is_dask(X):
            return float(super().score(X, y, sample_weight))
        misses, within, totals, means = np.array(_sum_over_partitions(self, X, y, sample_weight, _squares)).T
        spread = within.sum() + totals @ (means - np.average(means, weights=totals)) ** 2
        if not spread:
            return 0.0 if misses.sum() else 1.0
        return float(1 - misses.sum() / spread)
