"""An automatic model that follows one learner's labels: tuned afresh as they grow, and updated by rank one between."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from rankone._core import inputs
from rankone._core.matrix.threads import own_threads
from rankone._core.types import Array
from rankone._models.auto.evidence import prior_mode
from rankone._models.auto.members import Members
from rankone._models.auto.rows import dense_rows
from rankone._models.auto.solve import GaussianProcess
from rankone._models.base.picking import LANDMARKS, Linearisation, Picking, nystrom_features
from rankone.kernels._base import Against
from rankone.kernels._factor import by_blocks
from rankone.kernels._mixture import Mixture, Scaling

# The labels grow by this factor between tunings.
GROWTH = 1.15
# More new labels than this are quicker to fit afresh.
MOST_UPDATES = 100
SCALING_ROWS = 5000
# The most cells in the pool's features, and in its kernel against the labelled rows.
MOST_CELLS = 5e7


class AutoPicking(Picking):
    """How rows are picked with an automatic model.

    It remembers the last fit, the labels behind it, and the kernel between their rows and the pool's.
    """

    ranks_partitions = has_process = True

    def __init__(self) -> None:
        self._scaling: Scaling | None = None
        self._model: Any = None
        self._told: list[tuple[int, Any]] = []
        self._n_tuned = 0
        self._gram: _PoolGram | None = None
        self._added: list[Array] = []

    def __reduce__(self) -> Any:
        # A partition is sent the model, and has other rows.
        return type(self), ()

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        """Linearise by the kernel before any tuning. The columns are scaled and ranked as they are in the pool."""
        some = np.asarray(dense_rows(pool, "picks")[:: len(pool) // SCALING_ROWS + 1], dtype=np.float64)
        self._scaling = Scaling.of(some, np.ones(len(some)))
        shape, noise = prior_mode(pool.shape[1])
        count = int(np.clip(MOST_CELLS / len(pool), 20, LANDMARKS // 2))
        return Linearisation(noise, True, nystrom_features(Mixture(tuple(self._scaling), tuple(shape)), pool, count))

    def refit(self, estimator: Any, numbers: Array, X: Any, y: Array) -> Any:
        """Fit to the labels so far: by adding to the last fit if possible, and otherwise by tuning afresh."""
        model = clone(estimator)
        told = list(zip(numbers.tolist(), y.tolist(), strict=True))
        with own_threads():
            values, targets = inputs.training_data(model, X, y)
            rows = model.training_rows(values, targets, np.ones(len(y)), None)
            new = self._additions(model, told)
            if new is None:
                # Picked rows are the hard ones, on which every model looks alike.
                model.members_ = Members.tuned(rows, self._scaling, falls_back=False)
                self._n_tuned = len(told)
                self._added = []
            else:
                model.members_ = self._model.members_.extended(rows, new) if len(new) else self._model.members_
                self._added += list(rows.X[new])
        self._model = model
        self._told = told
        return model

    def _additions(self, model: Any, told: list[tuple[int, Any]]) -> Array | None:
        """Find the places of the labels that the last fit lacks; None if it is time to tune again."""
        last = self._model
        if last is None or not np.array_equal(getattr(last, "classes_", ()), getattr(model, "classes_", ())):
            return None
        unmatched = Counter(self._told)
        new = []
        for place, answer in enumerate(told):
            unmatched[answer] -= 1
            if unmatched[answer] < 0:
                new.append(place)
        is_due = len(told) > GROWTH * self._n_tuned or (new and not last.members_.has_varied_labels)
        has_lost_labels = max(unmatched.values()) > 0
        if is_due or len(new) > MOST_UPDATES or has_lost_labels:
            return None
        return np.array(new, dtype=np.intp)

    def logits(self, fitted: Any, pool: Any) -> Array:
        return np.ascontiguousarray(self._outputs(fitted.members_, pool).T)

    def amounts(self, fitted: Any, pool: Any) -> Array:
        return self._outputs(fitted.members_, pool)[:, 0]

    def process(self, fitted: Any) -> GaussianProcess:
        return fitted.members_.process  # type: ignore[no-any-return]

    def variances(self, fitted: Any, pool: Any) -> Array:
        if fitted is self._model:
            process = self.process(fitted)
            if pool_gram := self._gram_for(process, pool):
                return pool_gram.variances(process, self._added)
        return super().variances(fitted, pool)

    def _outputs(self, members: Members, pool: Any) -> Array:
        process = members.process
        pool_gram = self._gram_for(process, pool) if members.blend.curved_share else None
        return members.outputs(np.asarray(pool), pool_gram and pool_gram.values(process, process.beta))

    def _gram_for(self, process: GaussianProcess, pool: Any) -> "_PoolGram | None":
        """Give the kernel between the pool and the process's landmarks, or None if that would be too large."""
        if len(pool) * len(process.factor) * GROWTH > MOST_CELLS:
            return None
        if self._gram is None or self._gram.pool is not pool or self._gram.kernel is not process.factor.kernel:
            # Free the old one first, so that both are never in memory.
            self._gram = None
            self._gram = _PoolGram(pool, process)
        return self._gram


class _PoolGram:
    """One kernel between a pool and a growing list of landmarks, in blocks of columns."""

    def __init__(self, pool: Any, process: GaussianProcess) -> None:
        self.pool = pool
        self.kernel = process.factor.kernel
        self._first = by_blocks(process.factor.against, np.asarray(pool), len(process.factor))
        self._later = np.empty((0, len(pool)))
        self._variances: Array | None = None
        self._n_added = 0

    @cached_property
    def _against(self) -> Against:
        return self.kernel.against(np.asarray(self.pool, dtype=np.float64))

    def values(self, process: GaussianProcess, beta: Array) -> Array:
        """Evaluate, on the pool, the functions that have these intercepts and weights on the process's features."""
        count = self._first.shape[1]
        dual_coef = process.factor.whitening.T @ beta[1:]
        new = process.factor.landmarks[count + len(self._later) :]
        if len(new):
            self._later = np.vstack([self._later, self._against(new)])
        return self._first @ dual_coef[:count] + self._later.T @ dual_coef[count:] + beta[0]

    def variances(self, process: GaussianProcess, added: list[Array]) -> Array:
        """Give the process's variances on the pool.

        `added` are the rows that the process has taken since it was tuned. Only the new ones cost any time.
        """
        if self._variances is None:
            self._variances = process.variances(np.asarray(self.pool))
        elif new := added[self._n_added :]:
            self._variances = self._variances - (self.values(process, process.gains_from(np.array(new))) ** 2).sum(1)
        self._n_added = len(added)
        return self._variances
