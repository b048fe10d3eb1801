"""95% intervals for a mean. The benchmark `coverage` checks each by simulation.

A sample can miss the rare large values that decide a mean, and then looks more certain than ever. So each end is
found with one more, imagined, extreme row, as in Gaffke's bound. For zeros and ones that is Clopper and Pearson's.
That is too cautious for a large sample with a light tail, so there the imagined row counts for less.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from rankone._core.types import Array

TAIL = 0.025
Z = float(ndtri(1 - TAIL))
# The next extreme value is the largest so far, times e to this multiple of the tail's index.
TAIL_REACH = 1.5
# The squares of normal errors have about the first index. From the second, a tail counts as wholly heavy.
LIGHT_TAIL = 0.55
HEAVY_TAIL = 0.85


@dataclass(frozen=True)
class Estimate:
    """An `estimate`, and its 95% interval from `low` to `high`. They are NaN where they cannot be trusted."""

    estimate: float
    low: float
    high: float


def share_interval(hits: float, count: float) -> tuple[float, float]:
    """Give Clopper and Pearson's interval for a share. The counts need not be whole."""
    low = betaincinv(hits, count - hits + 1, TAIL) if hits > 0 else 0.0
    return float(low), float(betaincinv(hits + 1, count - hits, 1 - TAIL)) if hits < count else 1.0


def error_interval(rate: float, count: float) -> tuple[float, float]:
    """Give an interval for an error rate: Clopper and Pearson's on 10 rows, which tends to Jeffreys' on more."""
    imagined = min(1.0, 0.5 + 5 / count)
    wrong = rate * count
    right = count - wrong
    low = betaincinv(wrong + 1 - imagined, right + imagined, TAIL) if wrong > 0 else 0.0
    high = betaincinv(wrong + imagined, right + 1 - imagined, 1 - TAIL) if right > 0 else 1.0
    return float(low), float(high)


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

    def telling_rows(self, most_rows: float, inflation: float = 1.0) -> float:
        """Count the independent rows that would give a share this variance, as Korn and Graubard do."""
        mean = float(np.clip(self.mean, 0, 1))
        # Where no row differs, nothing shows that a group is more than one row.
        count = mean * (1 - mean) / self.variance if self.variance > 1e-30 else min(most_rows, len(self.masses))
        return max(min(count, most_rows) / inflation / (self.stretch if self.are_groups else 1.0), 1e-9)

    def share_interval(self, most_rows: float, inflation: float = 1.0) -> tuple[float, float]:
        count = self.telling_rows(most_rows, inflation)
        return share_interval(float(np.clip(self.mean, 0, 1)) * count, count)

    def with_one_more(self, value: float) -> "Units":
        mass = self.masses @ self.masses / self.masses.sum()
        return Units(np.r_[self.totals, mass * value], np.r_[self.masses, mass], self.effective_rows, self.are_groups)

    def positive_interval(self, extreme: float, inflation: float) -> tuple[float, float]:
        """Give an interval from gamma quantiles, for the mean of values from 0 of which one more might be `extreme`."""

        def end(units: Units, level: float) -> float:
            scale = units.variance * self.stretch * inflation / units.mean if units.mean > 0 else 0.0
            return float(gammaincinv(units.mean / scale, level) * scale) if scale else units.mean

        return end(self.with_one_more(0.0), TAIL), end(self.with_one_more(extreme), 1 - TAIL)

    @property
    def means(self) -> Array:
        return self.totals / self.masses


def upper_tail(values: Array) -> tuple[float, float]:
    """Give the largest of the positive values, and Hill's index of their upper tail, which is higher if it is heavy."""
    top = np.sort(values[values > 0])[-1 - max(5, int(np.sqrt(len(values)))) :]
    if len(top) < 2:
        return float(top.sum()), 0.0
    return float(top[-1]), float(min(np.log(top[1:] / top[0]).mean(), 1.5))


def next_extreme(values: Array) -> float:
    """Guess how large one more value might be."""
    largest, index = upper_tail(values)
    return largest * float(np.exp(TAIL_REACH * index))


def heaviness(values: Array) -> float:
    """Rate the values' upper tail, from 0 for a light one to 1 for a heavy one."""
    return float(np.clip((upper_tail(values)[1] - LIGHT_TAIL) / (HEAVY_TAIL - LIGHT_TAIL), 0, 1))
