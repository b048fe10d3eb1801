"""The automatic models."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import is_classifier

from rankone._core.matrix.threads import own_threads
from rankone._core.types import Array
from rankone._models.auto.effects import effects_of
from rankone._models.auto.estimator import AutoClassifier, AutoRegressor
from rankone._models.auto.evidence import N_STEPS, tuning_rows
from rankone._models.auto.picking import AutoPicking
from rankone._models.auto.scorer import AutoScorer, n_folds
from rankone._models.auto.solve import landmark_count
from rankone._models.base.effects import Effect, Source
from rankone._models.base.explanation import Explanation
from rankone._models.base.family import LOG_LOSS, SQUARED_ERROR, Candidate, Family
from rankone._models.base.limits import Limits, Options

MOST_TUNED_SHARE = 1 / 8


class AutoExplanation(Explanation):
    def params(self, fitted: Any) -> dict[str, Any]:
        return super().params(fitted) | {f"{name}_share": share for name, share in fitted.shares_.items()}

    def depends_on_scale(self, fitted: Any) -> bool:
        # It scales the columns for itself.
        return False

    def landmarks(self, fitted: Any) -> int | None:
        return None if fitted.is_exact_ or not fitted.shares_["curved"] else len(fitted.landmarks_)

    def effects(self, fitted: Any, X: Array, sources: Iterable[Source]) -> list[Effect]:
        return effects_of(fitted.members_, np.ascontiguousarray(X), list(sources))


class AutoLimits(Limits):
    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        tuning = min(n_rows, tuning_rows(width))
        order = landmark_count(n_rows)
        one_fit = N_STEPS * tuning**2 * (width + 60) / 1e9 + n_rows * order * (order + 25 * width) / 1e10
        return one_fit * (1 + 1.5 * n_folds(n_rows, width))


class _Auto(Family):
    name = "auto"
    scorer = AutoScorer
    picking = AutoPicking
    explanation = AutoExplanation()
    limits = AutoLimits()

    def build(self, options: Options) -> Any:
        return self.estimator()

    def fit(self, estimator: Any, X: Array, y: Array, groups: Array | None, weights: Array | None) -> None:
        estimator.fit(X, y, weights, groups=groups)

    def fit_to_part(self, fitted: Any, X: Array, y: Array, n_units: int) -> Any:
        """Keep the settings if the kernel was tuned on few of the rows, and so has seen few that will score the fit."""
        keeps_classes = not is_classifier(fitted) or len(np.unique(y)) == len(fitted.classes_)
        if issparse(X) or not keeps_classes or tuning_rows(X.shape[1]) > MOST_TUNED_SHARE * n_units:
            return super().fit_to_part(fitted, X, y, n_units)
        model = copy.copy(fitted)
        with own_threads():
            model.members_ = fitted.members_.refitted(model.training_rows(X, y, np.ones(len(y)), None))
        return model

    def candidates(self) -> list[Candidate]:
        return [Candidate("auto", {}, 8)]

    def title(self, params: Options, n_classes: int) -> str:
        return "Automatic model"

    def settings_in_words(self, params: Options) -> str:
        if not (curved := params["curved_share"]):
            return "Linear, since curves do no better here"
        if not params["linear_share"]:
            return "A Gaussian process with linear, additive and full kernels"
        return f"A blend of a linear model ({1 - curved:.0%}) and a Gaussian process ({curved:.0%})"


class AutoAmounts(_Auto):
    estimator = AutoRegressor
    loss = SQUARED_ERROR
    predicts_variance = True


class AutoClasses(_Auto):
    estimator = AutoClassifier
    loss = LOG_LOSS
    options = ("balanced",)
    counterpart = AutoAmounts()


AUTO = AutoClasses()
