"""What the replay of every aim does."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from rankone._core.messages import Note, OptionError
from rankone._core.types import Array
from rankone._jobs.campaign import Campaign
from rankone._jobs.simulate.answer_key import AnswerKey
from rankone._jobs.simulate.result import Curve, Run, Saving

# Is told each share of a run that is newly done.
Advance = Callable[[float], None]


class Replay(ABC):
    """Labels a table from its answer `key`, once for each seed. Every run knows the `start` rows from the outset."""

    # Unless they are given: the most labels, and into about how many batches they are cut.
    usual_budget = 200
    usual_batches = 20
    # The most points on the curve.
    n_points = 8

    def __init__(self, key: AnswerKey, start: Array, batch: int | None, budget: int | None) -> None:
        self.key = key
        self.start = start
        self.n_rows = len(key.labels)
        self.budget = min(budget or self.default_budget(), self.n_offered)
        self.batch = min(batch or math.ceil(self.budget / self.usual_batches), self.budget)
        if len(start) >= self.budget:
            template = "{option} names {count:#row}, which leaves none of the budget of {budget} to pick."
            raise OptionError("start", template, count=len(start), budget=self.budget)

    @abstractmethod
    def run(self, seed: int, advance: Advance) -> Run:
        """Replay the table once."""

    @abstractmethod
    def figures(self, curve: Curve, runs: list[Run]) -> dict[str, Any]:
        """Give the `measure`, and the other fields of a Simulation that belong to this aim."""

    def notes(self) -> list[Note]:
        """List what the user should know of the table for this replay."""
        return []

    @property
    def n_offered(self) -> int:
        """How many rows a run can pick from."""
        return self.n_rows

    def default_budget(self) -> int:
        return min(self.usual_budget, self.n_offered // 2)

    @cached_property
    def checkpoints(self) -> Array:
        """The counts of labels at which the measure is taken. Each ends a batch, and the last is the budget."""
        ends = np.r_[np.arange(len(self.start) + self.batch, self.budget, self.batch), self.budget]
        return ends[np.unique(np.ceil(np.arange(1, self.n_points + 1) * len(ends) / self.n_points).astype(int) - 1)]

    def shuffled(self, seed: int) -> Array:
        """Put the rows in random order. A table may be sorted by its labels, and picks that tie go by position."""
        return np.random.default_rng([seed, 0]).permutation(self.n_rows)

    def random_order(self, rows: Array, seed: int) -> Array:
        """Give the starting rows, and then the rest of these in a new random order."""
        return np.r_[self.start, np.random.default_rng([seed, 1]).permutation(np.setdiff1d(rows, self.start))]

    def campaign(self, rows: Array, seed: int) -> Campaign:
        """Open a campaign on these rows, with no labels."""
        return Campaign(self.key.cells.iloc[rows], self.key.target.name, random_state=seed, **self.key.options)

    def label(self, campaign: Campaign, rows: Array, advance: Advance) -> Iterator[Array]:
        """Answer what a campaign on these rows asks. At each checkpoint, yield the rows so far, in order."""
        asked = np.argsort(rows)[np.searchsorted(np.sort(rows), self.start)]
        campaign.tell(asked, self.key.answers[rows[asked]])
        for checkpoint in self.checkpoints.tolist():
            while len(asked) < checkpoint and len(batch := campaign.ask(min(self.batch, checkpoint - len(asked)))):
                campaign.tell(batch, self.key.answers[rows[batch]])
                asked = np.r_[asked, batch]
                advance(len(batch) / self.budget)
            yield rows[asked]


def saving_of(curve: Curve) -> Saving | None:
    """Find the fewest labels from which the picks' measure stays as low as random order's ever gets."""
    random = np.array(curve.random)
    if not np.isfinite(random).any():
        return None
    best = int(np.nanargmin(random))
    is_as_low = np.array(curve.picked) <= random[best]
    stays_as_low = np.logical_and.accumulate(is_as_low[::-1])[::-1]
    first = int(stays_as_low.argmax())
    return Saving(curve.labels[first], curve.labels[best]) if stays_as_low.any() and first < best else None
