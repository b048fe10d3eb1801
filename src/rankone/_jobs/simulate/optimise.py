"""Replay the hunt for the highest or the lowest amount, or for the best trade-offs."""

from bisect import bisect_left
from functools import cached_property
from statistics import median_low
from typing import Any

import numpy as np

from rankone._core.messages import InputError
from rankone._core.types import Array
from rankone._jobs.simulate.replay import Advance, Replay, saving_of
from rankone._jobs.simulate.result import Curve, Run, Saving
from rankone._models.process.front import hypervolume


class OptimiseReplay(Replay):
    usual_budget = 50
    usual_batches = 10
    n_points = 200

    @property
    def _sign(self) -> float:
        return 1.0 if self.key.snapshot.goals[0].kind == "max" else -1.0

    @cached_property
    def _merits(self) -> Array:
        """The amounts, signed so that the best is the highest. A failed run counts as the worst."""
        merits = self._sign * self.key.labels
        return np.nan_to_num(merits, nan=np.nanmin(merits))

    def run(self, seed: int, advance: Advance) -> Run:
        rows = self.shuffled(seed)
        orders = list(self.label(self.campaign(rows, seed), rows, advance))
        picked = np.array([self._merits[order].max() for order in orders])
        random = np.array([self._random_best(count) for count in self.checkpoints.tolist()])
        return Run(seed, self.key.positions[orders[-1]], self._sign * picked, self._sign * random)

    @cached_property
    def _merits_to_draw(self) -> Array:
        """What the best would be if each row were the only one drawn beside the starting rows, from the highest."""
        floor = self._merits[self.start].max(initial=-np.inf)
        return np.sort(np.maximum(np.delete(self._merits, self.start), floor))[::-1]

    def _chances_of_none(self, n_labels: int) -> Array:
        """Give the chance that random order has drawn none of the best 1, 2, 3... rows after so many labels."""
        n_left = np.arange(len(self._merits_to_draw), 0, -1)
        return np.cumprod(np.maximum(1 - (n_labels - len(self.start)) / n_left, 0))

    def _random_best(self, n_labels: int) -> float:
        """Give the best merit among so many rows, as its exact mean over every random order."""
        merits = self._merits_to_draw
        # The best falls by each step down the list if no row above that step is drawn.
        return float(merits[0] + self._chances_of_none(n_labels)[:-1] @ np.diff(merits))

    def figures(self, curve: Curve, runs: list[Run]) -> dict[str, Any]:
        """Count the labels that give random order an even chance of matching the median run.

        Means would overstate the saving: random order's mean reaches the very best only with nearly every row.
        """
        reached = median_low(self._sign * run.picked[-1] for run in runs)
        n_as_good = int((self._merits_to_draw >= reached).sum())
        counts = range(len(self.start) + 1, self.n_rows + 1)
        needed = counts[bisect_left(counts, True, key=lambda count: self._chances_of_none(count)[n_as_good - 1] <= 0.5)]
        return {"measure": "best", "saving": Saving(self.budget, needed) if needed > self.budget else None}


class GoalsReplay(Replay):
    """It measures how much of the whole table's trade-offs the runs so far have yet to reach."""

    usual_budget = 50
    usual_batches = 10
    n_points = 20

    @cached_property
    def _merits(self) -> Array:
        """Each row's merits, from 0 for the table's worst to 1 for its best. One that breaks a limit has zeros."""
        target: Any = self.key.target
        pairs = list(zip(self.key.snapshot.goals, target.amounts[target.labelled].T, strict=False))
        merits = np.column_stack([goal.merits(amounts) for goal, amounts in pairs if goal.kind != "limit"])
        counts = np.all([goal.allows(amounts) for goal, amounts in pairs], axis=0) & ~target.failed[target.labelled]
        if not counts.any():
            raise InputError("no row has every result and keeps the limits, so there is nothing to replay.")
        spans = np.ptp(merits[counts], axis=0)
        shares = np.divide(merits - merits[counts].min(axis=0), spans, out=np.ones(merits.shape), where=spans > 0)
        return np.where(counts[:, None], shares, 0.0)

    def _shortfall(self, rows: Array) -> float:
        return 1 - hypervolume(self._merits[rows]) / (hypervolume(self._merits) or 1.0)

    def run(self, seed: int, advance: Advance) -> Run:
        rows = self.shuffled(seed)
        orders = list(self.label(self.campaign(rows, seed), rows, advance))
        at_random = self.random_order(rows, seed)
        random = [self._shortfall(at_random[:count]) for count in self.checkpoints.tolist()]
        return Run(seed, self.key.positions[orders[-1]], np.array(list(map(self._shortfall, orders))), np.array(random))

    def figures(self, curve: Curve, runs: list[Run]) -> dict[str, Any]:
        return {"measure": "front_shortfall", "saving": saving_of(curve)}
