"""The results of an experiment so far. Settings that were run more than once count by their means."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankone._aims.status import BestRun, FrontRun
from rankone._core.types import Array
from rankone._labelling.snapshot import Snapshot
from rankone._models.process.front import is_on_front
from rankone._picking.picks import setting_of
from rankone._picking.pool import Pool
from rankone._picking.runs.outlook import Evidence
from rankone._picking.runs.rows import numbers_in
from rankone._tables.cells import as_shown
from rankone._targets.outcomes import Outcomes


class Settings(NamedTuple):
    """For each setting: the position of its first run, its (settings, goals) mean results, and how many runs it has."""

    positions: Array
    means: Array
    n_runs: Array


@dataclass(frozen=True)
class Experiment:
    snapshot: Snapshot
    pool: Pool = field(repr=False)

    @property
    def target(self) -> Outcomes:
        assert isinstance(self.snapshot.target, Outcomes)
        return self.snapshot.target

    @cached_property
    def known(self) -> Array:
        """Every row's amounts for the goals that are known beforehand. A gap takes the worst."""
        goals = [goal for goal in self.snapshot.goals if goal.is_known]
        columns = [numbers_in(self.snapshot.table, goal.name) for goal in goals]
        worst = [
            column[np.nan_to_num(goal.merits(column), nan=np.inf).argmin()]
            for goal, column in zip(goals, columns, strict=True)
        ]
        filled = [np.where(np.isnan(column), amount, column) for column, amount in zip(columns, worst, strict=True)]
        return np.reshape(filled, (len(goals), len(self.snapshot.ids))).T

    @cached_property
    def amounts(self) -> Array:
        """The (rows, goals) results, with NaN for a row that is not run, and for a result that is missing."""
        return np.where(self.target.labelled[:, None], np.hstack([self.target.amounts, self.known]), np.nan)

    @cached_property
    def runs(self) -> Array:
        """Every row as the model takes it."""
        return np.hstack([self.pool.run_rows.runs, self.known])

    @cached_property
    def is_complete(self) -> Array:
        """Which rows have every factor."""
        return ~np.isnan(self.runs).any(axis=1)

    @cached_property
    def done(self) -> Array:
        """The positions of the rows that have a result or have failed, in the order of entry."""
        positions = np.flatnonzero(self.target.labelled)
        return positions[np.argsort(self.snapshot.labelled_at[positions], kind="stable")]

    @property
    def evidence(self) -> Evidence:
        rows = np.flatnonzero(self.target.labelled & self.is_complete)
        axes = self.pool.run_rows.axes
        return Evidence(axes, self.snapshot.goals, self.runs[rows], self.amounts[rows], self.target.failed[rows])

    @cached_property
    def _succeeded(self) -> tuple[Array, Any]:
        rows = np.flatnonzero(self.target.labelled & ~self.target.failed)
        # A run with a gap is nobody's repeat.
        keys = [*np.nan_to_num(self.runs[rows]).T, np.where(self.is_complete[rows], -1, rows)]
        return rows, pd.DataFrame(self.amounts[rows]).groupby(keys, sort=False)

    @cached_property
    def settings(self) -> Settings:
        rows, groups = self._succeeded
        firsts = np.unique(groups.ngroup().to_numpy(), return_index=True)[1]
        return Settings(rows[firsts], groups.mean().to_numpy(float), groups.size().to_numpy())

    @cached_property
    def noises(self) -> tuple[Array, Array]:
        """For each goal, the standard deviation between repeats of a setting, and how many repeats that rests on."""
        groups = self._succeeded[1]
        n_repeats = (groups.count().to_numpy(float) - 1).clip(0)
        squares = np.nansum(groups.var().to_numpy(float) * n_repeats, axis=0)
        totals = n_repeats.sum(axis=0)
        return np.sqrt(squares / np.where(totals > 0, totals, np.nan)), totals.astype(int)

    def keeps_limits(self, amounts: Array) -> Array:
        """Say which rows of results are known to keep every limit."""
        pairs = zip(self.snapshot.goals, amounts.T, strict=True)
        return np.all(
            [np.ones(len(amounts), bool), *(g.allows(column) for g, column in pairs if g.kind == "limit")], axis=0
        )

    def best_in(self, place: int) -> int | None:
        """Find the setting that is best in one goal, of those that keep the limits."""
        merits = self.snapshot.goals[place].merits(self.settings.means[:, place])
        eligible = np.flatnonzero(self.keeps_limits(self.settings.means) & ~np.isnan(merits))
        return int(eligible[merits[eligible].argmax()]) if len(eligible) else None

    @property
    def traded(self) -> list[int]:
        """The places of the goals that are not limits."""
        return [place for place, goal in enumerate(self.snapshot.goals) if goal.kind != "limit"]

    def best_run(self) -> BestRun | None:
        """Give the best setting, if only one goal is not a limit."""
        if len(self.traded) > 1 or (best := self.best_in(self.traded[0])) is None:
            return None
        run = self._described(best)
        value = float(self.settings.means[best, self.traded[0]])
        return BestRun(run.position, run.row, run.id, value, run.runs, None, None, run.setting)

    def front(self) -> list[FrontRun]:
        """List the settings that have every result, keep the limits, and are beaten by no other."""
        means = self.settings.means
        eligible = np.flatnonzero(self.keeps_limits(means) & ~np.isnan(means).any(axis=1))
        merits = np.column_stack([self.snapshot.goals[place].merits(means[eligible, place]) for place in self.traded])
        order = np.argsort(-merits[:, 0], kind="stable")
        return list(map(self._described, eligible[order][is_on_front(merits)[order]].tolist()))

    def _described(self, setting: int) -> FrontRun:
        table = self.snapshot.table
        position = int(self.settings.positions[setting])
        number = int(self.snapshot.numbers[position])
        id_column = self.pool.asking.id_column
        return FrontRun(
            position=position,
            row=number + table.row_offset,
            id=as_shown(table.cell(number, id_column)) if id_column else None,
            outcomes=dict(
                zip((goal.name for goal in self.snapshot.goals), self.settings.means[setting].tolist(), strict=True)
            ),
            runs=int(self.settings.n_runs[setting]),
            setting=setting_of(table, number, self.pool.used_names),
        )
