"""Leave out each row, or any set of rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rankone._core import progress
from rankone._core.matrix.threads import parallel_map, shared_blocks
from rankone._core.types import Array
from rankone._models.base.held_out import HeldOut
from rankone._models.logistic.loo.lasso.batch import Batch, BatchResult, Start
from rankone._models.logistic.solve.lasso.problem import Lasso
from rankone._models.logistic.solve.lasso.solve import solve_lasso

BATCH_ROWS, BATCH_CELLS = 512, 3_000_000
MAX_ITER = 500
FEW_ROWS = 2000


def leave_each_out(
    lasso: Lasso, weights: Array, centre: Array, rows: Array, tolerances: Callable[[HeldOut], Array], *, every_row: bool
) -> HeldOut:
    """The held-out logits of `rows`. `tolerances` sees the one-step values, and sets each row's goal.

    If `every_row` has the same goal, a small table skips that look: one step would rarely be enough.
    """
    start, loss = Start(lasso, weights), lasso.loss
    result = BatchResult.blank(len(rows), loss.n_classes, 1)
    cells = 2 * len(start.entries) ** 2 + 4 * weights.size

    def run(places: Array, wanted: Array | None) -> None:
        batch = Batch(start, rows[places], lasso.matrix.rows(rows[places])[:, None], centre)
        found = batch.step_once() if wanted is None else batch.converge(wanted[places])
        for name, values in vars(found).items():
            getattr(result, name)[places] = values
        progress.advance(len(places) / len(rows) * (0.2 if wanted is None else 1 - 0.2 * looks_first))

    def run_all(places: Array, cells_each: int, wanted: Array | None) -> None:
        parts = shared_blocks(len(places), min(BATCH_ROWS, BATCH_CELLS // cells_each)) if len(places) else []
        parallel_map(lambda part: run(places[part], wanted), [part for part in parts if part.stop > part.start])

    alone = np.bincount(loss.labels)[loss.labels[rows]] == 1
    looks_first = not every_row or lasso.matrix.n_rows > FEW_ROWS
    run_all(np.flatnonzero(~alone & looks_first), cells, None)
    logits, bounds, shift_bounds = result.logits[:, :, 0].T, result.bounds[:, 0], result.shift_bounds[:, 0]
    wanted = tolerances(HeldOut(logits, bounds + shift_bounds))
    lost = alone | ~np.isfinite(logits).all(axis=0)
    wanted[lost] = np.minimum(wanted[lost], 1e-3)
    pending = bounds + shift_bounds > wanted
    run_all(np.flatnonzero(pending & ~alone), cells + 6 * len(weights) * lasso.matrix.n_rows, wanted)

    def refit(place: int) -> None:
        fit = refit_without(lasso, weights, centre, rows[[place]], lasso.matrix.rows(rows[[place]]), wanted[place])
        if not fit.bound[0] > bounds[place]:
            logits[:, place], bounds[place], shift_bounds[place] = fit.values[:, 0], fit.bound[0], fit.shift_bound[0]

    parallel_map(refit, np.flatnonzero(pending & ~result.finished).tolist())
    return HeldOut(logits, bounds, shift_bounds)


def refit_without(lasso: Lasso, weights: Array, centre: Array, left_out: Array, queries: Array, tol: float) -> HeldOut:
    """The logits of the rows `queries` under the fit without `left_out`. A class with no rows left gets −∞."""
    rest, present = lasso.loss.without(left_out)
    logits = np.full((len(present), len(queries)), -np.inf)
    if present.sum() < 2:
        logits[present] = 0.0
        return HeldOut(logits, np.zeros(len(queries)), np.zeros(len(queries)))
    lasso = replace(lasso, loss=rest)
    fitted = solve_lasso(lasso, weights if present.all() else None, tol=1e-10, max_iter=MAX_ITER).weights
    found = Batch(Start(lasso, fitted), np.array([-1]), queries[None], centre).converge(np.array([tol]))
    logits[present] = found.logits[0]
    return HeldOut(logits, found.bounds[0], found.shift_bounds[0])
