"""Sequential minimal optimisation (SMO) on a Gram matrix in memory, with second-order selection.

Fan, Chen and Lin (2005), "Working set selection using second order information for training support
vector machines", give the rule. A search for the best index does not vectorise, but a maximum of
integers does: each value's low bits are replaced by its index.
"""

import numpy as np

from rankone._core.compiled import compiled, product_row
from rankone._core.types import Array

INDEX_MASK = 2**12 - 1
MAX_ROWS = INDEX_MASK + 1


@compiled
def pair_steps(
    sources: Array,
    betas: Array,
    all_residuals: Array,
    lows: Array,
    highs: Array,
    eps: float,
    max_steps: int,
    are_features: bool,
) -> Array:
    """In each problem, move pairs of β, keeping their sum, until no two residuals differ by `eps`. Counts the steps.

    A problem's source is its Gram matrix, or its (features, rows). Those give only the rows of it that are used.
    """
    counts, n = np.zeros(len(sources), np.int64), betas.shape[1]
    computed = np.empty((n * are_features, n))
    diagonal, is_known = np.empty(n), np.empty(n, np.bool_)
    # Barriers hide the rows at a limit from the two searches.
    up_barrier, down_barrier = np.empty(n), np.empty(n)
    for problem in range(len(sources)):
        source, beta, residuals = sources[problem], betas[problem], all_residuals[problem]
        low, high = lows[problem], highs[problem]
        gram = computed if are_features else source
        for k in range(n):
            diagonal[k] = 0.0 if are_features else source[k, k]
            is_known[k] = not are_features
        for feature in range(len(source) * are_features):
            for k in range(n):
                diagonal[k] += source[feature, k] ** 2
        for k in range(n):
            up_barrier[k] = 0.0 if beta[k] < high[k] else np.inf
            down_barrier[k] = 0.0 if beta[k] > low[k] else np.inf
        i = j = 0
        step, floor = 0.0, np.inf
        for k in range(n):
            floor = min(floor, residuals[k] + down_barrier[k])
        for count in range(max_steps + 1):
            counts[problem] = count
            if not is_known[j]:
                is_known[j] = True
                product_row(source, j, gram[j])
            first, second, best = gram[i], gram[j], np.int64(0)
            for k in range(n):
                residuals[k] -= step * (first[k] - second[k])
                # Measured from just under the last pair, residuals keep their digits in the key.
                height = residuals[k] - up_barrier[k] - floor
                bits = np.float64(height if height > 0.0 else 0.0).view(np.int64)
                best = max(best, (bits & ~INDEX_MASK) | k)
            if best <= INDEX_MASK or count == max_steps:
                break
            i = int(best & INDEX_MASK)
            if not is_known[i]:
                is_known[i] = True
                product_row(source, i, gram[i])
            first, top, first_diagonal, best = gram[i], residuals[i], diagonal[i], np.int64(0)
            widest = np.int64(0)
            for k in range(n):
                fall = top - residuals[k] - down_barrier[k]
                fall = fall if fall > 0.0 else 0.0
                curvature = first_diagonal + diagonal[k] - 2 * first[k]
                gain = (
                    fall * fall / (curvature if curvature > 1e-12 * first_diagonal else 1e-12 * first_diagonal + 1e-200)
                )
                best = max(best, (np.float64(gain).view(np.int64) & ~INDEX_MASK) | k)
                widest = max(widest, np.float64(fall).view(np.int64))
            violation = np.int64(widest).view(np.float64)
            if violation < eps:
                break
            j = int(best & INDEX_MASK)
            curvature = max(first_diagonal + diagonal[j] - 2 * first[j], 1e-12 * first_diagonal + 1e-200)
            room_up, room_down = high[i] - beta[i], beta[j] - low[j]
            step = min((top - residuals[j]) / curvature, min(room_up, room_down))
            beta[i] = high[i] if step == room_up else beta[i] + step
            beta[j] = low[j] if step == room_down else beta[j] - step
            for k in (i, j):
                up_barrier[k] = 0.0 if beta[k] < high[k] else np.inf
                down_barrier[k] = 0.0 if beta[k] > low[k] else np.inf
            floor = top - 1024 * violation
    return counts


@compiled
def single_steps(
    grams: Array, betas: Array, all_residuals: Array, lows: Array, highs: Array, eps: float, max_steps: int
) -> Array:
    """The same for no intercept: greedy coordinate ascent, in which β moves one entry at a time."""
    counts, n = np.zeros(len(grams), np.int64), betas.shape[1]
    for problem in range(len(grams)):
        gram, beta, residuals = grams[problem], betas[problem], all_residuals[problem]
        low, high = lows[problem], highs[problem]
        i, step = 0, 0.0
        for count in range(max_steps + 1):
            counts[problem] = count
            row, best = gram[i], np.int64(0)
            for k in range(n):
                residual = residuals[k] - step * row[k]
                residuals[k] = residual
                room = high[k] - beta[k] if residual > 0.0 else beta[k] - low[k]
                bits = np.float64(abs(residual) if room > 0.0 else 0.0).view(np.int64)
                best = max(best, (bits & ~INDEX_MASK) | k)
            i = int(best & INDEX_MASK)
            if np.int64(best).view(np.float64) < eps / 2 or count == max_steps:
                break
            moved = min(max(beta[i] + residuals[i] / max(gram[i, i], 1e-200), low[i]), high[i])
            step, beta[i] = moved - beta[i], moved
    return counts


@compiled
def subtract_rows(store: Array, slots: Array, amounts: Array, out: Array, start: int, stop: int) -> None:
    """out −= amounts · store[slots], over some of the columns, with no copy of the rows."""
    part = out[start:stop]
    # Memory serves several rows at once faster than one after another.
    for k in range(0, len(slots) - 3, 4):
        first, second = store[slots[k], start:stop], store[slots[k + 1], start:stop]
        third, fourth = store[slots[k + 2], start:stop], store[slots[k + 3], start:stop]
        p, q, r, s = amounts[k], amounts[k + 1], amounts[k + 2], amounts[k + 3]
        for j in range(len(part)):
            part[j] -= p * first[j] + q * second[j] + r * third[j] + s * fourth[j]
    for k in range(len(slots) - len(slots) % 4, len(slots)):
        row, amount = store[slots[k], start:stop], amounts[k]
        for j in range(len(part)):
            part[j] -= amount * row[j]


def gather(store: Array, slots: Array, columns: Array, out: Array) -> None:
    """Copy the cells of `store` in these slots and columns."""
    gather_each(store, slots[None], columns[None], out[None])


@compiled
def gather_each(store: Array, slots: Array, columns: Array, out: Array) -> None:
    """Do the same for each of some problems."""
    for problem in range(len(out)):
        own_columns = columns[problem]
        for i in range(slots.shape[1]):
            row, cells = store[slots[problem, i]], out[problem, i]
            for j in range(len(own_columns)):
                cells[j] = row[own_columns[j]]
