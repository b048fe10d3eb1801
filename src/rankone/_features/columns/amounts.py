"""Columns that become one standardised number each."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from rankone._core.types import Array
from rankone._features.blocks import Unseen
from rankone._features.columns.plain import Feature, PlainColumn
from rankone._features.summaries import Numbers
from rankone._tables.cells import (
    MISSING_NUMBER,
    distinct,
    name_key,
)


@dataclass(frozen=True)
class Amount(PlainColumn):
    """A subclass says which cells it `recognises`, and how to `parse` them into floats. A gap takes the median."""

    is_ordered = True
    filling = "number", "filled in with the training median"

    median: float = np.nan
    mean: float = np.nan
    deviation: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @property
    def is_fitted(self) -> bool:
        return not np.isnan(self.mean)

    def numbers(self, parsed: pd.Series) -> Array:
        return parsed.to_numpy(dtype=np.float64)

    def summarise(self, parsed: pd.Series) -> Numbers:
        return Numbers.of(self.numbers(parsed))

    def flaw(self, summary: Numbers) -> str | None:
        if not summary.n_filled:
            return "empty"
        return None if summary.low < summary.high else "constant"

    def fitted(self, summary: Numbers) -> Self:
        filled = summary.filled_in()
        deviation = float(np.sqrt(filled.squares / filled.n_rows)) or 1.0
        low = float(summary.low)
        median = float(summary.median)
        high = float(summary.high)
        return replace(self, median=median, mean=float(filled.mean), deviation=deviation, low=low, high=high)

    def is_far(self, parsed: pd.Series) -> Array:
        """Say which values lie further beyond the training range than that range is wide."""
        if np.isnan(self.low):
            # A model in format 1 has no range.
            return np.abs(self.numbers(parsed) - self.mean) > 10 * self.deviation
        return np.abs(self.numbers(parsed) - (self.low + self.high) / 2) > 1.5 * (self.high - self.low)

    def shown(self, value: float) -> float | str:
        """Show one of its `numbers`, as a reader would know it."""
        return value

    @property
    def features(self) -> list[Feature]:
        return [Feature(self.name, self.median, self.mean, self.deviation)]

    def encode(self, parsed: pd.Series, unseen: Unseen) -> Array:
        return self.numbers(parsed)[:, None]


def filled_values(cells: pd.Series) -> tuple[list[object], Array, int]:
    """List the distinct values that do not stand for a gap. Also count each of them, and all the non-empty cells."""
    codes, values = distinct(cells)
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    places = [place for place, value in enumerate(values) if name_key(value) not in MISSING_NUMBER]
    return [values[place] for place in places], counts[places], int(counts.sum())
