"""Learn a good model: label the rows that teach it most, and measure it on a random sample."""

import numpy as np

from rankone._aims.base import Aim, Fitter
from rankone._aims.status import Status
from rankone._core.messages import OptionError
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.study.family_choice import takes_vector_family
from rankone._evaluation.study.multilabel import known_labels
from rankone._picking.by_labels import LabelsRanker
from rankone._picking.informative import InformativeRanker
from rankone._picking.picks import Rating
from rankone._picking.pool import Pool
from rankone._picking.ranker import Known, Ranker


class Learn(Aim):
    def rank(self, pool: Pool, is_out: Array, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        snapshot = self.snapshot
        excluded = np.r_[np.flatnonzero(snapshot.is_skipped), snapshot.sample_waiting]
        pending = np.flatnonzero(snapshot.is_open & (is_out | snapshot.is_pending))
        target = snapshot.target
        known = self._known(excluded, pending)
        with pool.lock:
            if target.predicted_as == "labels":
                ranker: Ranker = self._labels_ranker(pool)
                known = known._replace(labels=known_labels(target, list(self.wordings), snapshot.unasked))
            else:
                ranker = self._vector_ranker(pool) if self._picks_by_vectors(pool) else self._ranker(pool)
            return ranker.rank(known, count, seed, notes)

    def check(self) -> None:
        if self.snapshot.target.predicted_as == "labels":
            self.snapshot.settings.refuse_for_labels()

    def _labels_ranker(self, pool: Pool) -> LabelsRanker:
        if pool.asking.strategy != "auto":
            raise OptionError("strategy", "several labels a row have picks of their own, so leave {option} out.")
        ranker = pool.ranker(LabelsRanker.for_pool, "labels")
        ranker.name_classes(self.wordings)
        return ranker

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
