"""The model of a table: an encoder, an estimator, and what leave-one-out taught about its predictions."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from rankone._core.inputs import name_features
from rankone._core.messages import OptionError
from rankone._core.state import Fields, State
from rankone._core.types import Array
from rankone._evaluation.statistics.conformal import Calibration
from rankone._features.encoder import TableEncoder
from rankone._models.multilabel.estimator import MultilabelClassifier
from rankone._targets.multilabel import cells_of


class TablePipeline(Pipeline):  # type: ignore[misc]
    """A Pipeline from a `TableEncoder` to a model, which takes a raw frame. `target` names what it predicts.

    With a `threshold`, it predicts the class at the place `positive` where that one's probability is above it.
    """

    target: str | None = None
    threshold: float | None = None
    positive: int = 1
    calibration: Calibration | None = None

    def fit(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit again, and forget the threshold and the calibration, which came from the last fit's held-out values."""
        self.threshold = self.calibration = None
        return super().fit(X, y, **params)

    @available_if(lambda pipeline: hasattr(pipeline[-1], "predict"))  # type: ignore[untyped-decorator]
    def predict(self, X: Any, *, coverage: float | None = None, **params: Any) -> Any:
        """Predict.

        With a `coverage`, give a frame of each `prediction`, and its `low` and `high` or its `possible` classes.
        """
        if coverage is None and self.threshold is None:
            return super().predict(X, **params)
        rows = self[:-1].transform(X)
        predicted = predictions_at(self[-1], rows, self.threshold, self.positive)
        if coverage is None:
            return predicted
        calibration = calibration_of(self)
        added = {"prediction": predicted, **calibration.columns(self[-1], rows, coverage)}
        for note in calibration.notes(0):
            warnings.warn(note, stacklevel=2)
        return pd.DataFrame(added, index=X.index if isinstance(X, pd.DataFrame) else None)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        if self.threshold is None:
            return super().score(X, y, sample_weight, **params)
        return accuracy_score(y, self.predict(X), sample_weight=sample_weight)

    def to_state(self) -> State:
        state: State = {"steps": [tuple(step) for step in self.steps], "target": self.target}
        state |= {} if self.threshold is None else {"threshold": self.threshold}
        state |= {} if self.threshold is None and self.positive == 1 else {"positive": self.positive}
        return state | ({"calibration": self.calibration.to_state()} if self.calibration else {})

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> TablePipeline:
        fields = Fields(state, cls.__name__)
        pipeline: TablePipeline = name_encoded_columns(cls(fields.take("steps", list)))
        pipeline.target = fields.take("target", str, optional=True)
        if "threshold" in fields:
            pipeline.threshold = fields.take("threshold", float)
        if "positive" in fields:
            pipeline.positive = int(bool(fields.take("positive", int)))
        if "calibration" in fields:
            pipeline.calibration = Calibration.restored(fields.part("calibration", optional=False))
        fields.finish()
        return pipeline

    @available_if(lambda pipeline: hasattr(pipeline[-1], "summary"))  # type: ignore[untyped-decorator]
    def summary(self, X: Any = None, y: Any = None, **options: Any) -> Any:
        """Give the model's summary, under the table's names. Coefficients of numbers are per standard deviation."""
        name_encoded_columns(self)
        return self[-1].summary(*(() if X is None else (self[:-1].transform(X), y)), **options)


def predictions_at(model: Any, X: Any, threshold: float | None, positive: int) -> Array:
    """Predict each row's cell: a class, an amount, or several labels."""
    final = model[-1] if hasattr(model, "steps") else model
    if isinstance(final, MultilabelClassifier):
        return cells_of(final.decider_.decide(model.predict_proba(X), threshold), final.labels)
    if threshold is None:
        return model.predict(X)
    return model.classes_[np.where(model.predict_proba(X)[:, positive] > threshold, positive, 1 - positive)]


def calibration_of(model: Any) -> Calibration:
    if hasattr(model, "steps") and isinstance(model[-1], MultilabelClassifier):
        raise OptionError("coverage", "{option} is for one class a row, or an amount. Go by each label's probability.")
    calibration: Calibration | None = getattr(model, "calibration", None)
    if calibration is None:
        template = "{option} needs held-out values, which this model does not hold. To make one that does, {fit_call}"
        raise OptionError(
            "coverage", template + "; if rankone chose the rows, first label a sample from {sample_call}."
        )
    return calibration


def name_encoded_columns(pipeline: Any) -> Any:
    """Tell a Pipeline's model the names of its columns, if they come from a fitted `TableEncoder`."""
    encoder = pipeline[-2] if len(pipeline) > 1 else None
    if isinstance(encoder, TableEncoder) and hasattr(encoder, "encoding_") and encoder.encoding_.is_plain:
        name_features(getattr(pipeline[-1], "best_estimator_", pipeline[-1]), encoder.encoded_names_)
    return pipeline
