"""One thing that is set in a run: a number in a range, one of some numbers, or a category."""

import math
from dataclasses import dataclass

import numpy as np

from rankone._core.types import Array

# Without a step, a number on a log scale has so many digits.
LOG_DIGITS = 3


@dataclass(frozen=True)
class Range:
    """Its values go up in `step`s from `origin`, or are the listed `values`. On a log scale it may have neither."""

    name: str
    low: float
    high: float
    step: float | None = None
    origin: float = 0.0
    is_log: bool = False
    values: tuple[float, ...] = ()

    def from_shares(self, shares: Array) -> Array:
        """Go so far from the low end to the high one, which is 1."""
        return (
            self.low * (self.high / self.low) ** shares if self.is_log else self.low + shares * (self.high - self.low)
        )

    def to_shares(self, values: Array) -> Array:
        inside = values.clip(self.low, self.high)
        if self.is_log:
            return np.log(inside / self.low) / math.log(self.high / self.low)
        return (inside - self.low) / (self.high - self.low or 1.0)

    def drawn(self, shares: Array) -> Array:
        """Turn even draws from 0 to 1 into values. Each listed value is as likely as another, and so is each step."""
        if self.values:
            return np.array(self.values)[(shares * len(self.values)).astype(np.intp).clip(0, len(self.values) - 1)]
        if self.step and not self.is_log:
            return self.low - self.step / 2 + shares * (self.high - self.low + self.step)
        return self.from_shares(shares)

    @property
    def step_counts(self) -> tuple[int, int]:
        """The fewest and the most steps from the origin that are in the range."""
        assert self.step is not None
        low, high = ((end - self.origin) / self.step for end in (self.low, self.high))
        return math.ceil(low - 1e-9), math.floor(high + 1e-9)

    @property
    def coarseness(self) -> float:
        """About what share of the range lies between two values that can be set."""
        if self.values:
            return 1 / len(self.values)
        return self.step / (self.high - self.low) if self.step and self.high > self.low else 0.0

    def snapped(self, values: Array) -> Array:
        """Round to the nearest values that can be set."""
        if self.values:
            listed = np.array(self.values)
            return listed[np.abs(np.subtract.outer(self.to_shares(values), self.to_shares(listed))).argmin(axis=1)]
        if self.step:
            counts = np.rint((values - self.origin) / self.step).clip(*self.step_counts)
            return _to_digits(self.origin + self.step * counts, 12, max(abs(self.low), abs(self.high), self.step))
        inside = values.clip(self.low, self.high)
        return _to_digits(inside, LOG_DIGITS, inside).clip(self.low, self.high)


@dataclass(frozen=True)
class Levels:
    """A category. In a run, it is the place of its level among the `levels`."""

    name: str
    levels: tuple[str, ...]

    def drawn(self, shares: Array) -> Array:
        return np.floor(shares * len(self.levels)).clip(0, len(self.levels) - 1)


Factor = Range | Levels


def usual_step(low: float, high: float) -> float:
    """Choose the power of ten that cuts a range into 100 to 1,000 steps."""
    return float(f"1e{math.floor(math.log10((high - low) / 100) + 1e-9)}")


def _to_digits(values: Array, digits: int, size: Array | float) -> Array:
    """Round to so many digits of a number of this size, so that the result is the float which its text spells."""
    powers = digits - 1 - np.floor(np.log10(size))
    scales = 10.0 ** np.abs(powers)
    return np.where(powers >= 0, np.rint(values * scales) / scales, np.rint(values / scales) * scales) + 0.0
