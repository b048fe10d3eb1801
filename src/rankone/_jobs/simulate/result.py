"""What the replays of a labelled table came to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from rankone._core.result import HIDDEN, Reported
from rankone._core.types import Array


@dataclass(frozen=True)
class Run:
    """One replay. Its `order` has the positions of the rows as they were labelled, or in a search as they were ranked.

    `picked` and `random` have the measure at each of the curve's counts of labels. The rest are a search's.
    """

    seed: int
    order: Array = field(repr=False, metadata=HIDDEN)
    picked: Array = field(repr=False)
    random: Array = field(repr=False)
    wss_95: float | None = None
    read_at_stop: float | None = None
    recall_at_stop: float | None = None


@dataclass(frozen=True)
class Curve:
    """The measure after so many `labels`: its mean over the runs, with the lowest and the highest run."""

    labels: list[int]
    picked: list[float]
    picked_low: list[float]
    picked_high: list[float]
    random: list[float]
    random_low: list[float]
    random_high: list[float]

    @classmethod
    def of(cls, labels: Array, runs: Sequence[Run]) -> Self:
        picked = _mean_and_ends([run.picked for run in runs])
        random = _mean_and_ends([run.random for run in runs])
        return cls(labels.tolist(), *picked, *random)


def _mean_and_ends(curves: list[Array]) -> list[list[float]]:
    low = np.min(curves, axis=0)
    high = np.max(curves, axis=0)
    # Rounding could put the mean of equal numbers outside them.
    mean = np.clip(np.mean(curves, axis=0), low, high)
    return [mean.tolist(), low.tolist(), high.tolist()]


@dataclass(frozen=True)
class Saving:
    """So many `labels` on picked rows did as well as `random_labels` on rows in random order."""

    labels: int
    random_labels: int


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Simulation(Reported):
    """What `simulate` found. Each figure is a mean over the runs, and is None if it is another aim's.

    Attributes
    ----------
    aim : "find", "maximize", "minimize", "count", or None for a good model
    rows, unlabelled_rows : how many rows have a label and were replayed, and how many were left out
    held_out_rows : for a good model, how many of the `rows` each run kept back to score its models
    batch, budget : the rows that were picked at a time, and the most that a run could label
    measure : "recall", "error" (a rate), "rmse", "best" (the best amount so far), or for a count "share_width" or
        "mean_width" (of the widest 95% interval)
    curve : after so many `labels`, the measure for the `picked` rows and for `random` ones. `picked_low`,
        `picked_high`, `random_low` and `random_high` are the lowest and the highest run.
    saving : so many `labels` did as well as `random_labels` in random order. It is None for a search, or if none
        were saved.
    find, sought_rows, recall : a search's class, how many rows have it, and the share of them that it had to prove.
        A review's maybes are sought too.
    wss_95 : 0.95, less the share of the rows that the ranking alone took to find 95% of the class
    read_at_stop, recall_at_stop : the share of the rows that had been read, and of the class that had been found,
        when the search said to stop. These and `wss_95` are None if the budget ended any run sooner.
    runs : each run's `seed`, its own curves and figures, and the `order` of its rows, as positions from 0

    Examples
    --------
    >>> from rankone import datasets, simulate
    >>> papers, included = datasets.make_papers(100, 10, random_state=0)
    >>> result = simulate(papers.assign(included=included), "included", find="yes", seeds=2, batch=10)
    >>> len(result.runs), result.curve.picked[-1]
    (2, 1.0)
    """

    target: str
    aim: str | None
    rows: int
    unlabelled_rows: int
    held_out_rows: int | None = None
    batch: int
    budget: int
    measure: str
    saving: Saving | None = None
    find: Any = None
    sought_classes: Sequence[Any] = field(default=(), metadata=HIDDEN)
    sought_rows: int | None = None
    recall: float | None = None
    wss_95: float | None = None
    read_at_stop: float | None = None
    recall_at_stop: float | None = None
    curve: Curve
    runs: list[Run]
    source: str = field(metadata=HIDDEN)
    unit: str = field(default="", metadata=HIDDEN)
