"""How far the end of a proximal Newton step can be from every optimum. docs/methods.md derives the bound.

Lengths are in the norm of the step's own Hessian. The optimum is sought among the "tight" entries,
those that are not zero or nearly start to move (the equicorrelation set, with a margin).
The others are then shown to stay at zero, as a safe screening rule would.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from rankone._core.compiled import compiled_sums
from rankone._core.matrix.base import Matrix
from rankone._core.matrix.dense import DenseMatrix
from rankone._core.types import EPS, Array
from rankone._models.logistic.loo.lasso.ties import Ties, upper_factor
from rankone._models.logistic.solve.lasso.active_set import Quadratics
from rankone._models.logistic.solve.lasso.problem import Lasso


@dataclass(frozen=True)
class Steps:
    """A stack of steps, each on its own `entries`, in a problem that has one row `omitted` (or −1).

    `weights` and `slopes` are at the step's end, and `noise` is the rounding in a slope. Rounding in a
    Hessian is relative to its `scales`. `residuals` bound what the quadratic missed of the gradient, and
    `changes` the logit change since the Hessian. No entry outside starts to move within `clearances`.
    `queries` (steps, any, entries) give the logits asked for, and `shifts` the size of the columns that shift them all.
    """

    omitted: Array
    entries: Array
    quadratics: Quadratics
    scales: Array
    weights: Array
    slopes: Array
    noise: Array
    sizes: Array
    residuals: Array
    changes: Array
    clearances: Array
    queries: Array
    shifts: Array

    def __getitem__(self, kept: Array) -> Steps:
        return Steps(*(getattr(self, field.name)[kept] for field in fields(self)))


class Prover:
    """Error bounds for steps on one problem."""

    def __init__(self, lasso: Lasso) -> None:
        self._lasso, self.peaks = lasso, lasso.matrix.column_peaks()
        self._known: dict[bytes, Ties] = {}

    @cached_property
    def _all_rows(self) -> Matrix:
        matrix = self._lasso.matrix
        return DenseMatrix(upper_factor(matrix)) if matrix.width < min(matrix.n_rows, 1000) else matrix

    def __call__(self, steps: Steps, *, thorough: bool) -> tuple[Array, Array, Array]:
        """Errors in the queries and in their shared shift, each (steps, 2, queries): what more steps can
        remove, and what ties leave. Last, whether rounding is most of the error.

        Only if `thorough` does it look for ties that the omitted row would break.
        """
        growth = np.exp(steps.changes)
        errors, shifts, at_floor, moves = self._attempt(steps, steps.residuals * (1 + 3 * growth**2), thorough)
        if len(again := np.flatnonzero(np.isinf(errors[:, 0, 0]) & np.isfinite(moves))):
            errors[again], shifts[again], at_floor[again], _ = self._attempt(steps[again], 2 * moves[again], thorough)
        return errors, shifts, at_floor

    def _attempt(self, steps: Steps, guesses: Array, thorough: bool) -> tuple[Array, Array, Array, Array]:
        """The bounds, from `guesses` at how far any slope moves on the way to the optimum. Last, a bound on that."""
        lasso, columns = self._lasso, steps.entries % self._lasso.matrix.width
        l1, roots = lasso.l1 * lasso.penalised[columns], np.sqrt(steps.scales)
        slack = l1 * (1 - 1e-9) - np.abs(steps.slopes) - steps.noise
        tight = (steps.weights != 0) | (slack <= guesses[:, None] * roots)
        basis, norms, query_norms, ties = self._factor(steps, tight, thorough)

        signs = np.sign(steps.weights)
        violations = np.where(signs, np.abs(steps.slopes + l1 * signs), np.maximum(np.abs(steps.slopes) - l1, 0))
        h_error = 16 * EPS * np.vecdot(steps.scales, norms**2)
        rounding = np.vecdot(violations + steps.noise, norms) + 4 * EPS * np.vecdot(roots, np.abs(steps.weights))
        residuals, growth = steps.residuals + h_error * steps.sizes + rounding, np.exp(steps.changes) / (1 - h_error)
        changes = np.maximum(residuals * growth * np.vecdot(self.peaks[columns], norms), EPS)
        distances = residuals * growth * -np.log1p(-changes) / changes
        moves = np.where((changes < 1) & (h_error < 0.1), residuals + distances * growth / (1 - changes), np.inf)
        holds = (
            (moves < steps.clearances)
            & (tight | (slack > moves[:, None] * roots)).all(axis=1)
            & (basis | (violations <= 1e-9 * l1 + steps.noise)).all(axis=1)
        )
        errors, shifts = np.zeros((2, len(moves), 2, query_norms.shape[1]))
        errors[:, 0] = distances[:, None] * query_norms
        shifts[:, 0] = 2 * distances[:, None] * np.vecdot(steps.shifts, norms[:, None])
        for place, tie in ties.items():
            tight_entries = np.flatnonzero(tight[place])
            room = tie.room(steps.weights[place, tight_entries], distances[place] * norms[place, tight_entries])
            errors[place, 1] = tie.unseen(steps.queries[place][:, tight_entries]) @ room[tie.dependent]
            if len(tie.dependent) > np.count_nonzero(np.bincount(columns[place, tight_entries]) == lasso.shape[0]):
                shifts[place, 1] = 2 * steps.shifts[place][:, tight_entries] @ room
        errors[~holds], shifts[~holds] = np.inf, np.inf
        return errors, shifts, holds & (residuals < 2 * rounding), moves

    def _factor(self, steps: Steps, tight: Array, thorough: bool) -> tuple[Array, Array, Array, dict[int, Ties]]:
        """Independent tight entries, and the H⁻¹-norm on them of each weight and each query."""
        lasso, ties = self._lasso, {}
        basis = tight & ~self._shared_shifts(steps, tight)
        norms, query_norms = _invert(steps, basis)
        for own_rows in [] if lasso.l2 else [False, True] if thorough else [False]:
            singular = ~(16 * EPS * np.vecdot(steps.scales, norms**2) < 1e-3)
            failed = np.flatnonzero(singular & (thorough | (basis.sum(axis=1) < lasso.matrix.n_rows)))
            for place in failed.tolist():
                tight_entries = np.flatnonzero(tight[place])
                entries = steps.entries[place, tight_entries]
                if own_rows:
                    ties[place] = Ties.among(lasso, lasso.matrix, entries, steps.omitted[place])
                elif (key := entries.tobytes()) in self._known:
                    ties[place] = self._known[key]
                else:
                    ties[place] = self._known[key] = Ties.among(lasso, self._all_rows, entries)
                basis[place] = False
                basis[place, tight_entries[ties[place].basis]] = True
            if len(failed):
                norms[failed], query_norms[failed] = _invert(steps[failed], basis[failed])
        return basis, norms, query_norms, ties

    def _shared_shifts(self, steps: Steps, tight: Array) -> Array:
        """The last class's entry of each column that is tight for every class: the others stand for it."""
        n_classes, width = self._lasso.shape
        if n_classes == 1 or self._lasso.l2:
            return np.zeros_like(tight)
        classes, columns = np.divmod(steps.entries, width)
        cells = columns + width * np.arange(len(columns))[:, None]
        counts = np.bincount(cells[tight], minlength=width * len(columns))
        return (counts[cells] == n_classes) & (classes == n_classes - 1)


def _invert(steps: Steps, basis: Array) -> tuple[Array, Array]:
    norms, query_norms = np.zeros(basis.shape), np.zeros(steps.queries.shape[:2])
    queries = np.ascontiguousarray(steps.queries)
    _add_inverse_squares(steps.quadratics.hessians, steps.quadratics.slots, basis, queries, norms, query_norms)
    return np.sqrt(norms), np.sqrt(query_norms)


@compiled_sums
def _add_inverse_squares(
    hessians: Array, slots: Array, basis: Array, queries: Array, diagonals: Array, forms: Array
) -> None:
    """The diagonal of each H⁻¹ on its basis, and qᵀH⁻¹q, from the rows of an inverse Cholesky factor."""
    m = basis.shape[1]
    inverse, column, order = np.empty((m, m)), np.empty(m), np.empty(m, dtype=np.uint64)
    for problem in range(len(basis)):
        size, hessian = 0, hessians[slots[problem]]
        for j in range(m):
            if not basis[problem, j]:
                continue
            order[size], pivot = j, hessian[j, j]
            for k in range(size):
                column[k], inverse[size, k] = hessian[j, order[k]], 0.0
            for k in range(size):
                along = 0.0
                for at in range(k + 1):
                    along += inverse[k, at] * column[at]
                for at in range(k + 1):
                    inverse[size, at] -= along * inverse[k, at]
                pivot -= along * along
            if not pivot > 1e-14 * hessian[j, j]:
                diagonals[problem, j] = np.inf
                break
            inverse[size, size], size, scale = 1.0, size + 1, 1 / np.sqrt(pivot)
            for k in range(size):
                inverse[size - 1, k] *= scale
                diagonals[problem, order[k]] += inverse[size - 1, k] ** 2
            for query in range(queries.shape[1]):
                along = 0.0
                for k in range(size):
                    along += inverse[size - 1, k] * queries[problem, query, order[k]]
                forms[problem, query] += along * along
