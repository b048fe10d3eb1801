"""A pool in memory, and one batch of picks from it."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from rankone import _inputs, _losses
from rankone._active.families import class_logits, feature_map
from rankone._active.information import UNDETERMINED, Information, Tracker
from rankone._active.shelf import Shelf
from rankone._active.space import Space
from rankone._active.strategies import STRATEGIES, Overview, Situation
from rankone._types import Array, Stored


@dataclass(frozen=True)
class Request:
    """What a learner knows as it asks for `count` rows. `model` is its fitted classifier, if it has one."""

    strategy: str
    count: int
    classifies: bool
    repeats: bool
    model: Any
    labelled: Array
    pending: Array
    skipped: Array
    seed: int

    @property
    def counted(self) -> Array:
        return np.r_[self.labelled, self.pending]

    @property
    def closed(self) -> Array:
        return self.skipped if self.repeats else np.r_[self.counted, self.skipped]

    def beliefs(self, rows: Any) -> tuple[Array, Array | None, Array | None]:
        """The weight with which each row would join the information, and its logits and probabilities."""
        if self.model is None:
            return np.full(rows.shape[0], 0.25 if self.classifies else 1.0), None, None
        logits = class_logits(self.model, rows)
        proba = _losses.softmax(logits)
        return _losses.mean_curvature(proba), logits, proba


@dataclass(frozen=True)
class Batch:
    rows: Array
    scores: Array
    variance_left: Array


class Pool:
    """`given` is what the estimator takes: the same rows, with their column names if they have any."""

    def __init__(self, estimator: Any, given: Any, costs: ArrayLike | None) -> None:
        self._rows = _inputs.unlabelled_data(clone(estimator), given)
        self.n_rows = self._rows.shape[0]
        self._given = given if hasattr(given, "columns") else self._rows
        features = feature_map(estimator, self._rows)
        self._space = Space(features.apply(self._rows), fit_intercept=features.fit_intercept, ridge=features.ridge)
        self._costs = None if costs is None else _checked_costs(costs, self.n_rows)

    def given(self, rows: Array) -> Any:
        return getattr(self._given, "iloc", self._given)[rows]

    def pick(self, request: Request, random: np.random.RandomState) -> Batch:
        return pick(
            request,
            situation(request, self._space, self._rows, self._given, self._costs, Overview(random, request.seed)),
        )


def situation(
    request: Request, space: Space, rows: Stored, given: Any, costs: Array | None, pool: Overview
) -> Situation:
    (weights, logits, proba), counted = request.beliefs(given), request.counted
    available = np.ones(rows.shape[0], dtype=bool)
    available[request.closed] = False
    shelf = Shelf(rows, available, request.pending, repeats=request.repeats)
    tracker = Tracker(Information(space, counted, weights[counted]))
    return Situation(space, tracker, shelf, weights, costs, logits, proba, counted, request.count, pool)


def pick(request: Request, now: Situation) -> Batch:
    rows, scores, left = [], [], []
    for row, score in islice(STRATEGIES[request.strategy](now), request.count):
        now.tracker.add(row, now.weights[row])
        rows.append(row)
        scores.append(score)
        left.append(now.tracker.total if now.tracker.total < UNDETERMINED else np.inf)
    return Batch(np.array(rows, dtype=np.intp), np.array(scores), np.array(left))


def _checked_costs(costs: ArrayLike, n_rows: int) -> Array:
    _inputs.refuse_dask("A pool in memory", costs)
    checked = np.array(costs, dtype=np.float64)
    if checked.shape != (n_rows,):
        raise ValueError(f"costs has shape {checked.shape}, but the pool has {n_rows} rows.")
    check_costs(checked, 0)
    return checked


def check_costs(costs: Array, first: int) -> None:
    if len(bad := np.flatnonzero(~(np.isfinite(costs) & (costs > 0)))):
        raise ValueError(f"Every cost must be finite and above zero; row {first + bad[0]} costs {costs[bad[0]]}.")
