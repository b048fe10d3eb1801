"""Rank rows for a model of several labels a row."""

from typing import Any

import numpy as np

from rankone._core.types import Array, Stored
from rankone._evaluation.study.class_names import Wordings
from rankone._evaluation.study.multilabel import untuned_model
from rankone._models.multilabel.estimator import MOST_SEARCHED_ROWS, MultilabelClassifier
from rankone._models.vectors.growing import GrowingFit
from rankone._models.vectors.kernel import Rows
from rankone._models.vectors.scorer import Tuner
from rankone._picking.by_vectors import MARGIN_WEIGHT, VectorRanker
from rankone._targets.multilabel import cells_of

# A row counts for its doubt, which is the sum of its labels' variances, to this power.
DOUBT_POWER = 2.0


class LabelsRanker(VectorRanker):
    """Picks as its base does, where a row is in doubt if any of its labels is. It is told them as (rows, labels).

    One inverse serves every label. An unknown one is taken at its usual share.
    """

    def name_classes(self, wordings: Wordings) -> None:
        if wordings != self._wordings:
            self._template = untuned_model(self._features, wordings)
            self._model: MultilabelClassifier | None = None
            self._n_tuned = 0
            self._wordings = wordings

    def _tuned(self, X: Stored, labels: Array) -> Any:
        """Give a model with the settings, curves and threshold of about these labels."""
        if self._model is None or not self._n_tuned / Tuner.GROWTH <= len(labels) <= self._n_tuned * Tuner.GROWTH:
            self._model = self._template.tuned(X, labels)
            some = np.random.default_rng(0).permutation(len(labels))[: 2 * MOST_SEARCHED_ROWS]
            self._model.solve(X[some], labels[some], np.ones(len(some)))
            self._n_tuned = len(labels)
        return self._model

    def _judged(self, model: Any, fit: GrowingFit, y: Array, rows: Rows, likeness: Array) -> tuple[Array | None, Array]:
        if not y.shape[1] or not (len(y) or len(model.trusts)):
            return None, np.zeros(len(rows))
        is_unknown = np.isnan(y)
        usual = np.nansum(y, axis=0) / (~is_unknown).sum(axis=0).clip(1)
        targets = np.where(is_unknown, usual, y)
        if len(model.trusts):
            targets -= model.prior(fit.rows(fit.labelled), model.classes_)
        scores = likeness @ (fit.inverse @ targets).astype(np.float32)
        if len(model.trusts):
            scores += model.prior(rows, model.classes_)
        chances = model.decider_.chances(scores)
        doubts = np.einsum("ij,ij->i", chances, 1 - chances) + 1e-6
        return chances, -DOUBT_POWER / MARGIN_WEIGHT * np.log(doubts / doubts.max())

    def _as_guesses(self, predictions: Array) -> list[Any]:
        assert self._model is not None
        return list(cells_of(self._model.decider_.decide(predictions), self._model.labels))
