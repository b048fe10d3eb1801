"""Which rows of a table to label next."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from rankone._active.estimate import draw_sample
from rankone._active.learner import ActiveLearner
from rankone._report.families import Settings, choose_family, implied_numeric
from rankone._tables import cells
from rankone._tables.dataset import ColumnChoices, encode_features
from rankone._tables.marks import RANDOM, SKIPPED, read_marks
from rankone._tables.table import Table, find_columns
from rankone._tables.target import Target, read_target
from rankone._types import Array

# A row is unlike the labelled ones if it is this much further from them than most of them are from each other.
UNUSUAL = 1.5


@dataclass(frozen=True)
class Pick:
    """A row to label, at `place` among the table's rows. `unlike` names the column where it stands out."""

    place: int
    row: int
    score: float = np.nan
    variance_left: float = np.nan
    prediction: Any = None
    unlike: str | None = None
    random: bool = False


class Labelling:
    """A table's rows as a pool, with the labels and marks that they have so far."""

    def __init__(
        self,
        table: Table,
        target: str,
        choices: ColumnChoices,
        *,
        settings: Settings,
        strategy: str,
        id_column: str | None,
        cost_column: str | None,
    ) -> None:
        self.table, self._settings, self._strategy = table, settings, strategy
        self.target_name: str = find_columns(table.places, [target])[0] or target
        self.id_column = id_column and table.column(id_column, "--id")
        cost_column = cost_column and table.column(cost_column, "--cost")
        self._costs = _costs(table, cost_column) if cost_column else None
        empty = pd.Series(None, index=table.frame.index, name=self.target_name, dtype=object)
        self.answers = table.frame.get(self.target_name, empty).astype(object)
        self.marks = read_marks(table)
        reserved = [name for name in (self.target_name, self.id_column, cost_column) if name in table.places]
        self.features = encode_features(table, np.ones(len(table.frame), dtype=bool), choices, reserved)

    def target(self) -> Target:
        return read_target(self.answers, self.table.options.decimal, implied_numeric(self._settings))

    def open_rows(self, target: Target) -> Array:
        return ~target.labelled & (self.marks != SKIPPED)

    def draw_random(self, count: int, seed: int | None) -> Array:
        """Mark rows as the random sample, until `count` of the marked ones need a label."""
        needs_label = self.open_rows(self.target())
        outstanding = int((needs_label & (self.marks == RANDOM)).sum())
        drawn = draw_sample(self.marks == "", needs_label, max(0, count - outstanding), np.random.RandomState(seed))
        self.marks[drawn] = RANDOM
        return drawn

    def picks(self, count: int, seed: int | None) -> list[Pick]:
        """First any rows of the random sample that still need a label, then the strategy's choices."""
        target, numbers = self.target(), self.table.frame.index
        family = choose_family(self._settings, is_numeric=target.is_numeric)
        learner = ActiveLearner(
            family.estimator(self._settings),
            self.features.X,
            strategy=self._strategy,
            costs=self._costs,
            random_state=seed,
        )
        sampled = np.flatnonzero(self.open_rows(target) & (self.marks == RANDOM))
        learner.skip(np.r_[np.flatnonzero(self.marks == SKIPPED), sampled])
        learner.tell(np.flatnonzero(target.labelled), target.values)
        picks = [Pick(place, int(numbers[place]), random=True) for place in sampled[:count].tolist()]
        with warnings.catch_warnings():
            # With few labels, an undetermined model is the reason to label more.
            warnings.filterwarnings("ignore", "The design has rank")
            places = learner.ask(count - len(picks)).tolist()
            model = learner.estimator_
        chosen = zip(places, learner.scores_.tolist(), learner.variance_left_.tolist(), strict=True)
        picks += [Pick(place, int(numbers[place]), score, left) for place, score, left in chosen]
        if not picks:
            return picks
        rows = self.features.X[[pick.place for pick in picks]]
        predictions = [None] * len(picks) if model is None else model.predict(rows).tolist()
        standouts = self._standouts(rows, self.features.X[target.labelled])
        return [replace(pick, prediction=p, unlike=u) for pick, p, u in zip(picks, predictions, standouts, strict=True)]

    def _standouts(self, rows: Array, labelled: Array) -> list[str | None]:
        if len(labelled) < 3:
            return [None] * len(rows)
        probes = labelled[:: len(labelled) // 200 + 1]
        usual = np.quantile([np.partition(cdist([probe], labelled)[0], 1)[1] for probe in probes], 0.9)
        encoder = self.features.encoder
        unseen = np.array([name not in encoder.kinds for name in encoder.encoded_names_]) & (
            np.ptp(labelled, axis=0) == 0
        )

        def standout(row: Array) -> str | None:
            gaps = np.abs(row - labelled[cdist([row], labelled).argmin()])
            if np.linalg.norm(gaps) > max(UNUSUAL * usual, 1.0):
                return encoder.source_columns()[int(gaps.argmax())]
            return encoder.source_columns()[int((gaps * unseen).argmax())] if (gaps * unseen).any() else None

        return [standout(row) for row in rows]


def _costs(table: Table, name: str) -> Array:
    costs = cells.to_numbers(table.frame[name], table.options.decimal)
    if (bad := costs <= 0).any():
        raise cells.CellError(table.frame[name], int(bad.argmax()), "is not a cost above zero.")
    if np.isnan(costs).all():
        raise ValueError(f"column {name!r} holds no costs.")
    return np.where(np.isnan(costs), np.nanmedian(costs), costs)
