"""Leave-one-out for the L2-loss support vector machines."""

from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from rankone._core import progress
from rankone._core.types import Array, Stored
from rankone._models.base.held_out import HeldOut, lone_rows
from rankone._models.base.logits import log_losses, logit_result
from rankone._models.base.scorer import Accuracy, Scored, Scorer, half_decades
from rankone._models.base.shares import linear_shifts
from rankone._models.l2_svm.estimator import as_csr, temperature
from rankone._models.l2_svm.loo import L2Loo
from rankone._models.l2_svm.solve import squared_norms
from rankone._models.regression.scorer import amounts_result

# The gap at which a search's candidates are judged.
SEARCH_TOL = 1e-5
# As multiplications, the time that Python takes to follow one row's crossings.
ROW_WORK = 4e6


class L2Scorer(Scorer):
    """A search takes one-step values, and so has nothing to refine."""

    unscored_reason = "no other row has the same class"
    scores_in_parallel = bounds_meet_tol = False

    @cached_property
    def _rows(self) -> Stored:
        return as_csr(self.X)

    @cached_property
    def _loo(self) -> L2Loo:
        return L2Loo(self._rows, self.groups)

    @cached_property
    def _searched(self) -> dict[str, Scored]:
        return {}

    @cached_property
    def _n_scores(self) -> int:
        n_classes = len(set(self.y.tolist())) if is_classifier(self.estimator) else 0
        return n_classes if n_classes > 2 else 1

    def default_grid(self) -> dict[str, list[Any]]:
        """List the values of C to try.

        Among many classes each is rare, and needs a weak penalty. The temperature makes up for one too weak.
        """
        size = float(np.average(squared_norms(self._rows), weights=self.weights)) or 1.0
        least = min(1.0, 0.3 * self._n_scores) if is_classifier(self.estimator) else min(0.01, 10 / len(self.y))
        return {"C": half_decades(least / size, (10 if self._n_scores > 10 else 30) / size)}

    def work(self) -> float:
        return self._n_scores * len(self.y) * (len(self.y) ** 2 / 4 + ROW_WORK)

    def score(self, params: dict[str, Any], accuracy: Accuracy, start: Any = None) -> Scored:
        if accuracy.of == "rows":
            return self._score(params, None, start, exact=accuracy.tol < np.inf)
        if (key := repr(params)) not in self._searched:
            self._searched[key] = self._score(params, SEARCH_TOL, start, exact=False)
        return self._searched[key]

    def _score(self, params: dict[str, Any], tol: float | None, start: Any, *, exact: bool) -> Scored:
        if len(np.unique(np.flatnonzero(self.weights) if self.groups is None else self.groups[self.weights > 0])) < 2:
            raise ValueError("Only one row or group has any weight, so leaving it out leaves nothing to fit.")
        model = clone(self.estimator).set_params(**params)
        with progress.part(0.4):
            fit = model.solved(self._rows, self.y, self.weights, tol or model.tol, start)
        with progress.part(0.6):
            held_out, method, responses = fit.held_out(self._loo, exact=exact)
        fitted = np.array([solution.fitted for solution in fit.solutions])
        if (labels := fit.labels) is None:
            result = amounts_result(self, held_out.values[0] + fit.centre, held_out.bound)
            seen = (fitted[0] - fit.targets[0]) ** 2
        else:
            factor = temperature(held_out.values, labels, self.groups)
            lone = lone_rows(labels.codes, labels.weights, self.groups)
            logits = factor * _by_class(held_out.values)
            logits[labels.codes[lone & (labels.codes >= 0)], lone & (labels.codes >= 0)] = -np.inf
            shifts = linear_shifts(labels, self.groups)[-len(responses) :]
            # The targets are ±1, so their mean moves twice as far as a share.
            shifts = _by_class(2 * factor * responses[:, None] * shifts)
            result = logit_result(self, labels, HeldOut(logits, factor * held_out.bound), shifts)
            seen = log_losses(factor * _by_class(fitted), labels.codes)
        floor = max(0.0, np.nan_to_num(result.mean_loss - result.mean_loss_bound))
        return Scored(
            result, floor, self.mean(seen, result.loss), [solution.beta for solution in fit.solutions], method
        )


def _by_class(scores: Array) -> Array:
    return np.vstack([np.zeros_like(scores), scores]) if len(scores) == 1 else scores
