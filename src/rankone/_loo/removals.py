"""The problems that each leave out one row, seen from the optimum of all rows.

Steps u are whitened, so that the full Hessian is the identity. Row i maps a step to its scores by
Bᵢ, and has the curvature Nᵢ. Without it the Hessian is Mᵢ = I − BᵢᵀNᵢBᵢ, a change of rank
K − 1 that Woodbury's identity inverts. docs/methods.md derives the two error bounds.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np

from rankone import _losses
from rankone._matrix.threads import parallel_map
from rankone._matrix.whitener import Whitener
from rankone._solvers import reach
from rankone._solvers.problem import Point, Problem
from rankone._types import EPS, Array

Kept = TypeVar("Kept")

# Radii for the contraction bound are rounded up to powers of this, so that rows share the work.
RUNG = 4.0
# Higher rungs let some row's logits swing by over a thousand, which proves nothing.
TOP_RUNG = 6


@dataclass(frozen=True)
class Whole:
    """What the rows share: the Hessian's factor, and in its units the gradient and its rounding.

    For partitioned rows, `drifts` holds the total of `drift_sums` for each rung up to `top_rung`.
    """

    whitener: Whitener
    noise: float
    gradient: Array
    largest_reach: float = 0.0
    top_rung: int = TOP_RUNG
    drifts: tuple[tuple[float, Array], ...] = ()

    def rung(self, lengths: Array) -> Array:
        """The lowest rung whose radius holds steps of these lengths, with room for their error."""
        return np.ceil(np.log(np.maximum(1.25 * lengths / self.radius(0), 1.0)) / np.log(RUNG))

    def radius(self, rung: float) -> float:
        return float(0.25 * RUNG**rung / max(self.largest_reach, 1e-300))


class Optimum:
    """The full fit, and how sensitive each row is to steps away from it. With `whole`, the rows are a partition's."""

    def __init__(self, problem: Problem, point: Point, whole: Whole | None = None) -> None:
        self.problem, self.point = problem, point
        self.proba = _losses.probabilities(point.scores)
        if whole is None:
            whitener = problem.whitener(self.proba)
            noise = reach.gradient_noise(problem, point, whitener)
            whole = Whole(whitener, noise, whitener.matrix @ point.gradient.ravel())
        self.whitener, self.noise, self.gradient = whole.whitener, whole.noise, whole.gradient
        self.slopes = _losses.loss_and_slope(point.scores, problem.labels)[1] * problem.costs
        self.covariances = np.empty((problem.matrix.n_rows, problem.n_classes - 1, problem.n_classes - 1))
        self.reaches = np.empty(problem.matrix.n_rows)
        # The leverage of all the pairs of classes that include each class.
        self.class_leverages = np.empty_like(self.proba)
        parallel_map(self._measure, reach.row_blocks(problem))
        # A leverage that underflowed must not hide a row whose curvature could grow.
        self.leverages = np.maximum(self.class_leverages.sum(axis=0) / 2, 1e-300)
        self.whole = replace(whole, largest_reach=whole.largest_reach or self.reaches.max(initial=0))
        self._memory: dict[tuple[str, float], Any] = {}
        for rung, (squared_slope, form) in enumerate(whole.drifts):
            self._memory |= {("slope", whole.radius(rung)): squared_slope, ("form", whole.radius(rung)): form}
        self._locks: dict[tuple[str, float], threading.Lock] = {}

    def _measure(self, block: slice) -> None:
        covariances = reach.score_covariances(reach.whitened_rows(self.problem.matrix.slab(block), self.whitener))
        pairs, proba = reach.pair_variances(covariances), self.proba[:, block]
        self.covariances[block] = covariances
        self.reaches[block] = np.sqrt(pairs.max(axis=(1, 2)))
        self.class_leverages[:, block] = self.problem.costs[block] * proba * np.einsum("ikl,li->ki", pairs, proba)

    def weight_changes(self, steps: Array) -> Array:
        """Whitened steps as (rows, scores, width) changes of the weights."""
        return (steps @ self.whitener.matrix).reshape(len(steps), *self.problem.shape)

    def drift_slope(self, radius: float) -> float:
        """η such that, within `radius`, a step u moves the Hessian by at most η·‖u‖ in norm."""
        return float(np.sqrt(self._remembered(("slope", radius), lambda: self._squared_slope(radius))))

    def drift_sums(self, radius: float) -> tuple[float, Array]:
        return self._squared_slope(radius), self._drift_form(radius)

    def _squared_slope(self, radius: float) -> float:
        return float(self._drift_weights(radius) @ self.reaches**2)

    def drifts(self, steps: Array, radius: float) -> Array:
        """The same bound for given steps, and far tighter: √(ΔᵀEΔ), for their changes Δ of the weights."""
        form = self._remembered(("form", radius), lambda: self._drift_form(radius))
        changes = self.weight_changes(steps).reshape(-1, len(form))
        return np.sqrt(np.vecdot(changes @ form, changes).reshape(len(steps), -1).sum(axis=1))

    def _drift_weights(self, radius: float) -> Array:
        swing = np.maximum(self.reaches * radius, EPS)
        return self.leverages * (np.expm1(swing) / swing) ** 2

    def _drift_form(self, radius: float) -> Array:
        # The range of K logits is at most √2 times their length.
        form = self.problem.matrix.gram(self._drift_weights(radius) * min(2, self.problem.n_classes - 1))
        # The margin covers cancellation in ΔᵀEΔ.
        form[np.diag_indices_from(form)] *= 1 + EPS * len(form) ** 2
        return form

    def _remembered(self, key: tuple[str, float], compute: Callable[[], Kept]) -> Kept:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._memory:
                self._memory[key] = compute()
            kept: Kept = self._memory[key]
            return kept

    def without(self, rows: Array) -> Removals:
        problem = self.problem
        whitened = np.ascontiguousarray(reach.whitened_rows(problem.matrix.rows(rows), self.whitener))
        covariances = self.covariances[rows]
        roots = _losses.curvature_roots(self.proba[:, rows])
        curvatures = problem.costs[rows, None, None] * _product(roots.transpose(0, 2, 1), roots)
        amplifier = _inverse(np.eye(problem.n_classes - 1) * (1 + 4 * EPS) - _product(curvatures, covariances))
        core = _product(amplifier, curvatures)
        stretch = 1 + np.abs(np.einsum("ikl,ikl->i", core, covariances))
        # A leverage of 1, within rounding, means that the row alone holds some direction.
        stretch[~(np.abs(amplifier).max(axis=(1, 2)) * self.whitener.error < 0.01)] = np.inf
        own = _product(covariances, amplifier)
        basis = _losses.contrasts(problem.n_classes)
        own_reach = np.sqrt(np.abs(np.einsum("kl,ilm,km->ik", basis, own, basis)).max(axis=1))
        gradients = self.gradient - np.einsum("ki,ikp->ip", self.slopes[:, rows], whitened)
        return Removals(rows, whitened, core, stretch, own_reach, gradients)


def _product(left: Array, right: Array) -> Array:
    return left * right if right.shape[1:] == (1, 1) else left @ right


def _inverse(matrices: Array) -> Array:
    return 1 / matrices if matrices.shape[1] == 1 else np.linalg.inv(matrices)


@dataclass(frozen=True)
class Removals:
    """A batch of held-out problems.

    M⁻¹ = I + Bᵀ·core·B and M ⪰ I/stretch. An error of 1 in M's norm moves none of the row's own
    logits by more than `own_reach`. `gradients` are those at the full optimum.
    """

    rows: Array
    whitened: Array
    core: Array
    stretch: Array
    own_reach: Array
    gradients: Array

    def __getitem__(self, kept: Array) -> Removals:
        return Removals(*(getattr(self, field.name)[kept] for field in fields(self)))

    def score_changes(self, steps: Array) -> Array:
        """How each step changes its own row's scores: (rows, scores)."""
        return np.vecdot(self.whitened, steps[:, None, :])

    def solve(self, gradients: Array) -> Array:
        """M⁻¹ · gradient, row by row."""
        pull = _product(self.core, self.score_changes(gradients)[:, :, None]).transpose(0, 2, 1)
        spread = pull * self.whitened if pull.shape[2] == 1 else pull @ self.whitened
        return gradients + spread[:, 0]


def contraction_bound(
    optimum: Optimum,
    removals: Removals,
    steps: Array,
    stepped: Array,
    sizes: Array,
    slack: Array | float = 0.0,
) -> Array:
    """Bound, in M's norm, the error of `stepped` = steps − M⁻¹·gradient, where `sizes` = ‖gradient‖.

    It needs no pass over the rows, and is small when the Hessian hardly moves between the points.
    `slack` bounds the error of a gradient that is only approximate.
    """
    lengths = np.sqrt(np.maximum(np.vecdot(steps, steps), np.vecdot(stepped, stepped)))
    rungs = optimum.whole.rung(lengths)
    noise = (optimum.noise + slack) * np.sqrt(removals.stretch)
    bounds = np.full(len(steps), np.inf)
    for rung in np.unique(rungs[rungs <= optimum.whole.top_rung]):
        radius = optimum.whole.radius(rung)
        bends = removals.stretch**1.5 * optimum.drift_slope(radius) / 2
        members = np.flatnonzero((rungs == rung) & (bends * sizes < 1))
        if not len(members):
            continue
        drift = optimum.drifts(stepped[members], radius)
        if steps.any():
            drift += optimum.drifts(steps[members], radius)
        stretch, size = removals.stretch[members], sizes[members]
        rate = stretch * (drift / 2 + optimum.whitener.error)
        bend = bends[members]
        # The smaller root of  bound = (rate + bend·bound)·(size + bound) + noise.
        constant = rate * size + noise[members]
        linear = 1 - rate - bend * size
        bound = 2 * constant / (linear + np.sqrt(linear**2 - 4 * bend * constant))
        holds = (linear > 0) & (lengths[members] + bound * np.sqrt(stretch) <= radius)
        bounds[members] = np.where(holds, bound, np.inf)
    return bounds


def curvature_bound(optimum: Optimum, removals: Removals, sizes: Array, floors: Array) -> Array:
    """Bound the same error, given that the Hessian at `steps` is at least `floors` times M."""
    floors = floors * (1 - removals.stretch * optimum.whitener.error)
    root_stretch = np.sqrt(removals.stretch)
    distance = (sizes + optimum.noise * root_stretch) / floors
    swing = np.maximum(distance * optimum.whole.largest_reach * root_stretch, EPS)
    return np.where((floors > 0) & (swing < 1), distance * -np.log1p(-swing) / swing, np.inf)
