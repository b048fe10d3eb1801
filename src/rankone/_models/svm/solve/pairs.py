"""Every pair of classes as one flat table, so that thousands of small problems take a few calls in all."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankone._core.matrix.threads import blocks, parallel_map
from rankone._core.types import EPS, Array
from rankone._models.svm.solve import smo
from rankone._models.svm.solve.choose import SvmRows
from rankone._models.svm.solve.decomposition import FINEST, SMALL, WHOLE_STEPS_A_ROW
from rankone._models.svm.solve.duality import Margins, SvmSolution

BATCH_CELLS = 400_000
# A loop over a multiple of this many rows is all vector instructions. Only long ones repay the extra rows.
PADDING = 16
# Up to so many features, multiplying a pair's rows is quicker than looking their products up.
NARROW = 48
# At this violation, SMO has mostly found which rows lie on the margin. If it was slow to, they are then solved for.
ROUGH = 1e-3
SLOW_STEPS_A_ROW = 2
MOST_FREE = 32
RIDGE = 1e-14


@dataclass(frozen=True)
class Pair:
    """The rows of two classes. The `second` has the sign +1."""

    first: int
    second: int
    members: Array
    margins: Margins


@dataclass(frozen=True)
class Pairs:
    """`first`, `second` and `sizes` have an entry for each pair; `members` and `margins`, one for each of its rows."""

    first: Array
    second: Array
    sizes: Array
    members: Array
    margins: Margins

    @classmethod
    def of(cls, codes: Array, costs: Array, n_classes: int, fit_intercept: bool) -> Pairs:
        """Rows with no cost are in no pair."""
        rows, (first, second) = np.flatnonzero(costs > 0), np.triu_indices(n_classes, 1)
        numbers = np.zeros((n_classes, n_classes), dtype=np.min_scalar_type(len(first)))
        numbers[first, second] = numbers[second, first] = np.arange(len(first))
        owners = numbers[~np.eye(n_classes, dtype=bool)].reshape(n_classes, -1)[codes[rows]].ravel()
        members, sizes = rows[np.argsort(owners, kind="stable") // (n_classes - 1)], np.bincount(owners)
        signs = np.where(codes[members] == np.repeat(second, sizes), 1.0, -1.0)
        return cls(first, second, sizes, members, Margins(signs, costs[members], fit_intercept))

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, place: int) -> Pair:
        span = self.span(place)
        return Pair(int(self.first[place]), int(self.second[place]), self.members[span], self.margins[span])

    def span(self, place: int) -> slice:
        return slice(self.starts[place], self.starts[place] + self.sizes[place])

    def spread(self, by_pair: Array) -> Array:
        return np.repeat(by_pair, self.sizes)

    def reduce(self, by_member: Array, how: np.ufunc = np.add) -> Array:
        return how.reduceat(by_member, self.starts)


class Solutions:
    """Every pair's solution: `beta` and `scores` by member, and the rest by pair.

    The best intercepts run from `lowest` to `highest`. `weights` has w for the pairs solved on explicit features.
    """

    def __init__(self, pairs: Pairs) -> None:
        self._pairs, self.weights = pairs, dict[int, Array]()
        self.beta, self.scores = np.zeros((2, len(pairs.members)))
        self.intercepts, self.lowest, self.highest = np.zeros((3, len(pairs)))
        self.squared_norms, self.objectives, self.gaps = np.zeros((3, len(pairs)))
        self.n_steps, self.is_optimal = np.zeros(len(pairs), dtype=int), np.zeros(len(pairs), dtype=bool)

    @property
    def shortfalls(self) -> Array:
        return 1 - self._pairs.margins.signs * (self.scores + self._pairs.spread(self.intercepts))

    def keep(self, place: int, solution: SvmSolution) -> None:
        span, proof = self._pairs.span(place), solution.certificate
        self.beta[span], self.scores[span], self.intercepts[place] = solution.beta, solution.scores, solution.intercept
        self.lowest[place], self.highest[place] = self._pairs.margins[span].intercept_range(solution.scores)
        self.squared_norms[place], self.objectives[place], self.gaps[place] = (
            solution.squared_norm,
            proof.objective,
            proof.gap,
        )
        self.n_steps[place], self.is_optimal[place] = proof.n_iter, proof.status == "optimal"
        if solution.weights is not None:
            self.weights[place] = solution.weights


@dataclass(frozen=True)
class _Kernels:
    """The kernels of a batch of pairs. Each one's source is its Gram matrix, or its (features, rows)."""

    sources: Array
    are_features: bool

    def rows(self, chosen: Array) -> Array:
        """Give each pair's `chosen` rows of its Gram matrix."""
        problems = np.arange(len(chosen))[:, None]
        return self.sources[problems, :, chosen] @ self.sources if self.are_features else self.sources[problems, chosen]

    def times(self, beta: Array) -> Array:
        products = (self.sources @ beta[:, :, None])[:, :, 0]
        return (products[:, None] @ self.sources)[:, 0] if self.are_features else products

    def step(self, beta: Array, residuals: Array, margins: Margins, eps: float) -> Array:
        """Run SMO on each pair, and count its steps."""
        state = self.sources, beta, residuals, *margins.limits(), eps, WHOLE_STEPS_A_ROW * beta.shape[1]
        return smo.pair_steps(*state, self.are_features) if margins.fit_intercept else smo.single_steps(*state)


def _gathered(store: Array, members: Array, *, are_features: bool) -> _Kernels:
    """Take some pairs' (pairs, size) members from all the rows' Gram matrix, or from their (features, rows)."""
    slots = np.tile(np.arange(len(store)), (len(members), 1)) if are_features else members
    sources = np.empty((*slots.shape, members.shape[1]))
    smo.gather_each(store, slots, members, sources)
    return _Kernels(sources, are_features)


def _step_to_margin(kernels: _Kernels, beta: Array, residuals: Array, margins: Margins) -> None:
    """Solve for the β that are between their limits, which SMO only creeps towards. Where that breaks one, stay."""
    low, high = margins.limits()
    is_free = (low < beta) & (beta < high)
    count = min(int(is_free.sum(axis=1).max()), MOST_FREE)
    problems = np.arange(len(beta))[:, None]
    chosen = np.argsort(~is_free, axis=1, kind="stable")[:, :count]
    is_used = is_free[problems, chosen]
    kernel_rows = kernels.rows(chosen) * is_used[:, :, None]
    system = np.zeros((len(beta), count + 1, count + 1))
    system[:, :count, :count] = np.take_along_axis(kernel_rows, chosen[:, None], axis=2) * is_used[:, None]
    # The last equation keeps the sum of β, and its unknown is the intercept.
    system[:, count, :count] = system[:, :count, count] = is_used * margins.fit_intercept
    diagonal = np.einsum("ijj->ij", system)
    diagonal += np.where(np.c_[is_used, system[:, count].any(axis=1)], RIDGE * diagonal, 1.0)
    wanted = np.c_[residuals[problems, chosen] * is_used, np.zeros(len(beta))]
    try:
        moves = np.linalg.solve(system, wanted[:, :, None])[:, :count, 0] * is_used
    except np.linalg.LinAlgError:
        return
    moved = beta[problems, chosen] + moves
    is_within = ((low[problems, chosen] <= moved) & (moved <= high[problems, chosen])).all(axis=1)
    is_balanced = np.abs(moves.sum(axis=1)) * margins.fit_intercept <= 4 * EPS * np.abs(beta).sum(axis=1)
    moves[~(is_within & is_balanced)] = 0.0
    beta[problems, chosen] += moves
    residuals -= (moves[:, None] @ kernel_rows)[:, 0]


def solve_small_pairs(pairs: Pairs, rows: SvmRows, tol: float) -> Solutions:
    """SMO on the small pairs, a batch to a call. The others are left not optimal."""
    found, margins = Solutions(pairs), pairs.margins
    features = rows.features if margins.fit_intercept and rows.features and rows.features.width <= NARROW else None
    store = rows.gram.whole() if features is None else np.ascontiguousarray(features.rows(slice(None))[:, :-1].T, float)
    widths = np.where(pairs.sizes > 4 * PADDING, -(-pairs.sizes // PADDING) * PADDING, pairs.sizes)

    def visit(batch: Array) -> None:
        offsets = np.arange(widths[batch[0]])
        # A pair is padded with copies of its first row that have no cost, and so never move.
        is_own = offsets < pairs.sizes[batch, None]
        places = pairs.starts[batch, None] + offsets * is_own
        padded = replace(margins[places], costs=margins.costs[places] * is_own)
        kernels = _gathered(store, pairs.members[places], are_features=features is not None)
        beta = np.zeros(places.shape)
        residuals = padded.signs.copy()
        found.n_steps[batch] = kernels.step(beta, residuals, padded, ROUGH)
        if found.n_steps[batch].mean() > SLOW_STEPS_A_ROW * len(offsets):
            _step_to_margin(kernels, beta, residuals, padded)
        found.n_steps[batch] += kernels.step(beta, residuals, padded, max(FINEST, tol / 1000))
        scores = kernels.times(beta)
        found.beta[places[is_own]] = beta[is_own]
        found.scores[places[is_own]] = scores[is_own]
        found.lowest[batch], found.highest[batch] = padded.intercept_ranges(scores)

    is_small = pairs.sizes <= SMALL
    alike = {width: np.flatnonzero(is_small & (widths == width)) for width in np.unique(widths[is_small])}
    batches = [
        members[part]
        for width, members in alike.items()
        for part in blocks(len(members), BATCH_CELLS // (width * (width if features is None else 3 * len(store))))
    ]
    parallel_map(visit, sorted(batches, key=len, reverse=True))
    found.intercepts = (found.lowest + found.highest) / 2
    # The gap of `certify`.
    shortfalls, alphas = found.shortfalls, np.abs(found.beta)
    found.squared_norms = pairs.reduce(found.beta * found.scores).clip(0)
    found.objectives = found.squared_norms / 2 + pairs.reduce(margins.costs * shortfalls.clip(0))
    found.gaps = pairs.reduce(np.where(shortfalls > 0, margins.costs - alphas, -alphas) * shortfalls)
    found.is_optimal = (pairs.sizes <= SMALL) & (found.gaps <= tol * found.objectives)
    return found
