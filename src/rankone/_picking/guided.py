"""A search that also goes by other models' guesses, as far as held-out labels bear them out."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from rankone._core.notes import Notes
from rankone._core.random_keys import random_keys
from rankone._core.types import Array
from rankone._evaluation.study.dataset import Features
from rankone._picking.asking import Asking
from rankone._picking.likeliest import LikeliestRanker, likeliest_ranker

N_FOLDS = 4
# The weights are judged again once the labels have changed by this factor.
GROWTH = 1.15
# The usual weight of a standardised score, in log-odds, and how far labels may move it.
USUAL_WEIGHT = 1.0
LEEWAY = 1.0


class GuidedRanker(LikeliestRanker):
    """Adds the guesses' leans to another ranker's scores. With no guess, it is that ranker."""

    def __init__(self, ranker: LikeliestRanker, n_rows: int, costs: Array | None) -> None:
        super().__init__(n_rows, costs)
        self._ranker = ranker
        self._leans = np.empty((0, n_rows))
        self._weights = np.empty(0)
        self._n_judged = 0

    def follow(self, leans: list[Array]) -> None:
        standard = [_standardised(lean) for lean in leans if np.ptp(lean) > 0]
        self._leans = np.reshape(standard, (len(standard), self._n_rows))

    def scores(self, labelled: Array, is_found: Array) -> tuple[Array, float] | None:
        if not len(self._leans):
            return self._ranker.scores(labelled, is_found)
        is_stale = not self._n_judged / GROWTH < len(labelled) < self._n_judged * GROWTH
        if is_stale or len(self._weights) != len(self._leans) + 1:
            self._weights = self._judged(labelled, is_found)
            self._n_judged = len(labelled)
        # The random part only orders the rows that tie.
        scores = self._weights @ np.vstack([self._model_scores(labelled, is_found), self._leans])
        scores += 1e-9 * random_keys(np.arange(self._n_rows), 0)
        found = scores[labelled[is_found]].mean() if is_found.any() else scores.max()
        return scores, float(found + scores.mean()) / 2

    def _model_scores(self, labelled: Array, is_found: Array) -> Array:
        scored = self._ranker.scores(labelled, is_found)
        return np.zeros(self._n_rows) if scored is None else _standardised(scored[0])

    def _judged(self, labelled: Array, is_found: Array) -> Array:
        """Weigh the model and each guess by logistic regression, on scores from models that never saw the row."""
        usual = np.full(len(self._leans) + 1, USUAL_WEIGHT)
        if is_found.sum() < 2 or is_found.all():
            return usual
        folds = np.argsort(np.lexsort([random_keys(labelled, 0), is_found])) % N_FOLDS
        held_out = np.empty(len(labelled))
        for is_left_out in (folds == fold for fold in np.unique(folds)):
            scores = self._model_scores(labelled[~is_left_out], is_found[~is_left_out])
            held_out[is_left_out] = scores[labelled[is_left_out]]
        X = np.vstack([held_out, self._leans[:, labelled], np.ones(len(labelled))]).T

        def loss_and_gradient(values: Array) -> tuple[float, Array]:
            logits = X @ values
            shifts = np.r_[values[:-1] - usual, 0] / LEEWAY
            loss = np.logaddexp(0, logits).sum() - logits @ is_found + shifts @ shifts / 2
            return loss, X.T @ (expit(logits) - is_found) + shifts / LEEWAY

        # The model keeps some weight, to order the rows that have one guess.
        limits = [(0.05, None), *[(0, None)] * len(self._leans), (None, None)]
        return minimize(loss_and_gradient, np.r_[usual, 0], jac=True, bounds=limits).x[:-1]


def guided_ranker(features: Features, costs: Array | None, asking: Asking, predicts: str, notes: Notes) -> GuidedRanker:
    return GuidedRanker(likeliest_ranker(features, costs, asking, predicts, notes), features.X.shape[0], costs)


def _standardised(scores: Array) -> Array:
    return (scores - scores.mean()) / (scores.std() or 1.0)
