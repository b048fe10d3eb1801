"""Ways to choose a batch."""

from collections.abc import Iterator

import numpy as np

from rankone._core.types import Array
from rankone._picking.strategies.context import QueryContext
from rankone._picking.strategies.information import UNDETERMINED

Picks = Iterator[tuple[int, float]]

# While exploring, a label counts as this much noisier for each unit of outlier score above the mean.
EXPLORING_OUTLIER_NOISE = 2.0


class Strategy:
    """A rule for choosing rows. Subclass it, define `scores`, and give an instance as `strategy=`.

    Attributes
    ----------
    needs_model : bool, default=True
        Until the labels are enough to fit one, rows are then spread over the pool without `scores`.
    needs_classifier, needs_amounts, needs_variances : bool, default=False
        An estimator that is not a classifier, is not a regression, or gives no variances is then refused.
    row_wise : bool, default=False
        Set this if a row's score depends on no other row of the pool. Otherwise a Dask pool is refused.

    Examples
    --------
    >>> from scipy.stats import entropy
    >>> from rankone import ActiveLearner, LogisticRegression, Strategy, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> class Entropy(Strategy):
    ...     needs_classifier = row_wise = True
    ...
    ...     def scores(self, context):
    ...         return entropy(context.probabilities, axis=1)
    >>> learner = ActiveLearner(LogisticRegression(), X, strategy=Entropy())
    >>> learner.tell(range(10), y[:10])
    >>> learner.ask(2)
    array([84, 61])
    """

    needs_model = uses_costs = True
    needs_classifier = needs_amounts = needs_variances = uses_process = row_wise = False

    def scores(self, context: QueryContext) -> Array:
        """Say what a label for each row of `context.X` would be worth. Any costs divide it, so none may be negative.

        The context also has the fitted `model`, its `probabilities` (n_rows, n_classes), and `variances`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define scores.")

    def picks(self, context: QueryContext) -> Picks:
        """Yield rows with their scores, best first. The caller adds each to the tracker before it takes the next."""
        if self.needs_model and context.model is None:
            yield from explore(context)
            return
        scores = np.asarray(self.scores(context), dtype=np.float64)
        lowest_allowed = -1e300 if context.costs is None else 0
        if scores.shape != context.weights.shape or not (scores >= lowest_allowed).all():
            raise ValueError(
                f"{type(self).__name__}.scores must give one number a row: no NaN, or with costs, no negative."
            )
        ranks = context.per_cost(scores)
        while (row := context.candidates.take_best(ranks)) is not None:
            yield row, float(scores[row])

    def is_greedy(self, *, has_model: bool) -> bool:
        """Say whether a row's rank depends on the batch's earlier picks, which partitions must then replay."""
        return self.needs_model and not has_model

    def n_nominees(self, count: int) -> int:
        """Say how many of the best rows by `scores` a batch of `count` may draw on, if it is not greedy."""
        return count


class Random(Strategy):
    """The strategy that picks uniformly at random, whatever the costs."""

    needs_model = False
    uses_costs = False
    row_wise = True

    def n_nominees(self, count: int) -> int:
        return 0

    def picks(self, context: QueryContext) -> Picks:
        rows = np.flatnonzero(context.candidates.available)
        for lap in range(context.batch_size if context.candidates.repeats else 1):
            keys = context.pool.random_keys(len(context.weights), lap)
            for row in rows[np.argsort(-keys[rows])].tolist():
                yield row, np.nan


class Margin(Strategy):
    """The strategy that picks the row whose two likeliest classes are closest in probability."""

    needs_classifier = row_wise = True

    def scores(self, context: QueryContext) -> Array:
        """Give 1 less the gap between the two highest probabilities, without cancellation."""
        proba: Array = context.proba
        ordered = np.sort(proba, axis=0) if len(proba) > 2 else np.array([proba.min(axis=0), proba.max(axis=0)])
        return ordered[-2] + ordered[:-1].sum(axis=0)


class Variance(Strategy):
    """The strategy that picks the row that adds most to the determinant of the information."""

    needs_model = False
    needs_variances = True
    row_wise = True

    def is_greedy(self, *, has_model: bool) -> bool:
        return True

    def picks(self, context: QueryContext) -> Picks:
        unweighted = bool((context.weights == 1).all())
        while True:
            variances = context.tracker.variances
            gains = variances if unweighted else variances * context.weights
            row = context.candidates.take_best(
                gains if context.costs is None else np.log1p(np.maximum(gains, 0)) / context.costs
            )
            if row is None:
                return
            yield row, float(gains[row]) if variances[row] < UNDETERMINED else np.inf


class VarianceReduction(Variance):
    """The strategy that picks the row that lowers the pool's mean variance most."""

    def picks(self, context: QueryContext) -> Picks:
        return _reduce_variance(context, context.weights)


def explore(context: QueryContext, favour: Array | float = 1.0) -> Picks:
    """Make picks that need no labels: variance reduction that trusts outliers less, or without variances, random rows.

    Each row's rank is multiplied by its `favour`.
    """
    if not context.has_variances:
        return Random().picks(context)
    outlier_scores = np.concatenate([context.space.outlier_scores(block) for block in context.space.matrix.blocks])
    weights = context.weights / (1 + EXPLORING_OUTLIER_NOISE * np.maximum(outlier_scores - 1, 0))
    return _reduce_variance(context, weights, favour)


def _reduce_variance(context: QueryContext, weights: Array, favour: Array | float = 1.0) -> Picks:
    """Pick, one by one, the rows whose labels at these `weights` would lower the pool's mean variance most."""
    while True:
        variances = np.maximum(context.tracker.variances, 0)
        gains = context.tracker.influences * weights / (1 + weights * variances)
        ranks = context.per_cost(gains * favour)
        if variances.max() > UNDETERMINED:
            # Every row that widens the span ties; the one that widens it most keeps the design well conditioned.
            ranks = ranks * (1 + 1e-3 * weights * variances / variances.max())
        if (row := context.candidates.take_best(ranks)) is None:
            return
        yield row, float(gains[row]) if variances[row] < UNDETERMINED else np.inf
