"""Learn a good model: label the rows that teach it most, and measure it on a random sample."""

import numpy as np

from rankone._aims.base import Aim, Fitter
from rankone._aims.status import Status
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._picking.informative import InformativeRanker
from rankone._picking.picks import Rating
from rankone._picking.pool import Pool
from rankone._picking.ranker import Known


class Learn(Aim):
    def rank(self, pool: Pool, is_out: Array, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        snapshot = self.snapshot
        excluded = np.r_[np.flatnonzero(snapshot.is_skipped), snapshot.sample_waiting]
        pending = np.flatnonzero(snapshot.is_open & (is_out | snapshot.is_pending))
        with pool.lock:
            return self._ranker(pool).rank(self._known(excluded, pending), count, seed, notes)

    def status(self, pool: Pool, fit: Fitter, notes: Notes) -> Status:
        return self.whole_table_status(fit(), notes)

    def _ranker(self, pool: Pool) -> InformativeRanker:
        return pool.ranker(InformativeRanker.for_pool, self.snapshot.target.predicted_as)

    def _known(self, excluded: Array, pending: Array) -> Known:
        target = self.snapshot.target
        return Known(np.flatnonzero(target.labelled), target.values, excluded, pending)
