"""Support vector machines."""

from itertools import combinations
from typing import Any

import numpy as np

from rankone import _inputs
from rankone._families.base import ERROR_RATE, Candidate, Family, Options, Terms
from rankone._families.kernel import kernel_options
from rankone._families.picking import Linearisation, kernel_linearisation
from rankone._models.svm import SVC
from rankone._scorers.svm import SvmScorer
from rankone._types import Array


class Svm(Family):
    name, estimator, scorer, loss = "svm", SVC, SvmScorer, ERROR_RATE
    options, implied_by = ("C", "balanced", "kernel", "gamma", "degree"), ("kernel", "gamma")
    tuned, penalty = ("C", "gamma"), ("C", min)
    # A score's time grows as the square of the rows, or faster.
    most_searched_rows = 2000
    decisions = "votes"
    ranks_partitions = True

    def build(self, options: Options) -> SVC:
        return SVC(options.get("C", 1.0), **kernel_options(options), coef0=1.0)

    def for_final_fit(self, estimator: Any) -> Any:
        return estimator.set_params(probability=True)

    def candidates(self) -> list[Candidate]:
        return [Candidate("linear SVM", {"kernel": "linear"}, 5), Candidate("RBF SVM", {"kernel": "rbf"}, 7)]

    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        return 2e-7 * n_rows**2 + 1.5e-3 * n_classes**2

    def refuses_text(self, options: Options, n_rows: int, n_classes: int) -> None:
        return None

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        _inputs.require_number("C", estimator.C, minimum=0, inclusive=False, infinite=True)
        return kernel_linearisation(estimator, pool, 1 / min(estimator.C, 1e3), fit_intercept=estimator.fit_intercept)

    def logits(self, fitted: Any, pool: Any) -> Array:
        """Each class's score in its worst pair. Votes are too coarse to say how close a call is."""
        scores = fitted._pair_scores(_inputs.new_data(fitted, pool))
        logits = np.full((len(fitted.classes_), len(scores)), np.inf)
        for pair, (first, second) in zip(scores.T, combinations(range(len(logits)), 2), strict=True):
            logits[first], logits[second] = np.minimum(logits[first], -pair), np.minimum(logits[second], pair)
        return logits

    def title(self, params: Options, n_classes: int) -> str:
        return f"SVM with the {params['kernel']} kernel"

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


SVM = Svm()
