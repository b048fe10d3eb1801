"""Every pair of classes as one flat table, so that thousands of small problems take a few calls in all."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankone._core.matrix.threads import blocks, parallel_map
from rankone._core.types import Array
from rankone._models.svm.solve import smo
from rankone._models.svm.solve.decomposition import FINEST, SMALL, WHOLE_STEPS_A_ROW
from rankone._models.svm.solve.duality import Margins, SvmSolution

BATCH_CELLS = 200_000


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


def solve_small_pairs(pairs: Pairs, square: Array, tol: float) -> Solutions:
    """SMO on the small pairs, a batch to a call, from the Gram matrix of all rows. The others are left not optimal."""
    found, margins = Solutions(pairs), pairs.margins
    (low, high), steps = margins.limits(), smo.pair_steps if margins.fit_intercept else smo.single_steps

    def visit(batch: Array) -> None:
        places = pairs.starts[batch, None] + np.arange(size := pairs.sizes[batch[0]])
        members, beta = pairs.members[places], np.zeros(places.shape)
        grams = square.take(members[:, :, None] * len(square) + members[:, None, :])
        limits = low[places], high[places], max(FINEST, tol / 1000), WHOLE_STEPS_A_ROW * size
        found.n_steps[batch] = steps(grams, beta, margins.signs[places], *limits)
        found.beta[places], found.scores[places] = beta, (grams @ beta[:, :, None])[:, :, 0]
        found.lowest[batch], found.highest[batch] = margins[places].intercept_ranges(found.scores[places])

    alike = {size: np.flatnonzero(pairs.sizes == size) for size in np.unique(pairs.sizes[pairs.sizes <= SMALL])}
    parallel_map(
        visit,
        [members[part] for size, members in alike.items() for part in blocks(len(members), BATCH_CELLS // size**2)],
    )
    found.intercepts = (found.lowest + found.highest) / 2
    # The gap of `certify`.
    shortfalls, alphas = found.shortfalls, np.abs(found.beta)
    found.squared_norms = pairs.reduce(found.beta * found.scores).clip(0)
    found.objectives = found.squared_norms / 2 + pairs.reduce(margins.costs * shortfalls.clip(0))
    found.gaps = pairs.reduce(np.where(shortfalls > 0, margins.costs - alphas, -alphas) * shortfalls)
    found.is_optimal = (pairs.sizes <= SMALL) & (found.gaps <= tol * found.objectives)
    return found
