"""Strategies that look for the best value: an upper confidence bound, in batches that allow for their own picks.

A pick, like a pending run, lowers the variance around it and leaves the means alone (GP-BUCB, of Desautels, Krause
and Burdick), so the next pick tends to lie elsewhere.
"""

from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtr, stdtrit

from rankone._core.types import Array, Stored
from rankone._picking.strategies.context import QueryContext
from rankone._picking.strategies.standard import Picks, Strategy, explore

SHORTLIST = 600
N_DRAWS = 2000
# The bound is the mean plus 1 + EARLY_BOLDNESS/labels standard errors, since a few labels understate the errors.
EARLY_BOLDNESS = 25.0
FEWEST_FOR_INTERVAL = 10
# Picks seek out where the model is too hopeful, so an interval is widened by 1 + EARLY_DOUBT/labels.
EARLY_DOUBT = 8.0
# The posterior is far too sure that nothing better is left. These map its log-odds to those that simulated searches
# bore out, on smooth, peaked, wavy and real surfaces. The benchmark `coverage` checks them on other draws.
TRUST = 0.48
NEXT_SHIFT = -0.49
ANY_SHIFT = 0.62
LEAST_CHANCE = 1 / 800


class Maximize(Strategy):
    """The row that may lie furthest above the typical label, for its cost."""

    needs_amounts = needs_variances = row_wise = True
    sign = 1.0

    def n_nominees(self, count: int) -> int:
        return count + SHORTLIST

    def scores(self, context: QueryContext) -> Array:
        return self._promise(context, *context.predictions())

    def picks(self, context: QueryContext) -> Picks:
        if context.model is None:
            # A grid has many first batches that are as good as each other, and the seed chooses among them.
            yield from explore(context, 1 + context.pool.random_keys(len(context.weights)))
            return
        means, variances = context.predictions()
        ranks = context.per_cost(self._promise(context, means, variances))
        candidates = context.candidates
        while len(rows := candidates.shortlist(ranks, SHORTLIST)):
            covariances = context.covariances(rows, len(rows))[0]
            left = np.ones(len(rows), dtype=bool)
            for _ in range(-(-len(rows) // 2)):
                gains = self._promise(context, means[rows], covariances.diagonal())
                best = int(np.where(left, gains if context.costs is None else gains / context.costs[rows], -1).argmax())
                candidates.take(rows[best])
                yield int(rows[best]), float(gains[best])
                left[best], column = candidates.repeats, covariances[:, best].copy()
                covariances -= np.outer(column, column / (1 + max(column[best], 0.0)))
        # Only copies of the rows in hand are left.
        while (row := candidates.take_best(ranks)) is not None:
            yield row, np.nan

    def _promise(self, context: QueryContext, means: Array, variances: Array) -> Array:
        """Work out how far the bound is above the median label.

        If no bound is, as when a hill has been used up, or if the labels are all alike, the least known row leads.
        """
        noise = context.model.noise_variance_
        labels = context.labels
        errors = np.sqrt(np.maximum(variances, 0.0))
        if not 0 < noise < np.inf or not np.ptp(labels):
            return errors
        errors = np.sqrt(noise) * errors
        rises = self.sign * (means - np.median(labels)) + (1 + EARLY_BOLDNESS / len(labels)) * errors
        return np.maximum(rises, errors / 100)


class Minimize(Maximize):
    """The row that may lie furthest below the typical label, for its cost."""

    sign = -1.0


def chances_of_better(context: QueryContext, sign: float, best: float) -> tuple[float, float] | None:
    """Estimate the chance that the likeliest run left beats the `best` value, and that any run left does."""
    model = context.model
    rows = np.flatnonzero(context.candidates.available)
    if model is None or len(context.labels) < FEWEST_FOR_INTERVAL or not 0 < model.noise_variance_ < np.inf:
        return None
    if not len(rows):
        return 0.0, 0.0
    means, variances = context.predictions()
    noise = np.sqrt(model.noise_variance_)
    leads = sign * (means - best) / noise
    chances = ndtr(leads[rows] / np.sqrt(1 + variances[rows]))
    order = np.argsort(-chances)
    likeliest = rows[order[:SHORTLIST]]
    spreads, axes = np.linalg.eigh(context.covariances(likeliest, len(likeliest))[0])
    draws = np.random.default_rng(0).normal(size=(N_DRAWS, len(likeliest))) @ (axes * np.sqrt(1 + spreads.clip(0))).T
    # The unlikely rest count as independent.
    none = (leads[likeliest] + draws <= 0).all(axis=1).mean() * np.prod(1 - chances[order[SHORTLIST:]])
    return recalibrated_chances(chances.max(), 1 - none, len(rows))


def recalibrated_chances(of_likeliest: float, of_any: float, n_runs: int) -> tuple[float, float]:
    """Turn a posterior's chances of a better run into those that simulations bore out."""
    chance_next = _recalibrated(of_likeliest, NEXT_SHIFT)
    return chance_next, max(_recalibrated(of_any, ANY_SHIFT), chance_next) if n_runs > 1 else chance_next


def interval_reach(n_labels: int) -> float:
    """Give the half width of a run's 95% interval, in standard errors. It is NaN while the labels are too few."""
    if n_labels < FEWEST_FOR_INTERVAL:
        return np.nan
    return float((1 + EARLY_DOUBT / n_labels) * stdtrit(n_labels - 1, 0.975))


def _recalibrated(chance: float, shift: float) -> float:
    return float(expit(TRUST * logit(np.clip(chance, LEAST_CHANCE, 1 - LEAST_CHANCE)) + shift))


def run_intervals(model: Any, X: Stored, n_labels: int) -> Array:
    """Give 95% intervals for new measurements, as (rows, 2). They are NaN while the labels are too few to give one."""
    if model is None or n_labels < FEWEST_FOR_INTERVAL or not X.shape[0] or not 0 < model.noise_variance_ < np.inf:
        return np.full((X.shape[0], 2), np.nan)
    means, errors = model.predict(X, return_std=True)
    half_widths = interval_reach(n_labels) * np.sqrt(errors**2 + model.noise_variance_)
    return np.column_stack([means - half_widths, means + half_widths])
