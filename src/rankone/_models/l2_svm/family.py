"""Linear L2-loss support vector machines, which stand in for the others on text."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone, is_classifier

from rankone._core import inputs
from rankone._core.matrix.threads import own_threads
from rankone._core.types import Array, Stored
from rankone._models.base.explanation import Explanation, Terms
from rankone._models.base.family import LOG_LOSS, SQUARED_ERROR, Candidate, Family
from rankone._models.base.limits import Limits, Options
from rankone._models.base.picking import LANDMARKS, Linearisation, Picking, nystrom_features
from rankone._models.l2_svm.estimator import L2SVC, L2SVR, as_csr
from rankone._models.l2_svm.on_pool import PoolModel
from rankone._models.l2_svm.scorer import L2Scorer
from rankone._models.l2_svm.solve import squared_norms
from rankone.kernels import Linear

# The variances know of so many labels, the latest.
MOST_LABELS = 3000
# The most cells in the features by which a pool is first explored.
MOST_CELLS = 1e7
# Picks use this C on rows of length 1.
PICKING_C = 1.0


class L2Picking(Picking):
    """Variances are those of least squares, which every class shares. It remembers the labelled rows' products."""

    has_process = True

    @classmethod
    def suit_to_pool(cls, estimator: Any, options: Options, pool: Any) -> None:
        """Scale C to the rows' lengths, and use least squares, which has one factor for all the classes."""
        if "C" not in options:
            sample = as_csr(pool[:: pool.shape[0] // 2000 + 1])
            estimator.set_params(C=PICKING_C / (float(squared_norms(sample).mean()) or 1.0))
        if is_classifier(estimator):
            estimator.set_params(loss="squared")

    def checked_pool(self, estimator: Any, pool: Any) -> Stored:
        # Text is by far the largest thing in memory, and float32 is enough to rank it.
        is_ready = issparse(pool) and pool.format == "csr" and pool.dtype == np.float32 and pool.has_canonical_format
        if is_ready:
            inputs.require_finite(pool)
        self._model = PoolModel(pool if is_ready else as_csr(super().checked_pool(estimator, pool)))
        return self._model.pool

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        inputs.require_number("C", estimator.C, minimum=0, inclusive=False)
        count = int(np.clip(MOST_CELLS / pool.shape[0], 20, LANDMARKS))
        return Linearisation(0.5 / estimator.C, True, nystrom_features(Linear(), pool, count))

    def refit(self, estimator: Any, numbers: Array, X: Any, y: Array) -> Any:
        model = clone(estimator)
        with own_threads():
            values, targets = inputs.training_data(model, X, y)
            fit = model.unsolved(as_csr(values), targets, np.ones(len(y)))
            weights = (fit.problem.costs[-MOST_LABELS:] / model.C).clip(1e-12)
            process = self._model.process(numbers[-MOST_LABELS:], model.C, weights)
            if fit.problem.has_hinge or len(numbers) > MOST_LABELS:
                return model.fit(X, y)
            return model.adopt(fit, *process.solve(fit.targets))

    def logits(self, fitted: Any, pool: Any) -> Array:
        logits = fitted.temperature_ * np.ascontiguousarray(self._model.scores(fitted.weights_).T)
        return np.vstack([np.zeros_like(logits), logits]) if len(logits) == 1 else logits

    def rows(self, pool: Any) -> Stored:
        return self._model.pool

    def process(self, fitted: Any) -> Any:
        return self._model.latest_process


class L2Explanation(Explanation):
    def terms(self, fitted: Any) -> Terms:
        return Terms(np.atleast_2d(fitted.coef_), np.atleast_1d(fitted.intercept_))


class L2Limits(Limits):
    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        return 5e-6 * n_rows * max(1, n_classes)

    def refuses_text(self, options: Options, n_rows: int, n_classes: int) -> None:
        return None


class _L2(Family):
    name = "l2-svm"
    scorer = L2Scorer
    tuned = ("C",)
    penalty = ("C", min)
    picking = L2Picking
    explanation = L2Explanation()
    limits = L2Limits()

    def build(self, options: Options) -> Any:
        return self.estimator(options.get("C", 1.0))

    def fit(self, estimator: Any, X: Array, y: Array, groups: Array | None, weights: Array | None) -> None:
        estimator.fit(X, y, weights, groups=groups)

    def candidates(self) -> list[Candidate]:
        return [Candidate("L2-SVM", {}, 0.5, stands_in=True)]

    def title(self, params: Options, n_classes: int) -> str:
        return "Linear L2-SVM" if n_classes else "Ridge regression"


class L2Amounts(_L2):
    estimator = L2SVR
    loss = SQUARED_ERROR
    options = ("C",)


class L2Classes(_L2):
    estimator = L2SVC
    loss = LOG_LOSS
    counterpart = L2Amounts()
    options = ("C", "balanced")
    decisions = "linear"


L2_SVM = L2Classes()
