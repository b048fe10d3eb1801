"""Columns that alone give the target away, as a copy of it or a later consequence does.

Sorted by such a column, neighbouring rows agree on the target. This sees any mapping from the column to
the target, and a column that is filled in for only one class.
"""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from rankone._tables import cells
from rankone._tables.dates import to_days
from rankone._tables.kinds import CATEGORY, DATE
from rankone._tables.target import Target
from rankone._types import Array

MOST_ROWS = 4000
BLOCK = 256
# Neighbours' disagreement, as a share of what chance gives: about 1% of classes wrong, or R² above 0.995.
CLASS_SHARE, AMOUNT_SHARE = 0.04, 0.005


def giveaways(frame: pd.DataFrame, kinds: dict[str, str], target: Target) -> list[str]:
    if len(kinds) < 2:
        return []
    # Shuffled, so that a file sorted by its target does not put equal labels side by side within a tie.
    rows = np.random.default_rng(0).permutation(len(frame))[:MOST_ROWS]
    frame, y = frame.iloc[rows], target.values[rows]
    y = rankdata(y) if target.is_numeric else pd.factorize(y)[0]
    keys = frame.assign(
        **{
            name: to_days(frame[name]) if kind == DATE else cells.categories(frame[name])[0]
            for name, kind in kinds.items()
            if kind in (CATEGORY, DATE)
        }
    ).to_numpy(dtype=np.float64)
    unordered = np.array([kinds[name] == CATEGORY for name in frame.columns])
    # Among many columns, one can order a few rows by luck.
    enough = 5 + np.log2(len(kinds)) / 2
    found = [
        _predicts(keys[:, start : start + BLOCK], unordered[start : start + BLOCK], y, target.is_numeric, enough)
        for start in range(0, len(kinds), BLOCK)
    ]
    return list(frame.columns[np.concatenate(found)])


def _predicts(keys: Array, unordered: Array, y: Array, is_numeric: bool, enough: float) -> Array:
    keys = np.where(np.isnan(keys), np.inf, keys)
    order = np.argsort(keys, axis=0, kind="stable")
    keys, sorted_y = np.take_along_axis(keys, order, axis=0), y[order]
    if is_numeric:
        apart, by_chance = np.diff(sorted_y, axis=0) ** 2, (sorted_y[1:] - y.mean()) ** 2 + y.var()
        steps, share = np.sum(np.diff(np.unique(y)) ** 2), AMOUNT_SHARE
    else:
        apart, by_chance = sorted_y[1:] != sorted_y[:-1], 1 - (np.bincount(y) / len(y))[sorted_y[1:]]
        steps, share = y.max(), CLASS_SHARE

    def agree(pairs: Array, unavoidable: float) -> Array:
        expected = (pairs * by_chance).sum(axis=0)
        evidence = (expected - unavoidable) / (4 * y.var() if is_numeric else 1)
        # The pairs must speak for most of the target's variety, which a rare class can be all of.
        covers = (evidence >= enough) & (expected > 0.6 * by_chance.sum(axis=0))
        return covers & ((pairs * apart).sum(axis=0) - unavoidable <= share * expected)

    # As codes, only rows with the same value are neighbours.
    as_codes = agree(keys[1:] == keys[:-1], 0)
    return as_codes | (~unordered & agree(np.ones_like(by_chance), steps))
