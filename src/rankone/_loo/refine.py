"""Solve a batch of held-out problems together, until each one's bound is within its tolerance.

Every problem runs L-BFGS from its own M⁻¹, and one sweep serves them all. Early sweeps only steer,
so they are float32. A problem finishes on a float64 sweep, from which its bound is proved.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from rankone._loo.removals import Optimum, Removals, contraction_bound, curvature_bound
from rankone._loo.sweep import Sweep
from rankone._types import Array

MAX_SWEEPS = 80
MEMORY = 8
# Roughly the error in a score below which float32 sweeps see only their own rounding.
FLOAT32_FLOOR = 2e-6


@dataclass
class _Iterates:
    """The last accepted steps, their gradients and sizes, and the moves to try next."""

    steps: Array
    gradients: Array
    sizes: Array
    moves: Array
    history: list[tuple[Array, Array, Array]] = field(default_factory=list)

    def __getitem__(self, kept: Array) -> _Iterates:
        history = [(moved[kept], turned[kept], inverse[kept]) for moved, turned, inverse in self.history]
        return _Iterates(self.steps[kept], self.gradients[kept], self.sizes[kept], self.moves[kept], history)

    def advance(self, removals: Removals, gradients: Array, sizes: Array, noise: Array) -> None:
        """Learn from the gradients at `steps + moves`, accept or shorten each move, and plan the next."""
        slope_before, slope = np.vecdot(self.gradients, self.moves), np.vecdot(gradients, self.moves)
        finite = np.isfinite(sizes)
        informative = finite & (slope > slope_before) & (self.sizes > 10 * noise)
        accepted = finite & ((slope < -0.7 * slope_before) | (sizes < np.maximum(self.sizes, 100 * noise)))
        turned = gradients - self.gradients
        turned[~informative] = 0.0
        inverse = np.where(informative, 1 / (slope - slope_before), 0.0)
        self.history = [*self.history[1 - MEMORY :], (self.moves, turned, inverse)]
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
        moves, alongs = -self.gradients, []
        for moved, turned, inverse in reversed(self.history):
            alongs.append(inverse * np.vecdot(moved, moves))
            moves -= alongs[-1][:, None] * turned
        moves = removals.solve(moves)
        for (moved, turned, inverse), along in zip(self.history, reversed(alongs), strict=True):
            moves += (along - inverse * np.vecdot(turned, moves))[:, None] * moved
        return moves


def refine(
    optimum: Optimum, sweep: Sweep, rows: Array, tolerances: Array, first_bounds: Array
) -> tuple[Array, Array]:
    """The change of each row's scores once it is left out, and the bound on its logits' error."""
    removals = optimum.without(rows)
    moves = -removals.solve(removals.gradients)
    sizes = np.sqrt(np.abs(np.vecdot(removals.gradients, moves)))
    changes, bounds = removals.score_changes(moves), first_bounds.copy()
    state = _Iterates(np.zeros_like(moves), removals.gradients, sizes, moves)
    places = np.arange(len(rows))
    # Guesses that choose each sweep's precision: how much a gradient shrinks, and a bound's ratio to it.
    gains = np.minimum(first_bounds / (sizes * removals.own_reach), 1.0)
    rates = gains / 10
    steering = True
    for _ in range(MAX_SWEEPS):
        floor = FLOAT32_FLOOR / removals.own_reach
        noise = floor if steering else optimum.noise * np.sqrt(removals.stretch)
        needed = tolerances[places] / (removals.own_reach * gains[places])
        steering = steering and bool(np.mean(state.sizes * rates > np.maximum(needed, floor)) > 0.25)
        trial = state.steps + state.moves
        watch = not steering and bool((gains[places] > 0.2).any())
        turned, lowest = sweep(
            removals.rows, optimum.weight_changes(trial), np.float32 if steering else np.float64, watch=watch
        )
        gradients = removals.gradients + turned @ optimum.whitener.matrix.T
        newton = removals.solve(gradients)
        sizes = np.sqrt(np.abs(np.vecdot(gradients, newton)))
        rates = np.fmin(sizes / state.sizes, 1.0)
        if steering:
            # Float32 has nothing more to give once small gradients stop shrinking.
            steering = bool(np.mean((rates > 0.7) & (sizes < 1e3 * floor)) < 0.5)
        else:
            errors = np.full(len(places), np.inf)
            if (gains[places] < 1).any():
                errors = contraction_bound(optimum, removals, trial, trial - newton, sizes)
            if watch:
                floors = lowest * (1 - removals.stretch * sweep.unwatched_leverage)
                errors = np.fmin(errors, curvature_bound(optimum, removals, sizes, floors))
            errors *= removals.own_reach
            better = errors < bounds[places]
            bounds[places[better]] = errors[better]
            changes[places[better]] = removals.score_changes(trial - newton)[better]
            at_floor = sizes <= optimum.noise * np.sqrt(removals.stretch)
            unfinished = (bounds[places] > tolerances[places]) & ~at_floor
            if not unfinished.any():
                break
            if not watch:
                gains[places[errors > sizes * removals.own_reach]] = 1.0
            if not unfinished.all():
                removals, state, places = removals[unfinished], state[unfinished], places[unfinished]
                gradients, sizes, noise, rates = (part[unfinished] for part in (gradients, sizes, noise, rates))
        state.advance(removals, gradients, sizes, noise)
    return changes, bounds
