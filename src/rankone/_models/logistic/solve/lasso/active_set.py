"""Minimise g·d + ½·dᵀHd + Σ l1·|w + d| exactly, for a stack of problems, by a primal active-set method.

The "face" holds the entries that may move. A Cholesky factor of H on the face is bordered as entries
come, and mended by Givens rotations as they go. So each change costs O(entries²), and correlated
columns cost nothing extra.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from rankone._core.compiled import compiled_sums
from rankone._core.matrix.threads import blas_threads, stop_if_abandoned
from rankone._core.matrix.whitener import THREADED_ORDER
from rankone._core.types import Array

# This share of H's diagonal is added to it. Along a flat direction a step then runs until some entry is zero.
DAMPING = 1e-12
# Above this order, LAPACK factors a face faster than adding its entries one at a time.
LAPACK_ORDER = 200


@dataclass
class Quadratics:
    """Hessians, each with the lower factor of its first `sizes` entries in `orders`.

    The problems use these `slots` of the arrays, so that dropping some copies nothing.
    """

    hessians: Array
    lowers: Array
    orders: Array
    sizes: Array
    slots: Array

    @classmethod
    def of(cls, hessians: Array) -> Quadratics:
        orders = np.empty(hessians.shape[:2], dtype=np.intp)
        return cls(
            hessians, np.empty_like(hessians), orders, np.zeros(len(hessians), dtype=np.intp), np.arange(len(hessians))
        )

    def __getitem__(self, kept: Array) -> Quadratics:
        return replace(self, slots=self.slots[kept])

    def times(self, steps: Array) -> Array:
        """Each problem's H·d."""
        products = np.zeros_like(steps)
        _add_products(self.hessians, self.slots, steps, products)
        return products

    def bordered(self, rows: Array) -> Quadratics:
        """One problem with more entries, given their rows of H. Its factor carries over."""
        old, size = self.hessians.shape[1], self.sizes[0]
        grown = Quadratics.of(np.empty((1, rows.shape[1], rows.shape[1])))
        grown.hessians[0, :old, :old] = self.hessians[0]
        grown.hessians[0, :, old:], grown.hessians[0, old:] = rows.T, rows
        grown.lowers[0, :size, :size] = self.lowers[0, :size, :size]
        grown.orders[0, :size], grown.sizes[0] = self.orders[0, :size], size
        return grown

    def minimise(self, weights: Array, gradients: Array, l1: Array, slack: Array) -> Array:
        """The steps. Entries with no l1 are free, and one at zero stays unless its gradient passes l1 + slack."""
        n_problems, order = weights.shape
        if order > LAPACK_ORDER and len(fresh := np.flatnonzero(self.sizes[self.slots] == 0)):
            self._factor(self.slots[fresh], (weights[fresh] != 0) | (l1[fresh] == 0))
        steps, gradients, waiting = np.zeros(weights.shape), gradients.copy(), np.full(n_problems, order > 0)
        # Short calls keep Ctrl-C prompt.
        changes = int(np.clip(1e9 / (1 + order) ** 2, 20, 20 + 5 * order))
        state = self.hessians, self.lowers, self.orders, self.sizes, self.slots
        weights, l1, slack = map(np.ascontiguousarray, (weights, l1, slack))
        for _ in range(1 + 5 * order // changes):
            stop_if_abandoned()
            if waiting.any():
                _iterate(*state, weights, l1, slack, steps, gradients, waiting, changes)
        return steps

    def _factor(self, slots: Array, faces: Array) -> None:
        """Factor these faces by LAPACK, unless one is singular, which is left to the updates."""
        sizes, orders = faces.sum(axis=1), np.argsort(~faces, axis=1, kind="stable")
        squares = np.zeros((len(slots), size := sizes.max(), size))
        _gather_faces(self.hessians, slots, orders, sizes, squares)
        with blas_threads(when=size > THREADED_ORDER), suppress(np.linalg.LinAlgError):
            self.lowers[slots, :size, :size] = np.linalg.cholesky(squares)
            self.orders[slots], self.sizes[slots] = orders, sizes


@compiled_sums
def _gather_faces(hessians: Array, slots: Array, orders: Array, sizes: Array, squares: Array) -> None:
    """Copy the faces' lower triangles, damped, and padded with the identity."""
    for problem in range(len(slots)):
        hessian, order, square = hessians[slots[problem]], orders[problem], squares[problem]
        for k in range(sizes[problem]):
            for at in range(k + 1):
                square[k, at] = hessian[order[k], np.uint64(order[at])]
        for k in range(len(square)):
            square[k, k] = square[k, k] * (1 + DAMPING) if k < sizes[problem] else 1.0


@compiled_sums
def _add_products(hessians: Array, slots: Array, steps: Array, products: Array) -> None:
    for problem in range(len(slots)):
        for j in range(steps.shape[1]):
            row, step = hessians[slots[problem], j], steps[problem, j]
            for other in range(len(row) if step else 0):
                products[problem, other] += step * row[other]


@compiled_sums
def _iterate(
    hessians: Array,
    lowers: Array,
    orders: Array,
    sizes: Array,
    slots: Array,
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
    cosines, sines, inverses = np.empty(m), np.empty(m), np.empty(m)
    for problem in range(len(waiting)):
        if not waiting[problem]:
            continue
        slot = slots[problem]
        hessian, lower, order, size = hessians[slot], lowers[slot], orders[slot], sizes[slot]
        weights, l1, slack = all_weights[problem], all_l1[problem], all_slack[problem]
        step, gradient = steps[problem], gradients[problem]
        for j in range(m):
            signs[j], factored[j] = (np.sign(weights[j] + step[j]) if l1[j] else 1.0), False
        for k in range(size):
            factored[order[k]], inverses[k] = True, 1 / lower[k, k]
        admit, settled, entered = True, False, True
        for _ in range(max_changes):
            if admit:
                # The damping alone makes a copy of a moving column look worth adding.
                largest_square, n_new = 0.0, 0
                for j in range(m):
                    largest_square = max(largest_square, step[j] * step[j] * hessian[j, j])
                for j in range(m):
                    tolerance = slack[j] + 1e-14 * l1[j] + 4 * DAMPING * np.sqrt(largest_square * hessian[j, j])
                    if signs[j] == 0 and abs(gradient[j]) > l1[j] + tolerance:
                        signs[j], n_new = -np.sign(gradient[j]), n_new + 1
                if settled and not (n_new and entered):
                    waiting[problem] = False
                    break
                entered = not settled
            for place in range(size - 1, -1, -1):
                if signs[order[place]] != 0:
                    continue
                # Take out a row of the factor, and rotate those below it back into a triangle.
                factored[order[place]], size = False, size - 1
                for k in range(place, size):
                    order[k], carried = order[k + 1], lower[k + 1, place]
                    for at in range(place):
                        lower[k, at] = lower[k + 1, at]
                    for at in range(np.uint64(place), np.uint64(k)):
                        value = lower[k + 1, at + np.uint64(1)]
                        lower[k, at] = cosines[at] * carried + sines[at] * value
                        carried = cosines[at] * value - sines[at] * carried
                    lower[k, k] = np.sqrt(carried * carried + lower[k + 1, k + 1] ** 2)
                    cosines[k], sines[k] = carried / lower[k, k], lower[k + 1, k + 1] / lower[k, k]
                    inverses[k] = 1 / lower[k, k]
            # Each entry to add needs a forward substitution, and so does the step, which comes last.
            for j in range(m + 1):
                if j < m and (signs[j] == 0 or factored[j]):
                    continue
                for k in range(size):
                    total = hessian[j, order[k]] if j < m else -gradient[order[k]] - l1[order[k]] * signs[order[k]]
                    for at in range(k):
                        total -= lower[k, at] * work[at]
                    work[k] = total * inverses[k]
                if j < m:
                    pivot = hessian[j, j]
                    for k in range(size):
                        lower[size, k], pivot = work[k], pivot - work[k] * work[k]
                    lower[size, size] = np.sqrt(max(pivot, 0.0) + DAMPING * hessian[j, j] + 1e-290)
                    order[size], factored[j], inverses[size], size = j, True, 1 / lower[size, size], size + 1
            move[:], length = 0.0, 1.0
            for k in range(size - 1, -1, -1):
                j = order[k]
                move[j] = value = work[k] * inverses[k]
                for at in range(k):
                    work[at] -= value * lower[k, at]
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
        sizes[slot] = size
