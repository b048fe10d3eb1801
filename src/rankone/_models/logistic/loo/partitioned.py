"""Approximate leave-one-out (one Newton step), with bounds, for a logistic fit on partitioned rows.

A few passes sum what all rows share. After that, each partition's values and bounds need only its own rows.

Under L1 the step keeps the signs of the weights. Its bound assumes nothing of them: the penalty is convex, so
the held-out fit is no further away than the curvature of the loss allows, given any subgradient.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.lazy import on_part, over_rows
from rankone._core.matrix.whitener import Whitener
from rankone._core.types import Array
from rankone._models.base.held_out import HeldOut
from rankone._models.base.partition_scorer import Holder
from rankone._models.logistic.loo.exact import Departures, one_step
from rankone._models.logistic.loo.one_step import face_whitener, one_step_changes
from rankone._models.logistic.loo.removals import MAX_LEVEL, Optimum, Removals, SharedTerms, curvature_bound
from rankone._models.logistic.solve.hessian_norms import gradient_noise, row_blocks
from rankone._models.logistic.solve.lasso.problem import Lasso, by_class, by_score
from rankone._models.logistic.solve.problem import Point, Problem

# A step that can change some row's logits by 1 has no bound from the Hessian at the optimum alone.
MAX_LOGIT_CHANGE = 0.9


@dataclass(frozen=True)
class _Damped:
    """The problem as seen by steps that move no row's logits by more than `span`.

    Over such a step the loss keeps, on average, `share` of its curvature, and the penalty all of its own.
    `shared` is for that Hessian over `share`.
    """

    shared: SharedTerms
    span: float

    @property
    def share(self) -> float:
        return float(-np.expm1(-self.span) / self.span)


def hold_out_l2(problem: Problem, weights: Array) -> Holder:
    point = problem.evaluate(weights)
    shared, longest_step, damped = _measured(problem, point)
    shared = replace(shared, max_level=int(np.clip(shared.level(longest_step), 0, MAX_LEVEL)))
    shared = replace(shared, lipschitz_totals=_lipschitz_totals(problem, point, shared))
    return partial(on_part, _l2_rows, (problem, point, shared, damped))


def _measured(problem: Problem, point: Point, noise: float = 0.0) -> tuple[SharedTerms, Array, _Damped | None]:
    """What the rows share, their longest step, and a damped view if some row's step is too long without one."""

    def view(share: float) -> tuple[SharedTerms, Array, float]:
        whitener = replace(problem, penalty=problem.penalty / share).whitener(row_losses.probabilities(point.scores))
        rounding = gradient_noise(problem, point, whitener) + noise
        shared = SharedTerms(whitener, rounding, whitener.matrix @ point.gradient.ravel())
        row_norm, longest, gradient_norm = _extremes(problem, point, shared)
        return replace(shared, max_row_norm=row_norm), longest, row_norm * gradient_norm

    (shared, longest_step, logit_change), damped = view(1.0), None
    span, before = 1.0, np.inf
    # The row of a rare category needs this. No span helps the only row of a class.
    while problem.is_penalised and MAX_LOGIT_CHANGE < logit_change < 0.8 * before:
        damped = _Damped(shared, span := 8 * span * logit_change)
        before, (seen, _, logit_change) = logit_change, view(damped.share)
        damped = replace(damped, shared=seen)
    return shared, longest_step, damped


@over_rows(np.maximum)
def _extremes(problem: Problem, point: Point, shared: SharedTerms) -> Array:
    optimum, largest = Optimum(problem, point, shared), np.zeros(2)
    for block in row_blocks(problem):
        removals = optimum.without(np.arange(block.start, block.stop))
        steps = removals.solve(removals.gradients)
        gradient_norms = np.sqrt(np.abs(np.vecdot(removals.gradients, steps)) * removals.inflation)
        both = np.array([np.linalg.norm(steps, axis=1), gradient_norms])
        largest = np.maximum(largest, both[:, np.isfinite(gradient_norms)].max(axis=1, initial=0))
    return np.r_[optimum.row_norms.max(), largest]


@over_rows()
def _lipschitz_totals(problem: Problem, point: Point, shared: SharedTerms) -> tuple[Any, ...]:
    optimum = Optimum(problem, point, shared)
    return tuple(optimum.lipschitz_sums(shared.radius(level)) for level in range(shared.max_level + 1))


def _l2_rows(problem: Problem, point: Point, shared: SharedTerms, damped: _Damped | None) -> HeldOut:
    optimum = Optimum(problem, point, shared)
    changes, bounds, inflation = one_step(optimum, Departures(np.arange(problem.matrix.n_rows)))
    if len(loose := np.flatnonzero(np.isinf(bounds))):
        bounds[loose] = _first_order_bounds(optimum, damped, loose, changes[loose])
    # A row of leverage 1 has no step worth taking, and keeps its fitted logits.
    changes[is_lost := ~np.isfinite(inflation)] = 0.0
    return HeldOut(row_losses.logits_of(point.scores + changes.T), np.where(is_lost, np.inf, bounds))


def _first_order_bounds(optimum: Optimum, damped: _Damped | None, rows: Array, changes: Array) -> Array:
    """A bound on the true change of the logits, plus the size of the one that is reported."""
    removals = optimum.without(rows)
    bounds = curvature_bound(optimum, removals, _sizes(removals), np.ones(len(rows))) * removals.own_norm
    if damped is not None and len(far := np.flatnonzero(~np.isfinite(bounds))):
        problem, shared = optimum.problem, damped.shared
        scores = optimum.point.scores[:, rows[far]]
        few = Optimum(problem.take(rows[far], problem.costs[rows[far]]), replace(optimum.point, scores=scores), shared)
        removals = few.without(np.arange(len(far)))
        root, floor = np.sqrt(removals.inflation), damped.share * (1 - removals.inflation * shared.whitener.error)
        distance = (_sizes(removals) + shared.noise * root) / floor
        within = (floor > 0) & (distance * shared.max_row_norm * root < damped.span)
        bounds[far] = np.where(within, distance * removals.own_norm, np.inf)
    return np.nan_to_num(bounds + np.abs(row_losses.logits_of(changes.T)).max(axis=0), nan=np.inf, posinf=np.inf)


def _sizes(removals: Removals) -> Array:
    return np.sqrt(np.abs(np.vecdot(removals.gradients, removals.solve(removals.gradients))))


def hold_out_l1(problem: Problem, l1_ratio: float, weights: Array) -> Holder:
    """The task that gives a partition's held-out logits under L1.

    `weights` has a row for each class, or one for two. The logits of more classes sum to zero.
    """
    lasso = Lasso.of(problem, l1_ratio)
    smooth = replace(problem, penalty=problem.penalty * lasso.l2)
    point = smooth.evaluate(by_score(weights))
    signs, unbalanced = _subgradient(lasso, weights, by_class(point.gradient))
    shared, _, damped = _measured(
        smooth, replace(point, gradient=point.gradient + lasso.l1 * by_score(signs)), unbalanced
    )
    return partial(on_part, _l1_rows, (smooth, point, shared, damped, face_whitener(lasso, weights, point.scores)))


def _subgradient(lasso: Lasso, weights: Array, gradient: Array) -> tuple[Array, float]:
    """The signs that best cancel the gradient, and the size of what is left along a shift of all the classes."""
    idle = (weights == 0) & lasso.penalised
    signs = np.where(idle, np.clip(-gradient / lasso.l1, -1, 1), np.sign(weights) * lasso.penalised)
    if len(weights) == 1:
        return signs, 0.0
    needed = -(signs + lasso.l2 / lasso.l1 * weights * lasso.penalised).sum(axis=0)
    room = idle * (1 - np.sign(needed) * signs)
    moved = np.sign(needed) * np.minimum(np.abs(needed), room.sum(axis=0))
    left = lasso.l1 * float(np.linalg.norm(needed - moved))
    signs += moved * room / np.maximum(room.sum(axis=0), 1e-300)
    return signs, left / np.sqrt(len(weights) * lasso.l2) if lasso.l2 else 0.0 if left < 1e-12 else np.inf


def _l1_rows(problem: Problem, point: Point, shared: SharedTerms, damped: _Damped | None, face: Whitener) -> HeldOut:
    free, changes = Optimum(problem, point, shared), one_step_changes(problem, point.scores, face).T
    parts = [np.arange(block.start, block.stop) for block in row_blocks(problem)]
    bounds = np.concatenate([_first_order_bounds(free, damped, rows, changes[rows]) for rows in parts])
    return HeldOut(row_losses.logits_of(point.scores + changes.T), bounds)
