"""Tune, fit and score the model of several labels a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import Estimate, Units, error_interval, share_of
from rankone._evaluation.statistics.measures import FEWEST_UNITS
from rankone._evaluation.statistics.pool_error import PoolError
from rankone._evaluation.study.class_names import Wordings
from rankone._evaluation.study.dataset import Dataset, Features
from rankone._evaluation.study.family_choice import block_params
from rankone._evaluation.table_pipeline import TablePipeline
from rankone._models.multilabel.estimator import HeldOut, MultilabelClassifier, micro_f1
from rankone._targets.base import Target

# Held-out predictions share their training rows, their curves and their threshold, which raises a variance by this.
INFLATION = 1.3

# For each label that came late, by its key: which of the table's rows were answered before it.
Unasked = Mapping[str, Array]


def known_labels(target: Target, classes: Sequence[Any], unasked: Unasked) -> Array:
    """Give (labelled rows, classes), with 1 for a label that a row has, 0 for one that it lacks, or NaN if unknown."""
    has = target.indicators(classes).astype(np.float64)
    for place, name in enumerate(classes if unasked else ()):
        if (is_earlier := unasked.get(target.key(name))) is not None:
            has[is_earlier[target.labelled], place] = np.nan
    return has


def untuned_model(pool: Features, wordings: Wordings) -> MultilabelClassifier:
    return MultilabelClassifier(list(wordings), **block_params("labels", pool, wordings))


def labels_pipeline(features: Features, model: MultilabelClassifier, target: str) -> TablePipeline:
    pipeline = TablePipeline([("encode", features.encoder), ("model", model)])
    pipeline.target = target
    return pipeline


@dataclass(frozen=True)
class LabelsStudy:
    """A fitted model. `has` is as `known_labels` gives it, and `held` has the scores of the same rows."""

    data: Dataset
    estimator: MultilabelClassifier
    has: Array
    held: HeldOut

    @classmethod
    def run(cls, data: Dataset, pool: Features, wordings: Wordings, unasked: Unasked) -> "LabelsStudy":
        has = known_labels(data.target, list(wordings), unasked)
        model = untuned_model(pool, wordings).tuned(data.features.X, has)
        return cls(data, model, has, model.solve(data.features.X, has, data.weights, data.groups))

    @cached_property
    def chances(self) -> Array:
        """The held-out probabilities, which are NaN where a label is unknown."""
        return self.estimator.decider_.chances(self.held.scores)

    @cached_property
    def given(self) -> Array:
        """The held-out predictions. A row's unknown labels come from the model, which never saw those."""
        chances = self.chances.copy()
        if len(rows := np.flatnonzero(np.isnan(chances).any(axis=1))):
            plain = self.estimator.predict_proba(self.data.features.X[rows])
            chances[rows] = np.where(np.isnan(chances[rows]), plain, chances[rows])
        return self.estimator.decider_.decide(chances)

    def pool_error(self, is_sampled: Array, n_unknown: int) -> PoolError:
        """Measure the share of rows with any label wrong, and each label's rates, on a random sample.

        The intervals hold whatever its `n_unknown` more rows, and its unknown labels, may be.
        """
        given = self.given[is_sampled]
        has = self.has[is_sampled]
        is_wrong = (np.abs(given - has) > 0).any(axis=1)
        n_open = int((np.isnan(has).any(axis=1) & ~is_wrong).sum()) + n_unknown
        count = len(has) + n_unknown
        low = error_interval(is_wrong.sum() / count, count / INFLATION)[0]
        high = error_interval((is_wrong.sum() + n_open) / count, count / INFLATION)[1]
        precision = {}
        recall = {}
        for name, is_given, labels in zip(self.estimator.labels, given.T > 0, has.T, strict=True):
            is_unknown = np.isnan(labels)
            n_given = int((is_unknown & is_given).sum())
            n_not_given = int(is_unknown.sum()) - n_given
            precision[name] = _rate(labels[is_given & ~is_unknown] > 0, n_given + n_unknown, n_given + n_unknown)
            recall[name] = _rate(is_given[labels == 1], n_not_given + n_unknown, n_given + n_unknown)
        return PoolError(float(is_wrong.mean()), (low, high), len(has), precision, recall, n_unknown=n_unknown)

    def f1(self, is_sampled: Array) -> Estimate | None:
        """Estimate the micro-F1 from the known labels of a random sample."""
        given = self.given[is_sampled]
        has = self.has[is_sampled]
        masses = np.nansum(given + has, axis=1)
        if not masses.any():
            return None
        value = micro_f1(given, has)
        if np.count_nonzero(masses) < FEWEST_UNITS:
            return Estimate(value, np.nan, np.nan)
        units = Units(2 * np.nansum(given * has, axis=1), masses, len(masses), are_groups=True)
        return Estimate(value, *error_interval(value, units.telling_rows(masses.sum() / 2, INFLATION)))


def _rate(is_hit: Array, n_may_miss: int, n_may_hit: int) -> Estimate | None:
    """Estimate a share of hits, allowing for so many more cases that may be misses, or hits."""
    found = share_of(is_hit, np.ones(len(is_hit)))
    if found is None:
        return None
    worst, best = (np.r_[is_hit, np.full(count, is_it)] for count, is_it in ((n_may_miss, False), (n_may_hit, True)))
    low, high = (share_of(hits, np.ones(len(hits))) or found for hits in (worst, best))
    return Estimate(found.estimate, low.low, high.high)
