"""What a partition of the pool puts forward for a batch."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankone._core.matrix.partitions import Part
from rankone._core.random_keys import random_keys
from rankone._core.types import Array
from rankone._models.base.picking import Linearisation
from rankone._picking.memory_pool import pick
from rankone._picking.strategies.candidates import Candidates
from rankone._picking.strategies.context import PoolStatistics, QueryContext, Request
from rankone._picking.strategies.information import Information
from rankone._picking.strategies.space import Space
from rankone._picking.strategies.standard import Strategy

# For each pick of a greedy batch, a few runners-up come too, which usually saves a pass.
RUNNERS_UP = 8


@dataclass(frozen=True)
class Shortlist:
    """The best `quota` rows by some score, best first."""

    quota: int
    distinct: bool
    numbers: Array
    scores: Array
    rows: Array
    costs: Array

    def __add__(self, other: Shortlist) -> Shortlist:
        numbers = np.concatenate([self.numbers, other.numbers])
        scores = np.concatenate([self.scores, other.scores])
        rows = np.concatenate([self.rows, other.rows])
        costs = np.concatenate([self.costs, other.costs])
        order = np.lexsort((numbers, -scores))
        if self.distinct:
            order = order[np.sort(np.unique(_digests(rows[order]), return_index=True)[1])]
        order = order[: self.quota]
        return Shortlist(self.quota, self.distinct, numbers[order], scores[order], rows[order], costs[order])


@dataclass(frozen=True)
class Nominees:
    """The rows that some partitions put forward.

    `lists` are shortlists by name, or by the number of a greedy pick. `sums` holds the sum of the rows' top
    probabilities, and then that of each class's.
    """

    lists: dict[Any, Shortlist]
    sums: Array | float

    def __add__(self, other: Nominees) -> Nominees:
        shared = {key: self.lists[key] + other.lists[key] for key in self.lists.keys() & other.lists.keys()}
        return Nominees(self.lists | other.lists | shared, self.sums + other.sums)


@dataclass(frozen=True)
class PartitionTask:
    """What is sent to each partition. `in_hand` holds the pending rows, and `script` the batch so far, to replay."""

    strategy: Strategy
    request: Request
    features: Linearisation
    space: Space
    information: Information
    in_hand: Array
    script: Array

    def __call__(self, part: Part) -> Nominees:
        strategy = self.strategy
        request = self.request
        n_rows = len(part.X)
        rows = np.vstack([part.X, self.in_hand, self.script])
        costs = None if part.y is None else np.r_[part.y, np.ones(len(rows) - n_rows)]
        available = np.arange(len(rows)) < n_rows
        closed = request.closed - part.first
        available[closed[(closed >= 0) & (closed < n_rows)]] = False
        in_hand = n_rows + np.arange(len(self.in_hand))

        def shortlist(quota: int, chosen: Array, scores: Array, *, distinct: bool = False) -> Shortlist:
            """Make a shortlist of the `chosen` rows, which have these `scores`."""
            chosen_costs = np.ones(len(chosen)) if costs is None else costs[chosen]
            return Shortlist(quota, distinct, part.first + chosen, scores, rows[chosen], chosen_costs)

        def information(weights: Array) -> Information:
            local_information = copy.copy(self.information)
            local_information.space = self.space.with_rows(self.features.apply(rows))
            return local_information

        # These also fill a batch when only copies of its rows are left.
        keys = random_keys(part.first + np.arange(len(rows)), request.seed)
        if costs is not None and strategy.uses_costs:
            keys = keys / costs
        drawn = _best(keys, available, 2 * request.count)
        lists: dict[Any, Shortlist] = {"random": shortlist(2 * request.count, drawn, keys[drawn])}
        is_greedy = strategy.is_greedy(has_model=request.has_model)
        candidates = Candidates(rows, available, in_hand, repeats=request.repeats)
        if is_greedy:
            candidates = replay = _Replay(rows, available, in_hand, len(self.script), repeats=request.repeats)
        context = QueryContext(
            request, rows, costs, candidates, PoolStatistics(np.random.RandomState(0), 0), information
        )
        if is_greedy:
            pick(strategy, context)
            lists |= {step: shortlist(RUNNERS_UP, *seen) for step, seen in enumerate(replay.seen)}
        elif quota := strategy.n_nominees(request.count):
            scores = context.per_cost(strategy.scores(context))
            best = candidates.shortlist(scores, quota)
            lists["best"] = shortlist(quota, best, scores[best], distinct=True)
        proba = context.proba
        if proba is None:
            return Nominees(lists, 0.0)
        proba = proba[:, :n_rows]
        return Nominees(lists, np.r_[proba.max(axis=0).sum(), proba.sum(axis=1)])


class _Replay(Candidates):
    """Candidates that replay a batch, to see if a partition has a better row for any of its picks.

    For each pick it notes its own best rows in `seen`, but hands out the script's, which are the pool's last rows.
    """

    def __init__(self, pool: Array, available: Array, in_hand: Array, n_scripted: int, *, repeats: bool) -> None:
        super().__init__(pool, available, in_hand[:0], repeats=repeats)
        self.seen: list[tuple[Array, Array]] = []
        self._script = iter(range(len(pool) - n_scripted, len(pool)))
        self._row_digests = _digests(pool)
        if not repeats:
            # The lookup table that NumPy 2.0 would choose overflows on digests above 2⁶³.
            self.available &= ~np.isin(self._row_digests, self._row_digests[in_hand], kind="sort")

    def take_best(self, scores: Array) -> int | None:
        best = _best(scores, self.available, RUNNERS_UP)
        self.seen.append((best, scores[best]))
        row = next(self._script, int(best[0]) if len(best) else None)
        if row is not None and not self.repeats:
            self.available &= self._row_digests != self._row_digests[row]
        return row


def _best(scores: Array, available: Array, count: int) -> Array:
    """Give the best `count` available rows: the best first, and of equals the earliest."""
    rows = np.flatnonzero(available)
    if len(rows) > count:
        row_scores = scores[rows]
        rows = rows[row_scores >= np.partition(row_scores, -count)[-count]]
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def _digests(rows: Array) -> Array:
    """Hash each row. Copies get the same hash, and other rows next to never do."""
    bits = np.add(rows, 0.0, dtype=np.float64, order="C").view(np.uint64)
    odd = np.random.default_rng(0).integers(2**63, size=rows.shape[1], dtype=np.uint64) * np.uint64(2) + np.uint64(1)
    return (bits ^ (bits >> np.uint64(32))) @ odd
