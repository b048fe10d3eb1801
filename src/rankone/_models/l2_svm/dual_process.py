"""Least squares on sparse rows, solved through their Gram matrix, as a Gaussian process with the kernel x·z + 1."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from rankone._core.matrix.csr import scatter
from rankone._core.matrix.threads import blas_threads
from rankone._core.types import Array, Stored
from rankone._models.l2_svm.solve import squared_norms
from rankone.kernels._factor import by_blocks, times_lower
from rankone.kernels._products import csr_parts, inner_products, product

BLOCK_ROWS = 64


class RowGram:
    """The inner products among those rows of a pool that have been asked for, each worked out once."""

    def __init__(self, pool: Stored) -> None:
        self._pool, self._numbers, self._gram = pool, np.empty(0, dtype=np.intp), np.empty((0, 0))
        self._places, self._blocks = np.full(pool.shape[0], -1), list[Stored]()

    def extend(self, numbers: Array) -> tuple[Array, Array]:
        """All the rows so far, which now include these, and their Gram matrix. It is not to be changed."""
        if len(new := np.unique(numbers[self._places[numbers] < 0])):
            count, self._numbers = len(self._numbers), np.r_[self._numbers, new]
            self._places[new] = np.arange(count, total := len(self._numbers))
            if total > len(self._gram):
                self._gram = np.pad(self._gram[:count, :count], (0, total + total // 8 - count))
            rows = self._pool[new]
            # Copying all the rows for each new one would take longer than their products do.
            if len(self._blocks) > 1 and self._blocks[-1].shape[0] < BLOCK_ROWS:
                self._blocks[-1] = sparse.vstack([self._blocks[-1], rows], format="csr")
            else:
                self._blocks = [*self._blocks, rows] if len(self._blocks) < 4 else [self._pool[self._numbers], rows[:0]]
            against = (
                partial(inner_products, columns=rows) if len(new) > 1 else partial(product, weights=rows.toarray().T)
            )
            products = np.vstack(list(map(against, self._blocks)))
            self._gram[:total, count:total], self._gram[count:total, :total] = products, products.T
        return self._numbers, self._gram[: len(self._numbers), : len(self._numbers)]

    def combined(self, factors: Array) -> Array:
        """The sum of the rows so far, each times its factor."""
        total, start = np.zeros((self._pool.shape[1], 1), self._pool.dtype), 0
        for rows in self._blocks:
            row_factors = factors[start : (start := start + rows.shape[0]), None].astype(total.dtype)
            scatter(*csr_parts(rows), row_factors, total)
        return total[:, 0]

    def among(self, numbers: Array) -> Array:
        gram = self.extend(numbers)[1]
        return gram[self._places[numbers]][:, self._places[numbers]]


@dataclass(frozen=True)
class DualProcess:
    """(K + noise)⁻¹ = rootᵀ·root on the `rows`. Variances are in units of the noise's."""

    rows: Stored
    root: Array
    noise: float

    @classmethod
    def of(cls, rows: Stored, gram: Array, noise: float, weights: Array) -> Self:
        return cls(rows, inverse_root(gram + 1, noise / weights), noise)

    def solve(self, targets: Array) -> tuple[Array, Array]:
        """For (scores, rows): the weights, which end with the intercepts, and the held-out scores."""
        beta = (targets @ self.root.T) @ self.root
        weights = np.column_stack([(self.rows.T @ beta.T).T, beta.sum(axis=1)])
        return weights, targets - beta / np.einsum("ij,ij->j", self.root, self.root)

    def _whitened(self, rows: Stored) -> Array:
        return times_lower(inner_products(rows, self.rows) + 1, self.root)

    def variances(self, rows: Stored) -> Array:
        explained = by_blocks(lambda block: np.square(self._whitened(block)).sum(axis=1), rows, len(self.root) // 8 + 1)
        return (squared_norms(rows) + 1 - explained) / self.noise

    def covariances(self, rows: Stored, n_columns: int) -> tuple[Array, Array]:
        """Those between the rows and the leading `n_columns` of them, and the rows' variances."""
        whitened = self._whitened(rows)
        covariances = inner_products(rows, rows[:n_columns]) + 1 - whitened @ whitened[:n_columns].T
        return covariances / self.noise, (squared_norms(rows) + 1 - np.vecdot(whitened, whitened)) / self.noise


def inverse_root(gram: Array, noise: Array) -> Array:
    """The lower triangular R with RᵀR = (gram + noise)⁻¹. It overwrites `gram`."""
    gram[np.diag_indices(len(gram))] += noise
    if not len(gram):
        return gram
    with blas_threads(when=len(gram) > 700):
        upper = lapack.dpotrf(gram.T if gram.flags.c_contiguous else gram, overwrite_a=True)[0]
        return lapack.dtrtri(upper, overwrite_c=True)[0].T
