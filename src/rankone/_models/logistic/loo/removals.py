"""The problems that each leave out one row, or a few, seen from the optimum of all rows.

Steps u are whitened, so that the full Hessian is the identity. Row i maps a step to its scores by
Bᵢ, and has the curvature Nᵢ. Without it the Hessian is Mᵢ = I − BᵢᵀNᵢBᵢ, a change of rank
K − 1 that Woodbury's identity inverts. A group stacks its rows' Bᵢ. docs/methods.md derives the two error bounds.

Both rest on the generalised self-concordance of the loss (Bach, 2010): a logit change of δ multiplies
a row's curvature by at most e^δ.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.threads import parallel_map
from rankone._core.matrix.whitener import Whitener
from rankone._core.types import EPS, Array
from rankone._models.logistic.solve.hessian_norms import (
    gradient_noise,
    pair_variances,
    row_blocks,
    score_covariances,
    whitened_rows,
)
from rankone._models.logistic.solve.problem import Point, Problem

Kept = TypeVar("Kept")

# Radii for the contraction bound are rounded up to powers of this, so that rows share the work.
RADIUS_RATIO = 4.0
# Higher radius levels let some row's logits change by over a thousand, which proves nothing.
MAX_LEVEL = 6


@dataclass(frozen=True)
class SharedTerms:
    """What the rows share: the Hessian's factor, and in its units the gradient and its rounding.

    For partitioned rows, `lipschitz_totals` adds up `lipschitz_sums` for each radius level up to `max_level`.
    """

    whitener: Whitener
    noise: float
    gradient: Array
    max_row_norm: float = 0.0
    max_level: int = MAX_LEVEL
    lipschitz_totals: tuple[tuple[float, Array], ...] = ()

    def level(self, lengths: Array) -> Array:
        """The lowest radius level whose radius holds steps of these lengths, with room for their error."""
        return np.ceil(np.log(np.maximum(1.25 * lengths / self.radius(0), 1.0)) / np.log(RADIUS_RATIO))

    def radius(self, level: float) -> float:
        return float(0.25 * RADIUS_RATIO**level / max(self.max_row_norm, 1e-300))


class Optimum:
    """The full fit, and how sensitive each row is to steps away from it. With `shared`, the rows are a partition's."""

    def __init__(self, problem: Problem, point: Point, shared: SharedTerms | None = None) -> None:
        self.problem, self.point = problem, point
        self.proba = row_losses.probabilities(point.scores)
        if shared is None:
            whitener = problem.whitener(self.proba)
            noise = gradient_noise(problem, point, whitener)
            shared = SharedTerms(whitener, noise, whitener.matrix @ point.gradient.ravel())
        self.whitener, self.noise, self.gradient = shared.whitener, shared.noise, shared.gradient
        self.slopes = row_losses.loss_and_slope(point.scores, problem.labels)[1] * problem.costs
        self.covariances = np.empty((problem.matrix.n_rows, problem.n_classes - 1, problem.n_classes - 1))
        self.row_norms = np.empty(problem.matrix.n_rows)
        # The leverage of all the pairs of classes that include each class.
        self.class_leverages = np.empty_like(self.proba)
        parallel_map(self._measure, row_blocks(problem))
        # A leverage that underflowed must not hide a row whose curvature could grow.
        self.leverages = np.maximum(self.class_leverages.sum(axis=0) / 2, 1e-300)
        self.shared = replace(shared, max_row_norm=shared.max_row_norm or self.row_norms.max(initial=0))
        self._memory: dict[tuple[str, float], Any] = {}
        for level, (squared_lipschitz, form) in enumerate(shared.lipschitz_totals):
            radius = shared.radius(level)
            self._memory |= {("lipschitz", radius): squared_lipschitz, ("form", radius): form}
        self._locks: dict[tuple[str, float], threading.Lock] = {}

    def _measure(self, block: slice) -> None:
        covariances = score_covariances(whitened_rows(self.problem.matrix.slab(block), self.whitener))
        pairs, proba = pair_variances(covariances), self.proba[:, block]
        self.covariances[block] = covariances
        self.row_norms[block] = np.sqrt(pairs.max(axis=(1, 2)))
        self.class_leverages[:, block] = self.problem.costs[block] * proba * np.einsum("ikl,li->ki", pairs, proba)

    def weight_changes(self, steps: Array) -> Array:
        """Whitened steps as (rows, scores, width) changes of the weights."""
        return (steps @ self.whitener.matrix).reshape(len(steps), *self.problem.shape)

    def hessian_lipschitz(self, radius: float) -> float:
        """The Hessian's Lipschitz constant η: within `radius`, a step u moves it by at most η·‖u‖ in norm."""
        return float(np.sqrt(self._remembered(("lipschitz", radius), lambda: self._squared_lipschitz(radius))))

    def lipschitz_sums(self, radius: float) -> tuple[float, Array]:
        return self._squared_lipschitz(radius), self._form(self._lipschitz_weights(radius))

    def _squared_lipschitz(self, radius: float) -> float:
        return float(self._lipschitz_weights(radius) @ self.row_norms**2)

    def hessian_changes(self, steps: Array, radius: float) -> Array:
        """A bound on how far each step moves the Hessian: √(ΔᵀEΔ), for its change Δ of the weights."""
        return self.logit_changes(steps, ("form", radius), lambda: self._lipschitz_weights(radius))

    def logit_changes(self, steps: Array, key: tuple[str, float], weights: Callable[[], Array]) -> Array:
        """A bound on √(Σ weights·δ²), over the rows' logit changes δ, for each step. `key` names the weights."""
        form = self._remembered(key, lambda: self._form(weights()))
        changes = self.weight_changes(steps).reshape(-1, len(form))
        return np.sqrt(np.vecdot(changes @ form, changes).reshape(len(steps), -1).sum(axis=1))

    def _lipschitz_weights(self, radius: float) -> Array:
        logit_change = np.maximum(self.row_norms * radius, EPS)
        return self.leverages * (np.expm1(logit_change) / logit_change) ** 2

    def _form(self, weights: Array) -> Array:
        # The range of K logits is at most √2 times their length.
        form = self.problem.matrix.gram(weights * min(2, self.problem.n_classes - 1))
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
        """One problem for each row; or for each group, given as (groups, size). A short group repeats its first."""
        problem, n_scores = self.problem, self.problem.n_classes - 1
        rows = rows.reshape(len(rows), -1)
        (count, size), flat = rows.shape, rows.ravel()
        is_own = (rows != rows[:, :1]) | (np.arange(size) == 0)
        whitened = whitened_rows(problem.matrix.rows(flat), self.whitener).reshape(count, size * n_scores, -1)
        roots = row_losses.curvature_roots(self.proba[:, flat])
        curvatures = (problem.costs[flat] * is_own.ravel())[:, None, None] * _product(roots.transpose(0, 2, 1), roots)
        covariances = self.covariances[flat] if size == 1 else score_covariances(whitened)
        if size > 1:
            blocks = curvatures.reshape(count, size, n_scores, 1, n_scores) * np.eye(size)[:, None, :, None]
            curvatures = blocks.reshape(covariances.shape)
        inv_capacitance = _inverse(np.eye(size * n_scores) * (1 + 4 * EPS) - _product(curvatures, covariances))
        core = _product(inv_capacitance, curvatures)
        inflation = 1 + np.abs(np.einsum("ikl,ikl->i", core, covariances))
        # A leverage of 1, within rounding, means that the rows alone hold some direction.
        inflation[~(np.abs(inv_capacitance).max(axis=(1, 2)) * size * self.whitener.error < 0.01)] = np.inf
        row_blocks = np.einsum(
            "ijkjl->ijkl", _product(covariances, inv_capacitance).reshape(count, *[size, n_scores] * 2)
        )
        basis = row_losses.contrasts(problem.n_classes)
        own_norm = np.sqrt(
            np.abs(np.vecdot(basis @ row_blocks if n_scores > 1 else basis * row_blocks, basis)).max(axis=(1, 2))
        )
        slopes = (self.slopes[:, rows] * is_own).transpose(1, 2, 0).reshape(count, -1)
        gradients = self.gradient - np.einsum("ik,ikp->ip", slopes, whitened)
        return Removals(rows, is_own, whitened, core, inflation, own_norm, gradients)


def _product(left: Array, right: Array) -> Array:
    return left * right if right.shape[1:] == (1, 1) else left @ right


def _inverse(matrices: Array) -> Array:
    return 1 / matrices if matrices.shape[1] == 1 else np.linalg.inv(matrices)


@dataclass(frozen=True)
class Removals:
    """A batch of held-out problems.

    `rows` are (problems, size), and a repeat is not `is_own`. M⁻¹ = I + Bᵀ·core·B and M ⪰ I/inflation, where
    `inflation` is at least 1/(1 − leverage). `own_norm` is the rows' largest M⁻¹-norm: an error of 1 in M's norm
    moves none of their logits by more than that. `gradients` are those at the full optimum.
    """

    rows: Array
    is_own: Array
    whitened: Array
    core: Array
    inflation: Array
    own_norm: Array
    gradients: Array

    def __getitem__(self, kept: Array) -> Removals:
        return Removals(*(getattr(self, field.name)[kept] for field in fields(self)))

    def score_changes(self, steps: Array) -> Array:
        """How each step changes its own rows' scores: (problems, size × scores)."""
        return np.vecdot(self.whitened, steps[:, None, :])

    def summed(self, coefficients: Array) -> Array:
        """Each problem's own whitened rows, times these (problems, size × scores), added up."""
        is_own = np.repeat(self.is_own, coefficients.shape[1] // self.is_own.shape[1], axis=1)
        return np.einsum("ik,ikp->ip", coefficients * is_own, self.whitened)

    def solve(self, gradients: Array) -> Array:
        """M⁻¹ · gradient, row by row."""
        coefficients = _product(self.core, self.score_changes(gradients)[:, :, None]).transpose(0, 2, 1)
        correction = coefficients * self.whitened if coefficients.shape[2] == 1 else coefficients @ self.whitened
        return gradients + correction[:, 0]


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
    levels = optimum.shared.level(lengths)
    noise = (optimum.noise + slack) * np.sqrt(removals.inflation)
    bounds = np.full(len(steps), np.inf)
    for level in np.unique(levels[levels <= optimum.shared.max_level]):
        radius = optimum.shared.radius(level)
        growths = removals.inflation**1.5 * optimum.hessian_lipschitz(radius) / 2
        members = np.flatnonzero((levels == level) & (growths * sizes < 1))
        if not len(members):
            continue
        change = optimum.hessian_changes(stepped[members], radius)
        if steps.any():
            change += optimum.hessian_changes(steps[members], radius)
        inflation, size = removals.inflation[members], sizes[members]
        rate = inflation * (change / 2 + optimum.whitener.error)
        growth = growths[members]
        # The smaller root of  bound = (rate + growth·bound)·(size + bound) + noise.
        constant = rate * size + noise[members]
        linear = 1 - rate - growth * size
        bound = 2 * constant / (linear + np.sqrt(linear**2 - 4 * growth * constant))
        holds = (linear > 0) & (lengths[members] + bound * np.sqrt(inflation) <= radius)
        bounds[members] = np.where(holds, bound, np.inf)
    return bounds


def curvature_bound(optimum: Optimum, removals: Removals, sizes: Array, floors: Array) -> Array:
    """Bound the distance to the held-out optimum, in M's norm, where the Hessian is at least `floors` times M."""
    floors = floors * (1 - removals.inflation * optimum.whitener.error)
    root_inflation = np.sqrt(removals.inflation)
    distance = (sizes + optimum.noise * root_inflation) / floors
    logit_change = np.maximum(distance * optimum.shared.max_row_norm * root_inflation, EPS)
    return np.where((floors > 0) & (logit_change < 1), distance * -np.log1p(-logit_change) / logit_change, np.inf)
