"""A pool in a Dask collection.

Partitions nominate their best rows, and the usual strategy picks among the nominees. A greedy batch is then
replayed on the partitions, until none has a better row for any of its picks: that makes it the whole pool's.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from rankone._core.matrix.dense import probe_stride, typical_row
from rankone._core.matrix.partitioned import PartitionedMatrix
from rankone._core.matrix.partitions import Part
from rankone._core.matrix.whitener import MAX_ORDER
from rankone._core.types import Array
from rankone._distributed.arrays.lazily import unnamed
from rankone._distributed.arrays.survey import counted, partitions_of
from rankone._distributed.nominees import Nominees, PartitionTask
from rankone._models.base.picking import Linearisation, Picking
from rankone._models.gaussian.moments import Moments
from rankone._picking.memory_pool import Batch, check_costs, pick, query_context
from rankone._picking.strategies.context import PoolStatistics, QueryContext, Request
from rankone._picking.strategies.space import STEP_ROWS, Space
from rankone._picking.strategies.standard import Strategy


class PartitionedPool:
    """A pool whose rows stay on Dask's workers.

    Holds only the rows that have been labelled, asked for or nominated. Costs travel as the partitions' y.
    """

    has_variances = True

    def __init__(self, picking: Picking, estimator: Any, pool: Any, costs: Any) -> None:
        if not picking.ranks_partitions:
            raise TypeError(f"{type(estimator).__name__} cannot rank the rows of a Dask pool. Use LogisticRegression.")
        columns = clone(estimator)
        self._parts = parts = counted(columns, partitions_of(columns, pool, costs, y_name="costs"))
        self._names = getattr(columns, "feature_names_in_", None)
        self._has_costs = costs is not None
        self.n_rows = parts.n_rows
        self._held: dict[int, tuple[Array, float]] = {}
        spreads = np.sqrt(parts.reduce(_checked_moments).column_variances())
        probes = np.arange(0, self.n_rows, probe_stride(self.n_rows))
        steps = np.arange(0, self.n_rows, self.n_rows // STEP_ROWS + 1)
        probed, sample = np.split(parts.fetch(np.r_[probes, steps]).X, [len(probes)])
        features = picking.linearise(estimator, sample, spreads)
        assert features is not None
        self._features = features
        centre = typical_row(features.apply(probed), stride=1)
        if len(centre) > MAX_ORDER:
            raise ValueError(f"The pool has {len(centre):,} features; in a Dask collection the limit is {MAX_ORDER:,}.")
        matrix = PartitionedMatrix.of(
            parts.then(partial(_mapped, features)),
            len(centre),
            ones=features.fit_intercept,
            centre=centre if features.fit_intercept else None,
        )
        self._space = Space.summarising(
            matrix, features.apply(sample), centre, fit_intercept=features.fit_intercept, ridge=features.ridge
        )

        self.n_unknowns = matrix.width

    def given(self, rows: Array) -> Any:
        """Give these rows as the estimator takes them, with their column names if they have any."""
        values = self._rows(rows)[0]
        return values if self._names is None else pd.DataFrame(values, columns=self._names)

    def _rows(self, numbers: Array) -> tuple[Array, Array]:
        """Give the rows with these numbers, and their costs. Fetch any that are not held yet."""
        if absent := sorted(set(numbers.tolist()) - self._held.keys()):
            found = self._parts.fetch(np.array(absent))
            self._hold(absent, found.X, found.y if self._has_costs else np.ones(len(absent)))
        held = [self._held[number] for number in numbers.tolist()]
        width = len(next(iter(self._held.values()))[0])
        return np.array([row for row, _ in held]).reshape(-1, width), np.array([cost for _, cost in held])

    def _hold(self, numbers: Iterable[int], rows: Array, costs: Array) -> None:
        self._held |= {int(number): (row, cost) for number, row, cost in zip(numbers, rows.copy(), costs, strict=True)}

    def pick(self, strategy: Strategy, request: Request, random: np.random.RandomState) -> Batch:
        """Pick the batch that the strategy would pick from the whole pool."""
        request = replace(request, model=request.model and unnamed(request.model))
        kept = np.unique(np.r_[request.counted, 0])
        self._rows(kept)
        self._held = {number: self._held[number] for number in kept.tolist()}
        random_state = random.get_state()
        batch = Batch(np.empty(0, dtype=np.intp), np.empty(0), np.empty(0))
        information = self._context(request, kept, PoolStatistics(random, request.seed)).tracker.information
        information.space = self._space
        # Each round settles at least one more pick.
        n_rounds = request.count + 1 if request.count else 0
        for _ in range(n_rounds):
            in_hand = self._rows(request.pending)[0]
            script = self._rows(batch.rows)[0]
            nominees: Nominees = self._parts.reduce(
                PartitionTask(strategy, request, self._features, self._space, information, in_hand, script)
            )
            leaders = {int(found.numbers[0]) for found in nominees.lists.values() if len(found.numbers)}
            if len(batch.rows) and leaders <= self._held.keys():
                break
            for found in nominees.lists.values():
                self._hold(found.numbers, found.rows, found.costs)
            batch = self._pick_among_held(strategy, request, nominees, random, random_state)
            if not strategy.is_greedy(has_model=request.has_model) or not len(batch.rows):
                break
        return batch

    def _pick_among_held(
        self, strategy: Strategy, request: Request, nominees: Nominees, random: np.random.RandomState, random_state: Any
    ) -> Batch:
        """Pick among the rows that are held. If the strategy draws others, fetch them and pick again."""
        while True:
            random.set_state(random_state)
            numbers = np.array(sorted(self._held))
            statistics = _PartitionedStatistics(random, self.n_rows, numbers, nominees.sums / self.n_rows, request.seed)
            batch = pick(strategy, self._context(request, numbers, statistics))
            if not statistics.lacking:
                return replace(batch, rows=numbers[batch.rows])
            self._rows(np.array(statistics.lacking))

    def _context(self, request: Request, numbers: Array, statistics: PoolStatistics) -> QueryContext:
        """Show a strategy only these rows, as if they were the whole pool."""
        rows, costs = self._rows(numbers)
        among = partial(np.searchsorted, numbers)
        skipped = np.intersect1d(request.skipped, numbers)
        local = replace(
            request, labelled=among(request.labelled), pending=among(request.pending), skipped=among(skipped)
        )
        space = self._space.with_rows(self._features.apply(rows))
        return query_context(local, space, rows, rows, costs if self._has_costs else None, statistics)


class _PartitionedStatistics(PoolStatistics):
    """The whole pool, when only the rows with these `numbers` are at hand. It notes any others that it needs."""

    def __init__(self, random: np.random.RandomState, n_rows: int, numbers: Array, means: Array, seed: int) -> None:
        super().__init__(random, seed)
        self._n_rows = n_rows
        self._numbers = numbers
        self._means = means
        self.lacking: list[int] = []

    def size(self, n_at_hand: int) -> int:
        return self._n_rows

    def mean_probabilities(self, proba: Array) -> tuple[float, Array]:
        return self._means[0], self._means[1:]

    def reference(self, n_at_hand: int) -> Array:
        drawn = super().reference(n_at_hand)
        self.lacking += np.setdiff1d(drawn, self._numbers).tolist()
        return np.searchsorted(self._numbers, drawn).clip(max=n_at_hand - 1)

    def numbers(self, n_at_hand: int) -> Array:
        return self._numbers


def _checked_moments(part: Part) -> Moments:
    if part.y is not None:
        check_costs(part.y, part.first)
    return Moments.of("diag", 1, part.X, np.zeros(len(part.X), dtype=int), part.weights, np.arange(len(part.X)))


def _mapped(features: Linearisation, part: Part) -> Part:
    return replace(part, X=features.apply(part.X))
