"""Held-out scores that can be ranked against each other, from leaving out a row of every class at once.

Left out alone, a row makes its own class rarer, and so lowers its own score. On a small table that drags the
pooled AUC far down.
"""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone

from rankone._core.types import Array
from rankone._evaluation.search import LooSearchCV
from rankone._evaluation.statistics.measures import HeldRows, against_the_rest
from rankone._evaluation.study.dataset import Dataset, balanced_weights
from rankone._evaluation.study.plan import TOL
from rankone._models.base.decisions import logits_behind
from rankone._models.base.family import ERROR_RATE, Family
from rankone._models.base.scorer import Accuracy

N_TUNINGS = 3


def with_paired_ranks(
    held: HeldRows, family: Family, estimator: Any, data: Dataset, search: LooSearchCV | None
) -> HeldRows:
    """Replace the scores by which `held` ranks its rows. If a fit fails, return `held` itself."""
    # A penalty alone hardly changes a ranking. But a search over kernels, or by errors, finds one that flatters it.
    is_flattered = search is not None and (len(search.best_params_) > 1 or family.loss == ERROR_RATE)
    ranks = np.full_like(held.ranks, np.nan)
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):
        for pairs in _rounds(held.y):
            n_pairs = np.bincount(held.y).min()
            for wanted in np.array_split(np.arange(n_pairs), N_TUNINGS if is_flattered else 1):
                is_wanted = np.isin(pairs, wanted)
                if not (is_wanted & np.isnan(ranks[0])).any():
                    continue
                model = _tuned(search, estimator, data, ~is_wanted) if is_flattered else clone(estimator)
                scorer = family.scorer(model, data.features.X, data.target.values, data.weights, pairs)
                decision = scorer.score({}, Accuracy(TOL, may_refit=True)).result.decision
                odds = against_the_rest(logits_behind(decision))
                # Models with other settings score on other scales.
                odds = rankdata(odds, axis=1) if is_flattered else odds
                ranks = np.where(np.isnan(ranks) & is_wanted, odds, ranks)
        return replace(held, ranks=ranks)
    return held


def _rounds(y: Array) -> Iterator[Array]:
    """Deal the rows into pairs, again and again until every row has been in one.

    A round has as many pairs as the rarest class has rows. Its other rows share the next number.
    """
    sizes = np.bincount(y)
    order = np.random.default_rng(0).permutation(len(y))
    n_pairs = sizes.min()
    for start in range(0, sizes.max(), n_pairs):
        pairs = np.full(len(y), n_pairs)
        for code in range(len(sizes)):
            members = order[y[order] == code]
            pairs[members.take(start + np.arange(n_pairs), mode="wrap")] = np.arange(n_pairs)
        yield pairs


def _tuned(search: Any, estimator: Any, data: Dataset, rows: Array) -> Any:
    """Give an unfitted estimator, with the settings that the same search chooses on only these rows."""
    weights = balanced_weights(data) if getattr(estimator, "class_weight", None) else data.weights
    again = clone(search).fit(data.features.X[rows], data.target.values[rows], weights[rows])
    return clone(estimator).set_params(**again.best_params_)
