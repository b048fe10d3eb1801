"""A pool in memory, and one batch of picks from it."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from rankone._core import inputs
from rankone._core.types import Array, Stored
from rankone._models.base.picking import Picking
from rankone._picking.strategies.candidates import Candidates
from rankone._picking.strategies.context import PoolStatistics, QueryContext, Request
from rankone._picking.strategies.information import UNDETERMINED, Information
from rankone._picking.strategies.space import Space
from rankone._picking.strategies.standard import Strategy


@dataclass(frozen=True)
class Batch:
    """The rows picked, their scores, and the pool's mean variance after each pick."""

    rows: Array
    scores: Array
    variance_left: Array


class MemoryPool:
    """A pool whose rows are all in this process.

    `given` is what the estimator takes: the same rows, with their column names if they have any.
    """

    def __init__(self, picking: Picking, estimator: Any, given: Any, costs: ArrayLike | None) -> None:
        self._rows = picking.checked_pool(estimator, given)
        self.n_rows = self._rows.shape[0]
        features = picking.linearise(estimator, self._rows, None)
        self.has_variances = features is not None
        as_array = self._rows if features or issparse(given) else np.asarray(given)
        self._given = given if hasattr(given, "columns") else as_array
        self._space = None
        if features is not None:
            self._space = Space(features.apply(self._rows), fit_intercept=features.fit_intercept, ridge=features.ridge)
        self.n_unknowns = self._space.matrix.width if self._space else 0
        self._costs = None if costs is None else _checked_costs(costs, self.n_rows)

    def given(self, rows: Array | slice) -> Any:
        return getattr(self._given, "iloc", self._given)[rows]

    def pick(self, strategy: Strategy, request: Request, random: np.random.RandomState) -> Batch:
        return pick(strategy, self.context(request, random))

    def context(self, request: Request, random: np.random.RandomState) -> QueryContext:
        statistics = PoolStatistics(random, request.seed)
        return query_context(request, self._space, self._rows, self._given, self._costs, statistics)


def query_context(
    request: Request, space: Space | None, rows: Stored, given: Any, costs: Array | None, pool: PoolStatistics
) -> QueryContext:
    """Build what a strategy sees of these rows, for one request."""
    available = np.ones(rows.shape[0], dtype=bool)
    counted = request.counted
    available[request.closed] = False
    candidates = Candidates(rows, available, request.pending, repeats=request.repeats)
    information = (lambda weights: Information(space, counted, weights[counted])) if space else None
    return QueryContext(request, given, costs, candidates, pool, information)


def pick(strategy: Strategy, context: QueryContext) -> Batch:
    """Take one batch from a strategy, and update the variances after each row."""
    rows = context.taken
    scores = []
    left = []
    for row, score in islice(strategy.picks(context), context.batch_size):
        rows.append(row)
        scores.append(score)
        if context.has_variances:
            context.tracker.add(row, context.weights[row])
        left.append(context.tracker.total if context.has_variances else np.nan)
    variance_left = np.where(np.array(left) >= UNDETERMINED, np.inf, left)
    return Batch(np.array(rows, dtype=np.intp), np.array(scores), variance_left)


def _checked_costs(costs: ArrayLike, n_rows: int) -> Array:
    inputs.refuse_dask("A pool in memory", costs)
    checked = np.array(costs, dtype=np.float64)
    if checked.shape != (n_rows,):
        raise ValueError(f"costs has shape {checked.shape}, but the pool has {n_rows} rows.")
    check_costs(checked, 0)
    return checked


def check_costs(costs: Array, first: int) -> None:
    """Refuse a cost that is not finite and above zero. `first` is the number of the first cost's row."""
    bad = np.flatnonzero(~(np.isfinite(costs) & (costs > 0)))
    if len(bad):
        raise ValueError(f"Every cost must be finite and above zero; row {first + bad[0]} costs {costs[bad[0]]}.")
