"""Logistic and softmax regression."""

from typing import Any

from rankone._families.base import LOG_LOSS, Candidate, Family, Options, Terms
from rankone._families.picking import Linearisation
from rankone._inputs import require_number
from rankone._models.logistic import LogisticRegression
from rankone._scorers.logistic import LogisticScorer, logistic_on_partitions
from rankone._types import Array

# The order of a Hessian with which a search takes many minutes.
MOST_ORDER = 6000


class Logistic(Family):
    name, estimator, scorer, loss = "logistic", LogisticRegression, LogisticScorer, LOG_LOSS
    options, implied_by = ("C", "l1_ratio", "balanced"), ("l1_ratio",)
    tuned, penalty = ("C",), ("C", min)
    decisions = "linear"
    on_partitions, ranks_partitions = staticmethod(logistic_on_partitions), True

    def build(self, options: Options) -> LogisticRegression:
        return LogisticRegression(options.get("C", 1.0), l1_ratio=options.get("l1_ratio", 0.0))

    def candidates(self) -> list[Candidate]:
        return [Candidate("L2 logistic", {}, 1), Candidate("L1 logistic", {"l1_ratio": 1.0}, 2)]

    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        order = (n_classes - 1) * (min(width, n_rows) + 1)
        newton = (n_rows * order**2 + order**3 / 3) / 2.5e9
        # With many classes and few rows for each unknown, many rows take a refit of their own.
        refits = 0.2 * n_rows * min(1, order / n_rows) ** 2 if n_classes > 10 else 0
        return newton * (1 + refits)

    def refuses_text(self, options: Options, n_rows: int, n_classes: int) -> str | None:
        if options.get("C") == float("inf"):
            return "it needs a penalty"
        return "this model is too slow with it on so many rows" if (n_classes - 1) * n_rows > MOST_ORDER else None

    def has_too_many_classes(self, n_rows: int, width: int, n_classes: int) -> bool:
        return n_classes > 10 and (n_classes - 1) * (min(width, n_rows) + 1) > MOST_ORDER

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        require_number("C", estimator.C, minimum=0, inclusive=False, infinite=True)
        return Linearisation(1 / estimator.C, estimator.fit_intercept)

    def title(self, params: Options, n_classes: int) -> str:
        return "Logistic regression" if n_classes == 2 else "Softmax regression"

    def terms(self, fitted: Any) -> Terms:
        return Terms(fitted.coef_, fitted.intercept_)

    def is_penalised(self, fitted: Any) -> bool:
        return bool(float("inf") > fitted.C)


LOGISTIC = Logistic()
