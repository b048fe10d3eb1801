"""Decremental SVM learning: shrink a row's β, with every other row kept optimal on the way.

Cauwenberghs and Poggio (2000), "Incremental and decremental support vector machine learning", give
the path. It is straight until a free β reaches a limit, or a row reaches the margin, and that row then
changes sides. All paths start from one solution, so they share one tableau: the bordered Gram matrix
under the sweep operator, on the free rows and the intercept. With k rows on the other side, a step costs n·k.

Nothing here is trusted. A path only proposes a β, whose residuals and gap are then measured afresh.
"""

import numpy as np
from scipy.linalg import lapack

from rankone._core.compiled import compiled_sums
from rankone._core.matrix.threads import blocks, parallel_map
from rankone._core.types import Array
from rankone._models.svm.solve import smo

MOST_CHANGED, MOST_STEPS = 256, 2000
# A little ridge, relative to the kernel, keeps a pivot where rows are dependent or none is free.
RIDGE, INTERCEPT_RIDGE = 1e-6, 1e-8
# The ridge is lowered until it moves no score by more than this.
RIDGE_ERROR = 2e-7
# A β this close to a limit, relative to its cost, is on it.
SNAP = 1e-7
INDEX_MASK = 2**14 - 1
MAX_ROWS = INDEX_MASK


def sweep(store: Array, slots: Array, band: Array, free: Array, largest_cost: float, fit_intercept: bool) -> Array:
    """The symmetric map from (Δβ of fixed rows, Δscore of free ones) to (Δscore of fixed, −Δβ of free), on `band`.

    The band's rows of the Gram matrix are at these `slots` of `store`.
    """
    n, scale = len(band), float(np.abs(store[slots, band]).mean()) or 1.0
    tableau = np.full((n + 1, n + 1), float(fit_intercept))
    smo.gather(store, slots, band, tableau)
    tableau.flat[:: n + 2] += min(RIDGE * scale, RIDGE_ERROR / largest_cost)
    tableau[n, n] = -INTERCEPT_RIDGE / scale
    basis = np.flatnonzero(np.r_[free, True])
    fixed, rows = np.flatnonzero(~free), tableau[basis]
    factors, pivots, _ = lapack.dgetrf(rows[:, basis])
    solved = np.zeros_like(rows)
    solved[:, fixed] = lapack.dgetrs(factors, pivots, rows[:, fixed])[0]

    def eliminate(block: slice) -> None:
        tableau[fixed[block]] -= rows[:, fixed[block]].T @ solved

    parallel_map(eliminate, blocks(len(fixed), 512))
    tableau[np.ix_(fixed, basis)] = solved[:, fixed].T
    solved[:, basis] = -lapack.dgetri(factors, pivots, lwork=64 * len(basis))[0]
    tableau[basis] = solved
    return tableau


@compiled_sums
def follow_paths(
    tableau: Array,
    start: Array,
    slack: Array,
    low: Array,
    high: Array,
    balanced: bool,
    outside: float,
    rows: Array,
    ends: Array,
    betas: Array,
) -> None:
    """Fill `betas` with where each row's path stops, as its own β goes to its `ends`.

    `slack` is the residuals less the intercept. If `balanced`, there is an intercept, and β sums to zero with the
    total of those `outside`.
    """
    n = len(start)
    was_free = (start > low) & (start < high)
    # Each row has one live value between two limits: its β if it is free, else its slack.
    live, floor, ceiling, rate = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    changed, slot_of = np.empty(MOST_CHANGED, np.int64), np.empty(n, np.int64)
    inverse = np.empty((MOST_CHANGED, MOST_CHANGED))
    given, found = np.empty(MOST_CHANGED), np.empty(MOST_CHANGED)
    for place in range(len(rows)):
        row, beta, k, left = rows[place], betas[place], 0, 1.0
        for j in range(n):
            beta[j], slot_of[j] = start[j], -1
            if was_free[j]:
                live[j], floor[j], ceiling[j] = start[j], low[j], high[j]
            elif start[j] < high[j]:
                live[j], floor[j], ceiling[j] = min(slack[j], 0.0), -np.inf, 0.0
            else:
                live[j], floor[j], ceiling[j] = max(slack[j], 0.0), 0.0, np.inf
        floor[row], ceiling[row] = -np.inf, np.inf
        amount = start[row] - ends[place]
        removed = 0.0 if was_free[row] else amount
        if was_free[row]:
            changed[0], slot_of[row], inverse[0, 0], k = row, 0, 1 / tableau[row, row], 1
        for _ in range(MOST_STEPS):
            for a in range(k):
                given[a] = amount if changed[a] == row else removed * tableau[row, changed[a]]
            for a in range(k):
                total = 0.0
                for b in range(k):
                    total += inverse[a, b] * given[b]
                found[a] = total
            first = tableau[row]
            for j in range(n):
                rate[j] = removed * first[j]
            for a in range(0, k - 3, 4):
                first, second = tableau[changed[a]], tableau[changed[a + 1]]
                third, fourth = tableau[changed[a + 2]], tableau[changed[a + 3]]
                p, q, r, s = found[a], found[a + 1], found[a + 2], found[a + 3]
                for j in range(n):
                    rate[j] -= p * first[j] + q * second[j] + r * third[j] + s * fourth[j]
            for a in range(k - k % 4, k):
                first, p = tableau[changed[a]], found[a]
                for j in range(n):
                    rate[j] -= p * first[j]
            for a in range(k):
                rate[changed[a]] = -found[a] if was_free[changed[a]] else found[a]
            # The first row to reach a limit. As in SMO, its index rides in the low bits of a maximum.
            best = np.int64(0)
            for j in range(n):
                room = ceiling[j] - live[j] if rate[j] > 0.0 else live[j] - floor[j]
                inverse_length = abs(rate[j]) / (room if room > 1e-100 else 1e-100)
                best = max(best, (np.float64(inverse_length).view(np.int64) & ~INDEX_MASK) | j)
            event = int(best & INDEX_MASK)
            limit = ceiling[event] if rate[event] > 0.0 else floor[event]
            length = max((limit - live[event]) / rate[event], 0.0) if best > INDEX_MASK else np.inf
            arrives = not length < left
            length = left if arrives else length
            for j in range(n):
                live[j] += length * rate[j]
            left -= length
            if arrives or k == MOST_CHANGED:
                break
            slot = slot_of[event]
            if was_free[event] == (slot < 0):
                beta[event], live[event] = limit, 0.0
                floor[event], ceiling[event] = (0.0, np.inf) if limit == high[event] else (-np.inf, 0.0)
            else:
                live[event], floor[event], ceiling[event] = beta[event], low[event], high[event]
            if slot < 0:
                pivot = tableau[event, event]
                for a in range(k):
                    given[a] = tableau[event, changed[a]]
                for a in range(k):
                    total = 0.0
                    for b in range(k):
                        total += inverse[a, b] * given[b]
                    found[a] = total
                    pivot -= total * given[a]
                    inverse[a, k] = inverse[k, a] = 0.0
                found[k], inverse[k, k], changed[k], slot_of[event] = -1.0, 0.0, event, k
                k += 1
            else:
                pivot = -inverse[slot, slot]
                for a in range(k):
                    found[a] = inverse[slot, a]
            for a in range(k):
                p = found[a] / pivot
                for b in range(k):
                    inverse[a, b] += p * found[b]
            if slot >= 0:
                k -= 1
                for a in range(k + 1):
                    inverse[slot, a] = inverse[k, a]
                for a in range(k):
                    inverse[a, slot] = inverse[a, k]
                changed[slot], slot_of[changed[k]] = changed[k], slot
                slot_of[event] = -1
        roomiest, most_room, excess = row, 0.0, outside
        for j in range(n):
            if j == row:
                beta[j] = ends[place]
            elif was_free[j] == (slot_of[j] < 0):
                room = min(live[j] - low[j], high[j] - live[j])
                if room > SNAP * (high[j] - low[j]):
                    beta[j] = live[j]
                    roomiest, most_room = (j, room) if room > most_room else (roomiest, most_room)
                else:
                    beta[j] = low[j] if live[j] - low[j] < high[j] - live[j] else high[j]
            excess += beta[j]
        if balanced and abs(excess) < most_room / 2:
            beta[roomiest] -= excess


@compiled_sums
def measure(
    betas: Array,
    residuals: Array,
    signs: Array,
    low: Array,
    high: Array,
    balanced: bool,
    rows: Array,
    limits: Array,
    out: Array,
) -> None:
    """Fill `out` with the intercept, violation, gap and objective of each β, in which one of `rows` has new `limits`.

    The best intercepts lie between the highest residual whose β can rise and the lowest whose β can fall.
    """
    for place in range(len(rows)):
        row, beta, residual = rows[place], betas[place], residuals[place]
        top, bottom, total, size = -np.inf, np.inf, 0.0, 0.0
        own_low, own_high = min(limits[place], 0.0), max(limits[place], 0.0)
        for j in range(len(beta)):
            top = max(top, residual[j] if beta[j] < (high[j] if j != row else own_high) else -np.inf)
            bottom = min(bottom, residual[j] if beta[j] > (low[j] if j != row else own_low) else np.inf)
            total += beta[j]
            size += abs(beta[j])
        intercept = (top + bottom) / 2 if balanced else 0.0
        gap = objective = 0.0
        for j in range(len(beta)):
            cost = high[j] - low[j] if j != row else own_high - own_low
            shortfall = signs[j] * (residual[j] - intercept)
            hinge = cost * max(shortfall, 0.0)
            gap += (cost - abs(beta[j]) if shortfall > 0.0 else -abs(beta[j])) * shortfall
            objective += hinge + beta[j] * (signs[j] - residual[j]) / 2
        feasible = not balanced or abs(total) <= 1e-14 * size
        violation = (top - bottom if balanced else 2 * max(top, -bottom)) if feasible else np.inf
        out[0, place], out[1, place], out[2, place], out[3, place] = intercept, violation, gap, objective
