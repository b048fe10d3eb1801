"""Solve a batch of held-out problems together, until each one's bound is within its tolerance.

Every problem runs L-BFGS from its own M⁻¹, and one sweep serves them all. Problems that
barely move finish on the series. The rest are steered by float32 sweeps, which prove nothing, and
finish on a float64 one.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from rankone._core.types import Array
from rankone._models.logistic.loo.moments import Moments
from rankone._models.logistic.loo.removals import Optimum, Removals, contraction_bound, curvature_bound
from rankone._models.logistic.loo.series import Series
from rankone._models.logistic.loo.sweep import Sweep

MAX_SWEEPS = 50
MEMORY = 8
# Refits whose Hessians take fewer multiplications than this cost less than the overhead of more sweeps.
QUICK_REFITS = 5e7
# A float64 sweep costs three float32 ones, so steering goes on while this share of a batch needs it.
UNREADY_SHARE = 0.25
# The curvature bound is typically this many times its gradient.
CURVATURE_GAIN = 2.0
# The series suits problems whose Hessian moves by less than this.
SERIES_GAIN = 0.25
# Roughly the error in a score below which float32 sweeps see only their own rounding.
FLOAT32_FLOOR = 1e-6


@dataclass
class _Iterates:
    """The L-BFGS state: accepted steps, their gradients and Newton decrements (`sizes`), and the next moves."""

    steps: Array
    gradients: Array
    sizes: Array
    moves: Array
    history: list[tuple[Array, Array, Array]] = field(default_factory=list)

    def __getitem__(self, kept: Array) -> _Iterates:
        history = [(s[kept], y[kept], rho[kept]) for s, y, rho in self.history]
        return _Iterates(self.steps[kept], self.gradients[kept], self.sizes[kept], self.moves[kept], history)

    def advance(self, removals: Removals, gradients: Array, sizes: Array, noise: Array) -> None:
        """Learn from the gradients at `steps + moves`, accept or shorten each move, and plan the next."""
        slope_before, slope = np.vecdot(self.gradients, self.moves), np.vecdot(gradients, self.moves)
        finite = np.isfinite(sizes)
        informative = finite & (slope > slope_before) & (self.sizes > 10 * noise)
        accepted = finite & ((slope < -0.7 * slope_before) | (sizes < np.maximum(self.sizes, 100 * noise)))
        y = gradients - self.gradients
        y[~informative] = 0.0
        rho = np.where(informative, 1 / (slope - slope_before), 0.0)
        self.history = [*self.history[1 - MEMORY :], (self.moves, y, rho)]
        if accepted.all():
            self.steps, self.gradients, self.sizes = self.steps + self.moves, gradients, sizes
            self.moves = self._plan(removals)
            return
        shorter = np.where(finite, np.clip(slope_before / (slope_before - slope), 0.1, 0.5), 0.1)
        taken = accepted[:, None]
        self.steps = np.where(taken, self.steps + self.moves, self.steps)
        self.gradients = np.where(taken, gradients, self.gradients)
        self.sizes = np.where(accepted, sizes, self.sizes)
        self.moves = np.where(taken, self._plan(removals), shorter[:, None] * self.moves)

    def _plan(self, removals: Removals) -> Array:
        moves, alphas = -self.gradients, []
        for s, y, rho in reversed(self.history):
            alphas.append(rho * np.vecdot(s, moves))
            moves -= alphas[-1][:, None] * y
        moves = removals.solve(moves)
        for (s, y, rho), alpha in zip(self.history, reversed(alphas), strict=True):
            moves += (alpha - rho * np.vecdot(y, moves))[:, None] * s
        return moves


class _Batch:
    """The best answers so far for some rows, and the problems that still need work."""

    def __init__(self, optimum: Optimum, rows: Array, tolerances: Array, bounds: Array) -> None:
        self.optimum, self.tolerances, self.bounds = optimum, tolerances, bounds.copy()
        self.removals = optimum.without(rows)
        moves = -self.removals.solve(self.removals.gradients)
        sizes = np.sqrt(np.abs(np.vecdot(self.removals.gradients, moves)))
        self.changes = self.removals.score_changes(moves)
        self.state = _Iterates(np.zeros_like(moves), self.removals.gradients, sizes, moves)
        self.places = np.arange(len(rows))
        # Guesses that only choose the kind of sweep: a bound's ratio to its gradient, and how that shrinks.
        self.gains = np.minimum(bounds / (sizes * self.removals.own_norm), 1.0)
        self.rates = self.gains / 10

    @property
    def trial(self) -> Array:
        return self.state.steps + self.state.moves

    @property
    def allowed_errors(self) -> Array:
        """The tolerances, in M's norm."""
        return self.tolerances[self.places] / self.removals.own_norm

    def measure(self, gradients: Array) -> tuple[Array, Array]:
        """The step that M⁻¹ would take next, and the Newton decrements: the gradients' sizes in its norm."""
        newton = self.removals.solve(gradients)
        sizes = np.sqrt(np.abs(np.vecdot(gradients, newton)))
        self.rates = np.fmin(sizes / self.state.sizes, 1.0)
        return self.trial - newton, sizes

    def record(self, stepped: Array, errors: Array) -> Array:
        """Keep the answers with better bounds, and say which problems are still unfinished."""
        bounds = np.fmin(errors * self.removals.own_norm, np.inf)
        # While nothing is proved, a step that lowers the gradient is the better guess.
        better = (bounds < self.bounds[self.places]) | (np.isinf(self.bounds[self.places]) & (self.rates < 1))
        self.bounds[self.places[better]] = bounds[better]
        self.changes[self.places[better]] = self.removals.score_changes(stepped)[better]
        return self.bounds[self.places] > self.tolerances[self.places]

    def go_on(self, kept: Array, gradients: Array, sizes: Array, noise: Array) -> None:
        if not kept.all():
            self.removals, self.state, self.places = self.removals[kept], self.state[kept], self.places[kept]
            self.gains, self.rates = self.gains[kept], self.rates[kept]
            gradients, sizes, noise = gradients[kept], sizes[kept], noise[kept]
        if kept.any():
            self.state.advance(self.removals, gradients, sizes, noise)


def refine(
    optimum: Optimum,
    sweep: Sweep | None,
    series: Series | Moments | None,
    rows: Array,
    tolerances: Array,
    first_bounds: Array,
) -> tuple[Array, Array, dict[int, Array]]:
    """The change of each row's scores once it is left out, and the bound on its logits' error.

    Last come the weights at which unfinished problems stopped, by their places, for a refit to start from.
    """
    batch = _Batch(optimum, rows, tolerances, first_bounds)
    if series is not None and (sweep is None or batch.gains.max() < SERIES_GAIN):
        _sum_series(batch, series)
    if sweep is not None:
        _iterate_float32(batch, sweep)
        _iterate_float64(batch, sweep)
    stops = optimum.point.weights + optimum.weight_changes(batch.state.steps)
    return batch.changes, batch.bounds, dict(zip(batch.places.tolist(), stops, strict=True))


def _sum_series(batch: _Batch, series: Series | Moments) -> None:
    for _ in range(4):
        gradients, slack = series(batch.removals, batch.trial)
        stepped, sizes = batch.measure(gradients)
        errors = contraction_bound(batch.optimum, batch.removals, batch.trial, stepped, sizes, slack)
        unfinished = batch.record(stepped, errors)
        too_rough = ~(slack < batch.allowed_errors / 2)[unfinished]
        batch.go_on(unfinished, gradients, sizes, np.fmin(slack, sizes))
        if not unfinished.any() or too_rough.mean() > 0.5:
            return


def _iterate_float32(batch: _Batch, sweep: Sweep) -> None:
    """Sweep in float32 until most problems should pass their next sweep, or it gives no more."""
    for _ in range(MAX_SWEEPS):
        noise = FLOAT32_FLOOR / batch.removals.own_norm
        unready = batch.state.sizes * batch.rates > np.maximum(
            batch.allowed_errors / np.where(batch.gains < 1, batch.gains, CURVATURE_GAIN), noise
        )
        if not unready.sum() > len(unready) * UNREADY_SHARE:
            return
        gradients = sweep(batch.removals, batch.trial, np.float32, watch=False)[0]
        sizes = batch.measure(gradients)[1]
        batch.go_on(np.ones(len(sizes), dtype=bool), gradients, sizes, noise)
        if np.mean((batch.rates > 0.7) & (sizes < 1e3 * noise)) > 0.5:
            return


def _iterate_float64(batch: _Batch, sweep: Sweep) -> None:
    optimum = batch.optimum
    hessian_work = optimum.problem.matrix.n_rows * optimum.problem.n_unknowns**2
    # Even a slow row soon meets a loose tolerance.
    patience = 10 if batch.tolerances.min() > 1e-3 else 3
    for n_sweeps in range(MAX_SWEEPS):
        few_and_slow = len(batch.places) * hessian_work < QUICK_REFITS and batch.rates.max(initial=0) > 0.15
        if (few_and_slow and n_sweeps >= patience) or not len(batch.places):
            return
        removals = batch.removals
        watch = bool((batch.gains > 0.2).any())
        gradients, floors = sweep(removals, batch.trial, np.float64, watch=watch)
        stepped, sizes = batch.measure(gradients)
        errors = curvature_bound(optimum, removals, sizes, floors) if watch else np.full(len(sizes), np.inf)
        if (batch.gains < 1).any():
            errors = np.fmin(errors, contraction_bound(optimum, removals, batch.trial, stepped, sizes))
        batch.gains[~(errors < sizes)] = 1.0
        noise = optimum.noise * np.sqrt(removals.inflation)
        batch.go_on(batch.record(stepped, errors) & ~(sizes <= noise), gradients, sizes, noise)
