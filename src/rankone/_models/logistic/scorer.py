"""Leave-one-out for `LogisticRegression`, in the caller's rows and labels."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress, repeat
from typing import Any

import numpy as np
from sklearn.base import clone

from rankone._core import progress, row_losses
from rankone._core.inputs import require_number
from rankone._core.matrix.base import Matrix
from rankone._core.matrix.design import design_matrix
from rankone._core.matrix.threads import parallel_map, shared_blocks
from rankone._core.matrix.whitener import MAX_ORDER
from rankone._core.types import Array
from rankone._distributed.arrays.survey import Survey
from rankone._models.base.held_out import HeldOut
from rankone._models.base.logits import logit_result, loss_errors
from rankone._models.base.partition_scorer import PartitionScorer
from rankone._models.base.scorer import LARGE_WORK, Accuracy, NoOptimumError, Scored, Scorer, half_decades
from rankone._models.base.shares import logarithmic_shifts
from rankone._models.logistic.estimator import LogisticRegression
from rankone._models.logistic.fits import fit_by_newton, step_limit
from rankone._models.logistic.loo import exact as l2
from rankone._models.logistic.loo.class_blocks import ClassBlocks
from rankone._models.logistic.loo.firth import firth_scored
from rankone._models.logistic.loo.lasso import held_out as l1
from rankone._models.logistic.loo.one_step import estimate_each_out, face_whitener
from rankone._models.logistic.loo.partitioned import hold_out_l1, hold_out_l2
from rankone._models.logistic.loo.refit import refit_without
from rankone._models.logistic.setup import PreparedProblem, prepare_problem, prepare_survey
from rankone._models.logistic.solve.choose import factored_order, solve
from rankone._models.logistic.solve.lasso.problem import Lasso, by_score
from rankone._models.logistic.solve.lasso.solve import solve_lasso
from rankone._models.logistic.solve.problem import Problem
from rankone._models.logistic.solve.span import Span, reduce_to_span, used_columns

# What is left of the full fit's gradient widens every row's bound, so that fit is tight.
FULL_FIT_TOL = 1e-10
FULL_FIT_MAX_ITER = 500
SEPARATED = "The classes are separated, so with no penalty there is no fit to leave rows out of."
# Held-out L1 problems each gather their own columns, so a matrix up to this size is copied by columns.
COPIED_CELLS = 2e7


@dataclass(frozen=True)
class _Shared:
    """The work that settings which differ only in a finite C can share."""

    key: str
    prepared: PreparedProblem
    span: Span
    # Tells this data from that of another scorer, whose preprocessing may have been random.
    token: object = field(default_factory=object)


@dataclass(frozen=True)
class _Fit:
    """The fit to all rows, and the ways to leave some out of it. `each` and `estimate` factor its Hessian.

    `without` refits from some weights, and takes `left_out`, `queries` and `tol` by name. `class_blocks` can bring
    those weights close for many refits at once.
    """

    weights: Array
    scores: Array
    each: Callable[[l2.Departures, Callable[[HeldOut], Array]], HeldOut]
    estimate: Callable[[], HeldOut]
    without: Callable[..., HeldOut]
    class_blocks: Callable[[int], ClassBlocks | None] = lambda n_problems: None


@dataclass(frozen=True)
class _Start:
    """The optimum of some `params`, which starts any fit with the same `key`."""

    key: str
    token: object
    params: str
    weights: Array


class LogisticScorer(Scorer):
    unscored_reason = "no other row has the same class"
    _shared: _Shared | None = None

    @cached_property
    def _n_labels(self) -> int:
        return len(set(self.y.tolist()))

    def loose_reason(self, worst: float) -> str:
        if self.estimator.l1_ratio and np.isfinite(self.estimator.C) and worst > 1e-3:
            return (
                "Without such a row the fit is not unique, or nearly so: columns tie, or a class is far from the rest. "
                "The bound covers every solution. Lower l1_ratio or C."
            )
        return super().loose_reason(worst)

    def default_grid(self) -> dict[str, list[Any]]:
        prepared = self._prepare({"C": 1.0})[0].prepared
        problem = prepared.problem
        total = self.weights.sum()
        if prepared.l1_ratio:
            gradient = Lasso.of(problem, 1.0).evaluate(prepared.lasso().null_weights()).gradient * problem.penalty
            first = prepared.l1_ratio / (np.abs(gradient).max() or 1.0)
        # A column starts to escape the penalty when C · rows · its variance nears 1.
        sample = problem.matrix.take(np.arange(0, len(prepared.rows), len(prepared.rows) // 20_000 + 1))
        shares = np.full(sample.n_rows, 1 / sample.n_rows)
        squares = sample.column_squares(shares)[: self.X.shape[1]]
        variances = squares - self.estimator.fit_intercept * sample.rmatvec(shares[None])[0, : len(squares)] ** 2
        variances = variances[variances > 1e-12 * squares] if (variances > 1e-12 * squares).any() else np.ones(1)
        small = np.quantile(variances, 0.25)
        if not prepared.l1_ratio:
            return {"C": half_decades(0.3 / (total * variances.sum()), 1e5 / (total * small))}
        # From where the first weight leaves zero. A small share of L1 leaves the range much as under L2.
        last = max(1e4 * prepared.l1_ratio / (total * np.sqrt(small)), 1e5 * (1 - prepared.l1_ratio) / (total * small))
        first = max(first, 0.3 * (1 - prepared.l1_ratio) / (total * variances.sum()))
        return {"C": half_decades(first, max(last, 100 * first))}

    def work(self) -> float:
        return self._sweep_work * (len(self.y) if self.groups is None else int(self.groups.max()) + 1)

    @property
    def _sweep_work(self) -> float:
        n_rows, width = self.X.shape
        return float(n_rows * (min(width, n_rows) + 20) * max(1, self._n_labels - 1))

    @property
    def slowness(self) -> float:
        # Under L1 each row factors a Hessian of its own. With more classes it has more leverage, and takes more sweeps.
        return 10.0 if self.estimator.l1_ratio else min(10.0, self._n_labels - 1)

    def score(self, params: dict[str, Any], accuracy: Accuracy, start: Any = None) -> Scored:
        if self.estimator.firth and accuracy.may_refit:
            return firth_scored(self)
        shared, problem = self._prepare(params)
        if not _largest_group(shared) and accuracy.is_rationed and self.work() > LARGE_WORK:
            raise ValueError(
                f"One-step values need a Hessian of order {problem.n_unknowns:,}; the limit is {MAX_ORDER:,}, and "
                "a refit for each row would be slow. Give leave_one_out a finite tol, or use fewer columns."
            )
        warm = start.weights if start and start.key == shared.key else None
        # A search comes back to a candidate with that candidate's own optimum.
        is_own = warm is not None and (start.token, start.params) == (shared.token, repr(params))
        weights = start.weights if is_own else _optimum(shared, problem, warm)
        problem = replace(problem, matrix=problem.matrix.careful())
        fit = (_fit_l1 if shared.prepared.l1_ratio else _fit_l2)(shared, problem, weights, accuracy)
        train_loss = np.zeros(len(self.y))
        train_loss[shared.prepared.rows] = row_losses.loss_and_slope(fit.scores, problem.labels)[0]
        with np.errstate(all="ignore"):
            held_out = self._hold_out(shared, fit, train_loss, accuracy)
        labels = shared.prepared.labels
        result = logit_result(
            self, labels, held_out, logarithmic_shifts(labels, self.groups) if problem.free_intercept else None
        )
        with np.errstate(invalid="ignore"):
            lowest = result.loss - loss_errors(result.loss, held_out.bound, problem.n_classes)
        # Leaving a row out never lowers its loss, though leaving out its group can.
        lowest = np.maximum(lowest, train_loss if self.groups is None else 0.0)
        return Scored(
            result,
            self.mean(lowest, result.loss),
            self.mean(train_loss, result.loss),
            _Start(shared.key, shared.token, repr(params), fit.weights),
        )

    def _prepare(self, params: dict[str, Any]) -> tuple[_Shared, Problem]:
        C = params.get("C", self.estimator.C)
        require_number("C", C, minimum=0, inclusive=False, infinite=True)
        at_unit_cost = {**params, "C": 1.0 if np.isfinite(C) else C}
        shared = self._shared
        if shared is None or shared.key != repr(at_unit_cost):
            estimator = clone(self.estimator).set_params(**at_unit_cost).set_params(solver="newton")
            if estimator.firth:
                raise ValueError(
                    "Leave-one-out cannot prove its values with firth=True, whose objective is not convex. "
                    "Use a finite C in its place."
                )
            prepared = prepare_problem(estimator, self.X, self.y, self.weights)
            shared = self._shared = _Shared(repr(at_unit_cost), prepared, _reduced(prepared))
        problem = shared.span.problem
        return shared, replace(problem, costs=problem.costs * C) if np.isfinite(C) else problem

    def _hold_out(self, shared: _Shared, fit: _Fit, train_loss: Array, accuracy: Accuracy) -> HeldOut:
        n_rows = len(self.y)
        prepared = shared.prepared
        fitted = shared.prepared.rows
        logits = np.empty((prepared.problem.n_classes, n_rows))
        (bounds, shifts) = np.empty((2, n_rows))
        largest = _largest_group(shared)
        if accuracy.of == "estimate" and largest and self.groups is None:
            # A row with no weight changes nothing as it leaves.
            idle, bounds[:] = np.delete(np.arange(n_rows), fitted), np.inf
            logits[:, fitted] = fit.estimate().values
            if len(idle):
                logits[:, idle] = row_losses.logits_of(
                    shared.span.coordinates(self._design(prepared, idle)).dot(
                        by_score(fit.weights) if prepared.l1_ratio else fit.weights
                    )
                )
            return HeldOut(logits, bounds)
        singles, groups = self.departures(fitted)
        if not largest:
            singles, groups = singles[:0], [*groups, *zip(fitted[singles, None], singles[:, None], strict=True)]
        is_small = [len(rows) == len(fitted_rows) <= largest for rows, fitted_rows in groups]
        small = [fitted_rows for _, fitted_rows in compress(groups, is_small)]
        sizes = np.r_[np.ones(len(singles), dtype=np.intp), np.fromiter(map(len, small), np.intp)]
        leaving = l2.Departures(np.concatenate([singles, *small]), sizes)

        def tolerances(so_far: HeldOut) -> Array:
            rows = fitted[leaving.rows]
            labels = prepared.problem.labels[leaving.rows]
            facts = labels, self.weights[rows], train_loss[rows], np.repeat(sizes, sizes)
            return _tolerances(so_far, *facts, accuracy, self._sweep_work)

        def keep(rows: Array, found: HeldOut) -> None:
            logits[:, rows], bounds[rows], shifts[rows] = found.values, found.bound, found.shift_bound

        refitted = list(compress(groups, np.logical_not(is_small)))
        steering = None if largest else fit.class_blocks(len(refitted))
        refit_tol = min(accuracy.tol, 1.0) / 2

        def refit(block: slice) -> None:
            batch = refitted[block]
            starts = steering.optima_without([out for _, out in batch], refit_tol) if steering else repeat(fit.weights)
            for (rows, left_out), start in zip(batch, starts, strict=False):
                queries = shared.span.coordinates(self._design(prepared, rows)).rows(slice(None))
                keep(rows, fit.without(start, left_out=left_out, queries=queries, tol=refit_tol))
                progress.advance(len(rows) / n_rows)

        if len(leaving.rows):
            with progress.part(len(leaving.rows) / n_rows):
                keep(fitted[leaving.rows], fit.each(leaving, tolerances))
        parallel_map(refit, shared_blocks(len(refitted), steering.batch_size if steering else 1))
        return HeldOut(logits, bounds, shifts)

    def _design(self, prepared: PreparedProblem, rows: Array) -> Matrix:
        width = self.X.shape[1]
        return design_matrix(self.X[rows], ones=prepared.problem.matrix.width > width, centre=prepared.centre[:width])


def _reduced(prepared: PreparedProblem) -> Span:
    span = used_columns(prepared.problem)
    if prepared.l1_ratio:
        return span
    if (order := factored_order(span.problem)) > MAX_ORDER and not span.problem.is_penalised:
        raise ValueError(
            f"With no penalty, leave-one-out factors a Hessian of order (classes − 1) × min(rows, columns), here "
            f"{order:,}; the limit is {MAX_ORDER:,}. Use a finite C."
        )
    # The span of the rows is a dense square of their number.
    return span if order > MAX_ORDER and span.problem.matrix.n_rows > MAX_ORDER / 2 else span.then(reduce_to_span)


def _optimum(shared: _Shared, problem: Problem, start: Array | None) -> Array:
    if l1_ratio := shared.prepared.l1_ratio:
        return solve_lasso(_by_columns(problem, l1_ratio), start, tol=FULL_FIT_TOL, max_iter=FULL_FIT_MAX_ITER).weights
    solution = solve(problem, start, tol=FULL_FIT_TOL, max_iter=FULL_FIT_MAX_ITER)
    if solution.certificate.status == "separated":
        remedy = " Use a finite C, or {firth_option}." if problem.n_classes == 2 else " Use a finite C."
        raise NoOptimumError(SEPARATED + remedy)
    return solution.weights


def _by_columns(problem: Problem, l1_ratio: float) -> Lasso:
    lasso = Lasso.of(problem, l1_ratio)
    return lasso.columns(np.arange(problem.matrix.width)) if problem.matrix.pass_cost <= COPIED_CELLS else lasso


def _fit_l2(shared: _Shared, problem: Problem, weights: Array, accuracy: Accuracy) -> _Fit:
    scores = problem.matrix.dot(weights)
    wanted = accuracy.rather or accuracy
    moments_work = problem.matrix.n_rows * problem.matrix.width**3
    quick_tol = wanted.tol if wanted.of == "rows" and moments_work <= wanted.max_work else np.inf
    return _Fit(
        weights,
        scores,
        partial(l2.leave_each_out, problem, weights, quick_tol=quick_tol),
        lambda: estimate_each_out(problem, scores, problem.whitener(row_losses.probabilities(scores))),
        partial(refit_without, problem),
        partial(ClassBlocks.of, problem, weights),
    )


def _fit_l1(shared: _Shared, problem: Problem, weights: Array, accuracy: Accuracy) -> _Fit:
    lasso = _by_columns(problem, shared.prepared.l1_ratio)
    centre = shared.span.project(shared.prepared.centre[None])[0]
    every_row = accuracy.of == "rows" and accuracy.tol < np.inf and accuracy.max_work == np.inf

    def each(leaving: l2.Departures, tolerances: Callable[[HeldOut], Array]) -> HeldOut:
        return l1.leave_each_out(lasso, weights, centre, leaving.rows, tolerances, every_row=every_row)

    def estimate() -> HeldOut:
        return estimate_each_out(lasso.loss, scores, face_whitener(lasso, weights, scores))

    scores = problem.matrix.dot(by_score(weights))
    return _Fit(weights, scores, each, estimate, partial(l1.refit_without, lasso, centre=centre))


def _largest_group(shared: _Shared) -> int:
    """Give the most rows that leave together with no refit: 0 if the Hessian is too large to factor."""
    problem = shared.span.problem
    if shared.prepared.l1_ratio:
        return 1
    return max(1, l2.MOST_GROUP_SCORES // (problem.n_classes - 1)) if problem.n_unknowns <= MAX_ORDER else 0


def _tolerances(
    one_step: HeldOut,
    labels: Array,
    weights: Array,
    train_loss: Array,
    sizes: Array,
    accuracy: Accuracy,
    work_a_row: float,
) -> Array:
    """Choose tolerances that give the accuracy with work on as few rows as possible.

    `sizes` are those of the rows' groups.
    """
    if (rather := accuracy.rather) and (1 / sizes[one_step.bound > rather.tol]).sum() * work_a_row <= rather.max_work:
        return np.full(len(labels), rather.tol)
    n_classes = len(one_step.values)
    loss = row_losses.loss_and_slope(row_losses.scores_of(one_step.values), labels)[0]
    rises = np.abs(loss - train_loss)
    if accuracy.of == "rows" or accuracy.tol == np.inf:
        tol = 1.0 if accuracy.tol == np.inf else accuracy.tol
        refined = np.flatnonzero(one_step.bound > tol)
    else:
        errors = loss_errors(loss, one_step.bound, n_classes)
        # The training loss is a floor for a row that leaves alone.
        is_floored = accuracy.of != "mean" and sizes.max() == 1
        errors = (np.minimum(errors, rises) if is_floored else errors) * weights / weights.sum()
        allowed = max(accuracy.tol, np.average(loss, weights=weights) - accuracy.rival_loss)
        left = allowed / 2
        shortfall = errors.sum() - allowed
        if allowed > accuracy.tol:
            # A candidate that is far behind needs only its few worst rows to prove it, if any.
            left = np.inf if shortfall < 0 else np.fmax(left, errors.sum() - accuracy.caution * shortfall)
        order = np.argsort(errors)
        refined = order[~(np.cumsum(errors[order]) <= left)]
        share = weights[refined].sum() / weights.sum() if len(refined) else 1.0
        tol = min(allowed, 1e-2) / (2 * share * min(2, n_classes - 1))
    # A group's one step is too rough to be left as it is.
    if len(alone := refined[sizes[refined] == 1]) * work_a_row > accuracy.max_work:
        refined = np.setdiff1d(refined, alone[np.argsort(-rises[alone])[int(accuracy.max_work / work_a_row) :]])
    tolerances = np.full(len(labels), np.inf)
    tolerances[refined] = tol
    return tolerances


def logistic_on_partitions(model: LogisticRegression, found: Survey) -> PartitionScorer:
    settings = copy.copy(model).set_params(solver="newton")
    prepared = prepare_survey(settings, found, found.fitted)
    solution = fit_by_newton(prepared, None, tol=FULL_FIT_TOL, max_iter=step_limit(settings, prepared))
    if solution.certificate.status == "separated":
        raise ValueError(SEPARATED)
    model.adopt(prepared, solution, None)
    problem = prepare_survey(settings, found, found.parts).problem
    if prepared.l1_ratio:
        return PartitionScorer(hold_out_l1(problem, prepared.l1_ratio, solution.weights), is_exact=False)
    weights = by_score(solution.weights)
    if (span := reduce_to_span(prepared.problem)) is not None:
        problem = replace(problem, matrix=span.coordinates(problem.matrix), penalty=span.problem.penalty)
        weights = span.project(weights)
    return PartitionScorer(hold_out_l2(problem, weights), is_exact=False)
