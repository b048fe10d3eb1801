"""The plane, or line, on which a model of any number of features is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankone._core.types import Array
from rankone.plot._style import short


@dataclass(frozen=True)
class View:
    """A map between rows and places in the picture.

    Rows appear at `(rows − origin)·down`, and a place stands for the row `origin + place·up`.
    """

    origin: Array
    down: Array
    up: Array
    names: list[str]
    note: str

    def places(self, rows: Array) -> Array:
        return (rows - self.origin) @ self.down

    def rows(self, places: Array) -> Array:
        return self.origin + places @ self.up

    @classmethod
    def slice(cls, rows: Array, names: list[str], features: Sequence[Any]) -> View:
        """Make the view along one or two columns, with the others at their means."""
        columns = [names.index(feature) if feature in names else feature for feature in features]
        known = all(isinstance(j, int | np.integer) and 0 <= j < len(names) for j in columns)
        if not known or len(columns) not in (1, 2) or len(set(columns)) < len(columns):
            raise ValueError(f"features must be one or two different columns, by name or position; got {features!r}.")
        origin = rows.mean(axis=0)
        up = np.zeros((len(columns), len(names)))
        others = len(names) - len(columns)
        origin[columns] = 0.0
        up[range(len(columns)), columns] = 1.0
        held = "the other column at its mean" if others == 1 else f"the other {others:,} columns at their means"
        return cls(origin, up.T, up, [short(names[j]) for j in columns], f"Slice with {held}" if others else "")

    @classmethod
    def projection(cls, rows: Array, scores: Array, *, is_linear: bool) -> View:
        """Find the two directions that best explain the scores, then those of most variance.

        A place stands for the mean of the rows that appear there. If the scores are linear and fit in
        the plane, every row appears in its true region.
        """
        origin = rows.mean(axis=0)
        units = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), np.inf)
        left, spreads, right = np.linalg.svd((rows - origin) / units, full_matrices=False)
        rank = np.count_nonzero(spreads > 1e-9 * spreads[0])
        if rank < 2:
            raise ValueError("The rows span no plane to project on. Choose a slice with features=.")
        left = left[:, :rank]
        spreads = spreads[:rank]
        right = right[:rank]
        # Without damping, wide data would show any labels as cleanly apart.
        damping = 1.0 if is_linear else (spreads**2 / (spreads**2 + rank))[:, None]
        directions, strengths, _ = np.linalg.svd(damping * left.T @ (scores - scores.mean(axis=0)), full_matrices=False)
        chosen = directions[:, :2][:, strengths[:2] > 1e-9 * strengths[0]]
        rest = np.linalg.svd(np.diag(spreads) - chosen @ (chosen.T * spreads))[0]
        plane = np.hstack([chosen, rest])[:, :2]
        size = np.sqrt(len(rows))
        down = (right.T / spreads) @ plane * size / units[:, None]
        up = (plane.T * spreads) @ right / size * np.nan_to_num(units, posinf=0.0)
        is_exact = is_linear and not (strengths[2:] > 1e-9 * strengths[0]).any()
        caveat = "each row lies in its true region" if is_exact else "regions are a slice through the mean"
        return cls(
            origin, down, up, ["direction 1", "direction 2"], f"Projection of {rows.shape[1]:,} columns; {caveat}"
        )
