"""Optimise a setting: run the rows that promise the highest or the lowest amount."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from rankone._aims.base import Fitter
from rankone._aims.learn import Learn
from rankone._aims.status import BestRun, Status
from rankone._aims.totals import is_measurable, with_totals
from rankone._core.fit_warnings import RankWarning
from rankone._core.matrix.threads import own_threads
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.study.dataset import Features
from rankone._features.guesses import read_guesses
from rankone._picking.picks import Rating, setting_of
from rankone._picking.pool import Pool
from rankone._picking.strategies.optimise import chances_of_better
from rankone._tables.cells import as_shown

FEWEST_TO_JUDGE = 3


class Optimise(Learn):
    """It ranks with the same learner, whose strategy is then the expected improvement."""

    @property
    def sign(self) -> float:
        """The factor that makes the best amount the highest."""
        return 1.0 if self.snapshot.setup.aim_name == "maximize" else -1.0

    def rank(self, pool: Pool, is_out: Array, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        """Until the labels can judge any guesses, take the rows that those favour."""
        snapshot = self.snapshot
        if not snapshot.setup.guesses or snapshot.counts.n_labelled >= FEWEST_TO_JUDGE:
            return super().rank(pool, is_out, count, seed, notes)
        leans = [guess.leans[:, 0] for guess in read_guesses(snapshot.table, snapshot.setup.guesses, None)]
        merits = self.sign * np.sum([lean / (lean.std() or 1.0) for lean in leans], axis=0)
        free = np.flatnonzero(snapshot.is_open & ~is_out & ~snapshot.is_pending)
        return dict.fromkeys(free[np.argsort(-merits[free], kind="stable")[:count]].tolist(), Rating())

    def status(self, pool: Pool, fit: Fitter, notes: Notes) -> Status:
        if not self.snapshot.counts.n_labelled:
            return self.whole_table_status(pool, None, notes)
        status = replace(self.plain_status(), best=self._best_run(pool))
        return with_totals(status, self.snapshot, pool, fit(), notes) if is_measurable(self.snapshot) else status

    def best_so_far(self, pool: Pool) -> BestRun:
        """Find the setting with the best mean result. That takes no model, so it has no chances."""
        snapshot = self.snapshot
        table = snapshot.table
        labelled = np.flatnonzero(snapshot.target.labelled)
        settings = _settings_of(pool.features, labelled)
        n_runs = np.bincount(settings)
        means = np.bincount(settings, snapshot.target.values) / n_runs
        best = int((self.sign * means).argmax())
        position = int(labelled[(settings == best).argmax()])
        number = int(snapshot.numbers[position])
        return BestRun(
            position=position,
            row=number + table.row_offset,
            id=as_shown(table.cell(number, pool.asking.id_column)) if pool.asking.id_column else None,
            value=float(means[best]),
            runs=int(n_runs[best]),
            chance_next=None,
            chance_any=None,
            setting=setting_of(table, number, pool.features),
        )

    def _best_run(self, pool: Pool) -> BestRun:
        best = self.best_so_far(pool)
        with pool.lock, warnings.catch_warnings(action="ignore", category=RankWarning), own_threads():
            known = self._known(np.flatnonzero(self.snapshot.is_skipped), np.empty(0, np.intp))
            learner = self._ranker(pool).learner_knowing(known, 0)
            chance_next, chance_any = chances_of_better(learner.context(), self.sign, best.value) or (None, None)
        return replace(best, chance_next=chance_next, chance_any=chance_any)


def _settings_of(features: Features, positions: Array) -> Array:
    """Number these rows from 0, in order, so that the repeats of one setting share a number."""
    columns = features.encoding.columns
    cells = pd.DataFrame(
        {column.name: column.numbers(features.parsed[column.name].iloc[positions]) for column in columns}
    )
    return cells.groupby(list(cells), dropna=False, sort=False).ngroup().to_numpy()
