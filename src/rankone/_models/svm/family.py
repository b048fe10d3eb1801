"""Support vector machines."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from rankone._core import inputs
from rankone._core.messages import InputError
from rankone._core.types import Array
from rankone._models.base.explanation import Explanation, Terms
from rankone._models.base.family import ERROR_RATE, Candidate, Family
from rankone._models.base.limits import Limits, Options
from rankone._models.base.picking import Linearisation, Picking, kernel_linearisation
from rankone._models.kernel.family import kernel_options
from rankone._models.svm.estimator import SVC
from rankone._models.svm.scorer import SvmScorer


class SvmPicking(Picking):
    ranks_partitions = True

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        inputs.require_number("C", estimator.C, minimum=0, inclusive=False, infinite=True)
        return kernel_linearisation(estimator, pool, 1 / min(estimator.C, 1e3), fit_intercept=estimator.fit_intercept)

    def logits(self, fitted: Any, pool: Any) -> Array:
        """Score each class by its worst pair. Votes are too coarse to say how close a call is."""
        scores = fitted.pair_scores(inputs.new_data(fitted, pool))
        logits = np.full((len(fitted.classes_), len(scores)), np.inf)
        for pair, (first, second) in zip(scores.T, combinations(range(len(logits)), 2), strict=True):
            logits[first], logits[second] = np.minimum(logits[first], -pair), np.minimum(logits[second], pair)
        return logits


class SvmExplanation(Explanation):
    def params(self, fitted: Any) -> dict[str, Any]:
        return super().params(fitted) | {"gamma": getattr(fitted.kernel_, "gamma", fitted.gamma)}

    def terms(self, fitted: Any) -> Terms | None:
        is_one_plane = len(fitted.classes_) == 2 and hasattr(fitted, "coef_")
        return Terms(fitted.coef_, fitted.intercept_) if is_one_plane else None

    def margin(self, fitted: Any) -> dict[str, Any]:
        return {
            "width": np.min(fitted.margin_),
            "support_vectors": len(fitted.support_),
            "training_error_bound": fitted.training_error_bound_,
            "loo_error_bound": fitted.loo_error_bound_,
        }


class SvmLimits(Limits):
    # A score's time grows as the square of the rows, or faster.
    most_searched_rows = 2000

    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        return 2e-7 * n_rows**2 + 1.5e-3 * n_classes**2

    def check(self, options: Options, width: int, class_sizes: Array) -> None:
        # Leave-one-out may hold the kernel of every pair of rows.
        most = math.isqrt(int(SVC().cache_size * 2**20) // 8)
        if class_sizes.sum() > most:
            template = "an SVM can be scored on at most {most:,} rows, and this table has {count:,}. Try {model=:auto}."
            raise InputError(template, most=most, count=class_sizes.sum())

    def refuses_text(self, options: Options, n_rows: int, n_classes: int) -> None:
        return None


class Svm(Family):
    name = "svm"
    estimator = SVC
    scorer = SvmScorer
    loss = ERROR_RATE
    options = ("C", "balanced", "kernel", "gamma", "degree")
    implied_by = ("kernel", "gamma")
    tuned = ("C", "gamma")
    penalty = ("C", min)
    decisions = "votes"
    picking = SvmPicking
    explanation = SvmExplanation()
    limits = SvmLimits()

    def build(self, options: Options) -> SVC:
        return SVC(options.get("C", 1.0), **kernel_options(options), coef0=1.0)

    def for_final_fit(self, estimator: Any) -> Any:
        return estimator.set_params(probability=True)

    def candidates(self) -> list[Candidate]:
        return [Candidate("linear SVM", {"kernel": "linear"}, 5), Candidate("RBF SVM", {"kernel": "rbf"}, 7)]

    def title(self, params: Options, n_classes: int) -> str:
        return f"SVM with the {params['kernel']} kernel"


SVM = Svm()
