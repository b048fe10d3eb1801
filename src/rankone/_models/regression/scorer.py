"""Leave-one-out for `BasisRegression`, in the caller's rows."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from rankone._core import inputs, progress
from rankone._core.matrix.partitions import Part
from rankone._core.types import Array
from rankone._distributed.arrays.survey import Survey
from rankone._models.base.held_out import HeldOut
from rankone._models.base.loo_result import LooResult
from rankone._models.base.partition_scorer import PartitionScorer, without_rows
from rankone._models.base.scorer import Accuracy, Scored, Scorer, half_decades
from rankone._models.regression.estimator import BasisRegression
from rankone._models.regression.frame import Frame
from rankone._models.regression.loo import RidgeLoo, leave_each_out_of
from rankone._models.regression.solve import Factor
from rankone.basis import Polynomial


@dataclass(frozen=True)
class _Prepared:
    """The factorisation that settings which differ only in alpha can share."""

    key: list[Any]
    data: Array
    level: float
    loo: RidgeLoo


class RegressionScorer(Scorer):
    unscored_reason = "no other row has any weight"
    # Candidates share one factorisation, which scoring them side by side would repeat.
    scores_in_parallel = False
    _prepared: _Prepared | None = None

    def default_grid(self) -> dict[str, list[Any]]:
        data = self._prepare({"alpha": 1.0}).data
        features = data[:, int(self.estimator.fit_intercept) : -1]
        if self.estimator.fit_intercept:
            features = features - np.average(features, axis=0, weights=self.weights)
        # The ridge starts to shrink a feature when alpha nears its sum of squares.
        squares = self.weights @ features**2
        squares = squares[squares > 1e-24 * squares.max()] if squares.any() else np.ones(1)
        return {"alpha": half_decades(1e-7 * np.quantile(squares, 0.25), 100 * squares.sum(), most=30)}

    def work(self) -> float:
        return 0.0

    def score(self, params: dict[str, Any], accuracy: Accuracy, start: Any = None) -> Scored:
        prepared = self._prepare(params)
        alpha = float(params.get("alpha", self.estimator.alpha))
        with np.errstate(all="ignore"):
            predictions, bounds = self._hold_out(prepared, alpha, np.flatnonzero(self.weights), accuracy.tol)
            predictions += prepared.level
            result = amounts_result(self, predictions, bounds + np.spacing(np.abs(predictions)))
        train_loss = float(np.sum(prepared.loo.fit(alpha)[0] ** 2) / self.weights.sum())
        return Scored(result, max(0.0, result.mean_loss - result.mean_loss_bound), train_loss)

    def _prepare(self, params: dict[str, Any]) -> _Prepared:
        alpha = params.get("alpha", self.estimator.alpha)
        inputs.require_number("alpha", alpha, minimum=0, inclusive=True)
        others = {name: value for name, value in params.items() if name != "alpha"}
        # Only a polynomial is expanded differently when it has no penalty.
        shifted = alpha == 0 and isinstance(others.get("basis", self.estimator.basis), Polynomial)
        key = [shifted, *((name, id(value)) for name, value in others.items())]
        if self._prepared is None or self._prepared.key != key:
            model = clone(self.estimator).set_params(**clone(params, safe=False))
            fitted = self.weights > 0
            y = inputs.amounts(self.y)
            frame = Frame.of(model, self.X if fitted.all() else self.X[fitted], y[fitted])
            data = frame.design(self.X, y)
            loo = RidgeLoo(data if fitted.all() else data[fitted], self.weights[fitted], int(model.fit_intercept))
            self._prepared = _Prepared(key, data, frame.level, loo)
        return self._prepared

    def _hold_out(self, prepared: _Prepared, alpha: float, fitted: Array, tol: float) -> tuple[Array, Array]:
        loo = prepared.loo
        n_rows = len(self.X)
        predictions = np.full(n_rows, np.nan)
        bounds = np.full(n_rows, np.inf)
        singles, batches = self.departures(fitted)
        each = loo.leave_each_out(alpha)
        full_fit = loo.fit(alpha)
        predictions[fitted[singles]], bounds[fitted[singles]] = each.values[0, singles], each.bound[singles]
        # A refit helps only where a high leverage, and not the whole fit's rounding, widens the bound.
        ordinary = each.bound[np.isfinite(each.bound)]
        enough = max(tol, 1e3 * np.median(ordinary) if len(ordinary) else 0.0)
        loose = singles[~(each.bound[singles] <= enough) | np.isinf(each.bound[singles])]
        batches += [(fitted[[place]], np.array([place])) for place in loose]
        for rows, left_out in batches:
            fit = loo.leave_group_out(alpha, left_out, *full_fit) if len(rows) == len(left_out) > 1 else None
            if (fit is None or not fit.bound.max() < enough) and len(left_out) < len(fitted):
                fit = loo.refit_without(alpha, left_out, prepared.data[rows, :-1])
            if fit is not None:
                predictions[rows], bounds[rows] = fit.values[0], fit.bound
            progress.advance(1 / len(batches))
        predictions[np.isinf(predictions)] = np.nan
        return predictions, bounds


def amounts_result(scorer: Scorer, predictions: Array, bounds: Array) -> LooResult:
    """Wrap held-out predictions as a result, with their squared errors."""
    with np.errstate(all="ignore"):
        misses = np.abs(predictions - inputs.amounts(scorer.y))
        loss = np.where(np.isnan(misses), np.inf, misses**2)
        mean_loss = scorer.mean(loss, loss)
        mean_bound = scorer.mean(bounds * (2 * misses + bounds), loss)
    unscored = np.flatnonzero(np.isinf(loss))
    return LooResult(mean_loss, mean_bound, predictions, None, predictions, loss, bounds, None, unscored)


def regression_on_partitions(model: BasisRegression, found: Survey) -> PartitionScorer:
    model.fit_survey(found)

    def refit(rows: Part, numbers: Array) -> Iterator[HeldOut]:
        outside = found.parts.reduce(partial(without_rows, numbers, model.frame_.factor_of_part), Factor.with_factors)
        # The rows of a triangular factor stand for all the rows behind it.
        upper = (outside or model.frame_.empty_factor(0.0)).upper
        data = model.frame_.design(rows.X, inputs.amounts(rows.y))
        loo = RidgeLoo(
            np.vstack([data, upper]),
            np.r_[rows.weights, np.ones(len(upper))],
            model.factor_.n_free,
            found.fitted.n_rows,
        )
        for place in range(len(data)):
            fit = loo.refit_without(model.alpha, np.array([place]), data[[place], :-1])
            yield replace(fit, values=fit.values + model.frame_.level)

    return PartitionScorer(partial(_regression_rows, copy.copy(model), found.fitted.n_rows), is_exact=True, refit=refit)


def _regression_rows(model: BasisRegression, n_rows: int, part: Part) -> HeldOut:
    y = inputs.amounts(part.y)
    designs = (
        (model.frame_.design(part.X[block], y[block]), part.weights[block]) for block in model.frame_.slices(len(y))
    )
    values, bounds = leave_each_out_of(model.factor_, model.beta_, n_rows, designs)
    return HeldOut(values[None] + model.frame_.level, bounds + np.spacing(np.abs(values + model.frame_.level)))
