"""Exact medians of columns that are in pieces: each pass bins a window, and the next narrows it to one bin."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rankone._core.types import Array
from rankone._features.summaries import Numbers

Window = tuple[float, float]


@dataclass(frozen=True)
class Bins:
    """How many values lie `below` a window, and in each of its bins the count, the least and the greatest."""

    below: int
    counts: Array
    lows: Array
    highs: Array

    @classmethod
    def of(cls, values: Array, window: Window, n_bins: int) -> Bins:
        low, high = window
        inside = np.sort(values[(values >= low) & (values <= high)])
        cuts = np.r_[0, np.searchsorted(inside, np.linspace(low, high, n_bins + 1)[1:-1]), len(inside)]
        counts = np.diff(cuts)
        padded = np.r_[inside, 0.0]
        lows = np.where(counts, padded[cuts[:-1]], np.inf)
        highs = np.where(counts, padded[cuts[1:] - 1], -np.inf)
        return cls(int(np.count_nonzero(values < low)), counts, lows, highs)

    def __add__(self, other: Bins) -> Bins:
        lows = np.minimum(self.lows, other.lows)
        highs = np.maximum(self.highs, other.highs)
        return Bins(self.below + other.below, self.counts + other.counts, lows, highs)

    def narrowed(self, summary: Numbers) -> Window:
        """Give the next window. One with no width is the median."""
        ranks = np.array([summary.n_filled - 1, summary.n_filled]) // 2 - self.below
        ends = np.cumsum(self.counts)
        if ranks[0] < 0 or ranks[1] >= ends[-1]:
            return summary.low, summary.high
        bins = np.searchsorted(ends, ranks, side="right")
        lows = self.lows[bins]
        highs = self.highs[bins]
        is_first = ranks == ends[bins] - self.counts[bins]
        is_last = ranks == ends[bins] - 1
        if (is_first | is_last).all():
            median = np.where(is_first, lows, highs).mean()
            return median, median
        return lows[0], highs[1]


def first_window(sample: Array) -> Window:
    """Give a window of four standard errors on each side of a sample's median."""
    known = sample[~np.isnan(sample)]
    if not len(known):
        return 0.0, 0.0
    half_width = min(0.5, 2 / np.sqrt(len(known)))
    low, high = np.quantile(known, [0.5 - half_width, 0.5 + half_width])
    return low, high
