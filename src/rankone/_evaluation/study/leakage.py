"""Columns that alone give the target away, as a copy of it or a later consequence does.

Sorted by such a column, neighbouring rows agree on the target. This sees any mapping from the column to
the target, and a column that is filled in for only one class.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from rankone._core.types import Array
from rankone._features.blocks import Parsed
from rankone._features.columns.base import Column
from rankone._features.table_encoding import TableEncoding
from rankone._targets.base import Target

MOST_ROWS = 4000
BLOCK = 256
# Neighbours' disagreement, as a share of what chance gives: about 1% of classes wrong, or R² above 0.995.
CLASS_SHARE = 0.04
AMOUNT_SHARE = 0.005


class _Neighbours(NamedTuple):
    """For each pair of neighbouring rows in each column's order, how far `apart` their labels are, and `by_chance`.

    Even a perfect order has so much disagreement `unavoidable`, where the label changes. `unit` is about one pair's
    worth, and a column leaks if the rest is under the `share` of what chance gives.
    """

    apart: Array
    by_chance: Array
    unavoidable: float
    unit: float
    share: float

    @classmethod
    def of_ranks(cls, y: Array, sorted_y: Array) -> "_Neighbours":
        by_chance = (sorted_y[1:] - y.mean()) ** 2 + y.var()
        unavoidable = np.sum(np.diff(np.unique(y)) ** 2)
        return cls(np.diff(sorted_y, axis=0) ** 2, by_chance, unavoidable, 4 * y.var(), AMOUNT_SHARE)

    @classmethod
    def of_codes(cls, y: Array, sorted_y: Array) -> "_Neighbours":
        by_chance = 1 - (np.bincount(y) / len(y))[sorted_y[1:]]
        return cls(sorted_y[1:] != sorted_y[:-1], by_chance, y.max(), 1.0, CLASS_SHARE)

    def agree(self, counted: Array, unavoidable: float, least_evidence: float) -> Array:
        """Say for each column whether the `counted` pairs agree far more than chance would have them."""
        expected = (counted * self.by_chance).sum(axis=0)
        are_enough = (expected - unavoidable >= least_evidence * self.unit) & (expected > 0)
        # The pairs must speak for most of the target's variety, which a rare class can be all of.
        are_typical = expected > 0.6 * self.by_chance.sum(axis=0)
        return are_enough & are_typical & ((counted * self.apart).sum(axis=0) - unavoidable <= self.share * expected)


def leaking_columns(encoding: TableEncoding, parsed: Parsed, target: Target) -> list[str]:
    """Name the plain columns that give the target away. A table's only column is not suspected."""
    columns = encoding.plain.columns
    if len(encoding.columns) < 2 or not columns:
        return []
    # Shuffled, so that a file sorted by its target does not put equal labels side by side within a tie.
    rows = np.random.default_rng(0).permutation(len(target.values))[:MOST_ROWS]
    if target.classes:
        y = pd.factorize(target.values[rows])[0]
        neighbours_of = _Neighbours.of_codes
    else:
        y = rankdata(target.values[rows])
        neighbours_of = _Neighbours.of_ranks
    # Among many columns, one can order a few rows by luck.
    least_evidence = 5 + np.log2(len(columns)) / 2
    leaks = []
    for start in range(0, len(columns), BLOCK):
        block = columns[start : start + BLOCK]
        keys = np.column_stack([_keys(column, parsed[column.name], rows) for column in block])
        keys = np.where(np.isnan(keys), np.inf, keys)
        order = np.argsort(keys, axis=0, kind="stable")
        keys = np.take_along_axis(keys, order, axis=0)
        neighbours = neighbours_of(y, y[order])
        leaks_as_codes = neighbours.agree(keys[1:] == keys[:-1], 0, least_evidence)
        leaks_in_order = neighbours.agree(np.ones_like(neighbours.by_chance), neighbours.unavoidable, least_evidence)
        for column, as_codes, in_order in zip(block, leaks_as_codes, leaks_in_order, strict=True):
            if as_codes or (in_order and column.is_ordered):
                leaks.append(column.name)
    return leaks


def _keys(column: Column, parsed: pd.Series, rows: Array) -> Array:
    """Give the numbers by which these rows are sorted. Taking rows from an array is quicker, if they are all wanted."""
    return column.numbers(parsed)[rows] if len(rows) == len(parsed) else column.numbers(parsed.iloc[rows])
