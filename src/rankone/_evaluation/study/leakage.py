"""Columns that alone give the target away, as a copy of it or a later consequence does.

Sorted by such a column, neighbouring rows agree on the target. This sees any mapping from the column to
the target, and a column that is filled in for only one class.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from rankone._core.types import Array
from rankone._features.columns.base import Column
from rankone._targets.target import Target

MOST_ROWS = 4000
BLOCK = 256
# Neighbours' disagreement, as a share of what chance gives: about 1% of classes wrong, or R² above 0.995.
CLASS_SHARE = 0.04
AMOUNT_SHARE = 0.005


def leaking_columns(columns: list[Column], parsed: Mapping[str, pd.Series], target: Target) -> list[str]:
    n_columns = len(columns)
    columns = [column for column in columns if column.kind != "text"]
    if n_columns < 2 or not columns:
        return []
    # Shuffled, so that a file sorted by its target does not put equal labels side by side within a tie.
    rows = np.random.default_rng(0).permutation(len(target.values))[:MOST_ROWS]
    y = rankdata(target.values[rows]) if target.is_numeric else pd.factorize(target.values[rows])[0]
    keys = np.column_stack([_keys(column, parsed[column.name], rows) for column in columns])
    unordered = np.array([not column.is_ordered for column in columns])
    # Among many columns, one can order a few rows by luck.
    enough = 5 + np.log2(len(columns)) / 2
    found = [
        _predicts(keys[:, start : start + BLOCK], unordered[start : start + BLOCK], y, target.is_numeric, enough)
        for start in range(0, len(columns), BLOCK)
    ]
    return [columns[place].name for place in np.flatnonzero(np.concatenate(found))]


def _keys(column: Column, parsed: pd.Series, rows: Array) -> Array:
    return column.numbers(parsed)[rows] if len(rows) == len(parsed) else column.numbers(parsed.iloc[rows])


def _predicts(keys: Array, unordered: Array, y: Array, is_numeric: bool, enough: float) -> Array:
    keys = np.where(np.isnan(keys), np.inf, keys)
    order = np.argsort(keys, axis=0, kind="stable")
    keys = np.take_along_axis(keys, order, axis=0)
    sorted_y = y[order]
    if is_numeric:
        apart = np.diff(sorted_y, axis=0) ** 2
        by_chance = (sorted_y[1:] - y.mean()) ** 2 + y.var()
        steps = np.sum(np.diff(np.unique(y)) ** 2)
        share = AMOUNT_SHARE
    else:
        apart = sorted_y[1:] != sorted_y[:-1]
        by_chance = 1 - (np.bincount(y) / len(y))[sorted_y[1:]]
        steps = y.max()
        share = CLASS_SHARE

    def agree(pairs: Array, unavoidable: float) -> Array:
        expected = (pairs * by_chance).sum(axis=0)
        evidence = (expected - unavoidable) / (4 * y.var() if is_numeric else 1)
        # The pairs must speak for most of the target's variety, which a rare class can be all of.
        covers = (evidence >= enough) & (expected > 0.6 * by_chance.sum(axis=0))
        return covers & ((pairs * apart).sum(axis=0) - unavoidable <= share * expected)

    # As codes, only rows with the same value are neighbours.
    as_codes = agree(keys[1:] == keys[:-1], 0)
    return as_codes | (~unordered & agree(np.ones_like(by_chance), steps))
