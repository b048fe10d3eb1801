"""The random sample, which knows the rows that it was drawn from.

Every row has one lasting key, uniform between 0 and 1. A draw sets a chance, and the sample is then every row known so
far whose key is at most that. So each of those rows has just that chance, whichever rows have come or gone.

A count may weight its draws. From some chance on, each row's own chance then grows at its weight times the rate of the
draw's. A row's key is the draw's chance at which its own reaches its uniform number, so all of the above still holds.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from rankone._core.messages import Note
from rankone._core.random_keys import random_keys
from rankone._core.types import Array

# Sets these keys apart from others that are made from the same seed. It is part of the journal's format.
_STREAM = 2**31
# Results may rest on a draw while this share of it still waits, and they then allow for those rows.
MOST_WAITING = 0.05
# A cancelled draw keeps its answered start if that has so many rows.
FEWEST_KEPT = 10


class Draw(NamedTuple):
    """The sample as one draw left it: each of the first `n_rows` rows is in it with this `chance`."""

    chance: float
    n_rows: int


class Weighting(NamedTuple):
    """The rows' `weights`, by id, from this `chance` on. A row that is added later has the weight 1."""

    chance: float
    weights: Array

    def of(self, rows: Array) -> Array:
        return np.append(self.weights, 1.0)[np.minimum(rows, len(self.weights))].astype(np.float64)


class Standing(NamedTuple):
    """The part of the sample that results rest on: the draw, which rows it holds, and how many have no label."""

    draw: Draw
    is_drawn: Array
    n_unknown: int


class SampleCancelled(Note):
    n_freed: int
    n_dropped: int
    n_skipped: int
    template = "Took {n_freed:#unlabelled row} out of the random sample."

    def __post_init__(self) -> None:
        if self.n_dropped:
            self.template += " It also loses {n_dropped:#label}, drawn after those, which the table and the model keep."
        if self.n_skipped:
            self.template += " Skipped {n_skipped:#row}, which the intervals allow for until you label them."


class SampleOutgrown(Note):
    drawn_from: int
    count: int
    template = (
        "The random sample speaks for {drawn_from:#row}, and not yet for the {count:,} added since. "
        "To cover those too, label the rows from {sample_call}."
    )


@dataclass(frozen=True)
class Sample:
    """The random sample, as the `draws` that are in force. Each holds the ones before it. Rows are named by their ids.

    A sample that was found as marks in a table was `adopted`, as if the draw `adoption` had given those rows.
    """

    seed: int = 0
    draws: tuple[Draw, ...] = ()
    adoption: Draw | None = None
    adopted: Array = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    weightings: tuple[Weighting, ...] = ()

    def weighted(self, weighting: Weighting) -> "Sample":
        """Add a weighting. It replaces any that had yet to begin."""
        return replace(self, weightings=(*(old for old in self.weightings if old.chance < weighting.chance), weighting))

    def after(self, draw: Draw, seed: int, adopted: Array | None) -> "Sample":
        """Add a draw. One that is smaller than some before it cancels them."""
        kept = tuple(
            old for old in self.draws if old != draw and old.chance <= draw.chance and old.n_rows <= draw.n_rows
        )
        sample = replace(self, seed=seed, draws=(*kept, draw))
        return sample if adopted is None else replace(sample, adoption=draw, adopted=adopted)

    @property
    def latest(self) -> Draw:
        return self.draws[-1] if self.draws else Draw(0.0, 0)

    def keys(self, rows: Array) -> Array:
        """Give the least chance of a draw that would hold each of these rows."""
        numbers = self._numbers(rows)
        keys = numbers
        reached = np.zeros(len(rows))
        before = Weighting(0.0, np.empty(0))
        for weighting in self.weightings:
            reached += before.of(rows) * (weighting.chance - before.chance)
            later = weighting.chance + np.maximum((numbers - reached) / weighting.of(rows), 1e-12)
            keys = np.where(keys <= weighting.chance, keys, later)
            before = weighting
        return keys

    def chances(self, rows: Array, draw: Draw) -> Array:
        """Give each of these rows' own chance of being in a draw."""
        chances = sum(length * weighting.of(rows) for weighting, length in self._spans(draw))
        return np.minimum(chances, 1.0)

    def is_even(self, rows: Array, draw: Draw) -> Array:
        """Say which of a draw's rows it would hold even with the least weights. Those are a plain random sample."""
        if not self.is_weighted(draw):
            return np.ones(len(rows), dtype=bool)
        least = sum(length * float(weighting.weights.min(initial=1)) for weighting, length in self._spans(draw))
        return self._numbers(rows) <= least

    def is_weighted(self, draw: Draw) -> bool:
        return bool(self.weightings) and self.weightings[0].chance < draw.chance

    def _spans(self, draw: Draw) -> list[tuple[Weighting, float]]:
        """List the weightings, after an even one, each with the part of a draw's chance that it has governed."""
        weightings = [Weighting(0.0, np.empty(0)), *self.weightings]
        starts = np.minimum([weighting.chance for weighting in weightings], draw.chance)
        return list(zip(weightings, np.diff([*starts, draw.chance]).tolist(), strict=True))

    def _numbers(self, rows: Array) -> Array:
        """Give these rows' uniform numbers. After an adoption, just the adopted rows are below that draw's chance."""
        keys = np.exp(-random_keys(rows + _STREAM, self.seed))
        if self.adoption is None:
            return keys
        chance = self.adoption.chance
        adjusted = np.where(np.isin(rows, self.adopted), keys * chance, chance + keys * (1 - chance))
        return np.where(rows < self.adoption.n_rows, adjusted, keys)

    @cached_property
    def members(self) -> Array:
        """The sample's rows, by their keys. Any start of this list is a random sample too."""
        return self.members_at(self.latest)

    def members_at(self, draw: Draw) -> Array:
        """List the rows that a draw holds, in the order of their keys."""
        keys = self.keys(np.arange(draw.n_rows))
        rows = np.flatnonzero(keys <= draw.chance)
        return rows[np.argsort(keys[rows])]

    @cached_property
    def _first_draws(self) -> Array:
        """For each member, the index in `draws` of the first draw that holds it."""
        chances, sizes = np.array(self.draws).reshape(-1, 2).T
        first_to_reach_key = np.searchsorted(chances, self.keys(self.members))
        first_to_cover_row = np.searchsorted(sizes, self.members, "right")
        return np.maximum(first_to_reach_key, first_to_cover_row)

    def enlarged(self, n_rows: int, free: Array, count: int) -> Draw:
        """Find the draw that covers all `n_rows` and holds `count` of the `free` rows, if there are so many.

        Labelled rows that come up on the way are in the sample too. Passing over them would leave out the hard rows,
        which are labelled first.
        """
        keys = np.sort(self.keys(free))
        if count == 0:
            needed = 0.0
        elif count >= len(keys):
            needed = float(self.keys(np.arange(n_rows)).max(initial=1.0))
        else:
            needed = float(keys[count - 1])
        return Draw(max(self.latest.chance, needed), n_rows)

    def cancelled(self, is_open: Array, is_labelled: Array) -> Draw | None:
        """Find where to end the latest draw for the narrowest intervals. None if it has no open row.

        Any start of it is a random sample. The open rows in that start have unknown labels, and widen the intervals.
        """
        is_latest = self._first_draws == len(self.draws) - 1
        rows = self.members[is_latest]
        if not is_open[rows].any():
            return None
        earlier = self.members[~is_latest]
        n_new_labels = np.cumsum(np.r_[0, is_labelled[rows]])
        n_open = np.cumsum(np.r_[0, is_open[rows]])
        widths = _interval_widths(
            is_labelled[earlier].sum() + n_new_labels, n_open, len(earlier) + np.arange(len(n_open))
        )
        before = self.draws[-2] if len(self.draws) > 1 else Draw(0.0, 0)
        chances = np.r_[before.chance, self.keys(rows)]
        widths[1:][(n_new_labels[1:] < FEWEST_KEPT) | (chances[1:] < before.chance)] = np.inf
        n_kept = int(widths.argmin())
        return Draw(float(chances[n_kept]), self.latest.n_rows) if n_kept else before

    def standing(self, is_present: Array, is_labelled: Array, is_waiting: Array) -> Standing | None:
        """Choose the draw that results rest on: of those that are nearly done, the widest, then the most precise."""
        members = self.members

        def count_in_each_draw(is_counted: Array) -> Array:
            return np.cumsum(np.bincount(self._first_draws[is_counted[members]], minlength=len(self.draws)))

        n_drawn = count_in_each_draw(is_present)
        n_answered = count_in_each_draw(is_labelled)
        n_waiting = count_in_each_draw(is_waiting)
        usable = np.flatnonzero((n_answered > 0) & (n_waiting <= MOST_WAITING * n_drawn)).tolist()
        if not usable:
            return None
        interval_widths = _interval_widths(n_answered, n_waiting, n_drawn)
        best = max(usable, key=lambda index: (self.draws[index].n_rows, -interval_widths[index], index))
        rows = members[self._first_draws <= best]
        is_drawn = np.zeros(len(is_present), dtype=bool)
        is_drawn[rows] = True
        n_deleted = _excess_deleted(self.draws[best], rows, is_present)
        return Standing(self.draws[best], is_drawn, int(n_drawn[best] - n_answered[best]) + n_deleted)


def _interval_widths(n_answered: Array, n_unknown: Array, n_drawn: Array) -> Array:
    """Give about the longest that a share's interval is, for samples of these sizes."""
    return 2 / np.sqrt(np.maximum(n_answered, 1)) + n_unknown / np.maximum(n_drawn, 1)


def _excess_deleted(draw: Draw, members: Array, is_present: Array) -> int:
    """Count the rows that seem to have been deleted because someone saw them in the sample. They are like skips."""
    n_gone = int((~is_present[: draw.n_rows]).sum())
    draw = draw._replace(chance=min(draw.chance, 1.0))
    n_members_gone = int((~is_present[members]).sum())
    if n_members_gone == 0:
        return 0
    # The chance that deleting rows without regard to the sample would take at least so many of its members.
    p_value = bdtrc(n_members_gone - 1, n_gone, draw.chance)
    if p_value > 0.01:
        return 0
    return round((n_members_gone - draw.chance * n_gone) / max(1e-9, 1 - draw.chance))
