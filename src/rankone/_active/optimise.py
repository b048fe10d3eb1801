"""Strategies that look for the best value: expected improvement, in batches that allow for their own picks.

A pick, like a pending run, lowers the variance around it and leaves the means alone (the "kriging believer" of
Ginsbourger, Le Riche and Carraro, 2010), so the next pick tends to lie elsewhere.
"""

from typing import Any

import numpy as np
from scipy.special import erfcx, stdtrit

from rankone._active.context import QueryContext
from rankone._active.strategies import Picks, Strategy, explore
from rankone._types import Array

SHORTLIST = 600
# The value to improve on, as a quantile of the labels. The very best may have been luck.
BAR = 0.9
BOLD = 1.0
FEWEST_FOR_INTERVAL = 10
UCB = False


class Maximize(Strategy):
    """The row whose value is expected to rise furthest above the best labels."""

    needs_amounts = needs_variances = row_wise = True
    sign = 1.0

    def n_nominees(self, count: int) -> int:
        return count + SHORTLIST

    def scores(self, context: QueryContext) -> Array:
        return self._improvements(context, *context.predictions())

    def picks(self, context: QueryContext) -> Picks:
        if context.model is None:
            yield from explore(context)
            return
        means, variances = context.predictions()
        ranks, candidates = context.per_cost(self._improvements(context, means, variances)), context.candidates
        while len(rows := candidates.shortlist(ranks, SHORTLIST)):
            covariances, left = context.covariances(rows, len(rows))[0], np.ones(len(rows), dtype=bool)
            for _ in range(-(-len(rows) // 2)):
                gains = self._improvements(context, means[rows], covariances.diagonal())
                best = int(np.where(left, gains if context.costs is None else gains / context.costs[rows], -1).argmax())
                left[best], column = candidates.repeats, covariances[:, best].copy()
                covariances -= np.outer(column, column / (1 + max(column[best], 0.0)))
                candidates.take(rows[best])
                yield int(rows[best]), float(gains[best])
        # Only copies of the rows in hand are left.
        while (row := candidates.take_best(ranks)) is not None:
            yield row, np.nan

    def _improvements(self, context: QueryContext, means: Array, variances: Array) -> Array:
        """In the target's units. Until the labels say how noisy they are, the least known row is the most promising."""
        noise, spreads = context.model.noise_variance_, np.sqrt(np.maximum(variances, 1e-12))
        if not 0 < noise < np.inf or not np.ptp(context.labels):
            return spreads
        spreads = spreads * np.sqrt(noise) * BOLD
        if UCB:
            return np.maximum(self.sign * means + spreads - (self.sign * context.labels).min(), 0)
        shortfalls = (np.quantile(self.sign * context.labels, BAR) - self.sign * means) / spreads
        # E max(Z − s, 0), in a form that does not cancel far out. Past 30 it falls only slowly, to keep the order.
        far = np.abs(shortfalls).clip(max=30)
        tail = np.exp(-(far**2) / 2) * (1 / np.sqrt(2 * np.pi) - far * erfcx(far / np.sqrt(2)) / 2)
        return spreads * (np.maximum(-shortfalls, 0) + tail / np.maximum(shortfalls - 29, 1))


class Minimize(Maximize):
    """The row whose value is expected to fall furthest below the best labels."""

    sign = -1.0


def run_intervals(model: Any, X: Array, n_labels: int) -> Array:
    """(rows, 2): 95% intervals for new measurements. They are NaN while the labels are too few to give one."""
    if model is None or n_labels < FEWEST_FOR_INTERVAL or not len(X) or not 0 < model.noise_variance_ < np.inf:
        return np.full((len(X), 2), np.nan)
    means, errors = model.predict(X, return_std=True)
    half_widths = stdtrit(n_labels - 1, 0.975) * np.sqrt(errors**2 + model.noise_variance_)
    return np.column_stack([means - half_widths, means + half_widths])
