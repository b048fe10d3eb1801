"""Learn a good model: label the rows that teach it most, and measure it on a random sample."""

import numpy as np

from rankone._aims.base import Aim, Fitter
from rankone._aims.status import Status
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.study.dataset import Features
from rankone._picking.informative import Places, brief, choose
from rankone._picking.learner import ActiveLearner
from rankone._picking.picks import Rating
from rankone._picking.pool import Pool


class Learn(Aim):
    def rank(self, pool: Pool, is_out: Array, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        snapshot = self.snapshot
        excluded = np.r_[np.flatnonzero(snapshot.is_skipped), snapshot.sample_waiting]
        pending = np.flatnonzero(snapshot.is_open & (is_out | snapshot.is_pending))
        with pool.lock:
            learner, features = self._briefed_learner(pool, excluded, pending, seed)
            return choose(learner, count, features.X.__getitem__, features, snapshot.target, pool.asking, notes)

    def status(self, pool: Pool, fit: Fitter, notes: Notes) -> Status:
        return self._whole_table_status(fit(), notes)

    def _briefed_learner(
        self, pool: Pool, excluded: Array, pending: Array, seed: int
    ) -> tuple[ActiveLearner, Features]:
        target = self.snapshot.target
        learner, features = pool.learner(is_numeric=target.is_numeric)
        brief(learner, Places(np.flatnonzero(target.labelled), excluded, pending), target.values, seed)
        return learner, features
