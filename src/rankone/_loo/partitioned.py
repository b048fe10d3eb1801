"""One-step leave-one-out for a logistic fit on partitioned rows.

A few passes sum what all rows share. After that, each partition's values and bounds need only its own rows.

Under L1 the step keeps the signs of the weights. Its bound assumes nothing of them: the penalty is convex, so
the held-out fit is no further away than the curvature of the loss allows, given any subgradient.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rankone import _losses
from rankone._loo.held_out import HeldOut
from rankone._loo.logistic import one_step
from rankone._loo.removals import TOP_RUNG, Optimum, Removals, Whole, curvature_bound
from rankone._matrix.lazy import on_part, over_rows
from rankone._matrix.partitions import Part
from rankone._matrix.whitener import Whitener
from rankone._solvers.lasso.problem import Lasso, by_class, by_score
from rankone._solvers.problem import Point, Problem
from rankone._solvers.reach import gradient_noise, row_blocks
from rankone._types import Array

# A step that can swing some row's logits by 1 has no bound from the Hessian at the optimum alone.
MOST_SWING = 0.9

Holder = Callable[[Part], HeldOut]


@dataclass(frozen=True)
class _Damped:
    """The problem as seen by steps that move no row's logits by more than `span`.

    Over such a step the loss keeps, on average, `share` of its curvature, and the penalty all of its own.
    `whole` is for that Hessian over `share`.
    """

    whole: Whole
    span: float

    @property
    def share(self) -> float:
        return float(-np.expm1(-self.span) / self.span)


def hold_out_l2(problem: Problem, weights: Array) -> Holder:
    point = problem.evaluate(weights)
    whole, longest_step, damped = _measured(problem, point)
    whole = replace(whole, top_rung=int(np.clip(whole.rung(longest_step), 0, TOP_RUNG)))
    whole = replace(whole, drifts=_drifts(problem, point, whole))
    return partial(on_part, _l2_rows, (problem, point, whole, damped))


def _measured(problem: Problem, point: Point, noise: float = 0.0) -> tuple[Whole, Array, _Damped | None]:
    """What the rows share, their longest step, and a damped view if some row's step is too long without one."""

    def view(share: float) -> tuple[Whole, Array, float]:
        whitener = replace(problem, penalty=problem.penalty / share).whitener(_losses.probabilities(point.scores))
        rounding = gradient_noise(problem, point, whitener) + noise
        whole = Whole(whitener, rounding, whitener.matrix @ point.gradient.ravel())
        reach, longest, pull = _extremes(problem, point, whole)
        return replace(whole, largest_reach=reach), longest, reach * pull

    (whole, longest_step, swing), damped = view(1.0), None
    span, before = 1.0, np.inf
    # The row of a rare category needs this. No span helps the only row of a class.
    while problem.is_penalised and MOST_SWING < swing < 0.8 * before:
        damped = _Damped(whole, span := 8 * span * swing)
        before, (seen, _, swing) = swing, view(damped.share)
        damped = replace(damped, whole=seen)
    return whole, longest_step, damped


@over_rows(np.maximum)
def _extremes(problem: Problem, point: Point, whole: Whole) -> Array:
    optimum, largest = Optimum(problem, point, whole), np.zeros(2)
    for block in row_blocks(problem):
        removals = optimum.without(np.arange(block.start, block.stop))
        steps = removals.solve(removals.gradients)
        pulls = np.sqrt(np.abs(np.vecdot(removals.gradients, steps)) * removals.stretch)
        both = np.array([np.linalg.norm(steps, axis=1), pulls])
        largest = np.maximum(largest, both[:, np.isfinite(pulls)].max(axis=1, initial=0))
    return np.r_[optimum.reaches.max(), largest]


@over_rows()
def _drifts(problem: Problem, point: Point, whole: Whole) -> tuple[Any, ...]:
    optimum = Optimum(problem, point, whole)
    return tuple(optimum.drift_sums(whole.radius(rung)) for rung in range(whole.top_rung + 1))


def _l2_rows(problem: Problem, point: Point, whole: Whole, damped: _Damped | None) -> HeldOut:
    optimum = Optimum(problem, point, whole)
    changes, bounds, stretch = one_step(optimum, np.arange(problem.matrix.n_rows))
    if len(loose := np.flatnonzero(np.isinf(bounds))):
        bounds[loose] = _first_order_bounds(optimum, damped, loose, changes[loose])
    return _held_out(point, changes, np.where(np.isinf(stretch), np.inf, bounds), stretch)


def _first_order_bounds(optimum: Optimum, damped: _Damped | None, rows: Array, changes: Array) -> Array:
    """How far the true change of the logits can reach, plus the size of the one that is reported."""
    removals = optimum.without(rows)
    reach = curvature_bound(optimum, removals, _sizes(removals), np.ones(len(rows))) * removals.own_reach
    if damped is not None and len(far := np.flatnonzero(~np.isfinite(reach))):
        problem, whole = optimum.problem, damped.whole
        scores = optimum.point.scores[:, rows[far]]
        few = Optimum(problem.take(rows[far], problem.costs[rows[far]]), replace(optimum.point, scores=scores), whole)
        removals = few.without(np.arange(len(far)))
        root_stretch, floor = np.sqrt(removals.stretch), damped.share * (1 - removals.stretch * whole.whitener.error)
        distance = (_sizes(removals) + whole.noise * root_stretch) / floor
        within = (floor > 0) & (distance * whole.largest_reach * root_stretch < damped.span)
        reach[far] = np.where(within, distance * removals.own_reach, np.inf)
    return np.nan_to_num(reach + np.abs(_losses.logits_of(changes.T)).max(axis=0), nan=np.inf, posinf=np.inf)


def _sizes(removals: Removals) -> Array:
    return np.sqrt(np.abs(np.vecdot(removals.gradients, removals.solve(removals.gradients))))


def _held_out(point: Point, changes: Array, bounds: Array, stretch: Array) -> HeldOut:
    """A row that alone holds some direction has no step worth taking."""
    return HeldOut(_losses.logits_of(point.scores + np.where(np.isfinite(stretch), changes.T, 0.0)), bounds)


def hold_out_l1(problem: Problem, l1_ratio: float, weights: Array) -> Holder:
    """`weights` has a row for each class, or one for two. The logits of more classes sum to zero."""
    lasso = Lasso.of(problem, l1_ratio)
    smooth = replace(problem, penalty=problem.penalty * lasso.l2)
    point = smooth.evaluate(by_score(weights))
    signs, unbalanced = _subgradient(lasso, weights, by_class(point.gradient))
    whole, _, damped = _measured(
        smooth, replace(point, gradient=point.gradient + lasso.l1 * by_score(signs)), unbalanced
    )
    return partial(on_part, _l1_rows, (smooth, point, whole, damped, _on_face(lasso, weights, point)))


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


def _on_face(lasso: Lasso, weights: Array, point: Point) -> Whole:
    """As if only the weights in use could move."""
    entries = np.flatnonzero((weights != 0) & lasso.penalised | lasso.free_entries())
    moves = np.zeros((len(entries), weights.size))
    moves[np.arange(len(entries)), entries] = 1.0
    root = np.zeros((1, point.weights.size))
    if len(entries):
        hessian = lasso.hessian(_losses.probabilities(point.scores), lasso.loss.costs, entries)
        units = np.sqrt(hessian.diagonal()).clip(1e-150)
        values, vectors = np.linalg.eigh(hessian / units / units[:, None])
        kept = values > 1e-12 * values[-1]
        in_scores = by_score(moves.reshape(-1, *weights.shape)).reshape(len(entries), -1)
        root = (vectors[:, kept] / np.sqrt(values[kept])).T / units @ in_scores
    return Whole(Whitener(root, 1.0, 1e-12), 0.0, np.zeros(len(root)))


def _l1_rows(problem: Problem, point: Point, whole: Whole, damped: _Damped | None, face: Whole) -> HeldOut:
    free, signed = Optimum(problem, point, whole), Optimum(problem, point, face)

    def visit(block: slice) -> tuple[Array, Array, Array]:
        rows = np.arange(block.start, block.stop)
        on_face = signed.without(rows)
        changes = on_face.score_changes(-on_face.solve(on_face.gradients))
        return changes, _first_order_bounds(free, damped, rows, changes), on_face.stretch

    return _held_out(point, *map(np.concatenate, zip(*map(visit, row_blocks(problem)), strict=True)))
