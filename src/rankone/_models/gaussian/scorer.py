"""Leave-one-out for `GaussianClassifier`, in the caller's rows and labels."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankone._core import progress
from rankone._core.labels import Labels, encode_labels
from rankone._core.matrix.partitions import Part
from rankone._core.messages import list_of, plural
from rankone._core.types import Array
from rankone._distributed.arrays.survey import Survey
from rankone._models.base.held_out import HeldOut
from rankone._models.base.logits import log_losses, logit_result
from rankone._models.base.partition_scorer import PartitionScorer, without_rows
from rankone._models.base.scorer import Accuracy, NoOptimumError, Scored, Scorer
from rankone._models.base.shares import logarithmic_shifts
from rankone._models.gaussian.estimator import GaussianClassifier
from rankone._models.gaussian.inputs import TooFewRowsError
from rankone._models.gaussian.loo import Downdates, moments_without_each, predict_with_bounds
from rankone._models.gaussian.moments import Moments, moments_of_part
from rankone._models.gaussian.setup import COVARIANCES, checked_hyperparameters, estimated, measured
from rankone._models.gaussian.solve import Gaussians

SHRINKAGES = ["auto", 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1.0]


class GaussianScorer(Scorer):
    unscored_reason = "no other row has the same class, or its prior is 0"
    # Candidates share their moments, which scoring them side by side would measure twice.
    scores_in_parallel = False
    _measured: tuple[str, Labels, Moments] | None = None

    def default_grid(self) -> dict[str, list[Any]]:
        kind = self.estimator.covariance
        return {"covariance": list(COVARIANCES) if kind == "tied" else [kind], "shrinkage": list(SHRINKAGES)}

    def work(self) -> float:
        return 0.0

    def score(self, params: dict[str, Any], accuracy: Accuracy, start: Any = None) -> Scored:
        model = copy.copy(self.estimator).set_params(**params)
        key = repr((model.covariance, model.class_weight))
        if self._measured is None or self._measured[0] != key:
            labels = encode_labels(self.y, self.weights, model.class_weight)
            checked_hyperparameters(model, labels)
            self._measured = key, labels, measured(model, self.X, labels)
        _, labels, moments = self._measured
        hyperparameters = checked_hyperparameters(model, labels)
        try:
            downdates = Downdates(moments, hyperparameters, estimated(model, labels.classes, moments, hyperparameters))
        except TooFewRowsError as error:
            raise NoOptimumError("{cause}", cause=error) from None
        held_out = centred_if_tied(moments.kind, self._hold_out(model, labels, downdates))
        result = logit_result(
            self, labels, held_out, logarithmic_shifts(labels, self.groups) if model.priors is None else None
        )
        train_loss = np.nan
        # Only a search shows the training loss.
        if accuracy.of != "rows":
            train_loss = self.mean(log_losses(downdates.fit.logits(self.X), labels.codes), result.loss)
        return Scored(result, max(0.0, result.mean_loss - result.mean_loss_bound), train_loss)

    def _hold_out(self, model: GaussianClassifier, labels: Labels, downdates: Downdates) -> HeldOut:
        fitted = np.flatnonzero(labels.weights)
        moments = downdates.moments
        singles, batches = self.departures(fitted)
        held_out = downdates.leave_each_out(self.X, labels.codes, labels.weights, fitted[singles])
        batches += [
            (fitted[[place]], np.array([place])) for place in singles[np.isnan(held_out.bound[fitted[singles]])]
        ]
        if not batches:
            return held_out
        measure = partial(Moments.of, moments.kind, len(labels.classes), self.X, labels.codes, labels.weights)
        outside = measure(np.delete(fitted, np.concatenate([places for _, places in batches])))
        groups = [fitted[places] for _, places in batches]
        named = [rows for rows, _ in batches]
        for rows, fit in zip(
            named, refits(model, labels.classes, downdates, outside, groups, named, measure), strict=True
        ):
            predicted = predict_with_bounds(fit, self.X[rows])
            held_out.values[:, rows], held_out.bound[rows] = predicted.values, predicted.bound
            progress.advance(1 / len(batches))
        return held_out


def centred_if_tied(kind: str, held_out: HeldOut) -> HeldOut:
    if kind != "tied":
        return held_out
    return replace(held_out, values=held_out.values - held_out.values.mean(axis=0, where=np.isfinite(held_out.values)))


def refits(
    model: GaussianClassifier,
    classes: Array,
    downdates: Downdates,
    outside: Moments | None,
    groups: list[Array],
    named: list[Array],
    measure: Callable[[Array], Moments],
) -> Iterator[Gaussians]:
    """Yield the fit without each of the `groups`, whose rows the caller knows as `named`."""
    shrinks = any(covariance.shrinkage for covariance in downdates.fit.covariances)
    variances = downdates.moments.column_variances() if shrinks else None
    remaining = moments_without_each(outside or measure(groups[0][:0]), groups, measure)
    for rows, others in zip(named, remaining, strict=True):
        if not others.counts.any():
            raise ValueError("One group holds all the weight, so leaving it out leaves nothing to fit.")
        try:
            yield estimated(model, classes, others, downdates.hyperparameters, variances)
        except TooFewRowsError as error:
            which = f"{plural('row', len(rows))} {list_of(rows, 10)}"
            raise NoOptimumError("No fit exists without {which}. {cause}", which=which, cause=error) from None


def gaussian_on_partitions(model: GaussianClassifier, found: Survey) -> PartitionScorer:
    model.fit_survey(found)
    assert model.moments_ is not None
    downdates = Downdates(model.moments_, model.hyperparameters_, model.gaussians_)
    kind = model.covariance
    n_classes = len(found.counts)

    def refit(rows: Part, numbers: Array) -> Iterator[HeldOut]:
        outside = found.parts.reduce(partial(without_rows, numbers, partial(moments_of_part, kind, n_classes)))
        measure = partial(Moments.of, kind, n_classes, rows.X, rows.y, rows.weights)
        each = np.arange(len(numbers))[:, None]
        fits = refits(model, model.classes_, downdates, outside, list(each), list(numbers[:, None]), measure)
        return (
            centred_if_tied(kind, predict_with_bounds(fit, rows.X[members]))
            for fit, members in zip(fits, each, strict=True)
        )

    return PartitionScorer(partial(_gaussian_rows, downdates), is_exact=True, refit=refit)


def _gaussian_rows(downdates: Downdates, part: Part) -> HeldOut:
    held_out = downdates.leave_each_out(part.X, part.y, part.weights, np.flatnonzero(part.weights))
    if len(idle := np.flatnonzero(part.weights == 0)):
        whole = predict_with_bounds(downdates.fit, part.X[idle])
        held_out.values[:, idle], held_out.bound[idle] = whole.values, whole.bound
    return centred_if_tied(downdates.moments.kind, held_out)
