"""An estimator whose predictions come with intervals, or sets of classes, from its own leave-one-out."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from rankone._core.fit_warnings import LooseBoundWarning, UnscoredRowsWarning
from rankone._core.inputs import refuse_dask
from rankone._core.state import Fields, State, Stateful
from rankone._evaluation.leave_one_out import leave_one_out
from rankone._evaluation.search import LooSearchCV
from rankone._evaluation.statistics.conformal import Calibration
from rankone._evaluation.statistics.measures import HeldRows
from rankone._evaluation.wrapper import Wrapper
from rankone._models.base.scorer import group_codes


class Conformal(Wrapper, Stateful, BaseEstimator):  # type: ignore[misc, override]
    """A model that also gives an interval for each new amount, or the set of possible classes.

    Parameters
    ----------
    estimator : a rankone estimator, a Pipeline that ends in one, or a LooSearchCV

    Attributes
    ----------
    estimator_ : fitted to all the rows
    classes_, n_features_in_, feature_names_in_ : the estimator's

    Examples
    --------
    >>> from rankone import Conformal, KernelRegression, datasets
    >>> X, y = datasets.make_wave(random_state=0)
    >>> model = Conformal(KernelRegression(0.1, gamma=10)).fit(X, y)
    >>> model.predict([[0.25]], coverage=0.9).round(1)
       prediction  low  high
    0         1.0  0.6   1.3
    """

    fitted_attribute = "estimator_"

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: ArrayLike, y: ArrayLike, *, groups: ArrayLike | None = None) -> Self:
        """Fit the estimator, and calibrate it on its held-out misses.

        The rows must be like the new ones. With `groups`, it covers rows of new groups.
        """
        refuse_dask(self, X, y)
        model = clone(self.estimator)
        self.estimator_ = (
            model.fit(X, y, groups=groups).best_estimator_ if isinstance(model, LooSearchCV) else model.fit(X, y)
        )
        with warnings.catch_warnings():
            for category in (LooseBoundWarning, UnscoredRowsWarning):
                warnings.simplefilter("ignore", category)
            # No quantile of the misses would notice an error this small.
            loo = leave_one_out(
                self.estimator_, X, y, groups=groups, tol=1e-6 if not hasattr(model, "classes_") else 0.25
            )
        count = len(loo.loss)
        y = np.asarray(y)
        self._calibration = Calibration.of(HeldRows.of(loo, np.ravel(y), np.ones(count), group_codes(groups, count)))
        return self

    def predict(self, X: ArrayLike, *, coverage: float | None = None) -> Any:
        """Predict.

        With a `coverage`, give a frame of each `prediction`, and its `low` and `high` or its `possible` classes.
        """
        predicted = self._model().predict(X)
        if coverage is None:
            return predicted
        added = {"prediction": predicted, **self._calibration.columns(self.estimator_, X, coverage)}
        return pd.DataFrame(added, index=X.index if isinstance(X, pd.DataFrame) else None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        for name in ("estimator_type", "classifier_tags", "regressor_tags", "input_tags", "target_tags"):
            setattr(tags, name, getattr(inner, name))
        return tags

    def _fitted_state(self) -> State:
        return {"model": self.estimator_, "calibration": self._calibration.to_state()}

    def _restore(self, fitted: Fields) -> None:
        self.estimator_ = fitted.take("model", BaseEstimator)
        self._calibration = Calibration.restored(fitted.part("calibration", optional=False))
