"""The automatic models."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rankone._auto.effects import Effect, Source, effects_of
from rankone._auto.estimators import AutoClassifier, AutoRegressor
from rankone._auto.evidence import N_STEPS, tuning_rows
from rankone._auto.scorer import AutoScorer, n_folds
from rankone._families.auto_picking import AutoPicking
from rankone._families.base import LOG_LOSS, SQUARED_ERROR, Candidate, Family, Options
from rankone._families.picking import Linearisation, Picking
from rankone._solvers.gaussian_process import landmark_count
from rankone._types import Array


class _Auto(Family):
    name, scorer, scoring = "auto", AutoScorer, "nested"
    ranks_partitions = True

    def build(self, options: Options) -> Any:
        return self.estimator()

    def fit(self, estimator: Any, X: Array, y: Array, groups: Array | None, weights: Array | None) -> None:
        estimator.fit(X, y, weights, groups=groups)

    def depends_on_scale(self, estimator: Any) -> bool:
        """It scales the columns for itself."""
        return False

    def candidates(self) -> list[Candidate]:
        return [Candidate("auto", {}, 8)]

    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        tuning, order = min(n_rows, tuning_rows(width)), landmark_count(n_rows)
        one_fit = N_STEPS * tuning**2 * (width + 60) / 1e9 + n_rows * order * (order + 25 * width) / 1e10
        return one_fit * (1 + 1.5 * n_folds(n_rows, width))

    def for_learner(self) -> Picking:
        return AutoPicking()

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        return AutoPicking().linearise(estimator, pool, spreads)

    def title(self, params: Options, n_classes: int) -> str:
        return "Automatic model"

    def params(self, fitted: Any) -> dict[str, Any]:
        return super().params(fitted) | {f"{name}_share": share for name, share in fitted.shares_.items()}

    def settings_in_words(self, params: Options) -> str:
        if not (curved := params["curved_share"]):
            return "Linear, since curves do no better here"
        if not params["linear_share"]:
            return "A Gaussian process with linear, additive and full kernels"
        return f"A blend of a linear model ({1 - curved:.0%}) and a Gaussian process ({curved:.0%})"

    def landmarks(self, fitted: Any) -> int | None:
        return None if fitted.is_exact_ or not fitted.shares_["curved"] else len(fitted.landmarks_)

    def effects(self, fitted: Any, X: Array, sources: Iterable[Source]) -> list[Effect]:
        return effects_of(fitted._members, np.ascontiguousarray(X), list(sources))


class AutoAmounts(_Auto):
    estimator, loss = AutoRegressor, SQUARED_ERROR
    predicts_variance = True


class AutoClasses(_Auto):
    estimator, loss, options = AutoClassifier, LOG_LOSS, ("balanced",)
    counterpart = AutoAmounts()


AUTO = AutoClasses()
