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
        yield from reduce_evenly(band, context, covariances)


def stand_for_the_pool(context: QueryContext) -> Picks:
    """Pick the rows that bring the labelled ones closest to the pool's distribution, by kernel herding.

    A linear model is seldom right, and is then best fitted to rows like those that it must predict.
    """
    for band, reference in _draws(context):
        held = np.r_[context.counted, context.taken].astype(np.intp)[-MOST_HERDED:]
        rows = context.space.matrix.rows(np.r_[band, reference, held])
        reference_end = len(band) + len(reference)
        rows = Scaling.of(rows[len(band) : reference_end], np.ones(len(reference))).standardised(rows)
        distances = np.split(cdist(rows[: len(band)], rows, "cityblock"), [len(band), reference_end], axis=1)
        typical_distance = distances[1].mean() or 1.0
        # How alike each row of the band is to the band, to the pool, and to the rows that are held.
        to_band, to_pool, to_held = (np.exp(-distance / typical_distance) for distance in distances)
        mean_to_pool = to_pool.mean(axis=1)
        sum_to_held = to_held.sum(axis=1)
        is_open = np.ones(len(band), dtype=bool)
        for n_picked in range(_half_of(band)):
            gains = mean_to_pool - sum_to_held / (len(held) + n_picked + 1)
            gains -= gains.min()
            ranks = gains if context.costs is None else gains / context.costs[band]
            best = int(np.where(is_open, ranks, -1).argmax())
            is_open[best] = context.candidates.repeats
            sum_to_held = sum_to_held + to_band[best]
            context.candidates.take(band[best])
            yield int(band[best]), float(gains[best])


def _draws(context: QueryContext) -> Iterator[tuple[Array, Array]]:
    """Yield distinct rows that may be picked, and rows that stand for the pool, for as long as any are left."""
    n_rows = len(context.weights)
    available = context.candidates.available
    while True:
        drawn = np.zeros(n_rows)
        reference = context.pool.reference(n_rows)
        drawn[context.pool.reference(n_rows)] = 1.0
        band = context.candidates.shortlist(drawn, max(1, int(drawn @ available)))
        if not len(band):
            return
        yield band, reference


def _half_of(band: Array) -> int:
    """Count half of the rows, rounded up."""
    return (len(band) + 1) // 2


def reduce_evenly(band: Array, context: QueryContext, covariances: Array) -> Picks:
    """Pick half of the band by `reduce_greedily`, with equal stakes, unit noise, and no distrust or discount."""
    n_reference = len(covariances) - len(band)
    stakes = np.full(n_reference, 1 / n_reference)
    ones = np.ones(len(band))
    return reduce_greedily(
        band, _half_of(band), context, covariances, stakes, noise=ones, distrust=np.zeros(len(band)), discounts=ones
    )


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

    `covariances` has a column for each row of the band, and rows for those and then for the ones with `stakes`,
    which say how much each one's variance matters. `noise` is the variance of each label in the band. `distrust` adds
    to it, and `discounts` divide the gains, but both only while a row is being chosen.
    """
    in_band = slice(len(band))
    is_open = np.ones(len(band), dtype=bool)
    costs = discounts if context.costs is None else discounts * context.costs[band]
    for _ in range(min(count, len(band))):
        variances = np.maximum(covariances[in_band].diagonal(), 0)
        gains = stakes @ covariances[len(band) :] ** 2 / (noise + distrust + variances)
        best = int(np.where(is_open, gains / costs, -np.inf).argmax())
        is_open[best] = context.candidates.repeats
        context.candidates.take(band[best])
        yield int(band[best]), float(gains[best])
        column = covariances[:, best].copy()
        covariances -= np.outer(column, column[in_band] / (noise[best] + variances[best]))
