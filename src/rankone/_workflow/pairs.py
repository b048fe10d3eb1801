"""Held-out scores that can be ranked against each other, from leaving out a row of every class at once.

Left out alone, a row tilts the fit against its own class. On a small table that drags the pooled AUC far down.
"""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from rankone._families.base import Family
from rankone._models.decisions import logits_behind
from rankone._scorers.base import Accuracy
from rankone._statistics.measures import HeldRows, against_the_rest
from rankone._tables.dataset import Dataset

MOST_ROWS, MOST_ROUNDS = 100, 5


def with_paired_ranks(held: HeldRows, family: Family, estimator: Any, data: Dataset) -> HeldRows:
    """Elsewhere the tilt is slight, and `held` has been corrected for its main part."""
    if family.is_numeric or data.groups is not None or data.counts.n_labelled > MOST_ROWS:
        return held
    sizes, order = np.bincount(held.y), np.random.default_rng(0).permutation(len(held.y))
    if sizes.min() < 3 or sizes.max() > MOST_ROUNDS * sizes.min():
        return held
    ranks, count = np.full_like(held.ranks, np.nan), sizes.min()
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):
        for start in range(0, sizes.max(), count):
            # The rows that are in no pair leave together, and are not looked at.
            groups = np.full(len(held.y), count)
            for code in range(len(sizes)):
                groups[order[held.y[order] == code].take(start + np.arange(count), mode="wrap")] = np.arange(count)
            scorer = family.scorer(clone(estimator), data.features.X, data.target.values, data.weights, groups)
            odds = against_the_rest(logits_behind(scorer.score({}, Accuracy(1e-6)).result.decision))
            ranks = np.where(np.isnan(ranks) & (groups < count), odds, ranks)
        return replace(held, ranks=ranks)
    return held
