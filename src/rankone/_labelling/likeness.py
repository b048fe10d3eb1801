"""How strongly the cells of an old row and a new one say that they are the same row.

Evidence is in nats, as in Fellegi and Sunter's record linkage: sharing a value that one row in n has is worth log n.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rankone._core.compiled import compiled
from rankone._core.types import Array
from rankone._labelling.sketch import TEXT, UNKNOWN, SketchColumn

# Texts are alike if they differ in at most this share. One is then a correction of the other, unless other rows of
# the table are about as close, as reports from one template are.
MOST_CHANGED = 0.5
# How many of those other rows are looked at.
MOST_NEIGHBOURS = 2000
# Fewer values than this may be the same in two tables because someone chose them, as doses are.
FEWEST_FOR_FINGERPRINT = 10


@dataclass(frozen=True)
class Evidence:
    """For each pair of rows, what speaks for it and against it. Its texts may be `alike` without proving anything."""

    agreement: Array
    disagreement: Array
    alike: Array


@dataclass(frozen=True)
class ColumnPair:
    """One column, in an old sketch and a new one. Rarity is judged among the `typical` old rows."""

    old: SketchColumn
    new: SketchColumn
    typical: Array

    @cached_property
    def _sorted_values(self) -> Array:
        values = self.old.values[self.typical]
        return np.sort(values[np.isfinite(values)])

    @cached_property
    def n_values(self) -> int:
        return len(np.unique(self._sorted_values))

    @cached_property
    def is_unique(self) -> bool:
        """Whether nearly every row has a value of its own."""
        return len(self._sorted_values) > 1 and self.n_values >= 0.95 * len(self._sorted_values)

    @property
    def holds_codes(self) -> bool:
        """Whether its cells are single words, such as DOIs or file names."""
        is_text = len(self._sorted_values) > 0 and self._sorted_values[0] >= TEXT
        return bool(is_text) and self.old.minhashes is None and len(self.old.names) == 1

    @property
    def holds_numbers(self) -> bool:
        return len(self._sorted_values) > 0 and self._sorted_values[-1] < TEXT and len(self.old.names) == 1

    @property
    def is_fingerprint(self) -> bool:
        """Whether another table would not have these values by design: they are prose, or finely measured numbers."""
        if not self.is_unique or len(self._sorted_values) < FEWEST_FOR_FINGERPRINT:
            return False
        if not self.holds_numbers:
            return self.old.minhashes is not None
        gaps = np.diff(self._sorted_values[:MOST_NEIGHBOURS])
        is_fine = np.median(gaps) > 20 * np.median(_half_last_digit(self._sorted_values[:MOST_NEIGHBOURS]))
        return bool(is_fine and gaps.std() > 0.3 * gaps.mean())

    @cached_property
    def variety(self) -> float:
        """What an agreement is usually worth, and so what a disagreement costs."""
        counts = np.unique(self._sorted_values, return_counts=True)[1]
        if len(counts) == 0:
            return 0.0
        chance_of_agreeing = ((counts / counts.sum()) ** 2).sum()
        # Even in a column that was constant, another value is some sign of another row.
        return self.old.strength * max(0.5, float(-np.log(chance_of_agreeing)))

    def evidence(self, old_rows: Array, new_rows: Array) -> Evidence:
        """Compare cells. A gap says nothing, and a rounded number or a corrected text agrees with its original."""
        old = self.old.values[old_rows]
        new = self.new.values[new_rows]
        are_filled = ~np.isnan(old) & ~np.isnan(new) & (old != UNKNOWN)
        slack = np.zeros(len(old))
        are_numbers = are_filled & (old != new) & (old < TEXT) & (new < TEXT)
        slack[are_numbers] = np.maximum(_half_last_digit(old[are_numbers]), _half_last_digit(new[are_numbers]))
        agrees = are_filled & (np.abs(old - new) <= slack)
        n_sharing = np.searchsorted(self._sorted_values, new + slack, "right") - np.searchsorted(
            self._sorted_values, new - slack
        )

        alike = np.zeros(len(old), dtype=bool)
        if self.old.minhashes is not None and self.new.minhashes is not None:
            pairs = np.flatnonzero(are_filled & ~agrees)
            neighbours = self.typical[:: len(self.typical) // MOST_NEIGHBOURS + 1]
            alike[pairs], agrees[pairs] = _compare_texts(
                self.old.minhashes, self.new.minhashes, old_rows[pairs], new_rows[pairs], neighbours
            )
        n_typical = max(2, len(self.typical))
        rarity = np.log(n_typical / np.clip(n_sharing, 1, n_typical))
        disagrees = are_filled & ~agrees
        return Evidence(
            agreement=np.where(agrees, self.old.strength * rarity, 0.0),
            disagreement=np.where(disagrees, self.variety, 0.0),
            alike=alike & ~agrees,
        )


def is_running_number(values: Array) -> bool:
    """Say whether these are consecutive whole numbers, which a new export or a formula may deal out afresh."""
    ordered = np.sort(values)
    return len(ordered) > 2 and ordered[0] % 1 == 0 and bool((np.diff(ordered) == 1).all())


def rows_sharing_a_key(old_keys: Array, new_keys: Array, most_pairs: int) -> tuple[Array, Array]:
    """Pair the places that have equal keys, but for keys that would give more than `most_pairs`."""
    codes, keys = pd.factorize(np.r_[old_keys, new_keys])
    old_codes, new_codes = np.split(codes, [len(old_keys)])
    old_counts = np.bincount(old_codes[old_codes >= 0], minlength=len(keys))
    new_counts = np.bincount(new_codes[new_codes >= 0], minlength=len(keys))
    # A gap has the code −1, which picks the False at the end.
    is_telling = np.r_[old_counts * new_counts <= most_pairs, False]
    old = pd.DataFrame({"code": old_codes, "old": np.arange(len(old_codes))})[is_telling[old_codes]]
    pairs = old.merge(pd.DataFrame({"code": new_codes, "new": np.arange(len(new_codes))}), on="code")
    return pairs["old"].to_numpy(), pairs["new"].to_numpy()


def _half_last_digit(numbers: Array) -> Array:
    """Work out how far each number may be from one that was rounded to give it."""
    half = np.zeros(len(numbers))
    for decimals in range(14, -1, -1):
        ends_here = np.abs(np.round(numbers, decimals) - numbers) <= 1e-13 * np.abs(numbers)
        half[ends_here] = 0.5000001 * 10.0**-decimals
    return half


@compiled
def _compare_texts(old: Array, new: Array, old_rows: Array, new_rows: Array, neighbours: Array) -> tuple[Array, Array]:
    """Say of each pair whether its texts are alike, and whether they are also far closer than any neighbour is."""
    are_alike = np.zeros(len(old_rows), dtype=np.bool_)
    are_closest = np.zeros(len(old_rows), dtype=np.bool_)
    for pair in range(len(old_rows)):
        before = old[old_rows[pair]]
        after = new[new_rows[pair]]
        distance = (before != after).sum()
        are_alike[pair] = distance <= MOST_CHANGED * ((before | after) > 0).sum()
        are_closest[pair] = are_alike[pair]
        for neighbour in neighbours:
            if not are_closest[pair]:
                break
            neighbour_distance = 0
            for index in range(len(after)):
                neighbour_distance += old[neighbour, index] != after[index]
            are_closest[pair] = neighbour == old_rows[pair] or neighbour_distance >= 1.5 * distance + 4
    return are_alike, are_closest
