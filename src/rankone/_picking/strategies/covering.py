"""Picks that cover the pool, from among some of its rows drawn at random."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from rankone._core.types import Array
from rankone._picking.strategies.context import QueryContext
from rankone._picking.strategies.standard import Picks
from rankone.kernels._mixture import Scaling

# Herding looks at so many of the rows in hand, the latest.
MOST_HERDED = 2000


def lower_the_variance(context: QueryContext) -> Picks:
    """Pick the rows that most lower a Gaussian process's mean variance over the pool."""
    for band, reference in _draws(context):
        covariances = context.covariances(np.r_[band, reference], len(band))[0]
        ones = np.ones(len(band))
        stakes = np.full(len(reference), 1 / len(reference))
        yield from reduce_greedily(band, -(-len(band) // 2), context, covariances, stakes, ones, 0 * ones, ones)


def stand_for_the_pool(context: QueryContext) -> Picks:
    """Pick the rows that bring the labelled ones closest to the pool's distribution, by kernel herding.

    A linear model is seldom right, and is then best fitted to rows like those that it must predict.
    """
    for band, reference in _draws(context):
        held = np.r_[context.counted, context.taken].astype(np.intp)[-MOST_HERDED:]
        rows = context.space.matrix.rows(np.r_[band, reference, held])
        parts = len(band), len(band) + len(reference)
        rows = Scaling.of(rows[slice(*parts)], np.ones(len(reference))).standardised(rows)
        distances = np.split(cdist(rows[: len(band)], rows, "cityblock"), parts, axis=1)
        among, to_pool, to_held = (np.exp(-distance / (distances[1].mean() or 1.0)) for distance in distances)
        wanted = to_pool.mean(axis=1)
        had = to_held.sum(axis=1)
        left = np.ones(len(band), dtype=bool)
        for count in range(len(held) + 1, len(held) + 1 - (-len(band) // 2)):
            gains = wanted - had / count
            gains -= gains.min()
            best = int(np.where(left, gains if context.costs is None else gains / context.costs[band], -1).argmax())
            left[best], had = context.candidates.repeats, had + among[best]
            context.candidates.take(band[best])
            yield int(band[best]), float(gains[best])


def _draws(context: QueryContext) -> Iterator[tuple[Array, Array]]:
    """Distinct rows that may be picked, and rows that stand for the pool, for as long as there are any."""
    n_rows = len(context.weights)
    available = context.candidates.available
    while True:
        drawn = np.zeros(n_rows)
        reference = context.pool.reference(n_rows)
        drawn[context.pool.reference(n_rows)] = 1.0
        if not len(band := context.candidates.shortlist(drawn, max(1, int(drawn @ available)))):
            return
        yield band, reference


def reduce_greedily(
    band: Array,
    count: int,
    context: QueryContext,
    covariances: Array,
    stakes: Array,
    noise: Array,
    distrust: Array,
    discounts: Array,
) -> Picks:
    """Pick rows of the band one by one, each for the variance that it removes where that matters.

    `covariances` has a column for each row of the band, and rows for those and then for the ones with `stakes`.
    """
    in_band = slice(len(band))
    left = np.ones(len(band), dtype=bool)
    costs = discounts if context.costs is None else discounts * context.costs[band]
    for _ in range(min(count, len(band))):
        variances = np.maximum(covariances[in_band].diagonal(), 0)
        gains = stakes @ covariances[len(band) :] ** 2 / (noise + distrust + variances)
        best = int(np.where(left, gains / costs, -np.inf).argmax())
        left[best] = context.candidates.repeats
        context.candidates.take(band[best])
        yield int(band[best]), float(gains[best])
        column = covariances[:, best].copy()
        covariances -= np.outer(column, column[in_band] / (noise[best] + variances[best]))
