"""What every way of choosing rows does."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._picking.picks import Rating


class Known(NamedTuple):
    """A pool's rows, by position: those `labelled`, with their `labels`; those `excluded`; and those on their way."""

    labelled: Array
    labels: Array
    excluded: Array
    pending: Array


class Ranker(ABC):
    """Rates the best rows of one pool. It may keep what it has worked out, but is told the labels afresh each time."""

    @abstractmethod
    def rank(self, known: Known, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        """Choose up to `count` of the rows that are not `known`, best first, and rate each under its position."""
