"""Kernel ridge regression of several targets at once, as a Gaussian process that takes more rows by rank one.

    minimise  Σᵢ weightᵢ·‖yᵢ − βᵀaᵢ‖²  +  noise·‖β without its intercept‖²,     aᵢ = (1, φ(xᵢ))

The noise is never a tiny share of the kernel, so the normal equations A·β = b are well conditioned, and one Cholesky
factor serves every target, every held-out row and every variance. Rasmussen and Williams (2006) give the formulas.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import qr

from rankone._core.matrix import factors
from rankone._core.matrix.threads import blas_threads, parallel_map, parallel_sum, shared_blocks
from rankone._core.types import EPS, Array
from rankone._models.base.solution import Certificate
from rankone.kernels import Kernel
from rankone.kernels._factor import EXACT_ROWS, KernelFactor, by_blocks, landmark_rows, lower_product, times_lower

# A row with less than this share of its variance outside the landmarks' span does not become one.
SPANNED = 1e-9
# Beyond the rows that can all be landmarks, there are so many that one product of the features takes this much work.
PRODUCT_WORK, LANDMARK_RANGE = 5e10, (300, 2000)
BLOCK_ROWS = 1000


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """`beta` is (1 + features, targets), and A⁻¹ = rootᵀ·root. Variances are in units of the noise's.

    `error` bounds the norm of the rounding in A, and `size` is the length of β for targets less their mean.
    """

    factor: KernelFactor
    noise: float
    beta: Array
    root: Array
    error: float
    size: float
    certificate: Certificate | None

    @classmethod
    def fit(cls, kernel: Kernel, noise: float, X: Array, Y: Array, weights: Array, n_final: int = 0) -> Self:
        """Fit these rows. A trial for a fit to `n_final` rows takes no more landmarks than that fit will."""
        rows, is_exact = landmark_rows(X.__getitem__, len(X), landmark_count(max(len(X), n_final)))
        factor = KernelFactor.of(kernel, rows, is_exact=is_exact, tolerance=SPANNED)
        order, level = 1 + len(factor), np.average(Y, axis=0, weights=weights)

        def products(block: slice) -> Array:
            data = np.hstack([_design(factor, X[block]), Y[block] - level]) * np.sqrt(weights[block, None])
            return data.T @ data

        sums = parallel_sum(products, shared_blocks(len(X), BLOCK_ROWS) if len(X) > 400 else [slice(None)])
        normal, moments = sums[:order, :order], sums[:order, order:]
        normal[np.arange(1, order), np.arange(1, order)] += noise
        with blas_threads(when=order > 700):
            root = np.tril(factors.invert_lower(factors.factor(normal.copy().T))).copy(order="C")
        beta = root.T @ (root @ moments)
        gradient = normal @ beta - moments
        objective = max(float(np.trace(sums[order:, order:]) + np.vdot(beta, gradient - moments)), 0.0)
        rounding, squares = EPS * (8 + np.sqrt(len(X) * order) / 4), np.trace(sums[order:, order:])
        error = rounding * np.trace(normal)
        doubt = error * np.linalg.norm(beta) * np.sqrt(_square_norm(root))
        gap = float((np.linalg.norm(root @ gradient) + doubt) ** 2 + rounding * squares)
        is_optimal = gap <= 1e-8 * objective or gap <= 1e3 * rounding * squares
        size = float(np.linalg.norm(beta, axis=0).max())
        beta[0] += level
        certificate = Certificate("optimal" if is_optimal else "not_converged", objective, gap, 1)
        return cls(factor, noise, beta, root, float(error), size, certificate)

    @cached_property
    def dual_coef(self) -> Array:
        return self.factor.whitening.T @ self.beta[1:]

    def predict(self, rows: Array) -> Array:
        return self.factor.values(rows, self.dual_coef) + self.beta[0]

    def variances(self, rows: Array) -> Array:
        """Those of the function at these rows."""

        def visit(block_rows: Array) -> Array:
            design = _design(self.factor, block_rows)
            whitened = design @ self.root.T
            return np.vecdot(whitened, whitened) + self.factor.unspanned(block_rows, design[:, 1:]) / self.noise

        return by_blocks(visit, rows, len(self.root))

    def covariances(self, rows: Array, n_columns: int) -> tuple[Array, Array]:
        """Those of the function between the rows and the leading `n_columns` of them, and the rows' variances."""
        features, against = self.factor(rows), self.factor.kernel.against(rows[:n_columns])
        whitened = by_blocks(lambda features: features @ self.root[:, 1:].T + self.root[:, 0], features, len(self.root))

        def visit(block: slice) -> Array:
            outside = against(rows[block]) - features[block] @ features[:n_columns].T
            return whitened[block] @ whitened[:n_columns].T + outside / self.noise

        variances = np.vecdot(whitened, whitened) + self.factor.unspanned(rows, features) / self.noise
        return np.vstack(parallel_map(visit, shared_blocks(len(rows), BLOCK_ROWS))), variances

    def with_row(self, row: Array, targets: Array) -> Self:
        """The fit with one more row, in O(features²)."""
        factor, beta, root, design = self.factor, self.beta, self.root, _design(self.factor, row[None])[0]
        unspanned = factor.unspanned(row[None], design[None, 1:])[0]
        if factor.is_exact and unspanned > SPANNED * (design[1:] @ design[1:] + unspanned):
            # The new feature is zero on every earlier row, so only the penalty holds its weight.
            factor, design = factor.with_landmark(row, design[1:], unspanned), np.r_[design, np.sqrt(unspanned)]
            beta, root = np.pad(beta, ((0, 1), (0, 0))), np.pad(root, (0, 1))
            root[-1, -1] = self.noise**-0.5
        whitened = root @ design
        solved, growth = whitened @ root, 1 + whitened @ whitened
        beta = beta + np.outer(solved / growth, targets - design @ beta)
        root = root - np.outer(whitened / (growth + np.sqrt(growth)), solved)
        return replace(self, factor=factor, beta=beta, root=root, certificate=None)

    def gains_from(self, rows: Array) -> Array:
        """For training rows of weight 1, the weights of functions whose squares add up to the variance they removed."""
        whitened = _design(self.factor, rows) @ self.root.T
        values, vectors = np.linalg.eigh(np.eye(len(rows)) - whitened @ whitened.T)
        return self.root.T @ (whitened.T @ (vectors / np.sqrt(values.clip(EPS))))

    def leave_each_out(self, X: Array, Y: Array, weights: Array) -> tuple[Array, Array, Array]:
        """For training rows that each take these `weights` out with them: the predictions, the variances that the
        function then has there, and first-order bounds on the predictions' rounding.
        """

        def visit(rows: Array) -> Array:
            design = _design(self.factor, rows)
            whitened = times_lower(design, self.root)
            return np.column_stack([np.vecdot(whitened, whitened), design @ self.beta])

        return self._held_out(by_blocks(visit, X, len(self.root)), Y, weights)

    def leave_each_out_roughly(self, X: Array, Y: Array, weights: Array) -> tuple[Array, Array]:
        """Give the same predictions and variances with no bounds, by one triangular product in the place of two."""
        whitening = np.pad(self.factor.whitening, (1, 0))
        whitening[0, 0] = 1.0
        both = lower_product(self.root, whitening)
        coefficients = whitening.T @ self.beta

        def visit(rows: Array) -> Array:
            kernel = np.hstack([np.ones((len(rows), 1)), self.factor.against(rows)])
            whitened = times_lower(kernel, both)
            return np.column_stack([np.vecdot(whitened, whitened), kernel @ coefficients])

        return self._held_out(by_blocks(visit, X, len(self.root)), Y, weights)[:2]

    def _held_out(self, found: Array, Y: Array, weights: Array) -> tuple[Array, Array, Array]:
        """Leave out rows, for each of which its variance and then its fitted values have been `found`."""
        variances, slack = found[:, 0], np.maximum(1 - weights * found[:, 0], EPS)
        misses = (Y - found[:, 1:]) / slack[:, None]
        return Y - misses, variances / slack, self._bounds(variances, slack, weights * np.abs(misses).max(axis=1), Y)

    def leave_group_out(self, X: Array, Y: Array, weights: Array) -> tuple[Array, Array, Array]:
        """The same for training rows that leave together, by Woodbury's identity."""
        design = _design(self.factor, X)
        whitened = times_lower(design, self.root)
        # In the span of the group's rows, the information that remains is I − Σ weight·uuᵀ.
        whitened = qr(whitened.T, mode="raw")[1].T if len(X) < len(self.root) else whitened
        values, vectors = np.linalg.eigh(np.eye(whitened.shape[1]) - (whitened.T * weights) @ whitened)
        along, fitted = whitened @ vectors / np.sqrt(values := values.clip(EPS)), design @ self.beta
        misses = Y - (predictions := fitted - along @ (along.T * weights @ (Y - fitted)))
        pull = np.linalg.norm(np.sqrt(weights)[:, None] * misses) / np.sqrt(np.vecdot(whitened, whitened))
        return predictions, np.vecdot(along, along), self._bounds(np.vecdot(whitened, whitened), values[0], pull, Y)

    def _bounds(self, variances: Array, slack: Array, pull: Array, Y: Array) -> Array:
        """A change E of A moves a held-out prediction by aᵀ·A₋⁻¹·E·β₋, where ‖β₋ − β‖ ≤ `pull`·√(variance·‖A⁻¹‖)."""
        lengths = np.sqrt(variances * _square_norm(self.root))
        rounding = np.spacing(np.abs(Y).max(axis=1) + np.abs(self.beta[0]).max())
        return (self.error * lengths * (self.size + pull * lengths) + 4 * rounding) / slack


def landmark_count(n_rows: int) -> int:
    return n_rows if n_rows <= EXACT_ROWS else int(np.clip((PRODUCT_WORK / n_rows) ** 0.5, *LANDMARK_RANGE))


def _square_norm(matrix: Array) -> float:
    """A bound on the square of its largest singular value."""
    return min(float(np.vdot(matrix, matrix)), float(np.linalg.norm(matrix, 1) * np.linalg.norm(matrix, np.inf)))


def _design(factor: KernelFactor, rows: Array) -> Array:
    return np.hstack([np.ones((len(rows), 1)), factor(rows)])
