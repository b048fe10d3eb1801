"""One pass over the rows, for a whole batch of held-out problems at once.

Rows are grouped by class, and logits are taken relative to a row's own class. That leaves K − 1
exponentials a row, and keeps a confident row's small miss accurate. A pass is two matrix products
for each tile of rows, so its memory does not grow with their number.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankone import _losses
from rankone._loo.removals import Optimum
from rankone._matrix.threads import blocks
from rankone._types import Array

TILE_CELLS = 100_000


@dataclass(frozen=True)
class _Group:
    """The rows of one class. Odds are scaled so that none starts above 1."""

    rows: Array
    costed_rows: Array
    log_odds: Array
    own_odds: Array
    proba: Array


class Sweep:
    """How gradients change as the weights leave the optimum. Only float64 passes enter a bound."""

    def __init__(self, optimum: Optimum, spare_leverage: float) -> None:
        problem = optimum.problem
        self._penalty = problem.penalty
        # Units keep float32 in range, whatever the columns and C.
        self._units = np.maximum(problem.matrix.column_peaks(), 1e-300)
        self._cost_unit = problem.costs.max()
        self._labels = problem.labels
        self._places = np.empty(len(problem.labels), dtype=np.intp)
        self._groups: dict[Any, list[_Group]] = {np.float64: [], np.float32: []}
        self._to_rivals: list[Array] = []
        self._watched: list[tuple[Array, Array]] = []
        watched, self.unwatched_leverage = _watched_classes(optimum.class_leverages, spare_leverage)
        basis = _losses.contrasts(problem.n_classes)
        for own in range(problem.n_classes):
            members = np.flatnonzero(problem.labels == own)
            self._places[members] = np.arange(len(members))
            to_rivals = np.delete(basis, own, axis=0) - basis[own]
            rows = problem.matrix.rows(members) / self._units
            costed_rows = rows * (problem.costs[members, None] / self._cost_unit)
            log_odds = to_rivals @ optimum.point.scores[:, members]
            shift = np.maximum(log_odds.max(axis=0), 0)
            for dtype, groups in self._groups.items():
                groups.append(_group(rows, costed_rows, log_odds - shift, np.exp(-shift), dtype))
            # NaN marks what is not watched, and `fmin` passes over it.
            inverse = np.where(watched[:, members], 1 / optimum.proba[:, members], np.nan)
            self._watched.append((np.delete(inverse, own, axis=0), inverse[own] * np.exp(-shift)))
            self._to_rivals.append(to_rivals)

    def __call__(self, left_out: Array, changes: Array, dtype: Any, *, watch: bool) -> tuple[Array, Array]:
        """The change of each gradient, and with `watch` the lowest ratio of a probability to its start.

        `changes` are (problems, scores, width), and problem i omits the row `left_out[i]`.
        """
        n_problems, n_scores, width = changes.shape
        by_score = (changes * self._units).transpose(1, 0, 2).reshape(n_scores, -1).astype(dtype)
        total = np.zeros_like(by_score)
        lowest = np.ones(n_problems)
        tile_rows = max(64, TILE_CELLS // (n_problems * n_scores))
        for own, group in enumerate(self._groups[dtype]):
            to_rivals = self._to_rivals[own].astype(dtype)
            rival_changes = _mix(to_rivals, by_score).reshape(-1, width)
            rival_total = np.zeros_like(rival_changes)
            omitting = np.flatnonzero(self._labels[left_out] == own)
            places = self._places[left_out[omitting]]
            for tile in blocks(len(group.rows), tile_rows):
                inside = (tile.start <= places) & (places < tile.stop)
                omitted = omitting[inside], places[inside] - tile.start
                odds = (rival_changes @ group.rows[tile].T).reshape(n_scores, n_problems, -1)
                odds += group.log_odds[:, None, tile]
                sums = _normalise(odds, group.own_odds[tile])
                if watch:
                    rival_inverse, own_inverse = self._watched[own]
                    ratios = np.fmin.reduce(odds * rival_inverse[:, None, tile], axis=0)
                    np.fmin(ratios, own_inverse[tile] / sums, out=ratios)
                    ratios[omitted] = np.nan
                    np.fmin(lowest, np.fmin.reduce(ratios, axis=1), out=lowest)
                odds -= group.proba[:, None, tile]
                odds[:, omitted[0], omitted[1]] = 0.0
                rival_total += odds.reshape(len(rival_changes), -1) @ group.costed_rows[tile]
            total += _mix(to_rivals.T, rival_total.reshape(n_scores, -1))
        gradients = total.reshape(n_scores, n_problems, width).transpose(1, 0, 2) * (self._units * self._cost_unit)
        return (gradients + self._penalty * changes).reshape(n_problems, -1), lowest


def _mix(matrix: Array, stacked: Array) -> Array:
    mixed: Array = matrix * stacked if len(matrix) == 1 else matrix @ stacked
    return mixed


def _normalise(log_odds: Array, own_odds: Array) -> Array:
    """Turn the rivals' log-odds into probabilities, in place, and return the sums of all odds."""
    if log_odds.dtype == np.float32:
        # Subnormal odds would slow every product.
        np.maximum(log_odds, np.float32(-60), out=log_odds)
    np.exp(log_odds, out=log_odds)
    sums: Array = (log_odds[0] if len(log_odds) == 1 else log_odds.sum(axis=0)) + own_odds
    log_odds /= sums
    return sums


def _group(rows: Array, costed_rows: Array, log_odds: Array, own_odds: Array, dtype: Any) -> _Group:
    rows, costed_rows, log_odds, own_odds = (
        np.asarray(part, dtype=dtype) for part in (rows, costed_rows, log_odds, own_odds)
    )
    # The start goes through the same arithmetic as a sweep, so that their rounding cancels.
    proba = log_odds.copy()
    _normalise(proba, own_odds)
    return _Group(rows, costed_rows, log_odds, own_odds, proba)


def _watched_classes(class_leverages: Array, spare: float) -> tuple[Array, float]:
    """Leave unwatched the (class, row) cells of least leverage, `spare` in all.

    They include the far outliers, whose probabilities swing wildly and hold no curvature.
    """
    ordered = np.sort(class_leverages, axis=None)
    cut = ordered[min(int(np.searchsorted(np.cumsum(ordered), spare)), len(ordered) - 1)]
    watched = class_leverages >= cut
    return watched, float(class_leverages[~watched].sum())
