"""The Pareto front of some merits, all of which are better when higher, and the volume that a new run would add."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rankone._core.matrix.threads import blocks
from rankone._core.types import Array

BLOCK_CELLS = 500_000


def is_on_front(merits: Array) -> Array:
    """Say which of some (runs, goals) no other beats, by being as good in every goal and better in one."""
    is_kept = np.ones(len(merits), dtype=bool)
    for place in np.argsort(-merits.sum(axis=1)).tolist():
        if is_kept[place]:
            is_kept &= (merits > merits[place]).any(axis=1) | (merits == merits[place]).all(axis=1)
    return is_kept


@dataclass(frozen=True)
class Room:
    """The merits above some floor that no run has reached, as disjoint boxes from `lows` to `highs`."""

    lows: Array
    highs: Array

    @classmethod
    def above(cls, merits: Array, floor: Array, ceiling: Array) -> Self:
        room = cls(floor[np.newaxis], ceiling[np.newaxis])
        front = merits[is_on_front(merits)]
        for point in front[np.argsort(-front[:, 0])]:
            room = room.without(point)
        return room

    def without(self, point: Array) -> Self:
        """Cut out all that this point is as good as."""
        is_cut = (self.lows < point).all(axis=1)
        lows = [self.lows[~is_cut]]
        highs = [self.highs[~is_cut]]
        for goal in range(len(point)):
            lows.append(self.lows[is_cut])
            lows[-1][:, goal] = point[goal]
            highs.append(self.highs[is_cut])
            highs[-1][:, :goal] = np.minimum(highs[-1][:, :goal], point[:goal])
        all_lows = np.vstack(lows)
        all_highs = np.vstack(highs)
        has_volume = (all_lows < all_highs).all(axis=1)
        return type(self)(all_lows[has_volume], all_highs[has_volume])

    def expected_gains(self, excesses: Sequence[Callable[[Array], Array]]) -> Array:
        """Give the volume that each new run is expected to take, if its goals are independent.

        For each goal, `excesses` takes some levels to the (runs, levels) means of max(merit − level, 0).
        """
        tables = []
        for goal, excess in enumerate(excesses):
            levels, places = np.unique(np.r_[self.lows[:, goal], self.highs[:, goal]], return_inverse=True)
            by_level = np.ascontiguousarray(excess(levels[np.isfinite(levels)]).T)
            tables.append((np.vstack([by_level, np.zeros((1, by_level.shape[1]))]), *places.reshape(2, -1)))
        gains = np.zeros(tables[0][0].shape[1])
        for boxes in blocks(len(self.lows), BLOCK_CELLS // max(len(gains), 1) + 1):
            sides = [by_level[lows[boxes]] - by_level[highs[boxes]] for by_level, lows, highs in tables]
            gains += np.prod(sides, axis=0).sum(axis=0)
        return gains.clip(0)


def hypervolume(merits: Array) -> float:
    """Give the share of the unit cube that some of these (runs, goals) is at least as good as."""
    room = Room.above(merits, np.zeros(merits.shape[1]), np.ones(merits.shape[1]))
    return float(1 - np.prod(room.highs - room.lows, axis=1).sum())
