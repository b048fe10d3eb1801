"""Leave-one-out for `LogisticRegression`, in the caller's rows and labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from rankone import _losses, _progress
from rankone._inputs import require_number
from rankone._loo.held_out import HeldOut
from rankone._loo.logistic import leave_each_out
from rankone._loo.refit import refit_without
from rankone._matrix.dense import DenseMatrix
from rankone._matrix.threads import parallel_map
from rankone._matrix.whitener import MAX_ORDER
from rankone._models.logistic import Posed
from rankone._solvers.logistic import factored_order, solve
from rankone._solvers.problem import Problem
from rankone._solvers.span import Span, reduce_to_span
from rankone._types import Array
from rankone._validation.logits import logit_result, loss_errors
from rankone._validation.scorer import Accuracy, NoOptimumError, Scored, Scorer, half_decades

# What is left of the full fit's gradient widens every row's bound, so that fit is tight.
FULL_FIT_TOL = 1e-10
FULL_FIT_MAX_ITER = 500


@dataclass(frozen=True)
class _Prepared:
    """The work that settings which differ only in a finite C can share."""

    key: str
    posed: Posed
    span: Span | None


class LogisticScorer(Scorer):
    unscored_reason = "no other row has the same class"
    _prepared: _Prepared | None = None

    @cached_property
    def _n_labels(self) -> int:
        return len(set(self.y.tolist()))

    def default_grid(self) -> dict[str, list[Any]]:
        # A column starts to escape the penalty when C · rows · its variance nears 1.
        sample = self.X[np.flatnonzero(self.weights)[:: len(self.X) // 20_000 + 1]].astype(np.float64)
        variances = (sample - sample[0]).var(axis=0) if self.estimator.fit_intercept else (sample**2).mean(axis=0)
        variances = variances[variances > 0] if variances.any() else np.ones(1)
        total = self.weights.sum()
        return {"C": half_decades(0.3 / (total * variances.sum()), 1e5 / (total * np.quantile(variances, 0.25)))}

    def work(self) -> float:
        n_rows, width = self.X.shape
        return float(n_rows**2 * (min(width, n_rows) + 20) * max(1, self._n_labels - 1))

    def score(self, params: dict[str, Any], accuracy: Accuracy, start: Any = None) -> Scored:
        prepared, problem = self._prepare(params)
        warm = start[1] if start is not None and start[0] == prepared.key else None
        solution = solve(problem, warm, tol=FULL_FIT_TOL, max_iter=FULL_FIT_MAX_ITER)
        if solution.certificate.status == "separated":
            raise NoOptimumError(
                "The classes are separated, so with no penalty there is no fit to leave rows out of. Use a finite C."
            )
        train_loss = np.zeros(len(self.X))
        train_loss[prepared.posed.rows] = _losses.loss_and_slope(problem.matrix.dot(solution.weights), problem.labels)[
            0
        ]
        held_out = self._hold_out(prepared, problem, solution.weights, train_loss, accuracy)
        result = logit_result(self, prepared.posed.labels, held_out)
        with np.errstate(invalid="ignore"):
            lowest = result.loss - loss_errors(result.loss, result.error_bound, problem.n_classes)
        # Leaving a row out never lowers its loss, though leaving out its group can.
        lowest = np.maximum(lowest, train_loss if self.groups is None else 0.0)
        return Scored(
            result,
            self.mean(lowest, result.loss),
            self.mean(train_loss, result.loss),
            (prepared.key, solution.weights),
        )

    def _prepare(self, params: dict[str, Any]) -> tuple[_Prepared, Problem]:
        C = params.get("C", self.estimator.C)
        require_number("C", C, minimum=0, inclusive=False, infinite=True)
        at_unit_cost = {**params, "C": 1.0 if np.isfinite(C) else C}
        prepared = self._prepared
        if prepared is None or prepared.key != repr(at_unit_cost):
            posed = clone(self.estimator).set_params(**at_unit_cost)._pose(self.X, self.y, self.weights)
            if (order := factored_order(posed.problem)) > MAX_ORDER:
                raise ValueError(
                    f"Leave-one-out factors a Hessian of order (classes − 1) × min(rows, columns), here {order:,}; "
                    f"the limit is {MAX_ORDER:,}. Use fewer columns or classes."
                )
            prepared = self._prepared = _Prepared(repr(at_unit_cost), posed, reduce_to_span(posed.problem))
        problem = prepared.posed.problem if prepared.span is None else prepared.span.problem
        return prepared, replace(problem, costs=problem.costs * C) if np.isfinite(C) else problem

    def _hold_out(
        self, prepared: _Prepared, problem: Problem, weights: Array, train_loss: Array, accuracy: Accuracy
    ) -> HeldOut:
        n_rows, fitted = len(self.X), prepared.posed.rows
        logits, bounds = np.empty((problem.n_classes, n_rows)), np.empty(n_rows)
        singles, batches = self.departures(fitted)

        def tolerances(one_step: HeldOut) -> Array:
            rows = fitted[singles]
            return _tolerances(
                one_step,
                problem.labels[singles],
                self.weights[rows],
                train_loss[rows],
                accuracy,
                self.work() / n_rows,
            )

        def refit(batch: tuple[Array, Array]) -> None:
            rows, left_out = batch
            queries = DenseMatrix(self.X[rows], ones=self._ones(prepared), centre=prepared.posed.centre)
            design = queries.rows(slice(None))
            design = design if prepared.span is None else prepared.span.coordinates(design)
            fit = refit_without(problem, weights, left_out, design, min(accuracy.tol, 1.0) / 2)
            logits[:, rows], bounds[rows] = fit.values, fit.bound
            _progress.advance(len(rows) / n_rows)

        if len(singles):
            with _progress.part(len(singles) / n_rows):
                fits = leave_each_out(problem, weights, singles, tolerances)
            logits[:, fitted[singles]], bounds[fitted[singles]] = fits.values, fits.bound
        with np.errstate(all="ignore"):
            parallel_map(refit, batches)
        return HeldOut(logits, bounds)

    def _ones(self, prepared: _Prepared) -> bool:
        return bool(prepared.posed.problem.matrix.width > self.X.shape[1])


def _tolerances(
    one_step: HeldOut, labels: Array, weights: Array, train_loss: Array, accuracy: Accuracy, work_a_row: float
) -> Array:
    """Tolerances that give the accuracy with work on as few rows as possible."""
    n_classes = len(one_step.values)
    loss = _losses.loss_and_slope(_losses.scores_of(one_step.values), labels)[0]
    rises = np.abs(loss - train_loss)
    if accuracy.of == "rows":
        tol = 1.0 if accuracy.tol == np.inf else accuracy.tol
        refined = np.flatnonzero(one_step.bound > tol)
    else:
        errors = loss_errors(loss, one_step.bound, n_classes)
        errors = (np.minimum(errors, rises) if accuracy.of == "lowest mean" else errors) * weights / weights.sum()
        allowed = max(accuracy.tol, np.average(loss, weights=weights) - accuracy.rival_loss)
        order = np.argsort(errors)
        refined = order[~(np.cumsum(errors[order]) <= allowed / 2)]
        share = weights[refined].sum() / weights.sum() if len(refined) else 1.0
        tol = min(allowed, 1e-2) / (2 * share * min(2, n_classes - 1))
    if len(refined) * work_a_row > accuracy.max_work:
        refined = refined[np.argsort(-rises[refined])[: int(accuracy.max_work / work_a_row)]]
    tolerances = np.full(len(labels), np.inf)
    tolerances[refined] = tol
    return tolerances
