"""Learn a good model: label the rows that teach it most, and measure it on a random sample."""

import numpy as np

from rankone._aims.base import Aim, Fitter
from rankone._aims.status import Status
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.study.family_choice import takes_vector_family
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
            ranker = self._vector_ranker(pool) if self._picks_by_vectors(pool) else self._ranker(pool)
            return ranker.rank(self._known(excluded, pending), count, seed, notes)

    def _picks_by_vectors(self, pool: Pool) -> bool:
        """Say whether kernel least squares picks. However many the labels, it then goes by a sample of them."""
        n_labels = 0 if pool.features.encoding.has_vectors or pool.features.guesses else self.snapshot.counts.n_labelled
        asking = pool.asking
        return asking.strategy == "auto" and takes_vector_family(
            asking.settings, pool.features, n_labels, self.wordings
        )

    def status(self, pool: Pool, fit: Fitter, notes: Notes) -> Status:
        return self.whole_table_status(pool, fit(), notes)

    def _ranker(self, pool: Pool) -> InformativeRanker:
        return pool.ranker(InformativeRanker.for_pool, self.snapshot.target.predicted_as)

    def _known(self, excluded: Array, pending: Array) -> Known:
        target = self.snapshot.target
        return Known(np.flatnonzero(target.labelled), target.values, excluded, pending)
