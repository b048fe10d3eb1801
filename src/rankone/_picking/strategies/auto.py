"""The default strategy: variance reduction among the closest calls, with some random rows if the model is poor."""

import numpy as np

from rankone._core.types import Array
from rankone._picking.strategies.context import QueryContext
from rankone._picking.strategies.covering import lower_the_variance, reduce_evenly, reduce_greedily, stand_for_the_pool
from rankone._picking.strategies.information import Information
from rankone._picking.strategies.standard import Margin, Picks, explore

# The share of the pool that is searched when labels and unknowns both number 30.
BAND_SHARE = 0.02
WIDEST_BAND = 600
MOST_ENTRIES = 60_000
MOST_RANDOM = 0.6
# A linear model is least right far out, so a label there counts as this much noisier for each unit of outlier score.
OUTLIER_NOISE = 20.0
# Within the band, a gain is discounted by this power of the row's closeness to the boundary.
CLOSENESS_POWER = 10
# A Gaussian process's boundary can move anywhere, so its band stays wide, and closeness counts for less.
CURVED_SHARE = 0.15
CURVED_CLOSENESS_POWER = 3
# It has no fixed number of unknowns, and is trusted as a linear model with this many would be.
CURVED_UNKNOWNS = 30
MANY_CLASSES = 12
MANY_SHARE = 0.3


class Auto(Margin):
    """The default strategy. It explores until there is a model.

    Then it picks near a classifier's boundary, or covers the pool for a regression.
    """

    needs_classifier = False
    needs_model = False
    needs_variances = True
    uses_process = True

    def scores(self, context: QueryContext) -> Array:
        return np.zeros(len(context.weights)) if context.proba is None else super().scores(context)

    def is_greedy(self, *, has_model: bool) -> bool:
        return not has_model

    def n_nominees(self, count: int) -> int:
        return count + WIDEST_BAND

    def picks(self, context: QueryContext) -> Picks:
        if context.proba is not None and context.has_process and len(context.proba) > MANY_CLASSES:
            yield from self._among_the_closest(context)
        elif context.proba is not None:
            yield from self._near_the_boundary(context)
        elif context.has_model and context.has_process:
            yield from lower_the_variance(context)
        elif context.has_model:
            yield from stand_for_the_pool(context)
        else:
            yield from explore(context)
        # Random rows fill the rest of the batch.
        keys = context.per_cost(context.pool.random_keys(len(context.weights)))
        while (row := context.candidates.take_best(keys)) is not None:
            yield row, np.nan

    def _among_the_closest(self, context: QueryContext) -> Picks:
        """Pick from among the closest calls.

        With many classes, a close call is mostly a row like none that is labelled, so the best stand for most.
        """
        uncertainty = context.per_cost(self.scores(context))
        width = int(np.clip(MANY_SHARE * context.pool.size(len(uncertainty)), 2 * context.batch_size, WIDEST_BAND))
        while len(band := context.candidates.shortlist(uncertainty, width)):
            covariances = context.covariances(band, len(band))[0]
            # The band is its own reference.
            yield from reduce_evenly(band, context, np.vstack([covariances, covariances]))

    def _near_the_boundary(self, context: QueryContext) -> Picks:
        """Pick from a band of the closest calls. Stop short of a full batch by the number to be picked at random."""
        assert context.proba is not None and context.logits is not None
        uncertainty = context.per_cost(self.scores(context))
        # The more labels there are for each unknown, the more the boundary can be trusted, and the narrower the band.
        unknowns = context.space.matrix.width * (len(context.proba) - 1)
        share = BAND_SHARE * (30 / len(context.counted)) * (unknowns / 30) ** 0.3
        if context.has_process:
            unknowns = CURVED_UNKNOWNS
            share = CURVED_SHARE
        confidence, class_shares = context.pool.mean_probabilities(context.proba)
        random_share = _random_share(confidence, class_shares, len(context.counted) / unknowns)
        n_chosen = context.batch_size - context.pool.random.binomial(context.batch_size, random_share)
        for start in range(0, n_chosen, WIDEST_BAND // 2):
            count = min(n_chosen - start, WIDEST_BAND // 2)
            width = min(share * context.pool.size(len(uncertainty)), _most_rows(context))
            band = context.candidates.shortlist(uncertainty, int(max(10, 2 * count, width)))
            if len(band):
                yield from _spread_over(band, count, context, context.logits, context.proba)


def _most_rows(context: QueryContext) -> int:
    """Say how many rows' covariances are quick to find. Long texts take the most work."""
    entries = getattr(context.X, "nnz", 0) / len(context.weights) if context.has_process else 0
    return int(np.clip(MOST_ENTRIES / max(entries, 1), 50, WIDEST_BAND))


def _random_share(confidence: float, shares: Array, labels_per_unknown: float) -> float:
    """Choose the share of picks to make at random.

    A model that has had enough labels, yet expects many errors and little gain over guessing, is the wrong model.

    Its boundary is then a poor guide, and rows from anywhere teach it more. The level of error matters
    too: with a rare class a good model also gains little over guessing, and its boundary finds that class.
    """
    error = 1 - confidence
    weakness = error / max(1 - shares.max(), 1e-12)
    signs = np.clip([(weakness - 0.4) / 0.4, (error - 0.15) / 0.1, labels_per_unknown / 2], 0, 1)
    return MOST_RANDOM * float(signs.prod())


def _spread_over(band: Array, count: int, context: QueryContext, logits: Array, proba: Array) -> Picks:
    """From the band, take the rows that most settle the decisions still in doubt across the pool.

    Each row stands for the log-odds between its two likeliest classes. Labelling one lowers the
    variance of the others by their squared covariance, and a row matters by its chance of flipping.
    """
    reference = context.pool.reference(proba.shape[1])
    if len(reference) > _most_rows(context):
        reference = context.pool.random.choice(reference, _most_rows(context), replace=False)
    rows = np.r_[band, reference]
    in_band = slice(len(band))
    first, second = np.argsort(-logits[:, rows], axis=0)[:2]
    covariances, variances = _log_odds_covariances(context, proba, rows, first, second, len(band))

    # The curvature that a row should have, allowing for the uncertainty of its log-odds.
    softening = 1 / np.sqrt(1 + np.pi * variances / 8)
    odds = np.exp(-(logits[first, rows] - logits[second, rows]) * softening)
    curvatures = np.maximum(odds / (1 + odds) ** 2 * (proba[first, rows] + proba[second, rows]), 1e-12)
    stakes = (curvatures * softening)[len(band) :] / len(reference)
    noise = 1 / curvatures[in_band]
    distrust = OUTLIER_NOISE * context.space.outlier_scores(band)
    gaps = (logits[first, rows] - logits[second, rows])[in_band]
    power = CURVED_CLOSENESS_POWER if context.has_process else CLOSENESS_POWER
    discounts = np.cosh(np.minimum(gaps, 30) / 2) ** (2 * power)
    return reduce_greedily(band, count, context, covariances, stakes, noise, distrust, discounts)


def _signs(first: Array, second: Array, code: Array | int) -> Array:
    """Give a class's sign in each row's log-odds: 1 if it is the likeliest, −1 if it is second, and otherwise 0."""
    return (first == code).astype(np.float64) - (second == code).astype(np.float64)


def _log_odds_covariances(
    context: QueryContext, proba: Array, rows: Array, first: Array, second: Array, n_columns: int
) -> tuple[Array, Array]:
    """Give covariances with the leading `n_columns` rows, and variances. Each class's weights count as independent."""
    if context.has_process:
        # Its classes share one covariance. A label on the boundary has the noise 4, in log-odds.
        covariances, variances = context.covariances(rows, n_columns)
        signs = _signs(first[:, None], second[:, None], np.arange(len(proba)))
        return 2 * covariances * (signs @ signs[:n_columns].T), 4 * variances
    if len(proba) == 2:
        return context.covariances(rows, n_columns)
    features = context.space.matrix.rows(rows)
    covariances = np.zeros((len(rows), n_columns))
    variances = np.zeros(len(rows))
    for k, chances in enumerate(proba[:, context.counted]):
        signs = _signs(first, second, k)
        used = np.flatnonzero(signs)
        information = Information(context.space, context.counted, chances * (1 - chances))
        whitened = information.whiten(features[used]) * signs[used, None]
        covariances[np.ix_(used, used[used < n_columns])] += whitened @ whitened[used < n_columns].T
        variances[used] += np.vecdot(whitened, whitened)
    return covariances, variances
