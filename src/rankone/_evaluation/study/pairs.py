"""Held-out scores that can be ranked against each other, from leaving out a row of every class at once.

Left out alone, a row makes its own class rarer, and so lowers its own score. On a small table that drags the
pooled AUC far down.
"""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from rankone._evaluation.statistics.measures import HeldRows, against_the_rest
from rankone._evaluation.study.dataset import Dataset
from rankone._evaluation.study.plan import TOL
from rankone._models.base.decisions import logits_behind
from rankone._models.base.family import Family
from rankone._models.base.scorer import Accuracy


def with_paired_ranks(held: HeldRows, family: Family, estimator: Any, data: Dataset) -> HeldRows:
    """Replace the scores by which `held` ranks its rows. If a fit fails, return `held` itself."""
    sizes = np.bincount(held.y)
    order = np.random.default_rng(0).permutation(len(held.y))
    ranks = np.full_like(held.ranks, np.nan)
    # Each round makes as many pairs as the rarest class has rows, until every row has been in one.
    count = sizes.min()
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):
        for start in range(0, sizes.max(), count):
            # The rows that are in no pair leave together, and are not looked at.
            groups = np.full(len(held.y), count)
            for code in range(len(sizes)):
                members = order[held.y[order] == code]
                groups[members.take(start + np.arange(count), mode="wrap")] = np.arange(count)
            scorer = family.scorer(clone(estimator), data.features.X, data.target.values, data.weights, groups)
            odds = against_the_rest(logits_behind(scorer.score({}, Accuracy(TOL)).result.decision))
            ranks = np.where(np.isnan(ranks) & (groups < count), odds, ranks)
        return replace(held, ranks=ranks)
    return held
