"""How far apart two runs are in each factor. A run is a row of numbers, with a code for each category."""

from dataclasses import dataclass

import numpy as np

from rankone._core.types import Array

# The usual length, for one factor, over which an outcome changes. A range, and two levels, are 1 apart.
NUMBER_LENGTH = 0.23
# That for a number of which a table has only a few values.
LISTED_LENGTH = 0.4
LEVEL_LENGTH = 0.7


@dataclass(frozen=True)
class NumberAxis:
    """The factor at this `place`, scaled so that `low` is 0 and `high` is 1."""

    place: int
    low: float
    high: float
    is_log: bool = False
    usual_length: float = NUMBER_LENGTH

    def scaled(self, values: Array) -> Array:
        if self.is_log:
            # An earlier run may have had none at all.
            return np.log(np.maximum(values, self.low / 10) / self.low) / np.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low or 1.0)

    def squares(self, runs: Array, others: Array) -> Array:
        return np.square(np.subtract.outer(self.scaled(runs[:, self.place]), self.scaled(others[:, self.place])))


@dataclass(frozen=True)
class LevelAxis:
    """The category at this `place`. `table` has the squared distances between its levels; without it, all are 1."""

    place: int
    table: Array | None = None
    usual_length: float = LEVEL_LENGTH

    @classmethod
    def described(cls, place: int, descriptors: Array) -> "LevelAxis":
        """Measure levels by their (levels, descriptors). A level with NaN is as far from all as they usually are."""
        is_known = ~np.isnan(descriptors).any(axis=1)
        known = descriptors[is_known] - descriptors[is_known].mean(axis=0)
        known /= np.sqrt(2 * np.square(known).sum() / max(len(known) - 1, 1)) or 1.0
        # Each of the others gets a direction of its own.
        points = np.zeros((len(descriptors), known.shape[1] + int((~is_known).sum())))
        points[is_known, : known.shape[1]] = known
        points[~is_known, known.shape[1] :] = np.eye(int((~is_known).sum())) / np.sqrt(2)
        lengths = np.vecdot(points, points)
        return cls(place, (lengths[:, None] + lengths - 2 * points @ points.T).clip(0))

    def squares(self, runs: Array, others: Array) -> Array:
        codes = runs[:, self.place].astype(np.intp)
        other_codes = others[:, self.place].astype(np.intp)
        if self.table is None:
            return np.not_equal.outer(codes, other_codes).astype(np.float64)
        return self.table[np.ix_(codes, other_codes)]


Axis = NumberAxis | LevelAxis
