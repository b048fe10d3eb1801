"""One pass over the rows, for a whole batch of held-out problems at once.

Rows are grouped by class, and logits are taken relative to a row's own class. That leaves K − 1
exponentials a row, and keeps a confident row's small miss accurate. A pass is two matrix products
for each tile of rows, so its memory does not grow with their number.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankone._core import row_losses
from rankone._core.compiled import compiled, vector_exp
from rankone._core.matrix.sparse import SparseMatrix
from rankone._core.matrix.threads import blocks
from rankone._core.types import EPS, Array, Stored
from rankone._models.logistic.loo.removals import Optimum, Removals

TILE_BYTES = 1_000_000
# Sweeps with fewer exponentials than this are not worth loading a compiled loop for.
COMPILED_CELLS = 1e8


@dataclass(frozen=True)
class _Group:
    """The rows of one class. Odds are scaled so that none starts above 1."""

    rows: Array
    costed_rows: Array
    odds: Array
    own_odds: Array
    proba: Array


@dataclass(frozen=True)
class _Tiles:
    """Sparse rows that are made dense a tile at a time, which costs little beside the products with it."""

    rows: SparseMatrix
    dtype: Any

    def __getitem__(self, tile: slice) -> Array:
        return self.rows.rows(tile).astype(self.dtype, copy=False)


class Sweep:
    """How gradients change as the weights leave the optimum. Only float64 passes enter a bound."""

    def __init__(self, optimum: Optimum, spare_leverage: float, n_problems: int = 0) -> None:
        problem = optimum.problem
        self._is_large = n_problems * optimum.point.scores.size >= COMPILED_CELLS
        self._optimum, self._penalty = optimum, problem.penalty
        # Units keep float32 in range, whatever the columns and C.
        self._units = np.maximum(problem.matrix.column_peaks(), 1e-300)
        self._cost_unit = problem.costs.max()
        self._labels = problem.labels
        self._places = np.empty(len(problem.labels), dtype=np.intp)
        self._groups: dict[Any, list[_Group]] = {np.float64: [], np.float32: []}
        self._to_rivals: list[Array] = []
        self._watched: list[tuple[Array, Array]] = []
        watched, self._unwatched_leverage = _watched_classes(optimum.class_leverages, spare_leverage)
        basis = row_losses.contrasts(problem.n_classes)
        for code in range(problem.n_classes):
            members = np.flatnonzero(problem.labels == code)
            self._places[members] = np.arange(len(members))
            to_rivals = np.delete(basis, code, axis=0) - basis[code]
            rows = problem.matrix.slab(members) / self._units
            costed_rows = rows * (problem.costs[members, None] / self._cost_unit)
            log_odds = to_rivals @ optimum.point.scores[:, members]
            shift = np.maximum(log_odds.max(axis=0), 0)
            for dtype, groups in self._groups.items():
                groups.append(_group(rows, costed_rows, log_odds - shift, np.exp(-shift), dtype))
            # NaN marks what is not watched, and `fmin` passes over it.
            inverse = np.where(watched[:, members], 1 / optimum.proba[:, members], np.nan)
            self._watched.append((np.delete(inverse, code, axis=0), inverse[code] * np.exp(-shift)))
            self._to_rivals.append(to_rivals)

    def __call__(self, removals: Removals, steps: Array, dtype: Any, *, watch: bool) -> tuple[Array, Array]:
        """The gradients at `steps`, and with `watch` a multiple of M that each Hessian is at least."""
        changes, left_out = self._optimum.weight_changes(steps), removals.rows
        n_problems, n_scores, width = changes.shape
        by_score = (changes * self._units).transpose(1, 0, 2).reshape(n_scores, -1).astype(dtype)
        total = np.zeros_like(by_score)
        lowest = np.ones(n_problems)
        tile_rows = max(64, TILE_BYTES // (n_problems * n_scores * by_score.itemsize))
        buffer = np.empty(n_problems * (n_scores + 1) * tile_rows, dtype=dtype)
        left_out_labels, left_out_places = self._labels[left_out], self._places[left_out]
        for code, group in enumerate(self._groups[dtype]):
            to_rivals = self._to_rivals[code].astype(dtype)
            rival_changes = _mix(to_rivals, by_score).reshape(-1, width)
            for tile in blocks(len(group.own_odds), tile_rows):
                size = tile.stop - tile.start
                cells = buffer[: n_problems * (n_scores + 1) * size].reshape(-1, n_problems, size)
                odds, sums, flat_odds = cells[:-1], cells[-1], cells[:-1].reshape(-1, size)
                places = left_out_places - tile.start
                omitted = np.nonzero((left_out_labels == code) & (places >= 0) & (places < size))
                np.matmul(rival_changes, group.rows[tile].T, out=flat_odds)
                if self._is_large and dtype == np.float64:
                    _probability_changes(odds, sums, group.odds, group.own_odds, group.proba, tile.start)
                else:
                    np.exp(odds, out=odds)
                    odds *= group.odds[:, None, tile]
                    _normalise(odds, group.own_odds[tile], sums)
                    odds -= group.proba[:, None, tile]
                odds[:, omitted[0], places[omitted]] = 0.0
                total += _mix(to_rivals.T, (flat_odds @ group.costed_rows[tile]).reshape(n_scores, -1))
                if watch:
                    sums[omitted[0], places[omitted]] = np.nan
                    np.fmin(lowest, self._lowest_ratios(code, tile, odds, sums), out=lowest)
        change = total.reshape(n_scores, n_problems, width).transpose(1, 0, 2) * (self._units * self._cost_unit)
        change = (change + self._penalty * changes).reshape(n_problems, -1) @ self._optimum.whitener.matrix.T
        return removals.gradients + change, lowest * (1 - removals.inflation * self._unwatched_leverage)

    def _lowest_ratios(self, code: int, tile: slice, rival_changes: Array, sums: Array) -> Array:
        """For each problem, the least ratio of a watched probability to its start. Overwrites its inputs."""
        rival_inverse, own_inverse = self._watched[code]
        rival_changes *= rival_inverse[:, None, tile]
        rival_falls = rival_changes[0] if len(rival_changes) == 1 else np.fmin.reduce(rival_changes, axis=0)
        own_ratios = np.divide(own_inverse[tile], sums, out=sums)
        return np.fmin(np.fmin.reduce(rival_falls, axis=1) + (1 - 4 * EPS), np.fmin.reduce(own_ratios, axis=1))


def _mix(matrix: Array, stacked: Array) -> Array:
    return matrix * stacked if len(matrix) == 1 else matrix @ stacked


def _normalise(odds: Array, own_odds: Array, sums: Array) -> None:
    """Turn the rivals' odds into probabilities, in place, and leave the total odds in `sums`."""
    np.add(odds[0] if len(odds) == 1 else odds.sum(axis=0, out=sums), own_odds, out=sums)
    odds /= sums


@compiled
def _probability_changes(cells: Array, sums: Array, odds: Array, own_odds: Array, proba: Array, start: int) -> None:
    """Turn changes of the rivals' log-odds into those of their probabilities, with the arithmetic of `_normalise`."""
    n_rivals, n_problems, size = cells.shape
    for problem in range(n_problems):
        total, tile_odds = sums[problem], own_odds[start : start + size]
        total[:] = 0.0
        for rival in range(n_rivals):
            row, before = cells[rival, problem], odds[rival, start : start + size]
            for j in range(size):
                factor = np.inf if row[j] > 700.0 else 0.0 if row[j] < -700.0 else vector_exp(row[j])
                row[j] = factor * before[j]
                total[j] += row[j]
        for j in range(size):
            total[j] += tile_odds[j]
        for rival in range(n_rivals):
            row, before = cells[rival, problem], proba[rival, start : start + size]
            for j in range(size):
                row[j] = row[j] / total[j] - before[j]


def _group(rows: Stored, costed_rows: Stored, log_odds: Array, own_odds: Array, dtype: Any) -> _Group:
    if dtype == np.float32:
        # Subnormal odds would slow every product.
        log_odds = np.maximum(log_odds, -50)
    odds, own_odds = np.exp(log_odds).astype(dtype, order="C", copy=False), own_odds.astype(dtype, copy=False)
    rows, costed_rows = (
        part.astype(dtype, copy=False) if isinstance(part, np.ndarray) else _Tiles(SparseMatrix(part.tocsr()), dtype)
        for part in (rows, costed_rows)
    )
    # The start goes through the same arithmetic as a sweep, so that their rounding cancels.
    proba = odds.copy()
    _normalise(proba, own_odds, np.empty_like(own_odds))
    return _Group(rows, costed_rows, odds, own_odds, proba)


def _watched_classes(class_leverages: Array, spare: float) -> tuple[Array, float]:
    """Leave unwatched the (class, row) cells of least leverage, `spare` in all.

    They include the far outliers, whose probabilities change by large factors and hold no curvature.
    """
    ordered = np.sort(class_leverages, axis=None)
    cut = ordered[min(int(np.searchsorted(np.cumsum(ordered), spare)), len(ordered) - 1)]
    watched = class_leverages >= cut
    return watched, float(class_leverages[~watched].sum())
