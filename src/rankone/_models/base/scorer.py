"""What every model family offers to `leave_one_out` and to a search."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from rankone._core import inputs
from rankone._core.messages import InputError
from rankone._core.types import Array
from rankone._models.base.loo_result import LooResult

# Multiplications that take some seconds, and what a table with more work than that is given instead.
LARGE_WORK = 2e11
RATIONED_WORK = 5e9


class NoOptimumError(InputError):
    """The fit on all rows has no optimum to start from."""


@dataclass(frozen=True)
class Accuracy:
    """What `tol` limits: the error of every row's decision, of the mean loss, or of its lower bound.

    An "estimate" is one-step values with no bound, from a scorer that has such; from any other, a "lowest mean".

    Refining stops short of it once `max_work` multiplications are spent, and a lower bound need
    only be tight enough to lie above `rival_loss`. It aims to rise by `caution` times what that takes.
    A scorer may meet the accuracy that is wanted `rather`, if it finds that this fits in that one's `max_work`.
    If it `may_refit`, a model for which nothing can be proved is refitted without each row, and not refused.
    """

    tol: float
    of: Literal["rows", "mean", "lowest mean", "estimate"] = "rows"
    max_work: float = np.inf
    rival_loss: float = np.inf
    caution: float = np.inf
    rather: Accuracy | None = None
    may_refit: bool = False

    @property
    def is_rationed(self) -> bool:
        return self.max_work < np.inf or self.of == "estimate"


@dataclass(frozen=True)
class Scored:
    """A result, a proven floor under its mean loss, and whatever lets a similar fit start warm.

    It names its `method`, if that need not be the one that was asked for.
    """

    result: LooResult
    lowest_loss: float
    train_loss: float
    start: Any = None
    method: str | None = None


class Scorer(ABC):
    """One table, checked once, on which any number of settings of one estimator can be scored."""

    unscored_reason: str
    scores_in_parallel = True
    # False where bounds come from a duality gap, and are far looser than the values are accurate.
    bounds_meet_tol = True

    def __init__(
        self,
        estimator: Any,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
    ) -> None:
        self.X, self.y = inputs.training_data(estimator, X, y)
        self.weights = inputs.row_weights(sample_weight, len(self.y))
        self.groups = group_codes(groups, len(self.y))
        self.estimator = estimator
        self.given_X = X

    @abstractmethod
    def score(self, params: dict[str, Any], accuracy: Accuracy, start: Any = None) -> Scored:
        """Leave each row out, with `params` in place of the estimator's own."""

    def learn_from(self, fitted: Any) -> None:  # noqa: B027
        """Take over any work of a score that the same estimator has done, as it was fitted to these rows."""

    @abstractmethod
    def default_grid(self) -> dict[str, list[Any]]:
        """List settings worth trying on this table."""

    @abstractmethod
    def work(self) -> float:
        """Count roughly the multiplications that one exact score takes."""

    @property
    def slowness(self) -> float:
        """How many times longer a score takes on a small table than its `work` suggests."""
        return 1.0

    def loose_reason(self, worst: float) -> str:
        """Say why some error bounds, the largest of them `worst`, stay above the tolerance."""
        if np.isfinite(worst):
            return "Rounding allows no better."
        return "Where it is infinite, the fit without that row has no single optimum: add a penalty."

    def departures(self, fitted: Array) -> tuple[Array, list[tuple[Array, Array]]]:
        """Say which of the `fitted` rows leave alone; then for each other group its rows, and its fitted ones.

        Fitted rows are given by their place in `fitted`.
        """
        n_rows = len(self.y)
        groups = np.arange(n_rows) if self.groups is None else self.groups
        singles = np.flatnonzero(np.bincount(groups)[groups[fitted]] == 1)
        # Groups with no weight change nothing when they leave, so one fit serves them all.
        groups = np.where(np.bincount(groups[fitted], minlength=n_rows)[groups] > 0, groups, -1)
        others = np.delete(np.arange(n_rows), fitted[singles])
        others = others[np.argsort(groups[others], kind="stable")]
        ends = np.flatnonzero(np.diff(groups[others], prepend=-2, append=-2))
        places = np.full(n_rows, -1)
        places[fitted] = np.arange(len(fitted))
        is_fitted = places[others] >= 0
        fitted_places = places[others[is_fitted]]
        fitted_ends = np.r_[0, np.cumsum(is_fitted)][ends]
        rows_by_group = [others[start:stop] for start, stop in pairwise(ends.tolist())]
        places_by_group = [fitted_places[start:stop] for start, stop in pairwise(fitted_ends.tolist())]
        return singles, list(zip(rows_by_group, places_by_group, strict=True))

    def mean(self, values: Array, loss: Array) -> float:
        """Give the weighted mean of `values` over the rows with a finite loss."""
        counted = np.isfinite(loss) & (self.weights > 0)
        return float(np.average(values[counted], weights=self.weights[counted])) if counted.any() else np.inf


def group_codes(groups: ArrayLike | None, n_rows: int) -> Array | None:
    if groups is None:
        return None
    import pandas as pd

    names = np.asarray(groups, dtype=None if hasattr(groups, "dtype") else object)
    if names.shape != (n_rows,):
        raise ValueError(f"groups has shape {names.shape}, but X has {n_rows} rows.")
    codes = pd.factorize(names)[0]
    if codes.min() < 0:
        raise ValueError(f"groups is missing (None or NaN) at row {codes.argmin()}.")
    if not codes.any():
        raise ValueError("All rows are in one group, so leaving it out leaves nothing to fit.")
    return codes


def half_decades(low: float, high: float, most: int = 20) -> list[float]:
    """Round numbers from about `low` to about `high`: 1, 3, 10, 30…, or sparser if those are too many."""
    first, last = (int(np.clip(np.round(2 * np.log10(end)), -600, 600)) for end in (low, high))
    stride = -(-(last - first) // (most - 1)) or 1
    return [float(f"{3 if k % 2 else 1}e{k // 2}") for k in range(first, last + stride, stride)]
