"""Entries that the rows cannot tell apart. Under L1 alone, weight can move among them at no cost."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.sparse.csgraph import connected_components

from rankone._core.matrix.base import Matrix
from rankone._core.matrix.threads import blocks
from rankone._core.matrix.whitener import column_lengths, triangular_factor
from rankone._core.types import Array
from rankone._models.logistic.solve.lasso.problem import Lasso, by_score

# A dependence that holds this well is exact but for rounding.
EXACT = 1e-11


@dataclass(frozen=True)
class Ties:
    """Places in a list of entries. On the rows, the `dependent` ones equal the `basis` times `mix`."""

    basis: Array
    dependent: Array
    mix: Array
    links: Array

    @classmethod
    def among(cls, lasso: Lasso, rows: Matrix, entries: Array, omitted: int = -1) -> Ties:
        """`rows` is the problem's matrix, or any with the same dependences."""
        classes, columns = np.divmod(entries, rows.width)
        used, places = np.unique(columns, return_inverse=True)
        upper = upper_factor(rows.columns(used), omitted)[:, places]
        design = (by_score(np.eye(lasso.shape[0]))[:, None, classes] * upper).reshape(-1, len(entries))
        # Made to look long, the intercepts are chosen first.
        units = column_lengths(design) * np.where(lasso.penalised[columns], 1.0, 0.01)
        upper, order = qr(design / units, mode="r", pivoting=True, check_finite=False)
        rank = np.count_nonzero(np.abs(upper.diagonal()) > EXACT)
        basis, dependent = order[:rank], order[rank:]
        mix = solve_triangular(upper[:rank, :rank], upper[:rank, rank:], check_finite=False)
        mix[np.abs(mix) < EXACT] = 0.0
        links = (mix != 0) & lasso.penalised[columns[basis], None]
        return cls(basis, dependent, mix * units[dependent] / units[basis, None], links)

    @cached_property
    def _sets(self) -> tuple[Array, Array]:
        """Each entry's tied set, and whether it has company there."""
        size = len(self.basis) + len(self.dependent)
        graph = np.zeros((size, size), dtype=bool)
        graph[np.ix_(self.basis, self.dependent)] = self.links
        sets = connected_components(graph, directed=False)[1]
        return sets, np.bincount(sets)[sets] > 1

    def room(self, weights: Array, errors: Array) -> Array:
        """How far each entry can move among the optima: no further than its tied set has weight in all."""
        (sets, tied), sizes = self._sets, np.abs(weights)
        return (np.bincount(sets, sizes + errors)[sets] + sizes) * tied

    def unseen(self, queries: Array) -> Array:
        """How much each dependent entry moves each query, beyond what it does through the basis."""
        dependent, through = queries[:, self.dependent], queries[:, self.basis]
        left = np.abs(dependent - through @ self.mix)
        return np.where(left > 10 * EXACT * (np.abs(dependent) + np.abs(through) @ np.abs(self.mix)), left, 0.0)


def upper_factor(matrix: Matrix, omitted: int = -1) -> Array:
    """R from a QR factorisation of all the rows but one."""
    parts = blocks(matrix.n_rows, max(2000, 2 * matrix.width))
    return triangular_factor(
        matrix.rows(block) * (np.arange(block.start, block.stop) != omitted)[:, None] for block in parts
    )
