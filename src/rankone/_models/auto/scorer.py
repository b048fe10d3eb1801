"""Leave-one-out for the automatic models, in which a row's label has no part in anything that predicts it.

The rows are dealt into folds. For each fold, everything is tuned afresh on the other folds. With those settings,
each of the fold's rows is then left out of the members' fits to all the rows. So only the tuning goes without
a whole fold. Groups leave in pools, and each fold holds whole pools.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from rankone._core import progress
from rankone._core.labels import Labels
from rankone._core.matrix.threads import parallel_map
from rankone._core.types import Array
from rankone._models.auto.evidence import tuning_rows
from rankone._models.auto.linear import LinearLoo
from rankone._models.auto.members import Members, hold_out
from rankone._models.auto.rows import Rows, dense_rows
from rankone._models.auto.solve import GaussianProcess
from rankone._models.base.held_out import HeldOut, lone_rows
from rankone._models.base.logits import logit_result
from rankone._models.base.scorer import Accuracy, Scored, Scorer
from rankone._models.base.shares import logarithmic_shifts
from rankone._models.regression.scorer import amounts_result
from rankone.kernels._mixture import Scaling

MOST_FOLDS = 5
POOLS_A_FOLD = 4
# Up to this many cells, whole folds keep the threads busier than shares of one fold do.
SMALL_CELLS = 200_000


def n_folds(n_rows: int, width: int) -> int:
    """Choose the number of folds. It is lower where the other folds still have all the rows that tuning takes."""
    spare = n_rows - tuning_rows(width)
    return int(np.clip(-(-n_rows // spare), 2, MOST_FOLDS)) if spare > 0 else MOST_FOLDS


class AutoScorer(Scorer):
    unscored_reason = "no other row has the same class"
    scores_in_parallel = False
    bounds_meet_tol = False

    def default_grid(self) -> dict[str, list[Any]]:
        return {}

    def work(self) -> float:
        return 0.0

    def score(self, params: dict[str, Any], accuracy: Accuracy, start: Any = None) -> Scored:
        model = clone(self.estimator).set_params(**params)
        rows = model.training_rows(dense_rows(self.X, "leave-one-out"), self.y, self.weights, self.groups)
        if len(np.unique(self._units[rows.costs > 0])) < 2:
            raise ValueError("Only one row or group has any weight, so leaving it out leaves nothing to fit.")
        count = n_folds(*rows.X.shape)
        pools = None if self.groups is None else self._units % (count * POOLS_A_FOLD)
        folds = [fold for k in range(count) if len(fold := np.flatnonzero(self._units % count == k))]
        scaling = Scaling.of(rows.X[self.weights > 0], self.weights[self.weights > 0])

        def visit(fold: Array) -> HeldOut:
            with progress.part(1 / len(folds)):
                return hold_fold_out(rows, scaling, fold, pools, accuracy)

        found = parallel_map(visit, folds) if rows.X.size <= SMALL_CELLS else list(map(visit, folds))
        order = np.argsort(np.concatenate(folds))
        values, bounds = (
            np.concatenate([getattr(fold_result, name) for fold_result in found])[order] for name in ("values", "bound")
        )
        if rows.class_factors is None:
            result = amounts_result(self, values[:, 0], bounds)
        else:
            lone = np.flatnonzero(lone_rows(rows.y, rows.costs, self.groups))
            values[lone, rows.y[lone]] = -np.inf
            labels = Labels(model.classes_, rows.y, rows.costs, model.classes_)
            result = logit_result(self, labels, HeldOut(values.T, bounds), logarithmic_shifts(labels, self.groups))
        return Scored(result, max(0.0, result.mean_loss - result.mean_loss_bound), np.nan, method="nested")

    @cached_property
    def _units(self) -> Array:
        """The rows or groups, numbered at random. Those with weight come first, so that every fold has some."""
        units = np.arange(len(self.y)) if self.groups is None else self.groups
        keys = np.random.default_rng(0).random(units.max() + 1) + (np.bincount(units, self.weights) == 0)
        return keys.argsort().argsort()[units]


def hold_fold_out(rows: Rows, scaling: Scaling, fold: Array, pools: Array | None, accuracy: Accuracy) -> HeldOut:
    """Give the outputs (rows, outputs) of the `fold`, with settings that were tuned on the other rows."""
    members = Members.tuned(
        rows[np.delete(np.arange(len(rows)), fold)], scaling, n_final=int(np.count_nonzero(rows.costs))
    )
    # Each of these rows leaves with its whole weight.
    rows = replace(rows, counts=np.ones(len(rows)), weights=rows.weights * (rows.costs > 0))
    blend = members.blend
    curved = None
    linear = None
    bounds = np.zeros(len(fold))
    if blend.curved_share:
        kernel = members.process.factor.kernel
        noise = members.process.noise
        kept = rows[rows.weights > 0]
        process = GaussianProcess.fit(kernel, noise, kept.X, kept.targets, kept.weights)
        curved, _, rounding = hold_out(process, rows, pools, fold)
        bounds += 2 * blend.curved_share * blend.temperature * rounding
    if blend.linear_share:
        held_out = LinearLoo(rows, scaling, pools).within(members.C, accuracy)
        linear = held_out.values[fold]
        bounds += 2 * blend.linear_share * held_out.bound[fold]
    return HeldOut(blend(curved, linear), bounds)
