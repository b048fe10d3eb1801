"""All that an encoding needs to know of a column. The summaries of a column's parts add up to its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.types import Array
from rankone._tables import cells


@dataclass(frozen=True)
class Numbers:
    """Of the `n_filled` values: `squares` sums their distances from the mean. The median does not add up."""

    n_rows: int
    n_filled: int = 0
    low: float = np.inf
    high: float = -np.inf
    mean: float = 0.0
    squares: float = 0.0
    median: float = np.nan

    @classmethod
    def of(cls, values: Array, *, median: bool = True) -> Numbers:
        if not len(known := values[~np.isnan(values)]):
            return cls(len(values))
        mean = known.mean()
        middle = np.median(known) if median else np.nan
        return cls(len(values), len(known), known.min(), known.max(), mean, np.square(known - mean).sum(), middle)

    def __add__(self, other: Numbers) -> Numbers:
        n_filled = self.n_filled + other.n_filled
        gap = other.mean - self.mean
        share = other.n_filled / max(n_filled, 1)
        return Numbers(
            self.n_rows + other.n_rows,
            n_filled,
            min(self.low, other.low),
            max(self.high, other.high),
            self.mean + share * gap,
            self.squares + other.squares + share * self.n_filled * gap**2,
        )

    def filled_in(self) -> Numbers:
        """Summarise the column as it would be with the median in each empty cell."""
        return self + Numbers(0, self.n_rows - self.n_filled, self.median, self.median, self.median)


@dataclass(frozen=True)
class Levels:
    """How often each spelling occurs; None if there were more than `most` of them. `key_of` gives its category."""

    n_rows: int
    spellings: Counter[str] | None
    key_of: Callable[[Any], str]
    most: float = np.inf

    @classmethod
    def of(cls, column: pd.Series, key_of: Callable[[Any], str], most: float = np.inf) -> Levels:
        codes, values = pd.factorize(column)
        if len(values) > most:
            return cls(len(column), None, key_of, most)
        spellings: Counter[str] = Counter()
        for value, count in zip(values.tolist(), np.bincount(codes[codes >= 0]).tolist(), strict=True):
            spellings[cells.spelling(value)] += count
        return cls(len(column), spellings, key_of, most)

    def __add__(self, other: Levels) -> Levels:
        both = None if self.spellings is None or other.spellings is None else self.spellings + other.spellings
        return replace(
            self, n_rows=self.n_rows + other.n_rows, spellings=None if both is None or len(both) > self.most else both
        )

    @cached_property
    def levels(self) -> dict[str, tuple[str, int]]:
        """By sorted key, each category's commonest spelling and its number of rows."""
        found: dict[str, tuple[str, int]] = {}
        for spelling, count in (self.spellings or Counter()).most_common():
            if key := self.key_of(spelling):
                shown, before = found.get(key) or (cells.tidy(spelling), 0)
                found[key] = shown, before + count
        return dict(sorted(found.items()))

    @property
    def n_filled(self) -> int:
        return sum(count for _, count in self.levels.values())
