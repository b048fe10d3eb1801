"""Leave-one-out for logistic and softmax regression. A small group leaves as one row does.

1. Every row takes one Newton step from the full optimum, and bounds its error in O(unknowns²).
   The step alone is the approximate leave-one-out (ALO) of Rahnama Rad and Maleki (2020).
2. With many rows, further steps take their gradients from the rows' moments, at O(unknowns³) each.
3. Rows whose bound is still too large are refined in batches, at O(rows · unknowns) a sweep.
4. The few that stall are refitted.
"""

from collections.abc import Callable

import numpy as np

from rankone._core import progress, row_losses
from rankone._core.matrix.threads import own_threads, parallel_map, shared_blocks
from rankone._core.types import Array
from rankone._models.base.held_out import HeldOut
from rankone._models.logistic.loo.moments import Moments, expected_errors
from rankone._models.logistic.loo.refine import refine
from rankone._models.logistic.loo.refit import refit_without
from rankone._models.logistic.loo.removals import Optimum, contraction_bound
from rankone._models.logistic.loo.series import Series
from rankone._models.logistic.loo.sweep import Sweep
from rankone._models.logistic.solve.hessian_norms import row_blocks
from rankone._models.logistic.solve.problem import Problem

BATCH_ROWS = 320
BATCH_CELLS = 400_000
# A group with more scores than this is quicker to refit.
MOST_GROUP_SCORES = 128


class Departures:
    """`rows` in runs of these `sizes`, each of which leaves together. By default each row leaves alone."""

    def __init__(self, rows: Array, sizes: Array | None = None) -> None:
        self.rows, self.sizes = rows, np.ones(len(rows), dtype=np.intp) if sizes is None else sizes
        self._starts = np.cumsum(self.sizes) - self.sizes

    def places(self, runs: Array) -> Array:
        """(runs, largest size): where their rows stand in `rows`. A short run repeats its first."""
        offsets = np.arange(self.sizes[runs].max())
        return self._starts[runs, None] + np.where(offsets < self.sizes[runs, None], offsets, 0)

    def batches(self, runs: Array, most: Callable[[int], int]) -> list[Array]:
        """The runs in order, with like sizes together: at `most` so many of a size."""
        kinds = np.ceil(2 * np.log2(self.sizes[runs]))
        alike = [runs[kinds == kind] for kind in np.unique(kinds)[::-1]]
        return [
            members[block]
            for members in alike
            for block in shared_blocks(len(members), most(self.sizes[members].max()))
        ]

    def reduce(self, how: np.ufunc, by_row: Array) -> Array:
        return how.reduceat(by_row, self._starts)

    def hold_a_whole_class(self, labels: Array) -> Array:
        counts, row_labels = np.bincount(labels), labels[self.rows]
        few = np.flatnonzero(counts[row_labels] <= self.sizes.max())
        runs = np.repeat(np.arange(len(self.sizes)), self.sizes)[few]
        pairs, found = np.unique(runs * len(counts) + row_labels[few], return_counts=True)
        return np.isin(np.arange(len(self.sizes)), pairs[found == counts[pairs % len(counts)]] // len(counts))


class _Answers:
    """Each row's change of scores, and each run's bound: the best so far."""

    def __init__(self, optimum: Optimum, leaving: Departures) -> None:
        self.optimum, self.leaving = optimum, leaving
        self.changes, self.bounds, self.inflation = one_step(optimum, leaving)
        # These have no one-step value worth keeping.
        self.lost = leaving.hold_a_whole_class(optimum.problem.labels) | np.isinf(self.inflation)
        self.bounds[self.lost] = np.inf
        self._first_bounds = self.bounds.copy()
        # The weights at which a run's refinement stopped short.
        self.stops: dict[int, Array] = {}

    def logits(self) -> Array:
        return row_losses.logits_of(self.optimum.point.scores[:, self.leaving.rows] + self.changes.T)

    def expand(self, tol: float) -> None:
        """Use the moments, if enough runs should then meet `tol` to repay the pass that they take."""
        optimum, leaving, problem = self.optimum, self.leaving, self.optimum.problem
        norms = optimum.row_norms[leaving.rows]
        slopes = optimum.slopes[:, leaving.rows].T
        squares = np.einsum("ik,ikl,il->i", slopes, optimum.covariances[leaving.rows], slopes)
        lengths = np.sqrt(leaving.reduce(np.add, np.abs(squares)))
        errors = expected_errors(optimum, lengths) * leaving.reduce(np.maximum, norms)
        suited = np.flatnonzero((self.bounds > tol) & np.isfinite(self.bounds) & (errors < tol))
        if len(suited) > max((problem.n_classes - 1) * problem.n_unknowns**2, BATCH_ROWS):
            self._refine(suited, np.full(len(errors), tol), Moments(optimum), None, share=0.4)

    def sweep(self, pending: Array, wanted: Array) -> None:
        optimum, problem = self.optimum, self.optimum.problem
        sweep = Sweep(optimum, spare_leverage=0.2 / self.inflation[pending].max(), n_problems=len(pending))
        # The series keeps dense copies of the rows.
        suits_series = problem.n_classes == 2 and not problem.matrix.is_sparse and self.bounds[pending].min() < np.inf
        # Hardest first: a batch's rows then finish together, and no thread is left with a long tail.
        distance = self.leaving.reduce(np.maximum, np.abs(self.changes).max(axis=1))[pending]
        pending = pending[np.lexsort((-distance, -self._first_bounds[pending] / wanted[pending]))]
        self._refine(pending, wanted, Series(optimum) if suits_series else None, sweep, share=0.5)

    def _refine(
        self, runs: Array, wanted: Array, series: Series | Moments | None, sweep: Sweep | None, share: float
    ) -> None:
        problem = self.optimum.problem
        cells = problem.n_unknowns * (problem.n_classes - 1)

        def visit(batch: Array) -> None:
            places = self.leaving.places(batch)
            rows = self.leaving.rows[places]
            changes, bounds, stops = refine(self.optimum, sweep, series, rows, wanted[batch], self._first_bounds[batch])
            better = bounds <= self.bounds[batch]
            self.changes[places[better]] = changes.reshape(*places.shape, -1)[better]
            self.bounds[batch[better]] = bounds[better]
            self.stops.update({int(batch[place]): weights for place, weights in stops.items()} if sweep else {})
            progress.advance(share * len(batch) / len(runs))

        parallel_map(
            visit, self.leaving.batches(runs, lambda size: max(16, min(BATCH_ROWS, BATCH_CELLS // (cells * size))))
        )


def leave_each_out(
    problem: Problem, weights: Array, leaving: Departures, tolerances: Callable[[HeldOut], Array], quick_tol: float
) -> HeldOut:
    """The held-out logits of `leaving.rows`. `tolerances` sees the values so far, and sets each row's goal.

    Before that, rows are brought within `quick_tol` where it takes no sweep.
    """
    with own_threads(), np.errstate(all="ignore"):
        optimum = Optimum(problem, problem.evaluate(weights))
        answers = _Answers(optimum, leaving)
        if quick_tol < np.inf:
            answers.expand(quick_tol)
        logits, bounds, lost = answers.logits(), answers.bounds, answers.lost

        def goals() -> Array:
            return leaving.reduce(np.minimum, tolerances(HeldOut(logits, np.repeat(bounds, leaving.sizes))))

        wanted = goals()
        wanted[lost] = np.minimum(wanted[lost], 1e-3)
        if len(pending := np.flatnonzero((bounds > wanted) & ~lost)):
            answers.sweep(pending, wanted)
            logits = answers.logits()

        def refit(run: int) -> None:
            rows = leaving.rows[places := leaving.places(np.array([run]))[0]]
            fit = refit_without(problem, answers.stops.get(run, weights), rows, problem.matrix.rows(rows), wanted[run])
            if not fit.bound.max() > bounds[run]:
                logits[:, places], bounds[run] = fit.values, fit.bound.max()
            progress.advance(0.1 / n_stalled)

        # A refit cannot beat the rounding in the row's own scores.
        floor = 10 * optimum.noise * leaving.reduce(np.maximum, optimum.row_norms[leaving.rows])
        stalled = (bounds > wanted) & (np.isinf(bounds) | (bounds > floor))
        n_stalled = stalled.sum()
        # A search may need only some of them, to prove that a candidate loses.
        for is_last in (False, False, True):
            if not stalled.any():
                break
            needed = lost | np.isfinite(goals())
            if not needed.any():
                break
            chosen = np.flatnonzero(stalled if is_last else stalled & needed)
            parallel_map(refit, chosen.tolist())
            stalled[chosen] = False
    return HeldOut(logits, np.repeat(bounds, leaving.sizes))


def one_step(optimum: Optimum, leaving: Departures) -> tuple[Array, Array, Array]:
    """Each row's change of scores after one Newton step; and each run's bound, and its inflation 1/(1 − leverage)."""
    changes = np.empty((len(leaving.rows), optimum.problem.n_classes - 1))
    bounds, inflation = np.empty((2, len(leaving.sizes)))

    def visit(batch: Array) -> None:
        removals = optimum.without(leaving.rows[places := leaving.places(batch)])
        steps = -removals.solve(removals.gradients)
        sizes = np.sqrt(np.abs(np.vecdot(removals.gradients, steps)))
        errors = contraction_bound(optimum, removals, np.zeros_like(steps), steps, sizes) * removals.own_norm
        changes[places] = removals.score_changes(steps).reshape(*places.shape, -1)
        bounds[batch], inflation[batch] = np.where(np.isnan(errors), np.inf, errors), removals.inflation

    most = min(max(1000, BATCH_CELLS // 4 // optimum.problem.n_unknowns), row_blocks(optimum.problem)[0].stop + 1)
    parallel_map(visit, leaving.batches(np.arange(len(bounds)), lambda size: max(1, most // size)))
    return changes, bounds, inflation
