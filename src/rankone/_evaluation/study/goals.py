"""What the user wants a model to be good at, and the threshold that follows from it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from rankone._core.messages import OptionError
from rankone._core.types import Array

# `inspect` reads these options too, and must not wait for scikit-learn.
if TYPE_CHECKING:
    from rankone._evaluation.statistics.measures import HeldRows, Measure
    from rankone._evaluation.study.dataset import Dataset


@dataclass(frozen=True)
class Threshold:
    """The class `label` is predicted above the probability `value`, which serves a `recall` or a `miss_cost`."""

    label: Any = field(metadata={"name": "class"})
    value: float
    recall: float | None
    miss_cost: float | None


def at_threshold(held: HeldRows, threshold: Threshold | None) -> HeldRows:
    """Predict the positive class where its probability is above any threshold."""
    if threshold is None:
        return held
    predicted = np.where(held.proba[:, held.positive] > threshold.value, held.positive, 1 - held.positive)
    return replace(held, predicted=predicted, is_at_threshold=True)


@dataclass(frozen=True)
class Goals:
    """Of two classes, the `positive` one is sought. A `miss_cost` is in false alarms."""

    measure: str | None = None
    positive: Any = None
    recall: float | None = None
    miss_cost: float | None = None

    def __post_init__(self) -> None:
        if self.recall is not None and self.miss_cost is not None:
            raise OptionError("recall", "{option} and {miss_cost=} each set the threshold. Give one.")
        for name, most, wanted in (("recall", 1, "a share below 1, such as 0.9"), ("miss_cost", np.inf, "above 0")):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < most):
                raise OptionError(name, "{option} must be {wanted}; got {value!r}.", wanted=wanted, value=value)

    def measure_for(self, data: Dataset) -> Measure | None:
        from rankone._evaluation.statistics.measures import measure_named

        if self.measure is None:
            return None
        return measure_named(self.measure, "measure", data.target.predicted_as).seeking(self.positive_code(data))

    def positive_code(self, data: Dataset) -> int:
        """Give the code of the positive class. That is the second, unless another is named."""
        for name in ("positive", "recall", "miss_cost"):
            if getattr(self, name) is not None and data.n_classes != 2:
                raise OptionError(name, "{option} is for a target with two classes.")
        if self.positive is None:
            return 1
        key = data.target.column.key
        classes = data.classes
        keys = list(map(key, classes))
        if key(self.positive) not in keys:
            raise OptionError("positive", "{option} must be one of the classes, {classes:list}.", classes=classes)
        return keys.index(key(self.positive))

    def decided(self, held: HeldRows, typical: Array, classes: Array) -> tuple[HeldRows, Threshold | None]:
        """Choose any threshold that is asked for, on the `typical` rows. Return the predictions at it, and it."""
        from rankone._evaluation.statistics.thresholds import threshold_for_cost, threshold_for_recall

        if self.recall is not None:
            value = threshold_for_recall(held[typical], self.recall)
        elif self.miss_cost is not None:
            value = threshold_for_cost(held[typical], self.miss_cost)
        else:
            return held, None
        threshold = Threshold(classes.tolist()[held.positive], value, self.recall, self.miss_cost)
        return at_threshold(held, threshold), threshold
