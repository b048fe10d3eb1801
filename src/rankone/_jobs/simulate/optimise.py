"""Replay the hunt for the highest or the lowest amount."""

from bisect import bisect_left
from functools import cached_property
from statistics import median_low
from typing import Any

import numpy as np

from rankone._core.types import Array
from rankone._jobs.simulate.replay import Advance, Replay
from rankone._jobs.simulate.result import Curve, Run, Saving


class OptimiseReplay(Replay):
    usual_budget = 50
    usual_batches = 10
    n_points = 200

    @property
    def _sign(self) -> float:
        return 1.0 if self.key.snapshot.setup.aim_name == "maximize" else -1.0

    @cached_property
    def _merits(self) -> Array:
        """The amounts, signed so that the best is the highest."""
        return self._sign * self.key.labels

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
