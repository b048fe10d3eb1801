"""Logistic and softmax regression."""

from typing import Any

from rankone._core.inputs import require_number
from rankone._core.messages import OptionError
from rankone._core.types import Array
from rankone._models.base.explanation import Explanation, Terms
from rankone._models.base.family import LOG_LOSS, Candidate, Family
from rankone._models.base.limits import Limits, Options
from rankone._models.base.picking import Linearisation, Picking
from rankone._models.logistic.estimator import LogisticRegression
from rankone._models.logistic.scorer import LogisticScorer, logistic_on_partitions

# The order of a Hessian with which a search takes many minutes.
MOST_ORDER = 6000


class LogisticPicking(Picking):
    ranks_partitions = True

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        require_number("C", estimator.C, minimum=0, inclusive=False, infinite=True)
        return Linearisation(1 / estimator.C, estimator.fit_intercept)


class LogisticExplanation(Explanation):
    def terms(self, fitted: Any) -> Terms:
        return Terms(fitted.coef_, fitted.intercept_)

    def is_penalised(self, fitted: Any) -> bool:
        return bool(float("inf") > fitted.C)

    def is_firths(self, fitted: Any) -> bool:
        return bool(fitted.firth)


class LogisticLimits(Limits):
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

    def check(self, options: Options, width: int, class_sizes: Array) -> None:
        if options.get("firth") and len(class_sizes) != 2:
            raise OptionError("firth", "{option} is for a target with two classes.")

    def has_too_many_classes(self, n_rows: int, width: int, n_classes: int) -> bool:
        return n_classes > 10 and (n_classes - 1) * (min(width, n_rows) + 1) > MOST_ORDER


class Logistic(Family):
    name = "logistic"
    estimator = LogisticRegression
    scorer = LogisticScorer
    loss = LOG_LOSS
    options = ("C", "l1_ratio", "firth", "balanced")
    implied_by = ("l1_ratio", "firth")
    tuned = ("C",)
    penalty = ("C", min)
    decisions = "linear"
    picking = LogisticPicking
    explanation = LogisticExplanation()
    limits = LogisticLimits()
    on_partitions = staticmethod(logistic_on_partitions)

    def build(self, options: Options) -> LogisticRegression:
        is_firth = bool(options.get("firth"))
        if is_firth and (options["C"] < float("inf") or options.get("l1_ratio")):
            raise OptionError(
                "firth", "{option} takes the place of a penalty, so it does not go with {C=} or {l1_ratio=}."
            )
        return LogisticRegression(options.get("C", 1.0), l1_ratio=options.get("l1_ratio", 0.0), firth=is_firth)

    def candidates(self) -> list[Candidate]:
        return [Candidate("L2 logistic", {}, 1), Candidate("L1 logistic", {"l1_ratio": 1.0}, 2)]

    def title(self, params: Options, n_classes: int) -> str:
        if params["firth"]:
            return "Firth's logistic regression"
        return "Logistic regression" if n_classes == 2 else "Softmax regression"


LOGISTIC = Logistic()
