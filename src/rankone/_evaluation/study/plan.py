"""How a model is scored. The choices follow from counts of rows and of arithmetic, and never from a time."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np

from rankone._evaluation.study.dataset import Dataset
from rankone._models.base.scorer import LARGE_WORK, RATIONED_WORK, Accuracy, Scored, Scorer

# An exact score is proved to be within this of a refit's.
TOL = 1e-6
# Rows are ranked in pairs if they are at most so many, and no class has more than so many times the rows of another.
MOST_PAIRED_ROWS = 100
MOST_IMBALANCE = 5
FEWEST_IN_A_CLASS = 3
# Outlying rows that may each have a refit of their own: in a table of up to SMALL_TABLE rows, and in a larger one.
SMALL_TABLE = 2000
REFITS_IF_SMALL = 20
REFITS_IF_LARGE = 2


class Method(StrEnum):
    """How each row is predicted without its own label."""

    # As a refit without that row would, to within a proved bound.
    EXACT = "exact"
    # By one Newton step from the fit to all rows, since exact scores would take too much arithmetic.
    ONE_STEP = "one-step"
    # By refits, for an L2-SVM with thousands of support rows, or Firth's fit to a large table.
    FOLDS = "5-fold"
    # By a refit for each row, with no proof, since Firth's objective is not convex.
    REFITS = "refits"
    # Also with settings that were tuned without that row, for the automatic model.
    NESTED = "nested"


@dataclass(frozen=True)
class Plan:
    """How a model's held-out scores are made.

    If it `ranks_in_pairs`, a measure of ranking, such as AUC, leaves out a row of every class at once. Up to
    `most_refits` rows that dominate a column's scale are scored by a refit on columns that are scaled without them.
    """

    method: str
    ranks_in_pairs: bool = False
    most_refits: int = 0

    @classmethod
    def of(cls, scorer: Scorer, data: Dataset) -> Self:
        return cls(
            method=(Method.EXACT if scorer.work() <= LARGE_WORK else Method.ONE_STEP).value,
            ranks_in_pairs=_suits_pairs(data),
            most_refits=REFITS_IF_SMALL if len(data.weights) <= SMALL_TABLE else REFITS_IF_LARGE,
        )

    @property
    def is_by_folds(self) -> bool:
        return self.method == Method.FOLDS

    @property
    def accuracy(self) -> Accuracy:
        """What to ask of the scorer. One that finds exact scores cheap after all may still give them."""
        if self.method == Method.EXACT:
            return Accuracy(TOL, may_refit=True)
        return Accuracy(np.inf, max_work=RATIONED_WORK, rather=Accuracy(TOL, max_work=LARGE_WORK), may_refit=True)

    def as_carried_out(self, scored: Scored, tolerance: float) -> Self:
        """Name the method that the scorer really used."""
        result = scored.result
        is_proved = (result.error_bound[np.isfinite(result.loss)] <= tolerance).all()
        return replace(self, method=scored.method or (Method.EXACT.value if is_proved else self.method))


def _suits_pairs(data: Dataset) -> bool:
    """Say whether the table is so small that a row's leaving makes its class rarer by enough to matter."""
    if not data.n_classes or data.groups is not None or data.counts.n_labelled > MOST_PAIRED_ROWS:
        return False
    sizes = data.class_sizes
    return bool(sizes.min() >= FEWEST_IN_A_CLASS and sizes.max() <= MOST_IMBALANCE * sizes.min())
