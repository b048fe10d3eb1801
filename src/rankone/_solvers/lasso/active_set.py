"""Minimise g·d + ½·dᵀHd + Σ l1·|w + d| exactly, for a stack of problems, by a primal active-set method.

The "face" holds the entries that may move. A triangular factor of H on the face is updated as
entries come and go, so each change costs O(entries²), and correlated columns cost nothing extra.
"""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
from scipy.linalg import lapack

from rankone._compiled import compiled_sums
from rankone._matrix.threads import blas_threads, stop_if_abandoned
from rankone._matrix.whitener import THREADED_ORDER
from rankone._types import Array

# This share of H's diagonal is added to it. Along a flat direction a step then runs until some entry is zero.
DAMPING = 1e-12
# Above this order, LAPACK factors a face faster than adding its entries one at a time.
LAPACK_ORDER = 150


@dataclass
class Quadratics:
    """Hessians, each with the upper factor of its first `sizes` entries in `orders`."""

    hessians: Array
    uppers: Array
    orders: Array
    sizes: Array

    @classmethod
    def of(cls, hessians: Array) -> Quadratics:
        orders = np.empty(hessians.shape[:2], dtype=np.intp)
        return cls(hessians, np.empty_like(hessians), orders, np.zeros(len(hessians), dtype=np.intp))

    def __getitem__(self, kept: Array) -> Quadratics:
        return Quadratics(*(getattr(self, field.name)[kept] for field in fields(self)))

    def bordered(self, rows: Array) -> Quadratics:
        """One problem with more entries, given their rows of H. Its factor carries over."""
        old, size = self.hessians.shape[1], self.sizes[0]
        grown = Quadratics.of(np.empty((1, rows.shape[1], rows.shape[1])))
        grown.hessians[0, :old, :old] = self.hessians[0]
        grown.hessians[0, :, old:], grown.hessians[0, old:] = rows.T, rows
        grown.uppers[0, :size, :size] = self.uppers[0, :size, :size]
        grown.orders[0, :size], grown.sizes[0] = self.orders[0, :size], size
        return grown

    def minimise(self, weights: Array, gradients: Array, l1: Array, slack: Array) -> Array:
        """The steps. Entries with no l1 are free, and one at zero stays there unless pulled beyond l1 + slack."""
        n_problems, order = weights.shape
        for problem in np.flatnonzero(self.sizes == 0).tolist() if order > LAPACK_ORDER else []:
            self._factor(problem, np.flatnonzero((weights[problem] != 0) | (l1[problem] == 0)))
        steps, gradients, waiting = np.zeros(weights.shape), gradients.copy(), np.full(n_problems, order > 0)
        # Short calls keep Ctrl-C prompt.
        changes = int(np.clip(1e9 / (1 + order) ** 2, 20, 20 + 5 * order))
        state = self.hessians, self.uppers, self.orders, self.sizes
        weights, l1, slack = map(np.ascontiguousarray, (weights, l1, slack))
        for _ in range(1 + 5 * order // changes):
            stop_if_abandoned()
            if waiting.any():
                _walk(*state, weights, l1, slack, steps, gradients, waiting, changes)
        return steps

    def _factor(self, problem: int, face: Array) -> None:
        if not len(face):
            return
        square = self.hessians[problem].take(face, axis=0).take(face, axis=1)
        square.flat[:: len(face) + 1] *= 1 + DAMPING
        with blas_threads(when=len(face) > THREADED_ORDER):
            lower, failed = lapack.dpotrf(square.T, lower=True, overwrite_a=True, clean=False)
        if not failed:
            self.uppers[problem, : len(face), : len(face)] = lower.T
            self.orders[problem, : len(face)], self.sizes[problem] = face, len(face)


@compiled_sums
def _walk(
    hessians: Array,
    uppers: Array,
    orders: Array,
    sizes: Array,
    all_weights: Array,
    all_l1: Array,
    all_slack: Array,
    steps: Array,
    gradients: Array,
    waiting: Array,
    max_changes: int,
) -> None:
    """Go on from `steps`, where the quadratics have these `gradients`. Finished problems stop `waiting`."""
    m = all_weights.shape[1]
    signs, factored, work, move = np.empty(m), np.empty(m, dtype=np.bool_), np.empty(m), np.empty(m)
    for problem in range(len(waiting)):
        if not waiting[problem]:
            continue
        hessian, upper, order, size = hessians[problem], uppers[problem], orders[problem], sizes[problem]
        weights, l1, slack = all_weights[problem], all_l1[problem], all_slack[problem]
        step, gradient = steps[problem], gradients[problem]
        for j in range(m):
            signs[j], factored[j] = (np.sign(weights[j] + step[j]) if l1[j] else 1.0), False
        for k in range(size):
            factored[order[k]] = True
        admit, settled, entered = True, False, True
        for _ in range(max_changes):
            if admit:
                # The damping alone makes a copy of a moving column look worth adding.
                reach, n_new = 0.0, 0
                for j in range(m):
                    reach = max(reach, step[j] * step[j] * hessian[j, j])
                for j in range(m):
                    doubt = slack[j] + 1e-14 * l1[j] + 4 * DAMPING * np.sqrt(reach * hessian[j, j])
                    if signs[j] == 0 and abs(gradient[j]) > l1[j] + doubt:
                        signs[j], n_new = -np.sign(gradient[j]), n_new + 1
                if settled and not (n_new and entered):
                    waiting[problem] = False
                    break
                entered = not settled
            for place in range(size - 1, -1, -1):
                if signs[order[place]] != 0:
                    continue
                # Take out a column of the factor, and rotate the rest back into a triangle.
                factored[order[place]], size = False, size - 1
                for k in range(size + 1):
                    for at in range(np.uint64(max(place, k - 1)), np.uint64(size)):
                        upper[k, at] = upper[k, at + np.uint64(1)]
                for k in range(place, size):
                    order[k], radius = order[k + 1], np.hypot(upper[k, k], upper[k + 1, k])
                    cosine, sine = upper[k, k] / radius, upper[k + 1, k] / radius
                    top, bottom = upper[k, k:size], upper[k + 1, k:size]
                    for at in range(len(top)):
                        top[at], bottom[at] = cosine * top[at] + sine * bottom[at], cosine * bottom[at] - sine * top[at]
            # Each entry to add needs a forward substitution, and so does the step, which comes last.
            for j in range(m + 1):
                if j < m and (signs[j] == 0 or factored[j]):
                    continue
                for k in range(size):
                    at = order[k]
                    work[k] = hessian[j, at] if j < m else -gradient[at] - l1[at] * signs[at]
                for k in range(size):
                    value = work[k] = work[k] / upper[k, k]
                    for later in range(np.uint64(k + 1), np.uint64(size)):
                        work[later] -= value * upper[k, later]
                if j < m:
                    pivot = hessian[j, j]
                    for k in range(size):
                        upper[k, size], pivot = work[k], pivot - work[k] * work[k]
                    upper[size, size] = np.sqrt(max(pivot, 0.0) + DAMPING * hessian[j, j] + 1e-290)
                    order[size], factored[j], size = j, True, size + 1
            move[:], length = 0.0, 1.0
            for k in range(size - 1, -1, -1):
                total = work[k]
                for later in range(np.uint64(k + 1), np.uint64(size)):
                    total -= upper[k, later] * work[later]
                j = order[k]
                move[j] = work[k] = total / upper[k, k]
                if l1[j] and signs[j] * move[j] < 0:
                    length = min(length, abs((weights[j] + step[j]) / move[j]))
            for j in range(m):
                if factored[j]:
                    gradient[j] -= length * (gradient[j] + l1[j] * signs[j])
                    before = weights[j] + step[j]
                    if l1[j] and signs[j] * move[j] < 0 and abs(before / move[j]) <= length * (1 + 1e-12):
                        step[j], signs[j] = -weights[j], 0.0
                    else:
                        step[j] += length * move[j]
                        entered |= length > 0 and before == 0
                elif length > 0:
                    total = 0.0
                    for other in range(m):
                        total += hessian[j, other] * move[other]
                    gradient[j] += length * total
            admit = settled = length == 1
        sizes[problem] = size
