"""A float32 model of the logistic Hessian, and preconditioned conjugate gradients on it.

The preconditioner is the Hessian with each row's curvature averaged over the classes: one matrix
of the width's size, whatever the number of classes. Wide data gets its diagonal (Jacobi's). Once the
classes' curvature lies in different rows and steps grow slow, each class gets a matrix of its own.
"""

from collections.abc import Callable
from typing import cast

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix import factors, few_vectors
from rankone._core.matrix.base import Matrix
from rankone._core.matrix.sparse import SparseMatrix
from rankone._core.matrix.threads import blocks, own_threads, parallel_map, parallel_sum
from rankone._core.types import Array
from rankone._models.logistic.solve.problem import Problem

MAX_PRECONDITIONER_WIDTH = 3000
# The most that the classes' own factors hold in all.
MOST_CELLS = 3e7

# Turns the scores of some rows into their responses.
Respond = Callable[[slice | Array, Array], Array]


class _DenseRows:
    """A float32 copy of some columns. Each thread gets its own share of the rows that have curvature."""

    def __init__(self, matrix: Matrix, used: Array | slice, units: Array) -> None:
        self._rows = np.empty((matrix.n_rows, len(units)), dtype=np.float32)
        parallel_map(lambda block: np.divide(matrix.rows(block)[:, used], units, out=self._rows[block]), matrix.blocks)
        self._parts: list[tuple[Array, Array]] = []

    def keep(self, weights: Array, negligible: float) -> None:
        order = np.argsort(weights)
        kept = np.sort(order[np.cumsum(weights[order]) >= negligible * weights.sum()])
        with own_threads() as count:
            shares = [kept[block] for block in blocks(len(kept), -(-len(kept) // count))]
        self._parts = []  # frees the old copy before the new one is made
        self._parts = parallel_map(lambda share: (share, self._rows.take(share, axis=0)), shares)

    def column_squares(self, weights: Array) -> Array:
        return parallel_sum(lambda part: np.einsum("i,ij,ij->j", weights[part[0]], part[1], part[1]), self._parts)

    def gram(self, weights: Array) -> Array:
        def visit(part: tuple[Array, Array]) -> Array:
            scaled = part[1] * np.sqrt(weights[part[0]])[:, None]
            return scaled.T @ scaled

        # In pieces, so that the weighted rows are not a third copy.
        pieces = [(share[b], rows[b]) for share, rows in self._parts for b in blocks(len(share), 4096)]
        return parallel_sum(visit, pieces)

    def gram_of_most(self, weights: Array) -> Array:
        """The Gram matrix of the rows with at least about the mean weight, which hold most of it."""
        heavy = np.flatnonzero(weights >= weights.mean() * (1 - 1e-3))
        scaled = self._rows[heavy]
        scaled *= np.sqrt(weights[heavy])[:, None]
        return scaled.T @ scaled

    def fused_product(self, direction: Array, respond: Respond) -> Array:
        def visit(part: tuple[Array, Array]) -> Array:
            share, rows = part
            if few_vectors.suits(self._rows.shape, len(direction)):
                return few_vectors.rmatvec(respond(share, few_vectors.dot(direction, rows)), rows)
            return np.dot(respond(share, np.dot(direction, rows.T)), rows)

        return parallel_sum(visit, self._parts)


def _inverse_factor(gram: Array, diagonal: Array) -> Array | None:
    """The inverse Cholesky factor of `gram` with this diagonal. Overwrites it."""
    np.fill_diagonal(gram, diagonal * (1 + 1e-5))
    try:
        return np.tril(factors.invert_lower(factors.factor(gram.T)))
    except np.linalg.LinAlgError:
        return None


class Curvature:
    """The Hessian as an operator, in units where every column and the largest cost are near 1."""

    def __init__(self, problem: Problem) -> None:
        self._problem, matrix = problem, problem.matrix
        self._cost_unit = float(problem.costs.max())
        peaks = matrix.column_peaks()
        # A column of zeros meets only the penalty, so its step needs no model.
        self._used = slice(None) if matrix.is_sparse or peaks.all() or not peaks.any() else np.flatnonzero(peaks)
        self._units = np.maximum(peaks, np.sqrt(problem.penalty / self._cost_unit))[self._used]
        self._units[self._units == 0] = 1.0
        penalty = problem.penalty[self._used] / self._cost_unit / self._units / self._units
        self._ridge = self._penalty = penalty.astype(np.float32)
        self._rows = (
            matrix.in_units(self._units)
            if isinstance(matrix, SparseMatrix)
            else _DenseRows(matrix, self._used, self._units)
        )
        self._basis = row_losses.contrasts(problem.n_classes).astype(np.float32)
        self._costs = (problem.costs / self._cost_unit).astype(np.float32)
        self._precondition: Callable[[Array], Array] | None = None
        self._factored_weights = np.zeros(matrix.n_rows)
        self._factored_ridge = 0.0
        self.n_products, self._last_products, self._patience = 0, 0, 1

    def size_of(self, gradient: Array) -> float:
        return float(np.linalg.norm(gradient[:, self._used] / self._units) / self._cost_unit) or 1e-300

    def move_to(self, proba: Array, damping: float, negligible: float) -> None:
        self._ridge = self._penalty + np.float32(damping)
        weights = self._problem.costs / self._cost_unit * row_losses.mean_curvature(proba)
        # Probabilities below float32's normal range would slow every product.
        self._proba = np.maximum(proba, 1e-20).astype(np.float32)
        self._weights = np.maximum(weights, 1e-20).astype(np.float32)
        if isinstance(self._rows, _DenseRows):
            self._rows.keep(weights, negligible)
        change = np.abs(weights - self._factored_weights).sum() / weights.sum()
        ridge = float(np.median(self._ridge[:: len(self._ridge) // 5000 + 1]))
        by_class = None
        if self._repays_classes:
            by_class, self._patience = self._class_preconditioner(), 3 * self._patience
        if by_class:
            self._precondition, self._factored_weights, self._factored_ridge = by_class, weights, 0.0
        elif self._precondition is None or not change < 1.0 or ridge < self._factored_ridge / 10 or not self._factors:
            self._precondition, self._factored_weights, self._factored_ridge = self._preconditioner(), weights, ridge

    @property
    def _repays_classes(self) -> bool:
        """Whether the last step's products took about as long as a factor for each class would."""
        n_rows, width, n_classes = self._problem.matrix.n_rows, len(self._units), self._problem.n_classes
        is_tall = isinstance(self._rows, _DenseRows) and width < n_rows / 3 and n_classes * width**2 < MOST_CELLS
        return is_tall and n_classes > 2 and self._last_products > self._patience * max(6, width**2 / (15 * n_rows))

    def _class_preconditioner(self) -> Callable[[Array], Array] | None:
        """The Hessian's block for each class, as if the classes' weights were free of each other."""
        rows, basis = cast(_DenseRows, self._rows), self._basis

        def factor(proba: Array) -> Array | None:
            gram = rows.gram_of_most(self._costs * proba * (1 - proba))
            return _inverse_factor(gram, gram.diagonal() + self._ridge)

        inverses = [inverse for inverse in parallel_map(factor, list(self._proba)) if inverse is not None]
        if len(inverses) < len(basis):
            return None

        def precondition(residual: Array) -> Array:
            pairs = list(zip(inverses, basis @ residual, strict=True))
            return basis.T @ np.array(parallel_map(lambda pair: np.dot(np.dot(*pair), pair[0]), pairs))

        return precondition

    @property
    def _factors(self) -> bool:
        matrix = self._problem.matrix
        return (
            matrix.width <= min(MAX_PRECONDITIONER_WIDTH, 2 * matrix.n_rows)
            and matrix.width**3 < 1e4 * matrix.pass_cost
        )

    def _preconditioner(self) -> Callable[[Array], Array]:
        diagonal = np.maximum(self._ridge + self._rows.column_squares(self._weights), 1e-30)
        if self._factors:
            gram = self._rows.gram(self._weights).astype(np.float32, copy=False)
            if (inverse := _inverse_factor(gram, diagonal)) is not None:
                return lambda residual: residual @ inverse.T @ inverse
        return lambda residual: residual / diagonal

    def _respond(self, rows: slice | Array, change: Array) -> Array:
        if len(change) == 1:
            return self._weights[rows] * change
        proba, change = self._proba[:, rows], self._basis @ change
        change -= (proba * change).sum(axis=0)
        return self._basis.T @ (change * proba * self._costs[rows])

    def _times(self, direction: Array) -> Array:
        self.n_products += 1
        return self._rows.fused_product(direction, self._respond) + self._ridge * direction

    def solve(self, gradient: Array, accuracy: float, floor: float) -> Array:
        """Newton's step, until its residual falls by `accuracy` or under `floor`."""
        assert self._precondition is not None
        scaled = gradient[:, self._used] / self._units
        unit = float(np.abs(scaled).max()) or 1.0
        residual = (scaled / unit).astype(np.float32)
        step, before = np.zeros_like(residual), self.n_products
        direction = self._precondition(residual)
        rho = first_rho = float(np.vdot(residual, direction))
        for _ in range(250):
            product = self._times(direction)
            curvature = float(np.vdot(direction, product))
            if not curvature > 0:
                break
            step += rho / curvature * direction
            residual -= rho / curvature * product
            preconditioned = self._precondition(residual)
            rho, rho_before = float(np.vdot(residual, preconditioned)), rho
            if rho <= accuracy**2 * first_rho or unit * np.linalg.norm(residual * self._units) < floor:
                break
            direction = preconditioned + rho / rho_before * direction
        self._last_products = self.n_products - before
        whole = np.divide(gradient, self._problem.penalty, out=np.zeros_like(gradient), where=self._problem.penalty > 0)
        whole[:, self._used] = step / self._units * (unit / self._cost_unit)
        return whole
