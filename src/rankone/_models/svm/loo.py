"""Leave-one-out for a two-class SVM.

A row that is no support vector leaves w as it is. Any other is removed along its decremental path. If
that does not end at an optimum, SMO starts from the full solution, mostly on the rows near the margin.

The bound: ‖w − w*‖² ≤ 2·gap, and the best intercept is a quantile of the residuals, so it moves no
more than they do. A score is thus within √(2·gap) times its own row's length plus the longest row's.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from rankone._core import progress
from rankone._core.matrix.threads import blocks, parallel_map
from rankone._core.types import EPS, Array
from rankone._models.base.held_out import HeldOut
from rankone._models.svm import decremental
from rankone._models.svm.solve import smo
from rankone._models.svm.solve.choose import SvmOptions, SvmRows, solve
from rankone._models.svm.solve.decomposition import DualState
from rankone._models.svm.solve.duality import Margins, SvmSolution, certify

# The violation at which a held-out problem stops, if its score is wanted, or only its sign.
SCORE_EPS, SIGN_EPS = 1e-6, 1e-4
# A block has at least so many paths, and more of them if its rows are short: about so many cells.
PATHS_A_BLOCK, CELLS_A_BLOCK = 48, 40_000
# A band holds the free rows, so many others that are near the margin, and so many more that are to leave.
NEAR_ROWS, VISITING_ROWS = 1200, 1200


class PairLoo:
    """Leave-one-out for a pair of classes.

    A row that stands for several copies keeps a `remaining` cost when one of them leaves.
    """

    def __init__(
        self, rows: SvmRows, margins: Margins, solution: SvmSolution, opts: SvmOptions, remaining: Array
    ) -> None:
        self._rows, self._gram = rows, rows.gram
        self._margins, self._solution, self._opts = margins, solution, opts
        self._remaining = remaining
        self._lengths = np.sqrt(np.maximum(rows.gram.diagonal, 0))
        self._low, self._high = margins.limits()
        self._residuals = margins.signs - solution.scores
        distances = np.abs(self._residuals - solution.intercept)
        n_free = int(((solution.beta > self._low) & (solution.beta < self._high)).sum())
        self._near = np.sort(np.argsort(distances)[: min(smo.MAX_ROWS, int(1.3 * n_free) + 100)])

    @cached_property
    def _near_square(self) -> Array:
        return self._gram.square(self._near)

    @cached_property
    def _fresh_residuals(self) -> Array:
        """The solver's own have gathered the rounding of its steps."""
        return self._margins.signs - self._gram.dot(self._solution.beta)

    def bound(self, solution: SvmSolution, lengths: Array) -> Array:
        """The bound on the scores of rows of these lengths in feature space."""
        return self._bound(solution.beta, solution.certificate.gap, solution.certificate.objective, lengths)

    def _bound(self, beta: Array, gap: Array, objective: Array, lengths: Array) -> Array:
        longest = self._lengths.max()
        rounding = 4 * EPS * longest * (np.abs(beta).sum(axis=-1) * longest + 1 / max(longest, 1e-300))
        distance = np.sqrt(2 * (gap + 4 * EPS * objective))
        return distance * (lengths + longest * self._margins.fit_intercept) + rounding

    def leave_each_out(self, rows: Array, *, signs_only: bool) -> HeldOut:
        """The held-out scores of `rows`.

        With `signs_only`, a row whose side is already certain keeps its training score, with no bound.
        """
        solution, margins = self._solution, self._margins
        scores, bounds = solution.scores[rows] + solution.intercept, self.bound(solution, self._lengths[rows])
        needed = np.abs(solution.beta[rows]) > self._remaining[rows] * (1 - decremental.SNAP)
        low, high = margins.intercept_range(solution.scores)
        rooms = np.minimum(solution.beta - self._low, self._high - solution.beta)
        if not (rooms > decremental.SNAP * np.abs(solution.beta)).any():
            # No free row pins the intercept. It is the middle of an interval, and a row at either end moves that.
            needed |= np.abs(self._residuals[rows, None] - [low, high]).min(axis=1) < SCORE_EPS * margins.fit_intercept
        if signs_only:
            # Leaving a row out never improves its margin.
            wrong = needed & (margins.signs[rows] * scores < -(high - low) - np.minimum(bounds, 0.01))
            bounds[wrong], needed = np.inf, needed & ~wrong
        places, eps = np.flatnonzero(needed), SIGN_EPS if signs_only else SCORE_EPS
        share = 1 / max(len(places), 1)
        if len(places) and np.isfinite(margins.costs).all():
            bounds[places] = np.nan
            for band, in_band in self._bands(rows[places]):
                with np.errstate(all="ignore"):
                    scores[places[in_band]], bounds[places[in_band]] = self._along_paths(
                        rows[places[in_band]], band, eps, share
                    )
            places = places[np.isnan(bounds[places])]

        def visit(place: int) -> None:
            row = int(rows[place])
            found, score = self._without_row(row, eps)
            scores[place], bounds[place] = score, self.bound(found, self._lengths[row])
            progress.advance(share)

        parallel_map(visit, places.tolist())
        return HeldOut(scores[None], bounds)

    def _bands(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Sets of rows on which to follow paths, each with the places of the `rows` whose paths it serves.

        In a large table, only rows near the margin are likely to change sides. Those that leave join them by turns.
        """
        beta, n_rows = self._solution.beta, len(self._gram)
        is_free = (beta > self._low) & (beta < self._high)
        if (size := is_free.sum() + NEAR_ROWS) + VISITING_ROWS >= n_rows:
            size = n_rows
        near = np.argsort(np.abs(self._residuals - self._solution.intercept) - is_free)[:size]
        visitors = np.flatnonzero(~np.isin(rows, near))
        for turn, part in enumerate(blocks(len(visitors), VISITING_ROWS)):
            members = visitors[part] if turn else np.union1d(visitors[part], np.delete(np.arange(len(rows)), visitors))
            if len(band := np.union1d(near, rows[members])) <= decremental.MAX_ROWS:
                yield band, members

    def _along_paths(self, rows: Array, band: Array, eps: float, share: float) -> Array:
        """Scores and bounds; the bound is NaN where a path ends more than `eps` from optimal, on any row."""
        start, signs, low, high = self._solution.beta, self._margins.signs, self._low, self._high
        balanced, slack = self._margins.fit_intercept, self._residuals - self._solution.intercept
        is_free, on_band = (start > low) & (start < high), (start[band], slack[band], low[band], high[band])
        store, slots = self._gram.strip(band)
        tableau = decremental.sweep(store, slots, band, is_free[band], self._margins.costs.max(), balanced)
        full_residuals, outside = self._fresh_residuals, float(np.delete(start, band).sum())

        def visit(block: slice) -> Array:
            some = rows[block]
            ended, measured = np.empty((len(some), len(band))), np.empty((4, len(some)))
            limits = signs[some] * self._remaining[some]
            ends = np.where(np.abs(start[some]) < np.abs(limits) * (1 - decremental.SNAP), start[some], limits)
            decremental.follow_paths(tableau, *on_band, balanced, outside, np.searchsorted(band, some), ends, ended)
            betas = ended
            if len(band) < len(start):
                betas = np.tile(start, (len(some), 1))
                betas[:, band] = ended
            moved = np.flatnonzero((changes := ended - start[band]).any(axis=0))
            # Gathering most of the rows costs more than multiplying by zeros.
            if 2 * len(moved) >= len(band) == len(store):
                residuals = full_residuals - changes @ store
            else:
                parts = (moved[part] for part in blocks(len(moved), 256))
                residuals = full_residuals - sum(changes[:, used] @ store[slots[used]] for used in parts)
            decremental.measure(betas, residuals, signs, low, high, balanced, some, limits, measured)
            intercepts, violations, gaps, objectives = measured
            bounds = self._bound(betas, gaps, objectives, self._lengths[some]) + violations.clip(0) / 2
            bounds[~(violations <= eps)] = np.nan
            progress.advance(share * np.count_nonzero(~np.isnan(bounds)))
            return np.array([signs[some] - residuals[np.arange(len(some)), some] + intercepts, bounds])

        return np.hstack(parallel_map(visit, blocks(len(rows), max(PATHS_A_BLOCK, CELLS_A_BLOCK // len(start)))))

    def without(self, left_out: Array) -> tuple[Array, SvmSolution]:
        """The rows that are kept, and their solution."""
        kept = np.delete(np.arange(len(self._gram)), left_out)
        return kept, solve(self._rows[kept], self._margins[kept], self._opts, self._solution.beta[kept])

    def _without_row(self, row: int, eps: float) -> tuple[SvmSolution, float]:
        margins = replace(self._margins, costs=self._margins.costs.copy())
        margins.costs[row] = self._remaining[row]
        if np.isfinite(self._margins.costs[row]) and (dual := self._resolved(row, margins, eps)) is not None:
            solution = certify(margins, dual.beta, margins.signs - dual.residuals, 0.0, 0)
            return solution, solution.scores[row] + solution.intercept
        kept = np.flatnonzero(margins.costs)
        solution = solve(self._rows[kept], margins[kept], self._opts, self._solution.beta[kept])
        features = self._rows.features
        if features is None or solution.weights is None:
            return solution, self._kernel_row(row)[kept] @ solution.beta + solution.intercept
        return solution, features.rows(slice(row, row + 1))[
            0, : len(solution.weights)
        ] @ solution.weights + solution.intercept

    def _kernel_row(self, row: int) -> Array:
        store, slots = self._gram.strip(np.array([row]))
        return store[slots[0]]

    def _resolved(self, row: int, margins: Margins, eps: float) -> DualState | None:
        """SMO from the full solution, or None if it is slow to converge."""
        low, high = margins.limits()
        dual = DualState(self._solution.beta.copy(), self._residuals.copy(), low, high, self._margins.fit_intercept)
        freed = np.zeros(len(low))
        freed[row] = np.clip(dual.beta[row], low[row], high[row]) - dual.beta[row]
        if dual.fit_intercept:
            # Its nearest neighbours with room take up the row's share, so that β still sums to zero.
            rooms = (high - dual.beta if freed[row] < 0 else dual.beta - low).clip(0)
            likeness = self._kernel_row(row)
            takers = self._near[np.argsort(-likeness[self._near])]
            takers = takers if rooms[takers].sum() > abs(freed[row]) else np.argsort(-likeness)
            taken = np.diff(np.minimum(np.cumsum(rooms[takers]), abs(freed[row])), prepend=0.0)
            freed[takers] -= np.sign(freed[row]) * taken
        self._move(dual, np.arange(len(low)), np.clip(dual.beta + freed, low, high))
        near, square = self._near, self._near_square
        for _ in range(6):
            part, max_steps = dual[near], 100 * len(near) + 5000
            # Where the optimum is degenerate, a score's error is far above the violation.
            if part.step(square, eps / 100 if eps <= SCORE_EPS else 0.9 * eps, max_steps) == max_steps:
                return None
            self._move(dual, near, part.beta)
            up, down, violation = dual.violations()
            if not violation > eps:
                return dual
            near = np.union1d(near, np.flatnonzero(np.maximum(up, down) > -violation))
            if len(near) > smo.MAX_ROWS:
                return None
            square = self._gram.square(near)
        return None

    def _move(self, dual: DualState, rows: Array, beta: Array) -> None:
        changes = np.zeros(len(dual.beta))
        changes[rows], dual.beta[rows] = beta - dual.beta[rows], beta
        dual.residuals -= self._gram.dot(changes)
