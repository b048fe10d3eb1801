"""Gaussian classes: linear and quadratic discriminants, and naive Bayes."""

from functools import partial
from typing import Any

import numpy as np

from rankone._core.messages import InputError
from rankone._core.types import Array
from rankone._models.base.explanation import Explanation, Terms
from rankone._models.base.family import LOG_LOSS, Candidate, Family
from rankone._models.base.limits import Limits, Options
from rankone._models.base.picking import Linearisation, Picking
from rankone._models.gaussian.estimator import GaussianClassifier
from rankone._models.gaussian.scorer import GaussianScorer, gaussian_on_partitions


class GaussianPicking(Picking):
    ranks_partitions = True

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        # The model ignores units, so the prior that stands in for its shrinkage must too.
        spreads = pool.std(axis=0, dtype=np.float64) * (np.ptp(pool, axis=0) > 0) if spreads is None else spreads
        return Linearisation(1.0, apply=partial(np.multiply, 1 / np.where(spreads > 0, spreads, 1.0)))


class GaussianExplanation(Explanation):
    def terms(self, fitted: Any) -> Terms | None:
        return Terms(fitted.coef_, fitted.intercept_) if hasattr(fitted, "coef_") else None

    def depends_on_scale(self, fitted: Any) -> bool:
        return False


class GaussianLimits(Limits):
    def __init__(self, covariance: str) -> None:
        self._covariance = covariance

    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        per_row = width if self._covariance == "diag" else width * min(width, n_rows)
        return n_rows * per_row * (1 if self._covariance == "tied" else n_classes) / 5e9 + 1e-4 * n_classes**2

    def check(self, options: Options, width: int, class_sizes: Array) -> None:
        # Without one of its rows such a class is shrunk, and with them all it is nearly flat: a far worse model.
        if self._covariance == "full" and "shrinkage" not in options and width + 1 in class_sizes:
            raise InputError(
                "a class has just one more row than there are columns, so leave-one-out would flatter it. "
                "Give a {shrinkage=}, such as 0.1."
            )


class Gaussian(Family):
    estimator = GaussianClassifier
    scorer = GaussianScorer
    loss = LOG_LOSS
    options = ("shrinkage", "balanced")
    tuned = ("shrinkage",)
    decisions = "gaussian"
    picking = GaussianPicking
    explanation = GaussianExplanation()
    on_partitions = staticmethod(gaussian_on_partitions)

    def __init__(self, name: str, covariance: str, title: str, candidate: Candidate) -> None:
        self.name = name
        self.limits = GaussianLimits(covariance)
        self._covariance = covariance
        self._title = title
        self._candidate = candidate

    def build(self, options: Options) -> GaussianClassifier:
        return GaussianClassifier(self._covariance, shrinkage=options.get("shrinkage", "auto"))

    def candidates(self) -> list[Candidate]:
        return [self._candidate]

    def title(self, params: Options, n_classes: int) -> str:
        return self._title

    def settings_in_words(self, params: Options) -> str:
        return f"shrinkage = {params['shrinkage']}"


LDA = Gaussian("lda", "tied", "Linear discriminant", Candidate("LDA", {}, 3))
QDA = Gaussian("qda", "full", "Quadratic discriminant", Candidate("QDA", {}, 6))
NAIVE_BAYES = Gaussian("naive-bayes", "diag", "Gaussian naive Bayes", Candidate("naive Bayes", {}, 4))
