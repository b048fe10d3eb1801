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
        numbers, scores, rows, costs = (
            np.concatenate([getattr(self, name), getattr(other, name)])
            for name in ("numbers", "scores", "rows", "costs")
        )
        order = np.lexsort((numbers, -scores))
        if self.distinct:
            order = order[np.sort(np.unique(_digests(rows[order]), return_index=True)[1])]
        order = order[: self.quota]
        return Shortlist(self.quota, self.distinct, numbers[order], scores[order], rows[order], costs[order])


@dataclass(frozen=True)
class Nominees:
    """Shortlists by name, or by the number of a greedy pick; and sums of the top probability, then of each class's."""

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
        n_own = len(part.X)
        rows = np.vstack([part.X, self.in_hand, self.script])
        costs = None if part.y is None else np.r_[part.y, np.ones(len(rows) - n_own)]
        available = np.arange(len(rows)) < n_own
        available[(closed := request.closed - part.first)[(closed >= 0) & (closed < n_own)]] = False
        in_hand = n_own + np.arange(len(self.in_hand))

        def shortlist(quota: int, chosen: Array, scores: Array, *, distinct: bool = False) -> Shortlist:
            """Make a shortlist of the `chosen` rows, which have these `scores`."""
            own_costs = np.ones(len(chosen)) if costs is None else costs[chosen]
            return Shortlist(quota, distinct, part.first + chosen, scores, rows[chosen], own_costs)

        def information(weights: Array) -> Information:
            local_information = copy.copy(self.information)
            local_information.space = self.space.with_rows(self.features.apply(rows))
            return local_information

        # These also fill a batch when only copies of its rows are left.
        keys = random_keys(part.first + np.arange(len(rows)), request.seed)
        keys = keys / costs if costs is not None and strategy.uses_costs else keys
        lucky = _best(keys, available, 2 * request.count)
        lists: dict[Any, Shortlist] = {"random": shortlist(2 * request.count, lucky, keys[lucky])}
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
        return Nominees(
            lists, 0.0 if proba is None else np.r_[proba[:, :n_own].max(axis=0).sum(), proba[:, :n_own].sum(axis=1)]
        )


class _Replay(Candidates):
    """Notes its own best rows for each pick, but hands out the script's, which are the pool's last rows."""

    def __init__(self, pool: Array, available: Array, in_hand: Array, n_scripted: int, *, repeats: bool) -> None:
        super().__init__(pool, available, in_hand[:0], repeats=repeats)
        self.seen: list[tuple[Array, Array]] = []
        self._script = iter(range(len(pool) - n_scripted, len(pool)))
        self._alike = _digests(pool)
        if not repeats:
            # The lookup table that NumPy 2.0 would choose overflows on digests above 2⁶³.
            self.available &= ~np.isin(self._alike, self._alike[in_hand], kind="sort")

    def take_best(self, scores: Array) -> int | None:
        best = _best(scores, self.available, RUNNERS_UP)
        self.seen.append((best, scores[best]))
        row = next(self._script, int(best[0]) if len(best) else None)
        if row is not None and not self.repeats:
            self.available &= self._alike != self._alike[row]
        return row


def _best(scores: Array, available: Array, count: int) -> Array:
    """Best first, and of equals the earliest."""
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
