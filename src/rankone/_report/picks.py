"""Which rows of a table to label next."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from rankone._active.estimate import draw_sample
from rankone._active.learner import ActiveLearner
from rankone._report.families import Settings, choose_family, implied_numeric
from rankone._tables import cells
from rankone._tables.dataset import ColumnChoices, Features, encode_features
from rankone._tables.encoder import TableEncoder
from rankone._tables.marks import RANDOM, SKIPPED, Census, read_marks
from rankone._tables.summaries import Numbers
from rankone._tables.table import Table, find_columns
from rankone._tables.target import Target, read_target
from rankone._types import Array

# A row is unlike the labelled ones if it is this much further from them than most of them are from each other.
UNUSUAL = 1.5


@dataclass(frozen=True)
class Pick:
    """A row to label, at `place` among the table's rows. `unlike` names the column where it stands out.

    In a folder, `source` gives its `file` and `row_in_file`.
    """

    place: int
    row: int
    score: float = np.nan
    variance_left: float = np.nan
    prediction: Any = None
    unlike: str | None = None
    random: bool = False
    source: dict[str, Any] | None = None


@dataclass(frozen=True)
class Asking:
    """How rows are to be chosen, and the columns that are set aside for that."""

    target: str
    settings: Settings
    strategy: str
    id_column: str | None
    cost_column: str | None

    def in_table(self, table: Table) -> "Asking":
        """With the table's own spellings. It need not have the target yet."""
        return replace(
            self,
            target=find_columns(table.places, [self.target])[0] or self.target,
            id_column=self.id_column and table.column(self.id_column, "--id"),
            cost_column=self.cost_column and table.column(self.cost_column, "--cost"),
        )

    def reserved(self, table: Table) -> list[str]:
        return [name for name in (self.target, self.id_column, self.cost_column) if name in table.places]

    def answers(self, table: Table) -> pd.Series:
        empty = pd.Series(None, index=table.frame.index, name=self.target, dtype=object)
        return table.frame.get(self.target, empty).astype(object)


class Labelling:
    """A table's rows as a pool, with the labels and marks that they have so far."""

    def __init__(self, table: Table, choices: ColumnChoices, asking: Asking) -> None:
        self._asking = asking = asking.in_table(table)
        self.table, self.target_name, self.id_column = table, asking.target, asking.id_column
        self._costs = _costs(table, asking.cost_column) if asking.cost_column else None
        self.answers = asking.answers(table)
        self.marks = read_marks(table)
        self.features = encode_features(table, np.ones(len(table.frame), dtype=bool), choices, asking.reserved(table))

    def target(self) -> Target:
        return read_target(self.answers, self.table.options.decimal, implied_numeric(self._asking.settings))

    def open_rows(self, target: Target) -> Array:
        return ~target.labelled & (self.marks != SKIPPED)

    def draw_random(self, count: int, seed: int | None) -> Array:
        """Mark rows as the random sample, until `count` of the marked ones need a label."""
        needs_label = self.open_rows(self.target())
        outstanding = int((needs_label & (self.marks == RANDOM)).sum())
        drawn = draw_sample(self.marks == "", needs_label, max(0, count - outstanding), np.random.RandomState(seed))
        self.marks[drawn] = RANDOM
        return drawn

    def census(self) -> Census:
        numbers = self.table.frame.index.to_numpy()
        return Census.among(len(numbers), numbers[self.target().labelled], numbers, self.marks)

    def picks(self, count: int, seed: int | None) -> list[Pick]:
        target, numbers, X = self.target(), self.table.frame.index.to_numpy(), self.features.X
        labelled = np.flatnonzero(target.labelled)
        skipped, waiting = (np.flatnonzero(~target.labelled & (self.marks == mark)) for mark in (SKIPPED, RANDOM))
        pool = PlacedRows(X, self._costs, labelled, skipped, waiting, lambda places: (numbers[places], X[places]))
        return choose(pool, target, self.features, self._asking, count, seed)


@dataclass(frozen=True)
class PlacedRows:
    """An encoded pool, and the places in it of some rows. `look_up` gives any places' row numbers and values."""

    X: Any
    costs: Any
    labelled: Array
    skipped: Array
    waiting: Array
    look_up: Callable[[Array], tuple[Array, Array]]


def choose(
    pool: PlacedRows, target: Target, features: Features, asking: Asking, count: int, seed: int | None
) -> list[Pick]:
    """First any rows of the random sample that still need a label, then the strategy's choices."""
    estimator = choose_family(asking.settings, is_numeric=target.is_numeric).estimator(asking.settings)
    learner = ActiveLearner(estimator, pool.X, strategy=asking.strategy, costs=pool.costs, random_state=seed)
    learner.skip(np.r_[pool.skipped, pool.waiting])
    learner.tell(pool.labelled, target.values)
    picks = [Pick(place, 0, random=True) for place in pool.waiting[:count].tolist()]
    with warnings.catch_warnings():
        # With few labels, an undetermined model is the reason to label more.
        warnings.filterwarnings("ignore", "The design has rank")
        places = learner.ask(count - len(picks)).tolist()
        model = learner.estimator_
    chosen = zip(places, learner.scores_.tolist(), learner.variance_left_.tolist(), strict=True)
    picks += [Pick(place, 0, score, left) for place, score, left in chosen]
    if not picks:
        return picks
    numbers, rows = pool.look_up(np.array([pick.place for pick in picks]))
    predictions = [None] * len(picks) if model is None else model.predict(rows).tolist()
    standouts = _standouts(features.encoder, rows, features.X[target.labelled])
    return [
        replace(pick, row=row, prediction=prediction, unlike=unlike)
        for pick, row, prediction, unlike in zip(picks, numbers.tolist(), predictions, standouts, strict=True)
    ]


def _standouts(encoder: TableEncoder, rows: Array, labelled: Array) -> list[str | None]:
    if len(labelled) < 3:
        return [None] * len(rows)
    probes = labelled[:: len(labelled) // 200 + 1]
    usual = np.quantile([np.partition(cdist([probe], labelled)[0], 1)[1] for probe in probes], 0.9)
    is_level = np.array([name not in encoder.kinds for name in encoder.encoded_names_])
    unseen = is_level & (np.ptp(labelled, axis=0) == 0)

    def standout(row: Array) -> str | None:
        gaps = np.abs(row - labelled[cdist([row], labelled).argmin()])
        if np.linalg.norm(gaps) > max(UNUSUAL * usual, 1.0):
            # If labelled rows share its categories, what is new is a number, whichever row is nearest.
            if len(alike := labelled[(labelled[:, is_level] == row[is_level]).all(axis=1)]):
                gaps = np.abs(row - alike[cdist([row], alike).argmin()])
            return encoder.source_columns()[int(gaps.argmax())]
        return encoder.source_columns()[int((gaps * unseen).argmax())] if (gaps * unseen).any() else None

    return [standout(row) for row in rows]


def checked_costs(column: pd.Series, decimal: str | None) -> Array:
    costs = cells.to_numbers(column, decimal)
    if (bad := costs <= 0).any():
        raise cells.CellError(column, int(bad.argmax()), "is not a cost above zero.")
    return costs


def usual_cost(name: str, summary: Numbers) -> float:
    """What a row costs if its cell is empty."""
    if not summary.n_filled:
        raise ValueError(f"column {name!r} holds no costs.")
    return summary.median


def _costs(table: Table, name: str) -> Array:
    costs = checked_costs(table.frame[name], table.options.decimal)
    return np.nan_to_num(costs, nan=usual_cost(name, Numbers.of(costs)))
