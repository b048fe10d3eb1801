"""95% intervals for a mean. The benchmark `coverage` checks each by simulation.

A sample can miss the rare large values that decide a mean, and then looks more certain than ever. So each end is
found with one more, imagined, extreme row, as in Gaffke's bound. For zeros and ones that is Clopper and Pearson's.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from rankone._core.types import Array

TAIL = 0.025
Z = float(ndtri(1 - TAIL))
# The next extreme value is the largest so far, times e to this multiple of the tail's index.
TAIL_REACH = 1.5


@dataclass(frozen=True)
class Estimate:
    """An `estimate`, and its 95% interval from `low` to `high`. They are NaN where they cannot be trusted."""

    estimate: float
    low: float
    high: float


def share_interval(hits: float, count: float) -> tuple[float, float]:
    """Clopper and Pearson's. The counts need not be whole."""
    low = betaincinv(hits, count - hits + 1, TAIL) if hits > 0 else 0.0
    return float(low), float(betaincinv(hits + 1, count - hits, 1 - TAIL)) if hits < count else 1.0


def share_of(is_hit: Array, weights: Array, inflation: float = 1.0) -> Estimate | None:
    """Estimate the weighted share of hits, or give None for no rows. `inflation` is a factor on the variance."""
    if not weights.any():
        return None
    units = Units.of(is_hit[weights > 0], weights[weights > 0], None)
    return Estimate(units.mean, *units.share_interval(units.effective_rows, inflation))


@dataclass(frozen=True)
class Units:
    """The weighted `totals` and `masses` of independent draws, which are rows or groups of so many `effective_rows`."""

    totals: Array
    masses: Array
    effective_rows: float
    are_groups: bool

    @classmethod
    def of(cls, values: Array, weights: Array, groups: Array | None) -> "Units":
        units = np.arange(len(values)) if groups is None else np.unique(groups, return_inverse=True)[1]
        effective = float(weights.sum() ** 2 / (weights @ weights))
        return cls(np.bincount(units, weights * values), np.bincount(units, weights), effective, groups is not None)

    @property
    def mean(self) -> float:
        return float(self.totals.sum() / self.masses.sum())

    @property
    def variance(self) -> float:
        """Of the mean."""
        return float(np.square(self.totals - self.mean * self.masses).sum() / self.masses.sum() ** 2)

    @property
    def stretch(self) -> float:
        """The factor on a variance that stands for Student's t."""
        count = max(len(self.masses), 2)
        return float((stdtrit(count - 1, 1 - TAIL) / Z) ** 2 * count / (count - 1))

    def share_interval(self, most_rows: float, inflation: float = 1.0) -> tuple[float, float]:
        """Korn and Graubard's: Clopper and Pearson's on as many rows as would give this variance."""
        mean = float(np.clip(self.mean, 0, 1))
        # Where no row differs, nothing shows that a group is more than one row.
        count = mean * (1 - mean) / self.variance if self.variance > 1e-30 else min(most_rows, len(self.masses))
        count = min(count, most_rows) / inflation / (self.stretch if self.are_groups else 1.0)
        return share_interval(mean * count, count)

    def with_one_more(self, value: float) -> "Units":
        mass = self.masses @ self.masses / self.masses.sum()
        return Units(np.r_[self.totals, mass * value], np.r_[self.masses, mass], self.effective_rows, self.are_groups)

    def positive_interval(self, extreme: float, inflation: float = 1.0) -> tuple[float, float]:
        """Give an interval from gamma quantiles, for the mean of values from 0 of which one more might be `extreme`."""

        def end(units: Units, level: float) -> float:
            scale = units.variance * inflation * self.stretch / units.mean if units.mean > 0 else 0.0
            return float(gammaincinv(units.mean / scale, level) * scale) if scale else units.mean

        return end(self.with_one_more(0.0), TAIL), end(self.with_one_more(extreme), 1 - TAIL)

    def next_extreme(self) -> float:
        return next_extreme(self.totals / self.masses)


def next_extreme(values: Array) -> float:
    """Guess how large one more value might be, by Hill's index of the upper tail of the positive ones."""
    top = np.sort(values[values > 0])[-1 - max(5, int(np.sqrt(len(values)))) :]
    if len(top) < 2:
        return float(top.sum())
    return float(top[-1] * np.exp(TAIL_REACH * min(np.log(top[1:] / top[0]).mean(), 1.5)))
